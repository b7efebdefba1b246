package bench;

import com.alipay.remoting.config.BoltGenericOption;
import com.alipay.remoting.config.BoltOption;
import java.lang.reflect.Field;

/** Settings that no system property reaches. */
public final class Tuning {
    /** Changes the option's default, since SOFARPC starts SOFABolt with no way to set it. */
    public static void consolidateFlushes() throws ReflectiveOperationException {
        Field defaultValue = BoltOption.class.getDeclaredField("defaultValue");
        defaultValue.setAccessible(true);
        defaultValue.set(BoltGenericOption.NETTY_FLUSH_CONSOLIDATION, true);
    }
}
