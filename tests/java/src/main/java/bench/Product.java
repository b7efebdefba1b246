package bench;

import java.io.Serializable;
import java.math.BigDecimal;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Objects;

public class Product implements Serializable {
    public long id;
    public String sku;
    public String title;
    public String remark;
    public Long sellerId;
    public int stock;
    public BigDecimal price;
    public Date updatedAt;
    public Availability availability;
    public List<String> tags;
    public Map<String, Object> attributes;

    @Override
    public boolean equals(Object other) {
        return other instanceof Product product
            && id == product.id && sku.equals(product.sku) && title.equals(product.title)
            && Objects.equals(remark, product.remark) && Objects.equals(sellerId, product.sellerId)
            && stock == product.stock && price.equals(product.price) && updatedAt.equals(product.updatedAt)
            && availability == product.availability && tags.equals(product.tags)
            && attributes.equals(product.attributes);
    }

    @Override
    public int hashCode() {
        return Long.hashCode(id);
    }
}
