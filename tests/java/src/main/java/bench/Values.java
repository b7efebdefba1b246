package bench;

import com.alipay.remoting.exception.CodecException;
import com.alipay.remoting.serialization.HessianSerializer;
import java.util.List;

/** Reads the requests and replies that Python makes for a workload. */
final class Values {
    static <T> List<T> decode(byte[] hessianList) throws CodecException {
        return new HessianSerializer().deserialize(hessianList, List.class.getName());
    }
}
