package demo;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Date;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

public class Order implements Serializable {
    public long id;
    public String customer;
    public Status status;
    public BigDecimal total;
    public Date created;
    public List<Item> items;
    public Map<String, String> tags;

    /** The order of the vectors. */
    public static Order sample(int items) {
        Order order = new Order();
        order.id = (1L << 53) + 1;
        order.customer = "Ada 张伟";
        order.status = Status.PAID;
        order.total = new BigDecimal("1234.50");
        order.created = new Date(1_700_000_000_123L);
        order.items = new ArrayList<>();
        order.tags = new HashMap<>(Map.of("channel", "web"));
        for (int i = 0; i < items; i++) {
            Item item = new Item();
            item.sku = "SKU-" + (1000 + i);
            item.quantity = i + 1;
            item.price = 9.99 + i;
            item.gift = i % 2 == 0;
            order.items.add(item);
        }
        return order;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Order order
            && id == order.id && Objects.equals(customer, order.customer) && status == order.status
            && Objects.equals(total, order.total) && Objects.equals(created, order.created)
            && Objects.equals(items, order.items) && Objects.equals(tags, order.tags);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(id);
    }
}
