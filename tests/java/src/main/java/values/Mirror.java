package values;

import com.alipay.remoting.serialization.HessianSerializer;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Reads and writes bodies with SOFABolt's own serializer. */
public final class Mirror {
    private static final HessianSerializer HESSIAN = new HessianSerializer();

    /** Writes back what it read, having asserted its classes, if those are given. */
    public static byte[] echo(byte[] body, String classes) throws Exception {
        Object value = read(body);
        if (classes != null && !classes.equals(outline(value))) {
            throw new AssertionError("expected " + classes + " but read " + outline(value));
        }
        return HESSIAN.serialize(value);
    }

    public static String text(byte[] body) throws Exception {
        return String.valueOf(read(body));
    }

    public static byte[] sample(String name) throws Exception {
        return HESSIAN.serialize(make(name));
    }

    public static String sampleText(String name) throws Exception {
        return String.valueOf(read(sample(name)));
    }

    private static Object make(String name) throws Exception {
        try {
            return Samples.class.getDeclaredMethod(name).invoke(null);
        } catch (NoSuchMethodException notThere) {
            return Oddities.class.getDeclaredMethod(name).invoke(null);
        }
    }

    public static String sampleClasses(String name) throws Exception {
        return outline(read(sample(name)));
    }

    private static Object read(byte[] body) throws Exception {
        return HESSIAN.deserialize(body, Object.class.getName());
    }

    /** The value's class, then the distinct classes inside it, as in "ArrayList(Integer,Long)". */
    private static String outline(Object value) throws Exception {
        if (value == null) {
            return "null";
        }
        Set<String> inside = new TreeSet<>();
        for (Object part : parts(value)) {
            inside.add(outline(part));
        }
        String name = value instanceof ZoneId ? "ZoneId" : value.getClass().getSimpleName();
        return inside.isEmpty() ? name : name + "(" + String.join(",", inside) + ")";
    }

    private static Collection<?> parts(Object value) throws Exception {
        if (value instanceof Collection<?> items) {
            return items;
        }
        if (value instanceof Map<?, ?> map) {
            return Stream.concat(map.keySet().stream(), map.values().stream()).toList();
        }
        List<Object> parts = new ArrayList<>();
        if (value instanceof Object[] array) {
            for (int index = 0; index < array.length; index++) {
                parts.add(Array.get(array, index));
            }
        } else if (value instanceof Throwable error && error.getCause() != null) {
            parts.add(error.getCause());
        } else if (value instanceof Samples.Bean) {
            for (Field field : value.getClass().getFields()) {
                parts.add(field.get(value));
            }
        }
        return parts;
    }
}
