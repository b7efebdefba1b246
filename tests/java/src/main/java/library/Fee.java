package library;

import java.io.Serializable;

public interface Fee extends Serializable {
    class Flat implements Fee {
        int cents;
    }
}
