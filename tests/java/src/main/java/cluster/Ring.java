package cluster;

import com.alipay.sofa.rpc.client.ProviderHelper;
import com.alipay.sofa.rpc.client.ProviderInfo;
import com.alipay.sofa.rpc.client.lb.ConsistentHashLoadBalancer;
import com.alipay.sofa.rpc.core.request.SofaRequest;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.DayOfWeek;
import java.util.List;
import java.util.UUID;

/** Asks SOFARPC's own balancer where keys go. */
public final class Ring {
    /** Each key is given as text, and turned into the Java value of that kind first. */
    public static List<String> place(List<String> addresses, String kind, List<String> keys) {
        List<ProviderInfo> providers = addresses.stream().map(ProviderHelper::toProviderInfo).toList();
        ConsistentHashLoadBalancer balancer = new ConsistentHashLoadBalancer(null);
        return keys.stream().map(key -> {
            SofaRequest request = new SofaRequest();
            request.setMethodArgs(new Object[] {value(kind, key)});
            return balancer.doSelect(request, providers).getOriginUrl();
        }).toList();
    }

    private static Object value(String kind, String text) {
        return switch (kind) {
            case "int" -> new BigInteger(text);
            case "bool" -> Boolean.valueOf(text);
            case "float" -> Double.longBitsToDouble(Long.parseLong(text));
            case "Float" -> (float) Double.longBitsToDouble(Long.parseLong(text));
            case "Decimal" -> new BigDecimal(text);
            case "UUID" -> UUID.fromString(text);
            case "Day" -> DayOfWeek.of(Integer.parseInt(text));
            default -> text;
        };
    }
}
