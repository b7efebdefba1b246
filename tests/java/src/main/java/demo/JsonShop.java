package demo;

/** A service for JSON, under which SOFARPC allows neither overloads nor void. */
public interface JsonShop {
    String echo(String text);

    long add(long a, long b);

    String whoAmI();

    /** The same item, with twice the quantity. */
    Item twice(Item item);

    String fail(String message);
}
