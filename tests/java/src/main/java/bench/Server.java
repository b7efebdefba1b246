package bench;

import com.alipay.remoting.exception.CodecException;
import java.util.List;

/** The handlers of a server, whichever library carries its calls. */
public abstract class Server implements Service {
    static final String HOST = "127.0.0.1";

    private volatile List<Result<?>> replies;

    /** A query's id is an index into this list. */
    public void answerWith(byte[] replies) throws CodecException {
        this.replies = Values.decode(replies);
    }

    @Override
    public Result<?> find(Query query) {
        return replies.get((int) query.id);
    }

    @Override
    public Object echo(Object body) {
        return body;
    }
}
