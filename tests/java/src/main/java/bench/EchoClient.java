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
import java.util.stream.IntStream;

/** The benchmark's SOFABolt client. It calls synchronously when alone and by callbacks otherwise. */
public final class EchoClient {
    /** What one pass did. The latencies are in seconds, and empty unless the pass was timed. */
    public record Pass(long calls, double seconds, List<Double> latencies) {}

    private static final int TIMEOUT_MS = 10_000;

    private final RpcClient client = new RpcClient();
    private final Connection connection;
    private final List<Object> bodies;

    public EchoClient(int port, String body, int callers) throws Exception {
        bodies = IntStream.range(0, callers).mapToObj(caller -> makeBody(body, caller)).toList();
        client.option(BoltClientOption.NETTY_FLUSH_CONSOLIDATION, true);
        client.startup();
        connection = client.getConnection("127.0.0.1:" + port, TIMEOUT_MS);
    }

    public Pass run(double seconds, boolean timed) throws Exception {
        long start = System.nanoTime();
        long deadline = start + (long) (seconds * 1e9);
        List<Caller> all = bodies.stream().map(body -> new Caller(body, deadline, timed)).toList();
        if (all.size() == 1) {
            all.get(0).callSynchronously();
        } else {
            all.forEach(Caller::callAgain);
            all.forEach(caller -> caller.done.join());
        }
        double elapsed = (System.nanoTime() - start) / 1e9;
        return new Pass(all.stream().mapToLong(caller -> caller.calls).sum(), elapsed,
            all.stream().flatMap(caller -> caller.latencies.stream()).toList());
    }

    private static Object makeBody(String name, int caller) {
        return switch (name) {
            case "text" -> "%0128d".formatted(caller);
            case "order" -> {
                Order order = Order.sample(10);
                order.id += caller;
                yield order;
            }
            case "blob" -> {
                byte[] bytes = new byte[1 << 20];
                new Random(caller).nextBytes(bytes);
                yield bytes;
            }
            default -> throw new IllegalArgumentException("No body is named " + name);
        };
    }

    /** Keeps one call in flight until the deadline. */
    private final class Caller implements InvokeCallback {
        final CompletableFuture<Void> done = new CompletableFuture<>();
        final List<Double> latencies = new ArrayList<>();
        final Object body;
        final long deadline;
        final boolean timed;
        long calls;
        long sent;

        Caller(Object body, long deadline, boolean timed) {
            this.body = body;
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
