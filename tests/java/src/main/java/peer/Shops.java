package peer;

import com.alipay.sofa.rpc.context.RpcInvokeContext;
import com.google.protobuf.Int64Value;
import com.google.protobuf.StringValue;
import demo.Item;
import demo.JsonShop;
import demo.Order;
import demo.OutOfStock;
import demo.ProtoShop;
import demo.Shop;
import demo.Status;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The provider's implementation of the three demo services. */
public record Shops(String whoAmI, Journal journal) implements Shop, JsonShop, ProtoShop {
    @Override public String echo(String text) { return text; }

    @Override public long add(long a, long b) { return a + b; }

    @Override public String f(int value) { return "int " + value; }

    @Override public String f(long value) { return "long " + value; }

    @Override public String f(Long value) { return "Long " + value; }

    @Override public String f(List<Object> value) { return "List " + value; }

    @Override public String f(String[] value) { return "String[] " + Arrays.toString(value); }

    @Override public Order getOrder(int items) { return items < 0 ? null : Order.sample(items); }

    @Override public void record(String text) { journal.record(text); }

    @Override public String hold(String text) { return journal.hold(text); }

    @Override public String fail(String message) { throw new IllegalArgumentException(message); }

    @Override public StringValue echo(StringValue text) { return text; }

    @Override public Int64Value length(StringValue text) { return Int64Value.of(text.getValue().length()); }

    @Override public StringValue fail(StringValue message) { throw new IllegalArgumentException(message.getValue()); }

    @Override
    public Order ship(Order order) {
        order.status = Status.SHIPPED;
        return order;
    }

    @Override
    public Item twice(Item item) {
        item.quantity *= 2;
        return item;
    }

    @Override
    public int count(List<Item> items, Map<Long, Item> more) {
        // Hessian does not coerce elements, so these casts check what the caller wrote.
        Stream<Item> byKey = more.keySet().stream().map((Long key) -> more.get(key));
        return Stream.concat(items.stream(), byKey).mapToInt(item -> item.quantity).sum();
    }

    @Override
    public void reserve(String sku) throws OutOfStock {
        throw new OutOfStock(sku, new IllegalStateException("the shelf is empty"));
    }

    @Override
    public String baggage(String key) {
        String value = RpcInvokeContext.getContext().getRequestBaggage(key);
        RpcInvokeContext.getContext().putResponseBaggage("seen", value);
        return value;
    }

    @Override
    public String property(String key) {
        Object value = Provider.REQUEST.get().getRequestProp(key);
        return value == null ? null : value.getClass().getSimpleName() + " " + value;
    }
}
