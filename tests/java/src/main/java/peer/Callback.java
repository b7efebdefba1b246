package peer;

import com.alipay.remoting.InvokeCallback;
import com.alipay.sofa.rpc.core.exception.SofaRpcException;
import com.alipay.sofa.rpc.core.invoke.SofaResponseCallback;
import com.alipay.sofa.rpc.core.request.RequestBase;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;

/** A callback for SOFABolt or SOFARPC that can be waited for. */
final class Callback implements InvokeCallback, SofaResponseCallback<Object> {
    private final CompletableFuture<Object> outcome = new CompletableFuture<>();

    Object outcome() throws Throwable {
        try {
            return outcome.get();
        } catch (ExecutionException failed) {
            throw failed.getCause();
        }
    }

    @Override
    public void onResponse(Object result) {
        outcome.complete(result);
    }

    @Override
    public void onException(Throwable error) {
        outcome.completeExceptionally(error);
    }

    @Override
    public Executor getExecutor() {
        return null;
    }

    @Override
    public void onAppResponse(Object result, String method, RequestBase request) {
        onResponse(result);
    }

    @Override
    public void onAppException(Throwable error, String method, RequestBase request) {
        onException(error);
    }

    @Override
    public void onSofaException(SofaRpcException error, String method, RequestBase request) {
        onException(error);
    }
}
