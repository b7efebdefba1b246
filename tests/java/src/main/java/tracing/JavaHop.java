package tracing;

import com.alipay.common.tracer.core.context.span.SofaTracerSpanContext;
import com.alipay.common.tracer.core.holder.SofaTraceContextHolder;
import com.alipay.common.tracer.core.span.SofaTracerSpan;
import com.alipay.sofa.rpc.config.ConsumerConfig;
import java.util.ArrayList;
import java.util.List;

public final class JavaHop implements Hop {
    /** What SOFATracer makes of a context, written out again. */
    public static String reread(String context) {
        return SofaTracerSpanContext.deserializeFromString(context).serializeSpanContext();
    }

    @Override
    public List<String> visit(List<String> addresses) {
        SofaTracerSpan span = SofaTraceContextHolder.getSofaTraceContext().getCurrentSpan();
        List<String> seen = new ArrayList<>(List.of(span.getSofaTracerSpanContext().serializeSpanContext()));
        if (addresses.isEmpty()) {
            return seen;
        }
        span.setBaggageItem("tenant", "a&b=100%");
        span.getSofaTracerSpanContext().setSysBaggageItem("mark", "T");
        ConsumerConfig<Hop> next = new ConsumerConfig<Hop>()
            .setInterfaceId(Hop.class.getName())
            .setDirectUrl(addresses.get(0))
            .setTimeout(30_000)
            .setRepeatedReferLimit(-1);
        try {
            seen.addAll(next.refer().visit(new ArrayList<>(addresses.subList(1, addresses.size()))));
        } finally {
            next.unRefer();
        }
        return seen;
    }
}
