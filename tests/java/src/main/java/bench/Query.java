package bench;

import java.io.Serializable;

public class Query implements Serializable {
    public long id;
    public String userId;
    public String keyword;
    public int pageSize;
}
