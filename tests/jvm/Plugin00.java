// Shapes.java loads copies of this class, with other digits in its names.
public class Plugin00 implements java.util.function.IntConsumer {
    static void work00(int bytes) {
        Shapes.take(bytes);
    }

    public void accept(int bytes) {
        work00(bytes);
    }
}
