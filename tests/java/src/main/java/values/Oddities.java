package values;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.Serializable;
import java.sql.Timestamp;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;

/** Values that Java writes in unexpected ways, by the names of these methods. */
public final class Oddities {
    public static class Booking implements Serializable {
        public Calendar when;
        public Samples.Tag buyer;
        public Samples.Tag seller;
        public Samples.Tag payer;
        public Calendar paid;
    }

    /** It keeps its text in a field of its own, as many business exceptions do. */
    public static class Rejected extends RuntimeException {
        private String message;
        private int code;
        private long amount;
        private Long limit;

        @Override
        public String getMessage() {
            return message;
        }

        @Override
        public String toString() {
            return "rejected " + code + " " + amount + " " + limit + ": " + getMessage();
        }
    }

    /** Its getters are those that Lombok generates. */
    public static class Document {
        private boolean isActive = true;
        private Boolean isLocked = true;
        private String eTag = "v1";
        private String URL = "/a";

        public boolean isActive() { return isActive; }
        public void setActive(boolean value) { isActive = value; }
        public Boolean getIsLocked() { return isLocked; }
        public void setIsLocked(Boolean value) { isLocked = value; }
        public String getETag() { return eTag; }
        public void setETag(String value) { eTag = value; }
        public String getURL() { return URL; }
        public void setURL(String value) { URL = value; }
    }

    public static String documentThroughJackson(String json) throws Exception {
        ObjectMapper mapper = new ObjectMapper();
        return mapper.writeValueAsString(mapper.readValue(json, Document.class));
    }

    static Object booking() {
        Booking booking = new Booking();
        booking.when = booking.paid = new GregorianCalendar(2024, Calendar.MAY, 1);
        booking.buyer = booking.payer = new Samples.Tag("alice");
        booking.seller = new Samples.Tag("bob");
        return booking;
    }

    static Object repeatsAfterHandles() {
        List<Object> values = new ArrayList<>();
        Object[] handles = {
            new GregorianCalendar(2024, Calendar.MAY, 1), Locale.CHINA, LocalDate.of(2024, 5, 1), Year.of(2024),
            ZonedDateTime.parse("2024-05-01T00:00Z[PRC]"), new Timestamp(5), EnumSet.of(Thread.State.NEW),
            Collections.unmodifiableList(new ArrayList<>(List.of(1))), new GregorianCalendar(2025, Calendar.MAY, 1),
        };
        for (Object handle : handles) {
            Samples.Tag tag = new Samples.Tag("after " + values.size());
            Collections.addAll(values, handle, tag, tag, handle);
        }
        return values;
    }

    static Object enumSet() { return EnumSet.of(Samples.Shape.PLAIN); }
    static Object emptyEnumSet() { return EnumSet.noneOf(Samples.Shape.class); }
    static Object enumMap() { return new EnumMap<>(Map.of(Samples.Shape.PLAIN, 1)); }
    static Object listOf() { return List.of(1, 2, 3); }
    static Object setOf() { return Set.of(1); }
    static Object mapOf() { return Map.of(1, 2); }
    static Object unmodifiableList() { return Collections.unmodifiableList(new ArrayList<>(List.of(1, 2))); }
    static Object synchronizedList() { return Collections.synchronizedList(new ArrayList<>(List.of(1, 2))); }
    static Object unmodifiableSet() { return Collections.unmodifiableSet(new HashSet<>(Set.of(1))); }
    static Object unmodifiableMap() { return Collections.unmodifiableMap(new HashMap<>(Map.of(1, 2))); }
    static Object concurrentMap() { return new ConcurrentHashMap<>(Map.of(1, 2)); }
    static Object concurrentList() { return new CopyOnWriteArrayList<>(List.of(1, 2)); }
    static Object headSet() { return new TreeSet<>(Set.of(1, 5)).headSet(2); }

    static Object everyZone() {
        List<Object> values = new ArrayList<>();
        Set<String> ids = new TreeSet<>(ZoneId.getAvailableZoneIds());
        Collections.addAll(ids, "UTC+08:00", "GMT-03:30", "UT", "UT+01:00", "Z", "+05:45");
        for (String id : ids) {
            Collections.addAll(values, ZoneId.of(id), Instant.ofEpochSecond(1_720_000_000).atZone(ZoneId.of(id)));
        }
        return values;
    }

    static Object sentinels() {
        Calendar never = new GregorianCalendar();
        never.setTimeInMillis(Long.MAX_VALUE);
        long firstDayInChina = -62135798400000L;
        return new ArrayList<>(List.of(
            LocalDateTime.MAX, LocalDate.MAX, new Date(Long.MAX_VALUE), new Timestamp(Long.MAX_VALUE), Instant.MAX,
            OffsetDateTime.MAX, Duration.ofSeconds(Long.MAX_VALUE), never, LocalDateTime.MIN, Instant.MIN,
            new Date(firstDayInChina), new java.sql.Date(firstDayInChina), LocalDate.of(0, 1, 1)));
    }

    static Object rejected() {
        Rejected error = new Rejected();
        error.message = "over the limit";
        error.code = 7;
        error.amount = 8;
        error.limit = 9L;
        error.addSuppressed(new IllegalStateException("rollback failed"));
        return error;
    }
}
