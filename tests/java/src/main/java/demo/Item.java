package demo;

import java.io.Serializable;

public class Item implements Serializable {
    public String sku;
    public int quantity;
    public double price;
    public boolean gift;
}
