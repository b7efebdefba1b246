package library;

import java.io.Serializable;
import java.util.List;

public class Author implements Serializable {
    String name;
    List<String> aliases;
}
