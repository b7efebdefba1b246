package demo;

import java.util.List;
import java.util.Map;

/** A service for Hessian. */
public interface Shop {
    String echo(String text);

    long add(long a, long b);

    /** Each overload answers with its parameter's type and value, such as "int 5". */
    String f(int value);

    String f(long value);

    String f(Long value);

    String f(List<Object> value);

    String f(String[] value);

    /** The sample order with that many items, or null if the count is negative. */
    Order getOrder(int items);

    /** The same order, shipped. */
    Order ship(Order order);

    /** The sum of the quantities. */
    int count(List<Item> items, Map<Long, Item> more);

    /** Always throws, with a cause. */
    void reserve(String sku) throws OutOfStock;

    /** Adds the text to the provider's journal. */
    void record(String text);

    /** Records the text, then answers with it once the gate of that name is open. */
    String hold(String text);

    /** The name that the provider was given. */
    String whoAmI();

    /** The request's baggage of that key, which also comes back as baggage under "seen". */
    String baggage(String key);

    /** The request property of that key as Java read it, such as "Integer 250", or null. */
    String property(String key);
}
