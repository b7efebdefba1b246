package peer;

import com.fasterxml.jackson.annotation.JsonFormat;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.NullNode;
import com.google.protobuf.Int64Value;
import com.google.protobuf.StringValue;
import java.io.UncheckedIOException;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;

/** Java's values and errors as the tests see them. */
public final class Json {
    public static final ObjectMapper MAPPER = JsonMapper.builder()
        .enable(JsonWriteFeature.ESCAPE_NON_ASCII) // Keeps lone surrogates.
        .withConfigOverride(BigDecimal.class, it -> it.setFormat(JsonFormat.Value.forShape(JsonFormat.Shape.STRING)))
        .build();

    /** A value with the runtime class that Java saw, which JSON alone would lose. */
    public record Seen(String type, Object value) {
        public static Seen of(Object value) {
            Object plain = value instanceof StringValue text ? text.getValue()
                : value instanceof Int64Value number ? (Object) number.getValue()
                : value;
            return new Seen(value == null ? null : value.getClass().getName(), plain);
        }
    }

    public record Failure(String type, String message, List<String> frames, Failure cause) {
        public static Failure of(Throwable error) {
            if (error == null) {
                return null;
            }
            List<String> frames = Arrays.stream(error.getStackTrace()).map(String::valueOf).toList();
            return new Failure(error.getClass().getName(), error.getMessage(), frames, of(error.getCause()));
        }
    }

    public static Object read(JsonNode node, Type type) {
        if (type == StringValue.class) {
            return StringValue.of(node.asText());
        }
        return MAPPER.convertValue(node == null ? NullNode.instance : node, MAPPER.constructType(type));
    }

    /** The type is written as in source, such as {@code java.util.ArrayList<demo.Item>}. */
    public static Object read(JsonNode node, String type) {
        return read(node, type == null ? Object.class : MAPPER.getTypeFactory().constructFromCanonical(type));
    }

    static String write(Object value) {
        try {
            return MAPPER.writeValueAsString(value);
        } catch (JsonProcessingException error) {
            throw new UncheckedIOException(error);
        }
    }
}
