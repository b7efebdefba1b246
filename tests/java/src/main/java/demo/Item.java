package demo;

import java.io.Serializable;
import java.util.Objects;

public class Item implements Serializable {
    public String sku;
    public int quantity;
    public double price;
    public boolean gift;

    @Override
    public boolean equals(Object other) {
        return other instanceof Item item
            && Objects.equals(sku, item.sku) && quantity == item.quantity && price == item.price && gift == item.gift;
    }

    @Override
    public int hashCode() {
        return Objects.hashCode(sku);
    }
}
