package library;

import java.util.List;

public class Book extends Medium {
    public enum Format {
        PAPER,
        None,
        name,
        AUDIO {
            @Override
            public String toString() {
                return "audio";
            }
        }
    }

    Format format;
    List<Author> authors;
    Book sequel;
}
