package demo;

public class OutOfStock extends Exception {
    public String sku;

    public OutOfStock(String sku, Throwable cause) {
        super(sku + " is out of stock", cause);
        this.sku = sku;
    }
}
