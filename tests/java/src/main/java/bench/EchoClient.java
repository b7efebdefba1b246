package bench;

import com.alipay.remoting.Connection;
import com.alipay.remoting.InvokeCallback;
import com.alipay.remoting.config.BoltClientOption;
import com.alipay.remoting.rpc.RpcClient;
import demo.Order;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/** The benchmark's SOFABolt client. It calls synchronously when alone and by callbacks otherwise. */
public final class EchoClient {
    /** What one pass did. The latencies are in seconds, and empty unless the pass was timed. */
    public record Pass(long calls, double seconds, List<Double> latencies) {}

    private static final int TIMEOUT_MS = 10_000;

    private final RpcClient client = new RpcClient();
    private final Connection connection;
    private final Object body;
    private final int callers;

    public EchoClient(int port, String body, int callers) throws Exception {
        this.body = switch (body) {
            case "text" -> "x".repeat(128);
            case "order" -> Order.sample(10);
            case "blob" -> randomBytes(1 << 20);
            default -> throw new IllegalArgumentException("No body is named " + body);
        };
        this.callers = callers;
        client.option(BoltClientOption.NETTY_FLUSH_CONSOLIDATION, true);
        client.startup();
        connection = client.getConnection("127.0.0.1:" + port, TIMEOUT_MS);
    }

    public Pass run(double seconds, boolean timed) throws Exception {
        long start = System.nanoTime();
        long deadline = start + (long) (seconds * 1e9);
        List<Caller> all = Stream.generate(() -> new Caller(deadline, timed)).limit(callers).toList();
        if (callers == 1) {
            all.get(0).callSynchronously();
        } else {
            all.forEach(Caller::callAgain);
            all.forEach(caller -> caller.done.join());
        }
        double elapsed = (System.nanoTime() - start) / 1e9;
        return new Pass(all.stream().mapToLong(caller -> caller.calls).sum(), elapsed,
            all.stream().flatMap(caller -> caller.latencies.stream()).toList());
    }

    private static byte[] randomBytes(int size) {
        byte[] bytes = new byte[size];
        new Random(0).nextBytes(bytes);
        return bytes;
    }

    /** Keeps one call in flight until the deadline. */
    private final class Caller implements InvokeCallback {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final List<Double> latencies = new ArrayList<>();
        final long deadline;
        final boolean timed;
        long calls;
        long sent;

        Caller(long deadline, boolean timed) {
            this.deadline = deadline;
            this.timed = timed;
        }

        void callSynchronously() throws Exception {
            while (hasTime()) {
                accept(client.invokeSync(connection, body, TIMEOUT_MS));
            }
        }

        void callAgain() {
            try {
                if (hasTime()) {
                    client.invokeWithCallback(connection, body, this, TIMEOUT_MS);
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
            if (!Objects.deepEquals(reply, body)) {
                throw new IllegalStateException("A reply differs from its request");
            }
            calls++;
        }

        @Override
        public void onResponse(Object reply) {
            try {
                accept(reply);
                callAgain();
            } catch (IllegalStateException wrong) {
                onException(wrong);
            }
        }

        @Override
        public void onException(Throwable error) {
            done.completeExceptionally(error);
        }

        @Override
        public Executor getExecutor() {
            return null;
        }
    }
}
