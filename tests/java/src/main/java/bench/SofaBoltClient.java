package bench;

import com.alipay.remoting.Connection;
import com.alipay.remoting.InvokeCallback;
import com.alipay.remoting.rpc.RpcClient;
import java.util.concurrent.Executor;

/** A bare SOFABolt client, whose callbacks run on the I/O thread. */
public final class SofaBoltClient extends Client {
    private final RpcClient client = new RpcClient();
    private final Connection connection;

    public SofaBoltClient(int port, byte[] requests, byte[] replies, int callers, boolean blocking) throws Exception {
        super(requests, replies, callers, blocking);
        client.startup();
        connection = client.getConnection(Server.HOST + ":" + port, TIMEOUT_MS);
    }

    @Override
    Object call(Object request) throws Exception {
        return client.invokeSync(connection, request, TIMEOUT_MS);
    }

    @Override
    void send(Object request, Listener listener) throws Exception {
        client.invokeWithCallback(connection, request, new InvokeCallback() {
            @Override
            public void onResponse(Object reply) {
                listener.onResponse(reply);
            }

            @Override
            public void onException(Throwable error) {
                listener.onException(error);
            }

            @Override
            public Executor getExecutor() {
                return null;
            }
        }, TIMEOUT_MS);
    }
}
