package peer;

import com.alipay.remoting.rpc.protocol.UserProcessor;
import demo.OutOfStock;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;

/** The processors that both ends of a SOFABolt connection offer. */
public abstract class BareEnd extends Journal implements AutoCloseable {
    static final String KEYSTORE_PASSWORD = "changeit";

    private static final List<String> ECHOED = List.of(
        "[B", "[I", "[J", "[D", "[Ljava.lang.String;", "demo.Item", "demo.Order", "demo.Status",
        "java.lang.Boolean", "java.lang.Double", "java.lang.Integer", "java.lang.Long", "java.lang.String",
        "java.math.BigDecimal", "java.math.BigInteger", "java.time.Duration", "java.time.Instant",
        "java.time.LocalDate", "java.time.LocalDateTime", "java.time.LocalTime", "java.time.ZonedDateTime",
        "java.util.ArrayList", "java.util.Date", "java.util.HashMap", "java.util.HashSet", "java.util.UUID",
        "peer.Echo");

    abstract void register(UserProcessor<?> processor);

    /** Adds a processor by the name of its class, which has a constructor without parameters. */
    public void add(String processor) throws ReflectiveOperationException {
        register((UserProcessor<?>) Class.forName(processor).getConstructor().newInstance());
    }

    void registerDefaults() {
        ECHOED.forEach(className -> register(new Processor(className, (context, request) -> request)));
        Stream.of(
            new Processor("peer.ClassOf", (context, request) -> request.getClass().getName()),
            new Processor("peer.Null", (context, request) -> null),
            new Processor("peer.Unserializable", (context, request) -> new Object() {}),
            new Processor("peer.Record", (context, request) -> record(request)),
            new Processor("peer.Hold", (context, request) -> hold(request)),
            new Processor("peer.Timeout", (context, request) -> context.getClientTimeout()),
            new Processor("peer.Throw", (context, request) -> {
                throw new OutOfStock((String) request, new IllegalStateException("the shelf is empty"));
            }),
            new Processor("peer.BusyAfterRunning", (context, request) -> {
                record(request);
                throw new RejectedExecutionException();
            }),
            new Processor("peer.Busy", (context, request) -> record(request)) {
                @Override
                public Executor getExecutor() {
                    return task -> {
                        throw new RejectedExecutionException();
                    };
                }
            }
        ).forEach(this::register);
    }
}
