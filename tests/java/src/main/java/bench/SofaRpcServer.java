package bench;

import com.alipay.sofa.rpc.config.ProviderConfig;
import com.alipay.sofa.rpc.config.ServerConfig;
import java.util.Map;

/** A SOFARPC provider, with its handler on the I/O thread or on the pool. */
public final class SofaRpcServer extends Server {
    public SofaRpcServer(int port, boolean onIoThread) {
        // SOFARPC fails every request if it has parameters and timeoutDiscard is not among them.
        ServerConfig server = new ServerConfig().setHost(HOST).setVirtualHost(HOST).setPort(port)
            .setParameters(Map.of("processInIOThread", String.valueOf(onIoThread), "timeoutDiscard", "false"));
        new ProviderConfig<Service>().setInterfaceId(Service.class.getName()).setRef(this).setServer(server).export();
    }
}
