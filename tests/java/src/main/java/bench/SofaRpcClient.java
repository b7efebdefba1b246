package bench;

import com.alipay.sofa.rpc.config.ApplicationConfig;
import com.alipay.sofa.rpc.config.ConsumerConfig;
import com.alipay.sofa.rpc.context.RpcInvokeContext;
import com.alipay.sofa.rpc.core.exception.SofaRpcException;
import com.alipay.sofa.rpc.core.invoke.SofaResponseCallback;
import com.alipay.sofa.rpc.core.request.RequestBase;

/** A SOFARPC consumer. The JVM's options decide whether it is tuned, and whether it traces. */
public final class SofaRpcClient extends Client {
    private final Service proxy;

    public SofaRpcClient(int port, byte[] requests, byte[] replies, int callers, boolean blocking) throws Exception {
        super(requests, replies, callers, blocking);
        proxy = new ConsumerConfig<Service>()
            .setApplication(new ApplicationConfig().setAppName("bench"))
            .setInterfaceId(Service.class.getName())
            .setDirectUrl(Server.HOST + ":" + port)
            .setInvokeType(blocking ? "sync" : "callback")
            .setTimeout(TIMEOUT_MS)
            .setRepeatedReferLimit(-1)
            .refer();
    }

    @Override
    Object call(Object request) {
        return Service.call(proxy, request);
    }

    @Override
    void send(Object request, Listener listener) {
        RpcInvokeContext.getContext().setResponseCallback(new SofaResponseCallback<Object>() {
            @Override
            public void onAppResponse(Object reply, String method, RequestBase sent) {
                listener.onResponse(reply);
            }

            @Override
            public void onAppException(Throwable error, String method, RequestBase sent) {
                listener.onException(error);
            }

            @Override
            public void onSofaException(SofaRpcException error, String method, RequestBase sent) {
                listener.onException(error);
            }
        });
        call(request);
    }
}
