import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;

/** Threads, collections, direct buffers, the signals that a JVM lives on, and a child. */
public class Churn {
    static int dive(int depth) {
        return dive(depth + 1) + 1;
    }

    static long work(int seed) {
        Random random = new Random(seed);
        Map<Integer, byte[]> cache = new HashMap<>();
        long sum = 0;
        for (int i = 0; i < 200_000; i++) {
            byte[] old = cache.put(random.nextInt(4000), new byte[random.nextInt(2000)]);
            try {
                sum += old.length;
            } catch (NullPointerException absent) {
                sum++;
            }
            if (i % 20_000 == 0)
                sum += ByteBuffer.allocateDirect(1 << 20).putInt(0, i).getInt(0);
        }
        try {
            return dive(0);
        } catch (StackOverflowError expected) {
            return sum;
        }
    }

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(4);
        List<Future<Long>> sums = new ArrayList<>();
        for (int i = 0; i < 8; i++) {
            int seed = i;
            sums.add(pool.submit(() -> work(seed)));
        }
        System.out.println(new ProcessBuilder("sh", "-c", "exit 7").start().waitFor());
        for (Future<Long> sum : sums)
            System.out.println(sum.get());
        pool.shutdown();
        System.gc();
        System.out.println("done");
    }
}
