// Its stack grows under the interpreter and under each compiler's code in turn.
public class Deep {
    static int dive(int depth) {
        return depth == 0 ? 0 : dive(depth - 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        Thread thread = new Thread(null, () -> {
            for (int depth = 1000; depth < 200_000; depth *= 2)
                dive(depth);
        }, "deep", 64 << 20);
        thread.start();
        thread.join();
    }
}
