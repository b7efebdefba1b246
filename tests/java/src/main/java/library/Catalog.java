package library;

import java.io.IOException;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.Collection;
import java.util.Map;
import java.util.Set;

/** An API with all that is awkward for `bolt stubs`. */
public interface Catalog extends Repository<Book, Long> {
    @Override
    Book save(Book book);

    Page<Book> list(Query query);

    Page.OfBooks shelf();

    String find();

    String find(int number);

    String find(Integer number);

    String find(String title, long... numbers);

    String find(Collection<? extends Medium> media);

    String from(String in, boolean is, String self);

    Medium lend(String title) throws Refusal, IOException;

    Map<Author, Set<Book.Format>> formats(Set<Author> authors);

    Oddities oddities();

    boolean isSample(Oddities oddities);

    boolean isDefault(Query query);

    Fee raise(Fee fee);

    <M extends Medium> M same(M medium);

    void close();

    default BigDecimal fine(LocalDate due, short days) {
        return BigDecimal.valueOf(due.getDayOfMonth() + days, 1);
    }

    static Catalog local() {
        return new Shelves();
    }
}
