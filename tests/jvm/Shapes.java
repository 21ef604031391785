import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.function.IntConsumer;

// Takes memory under stacks of many shapes, and prints each as the JVM itself sees it.
public class Shapes {
    static final int BYTES = Integer.getInteger("bytes", 64 << 10);
    static final int WARM_UP = Integer.getInteger("warmUp", 0);
    static final StackWalker WALKER = StackWalker.getInstance(StackWalker.Option.SHOW_HIDDEN_FRAMES);
    static final java.io.PrintStream STACKS =
        new java.io.PrintStream(System.err, true, StandardCharsets.UTF_8);
    static MethodHandle handle;

    public static native void take(int bytes);

    static native void callBack(int bytes);

    static void printStack(int bytes) {
        StringBuilder text = new StringBuilder("stack ").append(bytes);
        WALKER.forEach(frame -> text.append(' ').append(frame.getClassName()).append('.')
            .append(frame.getMethodName()).append(',').append(frame.getFileName()).append(',')
            .append(frame.getLineNumber()));
        STACKS.println(text);
    }

    // Until the compilers are done with it, and then for real: more than once, as stacks are cached.
    static void repeat(IntConsumer shape) {
        for (int round = -WARM_UP; round < 3; round++)
            shape.accept(BYTES & ~(round >> 31));
    }

    static void inner(int bytes) {
        take(bytes);
    }

    // These two have frames of one size, and each has two calls that differ only in their line.
    static void left(int bytes) {
        inner(bytes);
        inner(bytes);
    }

    static void right(int bytes) {
        inner(bytes);
        // A step of more than seven lines has another coding in the line table.
        //
        //
        //
        //
        //
        //
        //
        inner(bytes);
    }

    static void nested(int bytes) {
        left(bytes);
        right(bytes);
    }

    static synchronized void recursive(int depth, int bytes) {
        if (depth == 0)
            take(bytes);
        else
            recursive(depth - 1, bytes);
    }

    static long manyArguments(long a, long b, long c, long d, long e, long f, long g, long h, long i,
                              int bytes) {
        take(bytes);
        return a + b + c + d + e + f + g + h + i;
    }

    static void calledBack(int bytes) {
        inner(bytes);
    }

    static void größe𠮷(int bytes) {
        take(bytes);
    }

    static void throughHandle(int bytes) {
        try {
            handle.invokeExact(bytes);
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }

    // It is called once, so only on-stack replacement compiles it.
    static void longLoop() {
        for (int round = -8 * WARM_UP;
             round < 2;
             round++)
            inner(BYTES & ~(round >> 31));
    }

    static class Base {
        int sides() { return 0; }
    }

    static class Square extends Base {
        int sides() { return 4; }
    }

    static Base base = new Base();

    // Its compiled code assumes that Base has no subclass, and is on the stack when one is loaded.
    static int speculate(int bytes) {
        int before = base.sides();
        loadSubclass(bytes);
        return before + base.sides();
    }

    static void loadSubclass(int bytes) {
        try {
            if (bytes != 0)
                Class.forName("Shapes$Square");
        } catch (ClassNotFoundException error) {
            throw new AssertionError(error);
        }
        take(bytes);
    }

    static class Initialised {
        static { take(BYTES); }

        Initialised() { take(BYTES); }
    }

    static void calls() throws Exception {
        handle = MethodHandles.lookup().findStatic(Shapes.class, "nested",
                                                   MethodType.methodType(void.class, int.class));
        repeat(Shapes::nested);
        repeat(bytes -> recursive(9, bytes));
        repeat(bytes -> manyArguments(1, 2, 3, 4, 5, 6, 7, 8, 9, bytes));
        repeat(bytes -> List.of(bytes).forEach(Shapes::inner));
        repeat(Shapes::callBack);
        repeat(Shapes::größe𠮷);
        repeat(Shapes::throughHandle);
        repeat(Shapes::speculate);
        longLoop();
        new Initialised();
        Shapes.class.getDeclaredMethod("left", int.class).invoke(null, BYTES);
        Thread thread = new Thread(() -> repeat(Shapes::right));
        thread.start();
        thread.join();
    }

    static class Loader extends ClassLoader {
        Class<?> define(byte[] code) { return defineClass(null, code, 0, code.length); }
    }

    static void runPlugin(String code) throws Exception {
        Class<?> plugin = new Loader().define(code.getBytes(StandardCharsets.ISO_8859_1));
        repeat((IntConsumer) plugin.getConstructor().newInstance());
    }

    // Classes of one shape take each other's place, and so does their compiled code.
    static void unloading() throws Exception {
        byte[] bytes = Shapes.class.getResourceAsStream("Plugin00.class").readAllBytes();
        String code = new String(bytes, StandardCharsets.ISO_8859_1);
        for (int serial = 10; serial < 22; serial++) {
            runPlugin(serial < 16 ? code.replace("Plugin00", "Plugin" + serial)
                                  : code.replace("work00", "work" + serial));
            System.gc();
        }
    }

    static void resumed(int bytes) {
        Thread.yield();
        take(bytes);
    }

    static void virtualThreads() throws Exception {
        Runnable task = () -> {
            repeat(Shapes::nested);
            repeat(Shapes::resumed);
        };
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    public static void main(String[] arguments) throws Exception {
        System.load(System.getProperty("taker"));
        for (String step : arguments) {
            switch (step) {
            case "calls": calls(); break;
            case "unloading": unloading(); break;
            case "virtual": virtualThreads(); break;
            case "foreign": repeat((IntConsumer) Class.forName("Foreign").getConstructor().newInstance()); break;
            case "wait":
                System.out.println("waiting 0");
                System.in.read();
                break;
            default: throw new IllegalArgumentException(step);
            }
        }
    }
}
