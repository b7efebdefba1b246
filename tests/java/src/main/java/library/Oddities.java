package library;

import java.io.Serializable;
import java.math.BigInteger;
import java.time.LocalDate;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Date;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;

/** Names and types that have no plain counterpart in Python. */
public class Oddities implements Serializable {
    public static class Tags extends ArrayList<String> {}

    public static class Tree extends HashMap<String, Tree> {}

    public static class Chain<C extends Chain<C>> implements Serializable {
        C next;
    }

    public static class Link extends Chain<Link> {}

    /** Its short name is taken. */
    public static class Any implements Serializable {}

    String from, homeURL, home_url, _hidden, $price, l, 书名, str;
    LocalDate date;
    Date created;
    UUID uuid;
    BigInteger big;
    Locale locale;
    byte tiny;
    Short small;
    float ratio;
    Character letter;
    byte[] cover;
    char[] letters;
    int[][] grid;
    Integer[] boxes;
    List<Integer> gaps;
    List<?> unknown;
    Set<List<String>> paths;
    Queue<String> queue;
    LinkedHashSet<String> ordered;
    ConcurrentSkipListMap<String, Map<Integer, List<Map<String, List<Map<String, BigInteger>>>>>> deep;
    Tags tags;
    Tree tree;
    Link link;
    Any any;
    Throwable failure;

    static Oddities sample() {
        Oddities sample = new Oddities();
        sample.from = "from";
        sample.homeURL = "camel";
        sample.home_url = "snake";
        sample._hidden = "hidden";
        sample.$price = "price";
        sample.l = "l";
        sample.书名 = "书";
        sample.date = LocalDate.of(2024, 2, 29);
        sample.created = new Date(1000);
        sample.uuid = new UUID(0, 1);
        sample.big = BigInteger.TEN.pow(30);
        sample.locale = Locale.CHINA;
        sample.tiny = -3;
        sample.small = 4;
        sample.ratio = 0.5f;
        sample.letter = 'é';
        sample.cover = new byte[] {1, 2};
        sample.letters = new char[] {'a', 'b'};
        sample.grid = new int[][] {{1, 2}, null};
        sample.boxes = new Integer[] {1, null};
        sample.gaps = new ArrayList<>(Arrays.asList(1, null));
        sample.unknown = new ArrayList<>(List.of(1, 2L));
        sample.paths = new HashSet<>(Collections.singleton(new ArrayList<>(List.of("a", "b"))));
        sample.queue = new ArrayDeque<>(List.of("first", "second"));
        sample.ordered = new LinkedHashSet<>(List.of("z", "a", "m"));
        sample.deep = new ConcurrentSkipListMap<>(Map.of("key", new HashMap<>(Map.of(1, new ArrayList<>()))));
        sample.tags = new Tags();
        sample.tags.add("new");
        sample.tree = new Tree();
        sample.tree.put("leaf", null);
        sample.link = new Link();
        sample.link.next = new Link();
        return sample;
    }

    Object[] values() {
        return new Object[] {
            from, homeURL, home_url, _hidden, $price, l, 书名, date, created, uuid, big, locale, tiny, small, ratio,
            letter, cover, letters, grid, boxes, gaps, unknown, paths, queue.toArray(), ordered.toArray(), deep,
            tags, tree, link.next.getClass()
        };
    }
}
