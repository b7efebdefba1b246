package peer;

import com.alipay.remoting.config.BoltServerOption;
import com.alipay.remoting.rpc.RpcServer;
import com.alipay.remoting.rpc.protocol.UserProcessor;

/** A SOFABolt server on loopback. */
public final class BareServer extends BareEnd {
    private final RpcServer server;

    public BareServer(int port, String keystore, boolean mutual) {
        server = new RpcServer("127.0.0.1", port, true);
        if (keystore != null) {
            server.option(BoltServerOption.SRV_SSL_ENABLE, true);
            server.option(BoltServerOption.SRV_SSL_NEED_CLIENT_AUTH, mutual);
            server.option(BoltServerOption.SRV_SSL_KEYSTORE, keystore);
            server.option(BoltServerOption.SRV_SSL_KEYSTORE_TYPE, "PKCS12");
            server.option(BoltServerOption.SRV_SSL_KEYSTORE_PASS, KEYSTORE_PASSWORD);
        }
        registerDefaults();
        register(new Processor("peer.Caller", (context, request) -> context.getRemoteAddress()));
        register(new Processor("peer.CallBack",
            (context, request) -> server.invokeSync(context.getConnection(), request, 10_000)));
        server.startup();
    }

    public String address() {
        return "127.0.0.1:" + server.port();
    }

    @Override
    void register(UserProcessor<?> processor) {
        server.registerUserProcessor(processor);
    }

    @Override
    public void close() {
        if (server.isStarted()) {
            server.shutdown();
        }
    }
}
