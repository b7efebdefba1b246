package bench;

import com.alipay.remoting.exception.CodecException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** The load loop, whichever library makes the calls. Each caller blocks a thread, or is a chain of callbacks. */
public abstract class Client {
    /** What one pass did. The latencies are in seconds, and empty unless the pass was timed. */
    public record Pass(long calls, double seconds, List<Double> latencies) {}

    /** Hears how a call has ended. */
    interface Listener {
        void onResponse(Object reply);

        void onException(Throwable error);
    }

    static final int TIMEOUT_MS = 10_000;
    private static final int FULL_CHECK_EVERY = 16;

    private final List<Object> requests;
    private final List<Object> replies;
    private final int callers;
    private final boolean blocking;

    Client(byte[] requests, byte[] replies, int callers, boolean blocking) throws CodecException {
        this.requests = Values.decode(requests);
        this.replies = Values.decode(replies);
        this.callers = callers;
        this.blocking = blocking;
    }

    abstract Object call(Object request) throws Exception;

    abstract void send(Object request, Listener listener) throws Exception;

    public Pass run(double seconds, boolean timed) {
        long start = System.nanoTime();
        long deadline = start + (long) (seconds * 1e9);
        List<Caller> all = IntStream.range(0, callers).mapToObj(number -> new Caller(number, deadline, timed)).toList();
        all.forEach(blocking ? caller -> new Thread(caller::callUntilDeadline).start() : Caller::sendNext);
        all.forEach(caller -> caller.done.join());
        double elapsed = (System.nanoTime() - start) / 1e9;
        return new Pass(all.stream().mapToLong(caller -> caller.calls).sum(), elapsed,
            all.stream().flatMap(caller -> caller.latencies.stream()).toList());
    }

    /** Checks as much as bench/workloads.py does. */
    private static boolean matches(Object reply, Object expected) {
        if (expected instanceof Result<?> wanted && wanted.queryId % FULL_CHECK_EVERY != 0) {
            return reply instanceof Result<?> result && result.queryId == wanted.queryId;
        }
        return Objects.deepEquals(reply, expected);
    }

    /** Keeps one call in flight until the deadline, going round its own share of the requests. */
    private final class Caller implements Listener {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final List<Double> latencies = new ArrayList<>();
        final int number;
        final long deadline;
        final boolean timed;
        int index;
        long calls;
        long sent;

        Caller(int number, long deadline, boolean timed) {
            this.number = number;
            this.index = number;
            this.deadline = deadline;
            this.timed = timed;
        }

        void callUntilDeadline() {
            try {
                while (hasTime()) {
                    accept(call(requests.get(index)));
                }
                done.complete(null);
            } catch (Exception error) {
                onException(error);
            }
        }

        void sendNext() {
            try {
                if (hasTime()) {
                    send(requests.get(index), this);
                } else {
                    done.complete(null);
                }
            } catch (Exception error) {
                onException(error);
            }
        }

        private boolean hasTime() {
            sent = System.nanoTime();
            return sent - deadline < 0;
        }

        private void accept(Object reply) {
            if (timed) {
                latencies.add((System.nanoTime() - sent) / 1e9);
            }
            if (!matches(reply, replies.get(index))) {
                throw new IllegalStateException("A reply is not the right one for its request");
            }
            index = index + callers < requests.size() ? index + callers : number;
            calls++;
        }

        @Override
        public void onResponse(Object reply) {
            try {
                accept(reply);
                sendNext();
            } catch (IllegalStateException wrong) {
                onException(wrong);
            }
        }

        @Override
        public void onException(Throwable error) {
            done.completeExceptionally(error);
        }
    }
}
