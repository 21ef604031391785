// Takes memory outside the Java heap.
public class Hoard {
    static java.nio.ByteBuffer kept;

    public static void main(String[] arguments) {
        kept = java.nio.ByteBuffer.allocateDirect(200 << 20);
    }
}
