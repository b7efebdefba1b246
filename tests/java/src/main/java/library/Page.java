package library;

import java.io.Serializable;
import java.util.List;

public class Page<T> implements Serializable {
    List<T> list;
    T first;
    int total;

    public static class OfBooks extends Page<Book> {
        String shelf;
    }
}
