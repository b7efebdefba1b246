package peer;

import com.alipay.remoting.serialization.SerializerManager;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Runs each JSON line of stdin as a call of a public constructor or method, and answers on stdout. */
public final class Main {
    /** With no method it constructs, and the command's id becomes the handle of the new object. */
    record Command(long id, String type, Long handle, String method, Map<String, JsonNode> arguments) {}

    private static final Map<Long, Object> OBJECTS = new ConcurrentHashMap<>();

    public static void main(String[] arguments) throws Exception {
        PrintStream answers = System.out;
        System.setOut(System.err); // The libraries print banners.
        SerializerManager.addSerializer(SnappySerializer.ID, new SnappySerializer());
        Executor threads = Executors.newCachedThreadPool();
        BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try {
            for (String line; (line = lines.readLine()) != null; ) {
                Command command = Json.MAPPER.readValue(line, Command.class);
                threads.execute(() -> answers.println(answer(command)));
            }
        } catch (Exception error) {
            error.printStackTrace();
        }
        Runtime.getRuntime().halt(0); // SOFARPC's shutdown hook would drain for seconds.
    }

    private static String answer(Command command) {
        Map<String, Object> answer = new HashMap<>(Map.of("id", command.id));
        try {
            answer.put("result", Json.MAPPER.valueToTree(run(command)));
        } catch (InvocationTargetException thrown) {
            answer.put("error", Json.Failure.of(thrown.getCause()));
        } catch (Throwable error) {
            answer.put("error", Json.Failure.of(error));
        }
        return Json.write(answer);
    }

    private static Object run(Command command) throws Exception {
        Object target = command.handle == null ? null : OBJECTS.get(command.handle);
        Class<?> type = target == null ? Class.forName(command.type) : target.getClass();
        if (command.method == null) {
            Constructor<?> constructor = type.getConstructors()[0];
            OBJECTS.put(command.id, constructor.newInstance(bind(constructor, command.arguments)));
            return command.id;
        }
        Method method = Arrays.stream(type.getMethods())
            .filter(candidate -> candidate.getName().equals(command.method))
            .findFirst()
            .orElseThrow(() -> new NoSuchMethodException(type.getName() + "." + command.method));
        return method.invoke(target, bind(method, command.arguments));
    }

    /** An argument that is left out is null, zero or false. */
    private static Object[] bind(Executable executable, Map<String, JsonNode> arguments) {
        List<Parameter> parameters = List.of(executable.getParameters());
        if (!parameters.stream().map(Parameter::getName).toList().containsAll(arguments.keySet())) {
            throw new IllegalArgumentException(arguments.keySet() + " do not fit " + parameters);
        }
        return parameters.stream()
            .map(parameter -> Json.read(arguments.get(parameter.getName()), parameter.getParameterizedType()))
            .toArray();
    }
}
