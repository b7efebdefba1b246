package bench;

import java.io.Serializable;
import java.util.Objects;

public class Result<T> implements Serializable {
    public long queryId;
    public boolean success;
    public String code;
    public String message;
    public T data;

    @Override
    public boolean equals(Object other) {
        return other instanceof Result<?> result
            && queryId == result.queryId && success == result.success && code.equals(result.code)
            && Objects.equals(message, result.message) && data.equals(result.data);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(queryId);
    }
}
