package demo;

import com.google.protobuf.Int64Value;
import com.google.protobuf.StringValue;

/** A service for protobuf: one message in, one out. */
public interface ProtoShop {
    StringValue echo(StringValue text);

    Int64Value length(StringValue text);

    StringValue fail(StringValue message);
}
