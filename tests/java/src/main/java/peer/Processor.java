package peer;

import com.alipay.remoting.BizContext;
import com.alipay.remoting.rpc.protocol.SyncUserProcessor;

/** A SOFABolt processor made of a class name and a function. */
class Processor extends SyncUserProcessor<Object> {
    interface Handler {
        Object handle(BizContext context, Object request) throws Exception;
    }

    private final String className;
    private final Handler handler;

    Processor(String className, Handler handler) {
        this.className = className;
        this.handler = handler;
    }

    @Override
    public String interest() {
        return className;
    }

    @Override
    public Object handleRequest(BizContext context, Object request) throws Exception {
        return handler.handle(context, request);
    }
}
