package peer;

import com.alipay.remoting.InvokeContext;
import com.alipay.remoting.config.BoltClientOption;
import com.alipay.remoting.config.Configs;
import com.alipay.remoting.rpc.RpcClient;
import com.alipay.remoting.rpc.protocol.UserProcessor;
import com.fasterxml.jackson.databind.JsonNode;

/** A SOFABolt client of one address. */
public final class BareClient extends BareEnd {
    private static final int DEFAULT_TIMEOUT_MS = 10_000;

    private final RpcClient client = new RpcClient();
    private final String url;
    private final boolean snappy;

    public BareClient(String address, int protocol, boolean crc, boolean snappy, String keystore) {
        // Java sends a CRC at version 2 of protocol 2, and none at version 1.
        url = protocol == 2 ? address + "?_PROTOCOL=2&_VERSION=" + (crc ? 2 : 1) : address;
        this.snappy = snappy;
        if (keystore != null) {
            client.option(BoltClientOption.CLI_SSL_ENABLE, true);
            client.option(BoltClientOption.CLI_SSL_KEYSTORE, keystore);
            client.option(BoltClientOption.CLI_SSL_KEYSTORE_TYPE, "PKCS12");
            client.option(BoltClientOption.CLI_SSL_KEYSTORE_PASS, KEYSTORE_PASSWORD);
        }
        registerDefaults();
        client.startup();
    }

    /** Opens the connection now, with that heartbeat interval. */
    public void connect(int heartbeatMs) throws Exception {
        // SOFABolt reads the interval from a system property as each connection opens.
        synchronized (BareClient.class) {
            System.setProperty(Configs.TCP_IDLE, String.valueOf(heartbeatMs));
            try {
                client.getConnection(url, DEFAULT_TIMEOUT_MS);
            } finally {
                System.clearProperty(Configs.TCP_IDLE);
            }
        }
    }

    public Json.Seen invoke(JsonNode value, String type, Style style, int timeoutMs) throws Throwable {
        return Json.Seen.of(send(Json.read(value, type), style == null ? Style.sync : style,
            timeoutMs == 0 ? DEFAULT_TIMEOUT_MS : timeoutMs));
    }

    private Object send(Object request, Style style, int timeoutMs) throws Throwable {
        InvokeContext context = new InvokeContext();
        if (snappy) {
            context.put(InvokeContext.BOLT_CUSTOM_SERIALIZER, SnappySerializer.ID);
        }
        return switch (style) {
            case sync -> client.invokeSync(url, request, context, timeoutMs);
            case future -> client.invokeWithFuture(url, request, context, timeoutMs).get();
            case callback -> {
                Callback callback = new Callback();
                client.invokeWithCallback(url, request, context, callback, timeoutMs);
                yield callback.outcome();
            }
            case oneway -> {
                client.oneway(url, request, context);
                yield null;
            }
        };
    }

    @Override
    void register(UserProcessor<?> processor) {
        client.registerUserProcessor(processor);
    }

    @Override
    public void close() {
        if (client.isStarted()) {
            client.shutdown();
        }
    }
}
