package library;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

public class Query implements Serializable {
    int pageSize = 20;
    int offset = -1;
    Long limit = 5_000_000_000L;
    boolean lent = true;
    double ratio = 0.25;
    char mark = 'x';
    String order = "\"title\"\n\\ 书";
    Book.Format format = Book.Format.None;
    List<String> words = new ArrayList<>();
    String author;

    List<Object> values() {
        return Arrays.asList(pageSize, offset, limit, lent, ratio, mark, order, format, words, author);
    }
}
