package values;

import java.io.IOException;
import java.io.Serializable;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.*;
import java.util.*;

/** Values that only Java can make, by the names of these methods. */
public final class Samples {
    public interface Bean extends Serializable {}

    public enum Shape { PLAIN, FANCY { @Override public String toString() { return "fancy"; } } }

    /** It has no equals, so Java tells two with the same name apart. */
    public static class Tag implements Bean {
        public String name;

        Tag(String name) {
            this.name = name;
        }
    }

    public static class Account implements Bean {
        public int visits = 3;
        public short level = 300;
        public byte flags = -3;
        public float ratio = 0.5f;
        public char grade = 'A';
        public Short boxedLevel = 7;
        public Double balance;
        public String ownerName = "Ada";
        public Date opened = new Timestamp(1700000000123L);
        public List<Integer> scores = new ArrayList<>(List.of(1, 5000));
        public Map<Long, Tag> tags = new HashMap<>(Map.of(7L, new Tag("x")));
        public List<String> aliases = Collections.emptyList();
        public List<Tag> more = Collections.emptyList();
        public long[] history = {1, 2};
        public Shape shape = Shape.PLAIN;
    }

    public static class Premium extends Account {
        public String perk = "lounge";
    }

    public static class Parent implements Serializable {
        public Set<Child> children = new HashSet<>();
    }

    public static class Child implements Serializable {
        public Parent parent;
    }

    public static class Declined extends RuntimeException {
        public int errorCode;

        Declined(String message, int errorCode, Throwable cause) {
            super(message, cause);
            this.errorCode = errorCode;
        }

        @Override
        public String toString() {
            return "declined " + errorCode + ": " + getMessage();
        }
    }

    static Object account() {
        return new Account();
    }

    static Object premium() {
        return new Premium();
    }

    static Object family() {
        Parent parent = new Parent();
        for (int count = 0; count < 3; count++) {
            Child child = new Child();
            child.parent = parent;
            parent.children.add(child);
        }
        return parent;
    }

    static Object declined() {
        return new Declined("no funds", 51, new IOException("ledger is down"));
    }

    static Object awkwardKeys() {
        Map<Object, Object> map = new HashMap<>();
        Object[] keys = {
            1, 1L, 1.0, true, null, "1", new Tag("twin"), new Tag("twin"), Shape.PLAIN, Thread.State.NEW,
            list(1, list(2)), new HashSet<>(list(3)), new HashMap<>(Map.of("a", 1)),
        };
        for (Object key : keys) {
            map.put(key, "value " + map.size());
        }
        return map;
    }

    static Object twinMaps() {
        return list(new TreeMap<>(Map.of("a", 1)), new TreeMap<>(Map.of("b", 2, "c", 3)));
    }

    static Object fancy() {
        return Shape.FANCY;
    }

    static Object farFuture() {
        return LocalDate.of(10000, 1, 1);
    }

    static Object jdkValues() {
        Calendar calendar = Calendar.getInstance();
        calendar.setTimeInMillis(86_400_000);
        return list(
            BigInteger.TEN, new java.sql.Date(86_400_000), new java.sql.Time(1000), new Timestamp(5),
            Instant.ofEpochSecond(-1, 999_999_999), OffsetTime.parse("01:02:03-03:30"),
            OffsetDateTime.parse("2024-02-29T01:02:03Z"), ZoneOffset.ofHours(8), ZoneId.of("Asia/Shanghai"),
            Year.of(2024), YearMonth.of(2024, 2), MonthDay.of(2, 29), Period.of(1, 2, 3), Locale.CHINA,
            new LinkedList<>(list(1)), new TreeSet<>(list("a")), new LinkedHashMap<>(Map.of(1, 2)),
            new Integer[] {1, null}, new Date[] {new Date(0)}, new float[] {1.5f}, new byte[][] {{1}}, calendar);
    }

    private static List<Object> list(Object... items) {
        return new ArrayList<>(Arrays.asList(items));
    }
}
