package library;

import java.io.Serializable;
import java.util.List;

public interface Repository<T, K extends Serializable> {
    T save(T entity);

    T get(K key);

    List<T> getAll(K[] keys);
}
