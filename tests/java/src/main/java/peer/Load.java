package peer;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Threads that call with the texts "java-0", "java-1" and so on, until stopped or at either limit. */
public final class Load {
    /** The failures are counted by their text. */
    public record Report(int succeeded, Map<String, Integer> failures) {}

    interface Call {
        Object with(String text) throws Throwable;
    }

    private final AtomicInteger started = new AtomicInteger();
    private final AtomicInteger succeeded = new AtomicInteger();
    private final Map<String, Integer> failures = new ConcurrentHashMap<>();
    private final List<Thread> threads;
    private volatile boolean stopped;

    Load(Call call, int threads, int maxCalls, double maxSeconds) {
        long deadline = System.nanoTime() + (long) (maxSeconds * 1e9);
        this.threads = Stream.generate(() -> new Thread(() -> run(call, maxCalls, deadline))).limit(threads).toList();
        this.threads.forEach(Thread::start);
    }

    Report stop() throws InterruptedException {
        stopped = true;
        for (Thread thread : threads) {
            thread.join();
        }
        return new Report(succeeded.get(), failures);
    }

    private void run(Call call, int maxCalls, long deadline) {
        for (int n; !stopped && System.nanoTime() - deadline < 0 && (n = started.getAndIncrement()) < maxCalls; ) {
            try {
                call.with("java-" + n);
                succeeded.incrementAndGet();
            } catch (Throwable error) {
                failures.merge(error.toString(), 1, Integer::sum);
            }
        }
    }
}
