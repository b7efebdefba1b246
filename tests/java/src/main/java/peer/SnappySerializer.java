package peer;

import com.alipay.remoting.exception.CodecException;
import com.alipay.remoting.serialization.HessianSerializer;
import com.alipay.remoting.serialization.SerializerManager;
import java.io.IOException;
import org.xerial.snappy.Snappy;

/** Hessian in a raw Snappy block: all that a Java peer needs to join in bolt's compression. */
public final class SnappySerializer extends HessianSerializer {
    public static final byte ID = SerializerManager.Hessian2 + 64;

    @Override
    public byte[] serialize(Object value) throws CodecException {
        try {
            return Snappy.compress(super.serialize(value));
        } catch (IOException error) {
            throw new CodecException("Cannot compress the body", error);
        }
    }

    @Override
    public <T> T deserialize(byte[] body, String className) throws CodecException {
        try {
            return super.deserialize(Snappy.uncompress(body), className);
        } catch (IOException error) {
            throw new CodecException("Cannot decompress the body", error);
        }
    }
}
