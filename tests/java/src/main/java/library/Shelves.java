package library;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

public class Shelves implements Catalog {
    private final Map<Long, Book> books = new TreeMap<>();

    public Book save(Book book) {
        book.id = books.size() + 1L;
        books.put(book.id, book);
        return book;
    }

    public Book get(Long key) {
        return books.get(key);
    }

    public List<Book> getAll(Long[] keys) {
        return new ArrayList<>(Arrays.stream(keys).map(books::get).toList());
    }

    public Page<Book> list(Query query) {
        Page<Book> page = new Page<>();
        page.list = new ArrayList<>(books.values().stream().limit(query.pageSize).toList());
        page.total = books.size();
        return page;
    }

    public Page.OfBooks shelf() {
        Page.OfBooks page = new Page.OfBooks();
        page.first = books.get(1L);
        page.shelf = "top";
        return page;
    }

    public String find() {
        return "nothing";
    }

    public String find(int number) {
        return "int " + number;
    }

    public String find(Integer number) {
        return "Integer " + number;
    }

    public String find(String title, long... numbers) {
        return title + Arrays.toString(numbers);
    }

    public String find(Collection<? extends Medium> media) {
        return media.stream().map(medium -> medium.getClass().getSimpleName()).toList().toString();
    }

    public String from(String in, boolean is, String self) {
        return in + is + self;
    }

    public Medium lend(String title) throws Refusal, IOException {
        if (title.equals("overdue")) {
            Refusal.Overdue refusal = new Refusal.Overdue("Bring it back");
            refusal.errorCode = 7;
            refusal.args = title;
            refusal.days = 30;
            throw refusal;
        }
        Medium.Film film = new Medium.Film();
        film.title = title;
        film.minutes = 90;
        return film;
    }

    public Map<Author, Set<Book.Format>> formats(Set<Author> authors) {
        Map<Author, Set<Book.Format>> formats = new HashMap<>();
        authors.forEach(author -> formats.put(author, new HashSet<>(List.of(Book.Format.values()))));
        return formats;
    }

    public Oddities oddities() {
        return Oddities.sample();
    }

    public boolean isSample(Oddities oddities) {
        return Arrays.deepEquals(oddities.values(), Oddities.sample().values());
    }

    public boolean isDefault(Query query) {
        return query.values().equals(new Query().values());
    }

    public Fee raise(Fee fee) {
        ((Fee.Flat) fee).cents++;
        return fee;
    }

    public <M extends Medium> M same(M medium) {
        return medium;
    }

    public void close() {
        books.clear();
    }
}
