package bench;

/** What the benchmark's servers do, Java's and bolt's alike. */
public interface Service {
    Result<?> find(Query query);

    Object echo(Object body);

    /** Looks a query up, and echoes anything else. */
    static Object call(Service service, Object request) {
        return request instanceof Query query ? service.find(query) : service.echo(request);
    }
}
