package bench;

import com.alipay.remoting.BizContext;
import com.alipay.remoting.config.BoltServerOption;
import com.alipay.remoting.rpc.RpcServer;
import com.alipay.remoting.rpc.protocol.SyncMultiInterestUserProcessor;
import java.util.List;

/** The benchmark's SOFABolt server, with its handler on the I/O thread or on the pool. */
public final class EchoServer {
    public EchoServer(int port, boolean onIoThread) {
        RpcServer server = new RpcServer("127.0.0.1", port);
        server.option(BoltServerOption.NETTY_FLUSH_CONSOLIDATION, true);
        server.registerUserProcessor(new SyncMultiInterestUserProcessor<Object>() {
            @Override
            public List<String> multiInterest() {
                return List.of("java.lang.String", "[B", "demo.Order");
            }

            @Override
            public boolean processInIOThread() {
                return onIoThread;
            }

            @Override
            public Object handleRequest(BizContext context, Object request) {
                return request;
            }
        });
        server.startup();
    }
}
