package tracing;

import java.util.List;

/** One step of a trace. */
public interface Hop {
    /** Calls the first address with the rest. Each Java hop adds the SOFATracer context that it was given. */
    List<String> visit(List<String> addresses);
}
