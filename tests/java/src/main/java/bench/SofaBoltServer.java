package bench;

import com.alipay.remoting.BizContext;
import com.alipay.remoting.rpc.RpcServer;
import com.alipay.remoting.rpc.protocol.SyncMultiInterestUserProcessor;
import java.util.List;

/** A bare SOFABolt server, with its handler on the I/O thread or on the pool. */
public final class SofaBoltServer extends Server {
    public SofaBoltServer(int port, boolean onIoThread) {
        RpcServer server = new RpcServer(HOST, port);
        server.registerUserProcessor(new SyncMultiInterestUserProcessor<Object>() {
            @Override
            public List<String> multiInterest() {
                return List.of("java.lang.String", "[B", "demo.Order", "bench.Query");
            }

            @Override
            public boolean processInIOThread() {
                return onIoThread;
            }

            @Override
            public Object handleRequest(BizContext context, Object request) {
                return Service.call(SofaBoltServer.this, request);
            }
        });
        server.startup();
    }
}
