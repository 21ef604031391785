import java.nio.ByteBuffer;
import java.util.zip.Deflater;

// Answers requests with memory from malloc: a direct buffer for each, and a Deflater for one in eight.
public class OffHeap {
    static final byte[] BODY = "a small reply, a small reply".getBytes();

    static int compress() {
        Deflater deflater = new Deflater(Deflater.BEST_SPEED);
        deflater.setInput(BODY);
        deflater.finish();
        int length = deflater.deflate(new byte[64]);
        deflater.end();
        return length;
    }

    static int handle(int request, int depth) {
        if (depth > 0)
            return handle(request, depth - 1) + 1;
        return request % 8 == 0 ? compress() : ByteBuffer.allocateDirect(256).put(BODY).position();
    }

    public static void main(String[] arguments) {
        int requests = Integer.parseInt(arguments[0]);
        long sum = 0;
        for (int request = 0; request < requests; request++)
            sum += handle(request, 10 + request % 20);
        System.out.println(sum);
    }
}
