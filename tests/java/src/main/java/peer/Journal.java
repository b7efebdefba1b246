package peer;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** What handlers have received, and the gates that hold them, so that no test needs to sleep. */
public class Journal {
    private static final long PATIENCE_MS = 30_000;

    private final List<Object> entries = new ArrayList<>();
    private final Map<Object, CompletableFuture<Void>> gates = new ConcurrentHashMap<>();

    /** Every entry so far, once there are at least that many. */
    public synchronized List<Object> recorded(int count) throws InterruptedException, TimeoutException {
        long deadline = System.currentTimeMillis() + PATIENCE_MS;
        while (entries.size() < count) {
            long left = deadline - System.currentTimeMillis();
            if (left <= 0) {
                throw new TimeoutException("Recorded " + entries.size() + " of " + count);
            }
            wait(left);
        }
        return new ArrayList<>(entries);
    }

    public void open(String gate) {
        gate(gate).complete(null);
    }

    synchronized <T> T record(T entry) {
        entries.add(entry);
        notifyAll();
        return entry;
    }

    <T> T hold(T entry) {
        gate(record(entry)).orTimeout(PATIENCE_MS, TimeUnit.MILLISECONDS).join();
        return entry;
    }

    private CompletableFuture<Void> gate(Object name) {
        return gates.computeIfAbsent(name, absent -> new CompletableFuture<>());
    }
}
