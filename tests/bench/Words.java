import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Counts made-up words for three seconds. */
public class Words {
	public static void main(String[] arguments) {
		long distinct = 0;
		for (long end = System.nanoTime() + 3_000_000_000L; System.nanoTime() < end;) {
			Map<String, Long> counts = IntStream.range(0, 20_000)
				.mapToObj(n -> String.format("%x", n * n % 5003))
				.collect(Collectors.groupingBy(w -> w, TreeMap::new, Collectors.counting()));
			distinct += counts.size();
		}
		System.out.println(distinct);
	}
}
