package library;

import java.io.Serializable;

public abstract class Medium implements Serializable {
    private static final long serialVersionUID = 1;

    Long id;
    String title;
    transient String cached = "cached";

    /** No signature names it. */
    public static class Film extends Medium {
        int minutes;
    }
}
