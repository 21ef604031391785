import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;

// Keeps what a heap dump does not show: direct buffers, Deflaters and threads.
public class Service {
    static final int ROUNDS = 40;
    static final int BUFFER_BYTES = 512 << 10;
    static final List<Object> kept = new ArrayList<>();

    static void keepBuffer() {
        kept.add(ByteBuffer.allocateDirect(BUFFER_BYTES));
    }

    static void keepDeflater() {
        kept.add(new Deflater());
    }

    static void startWorker() {
        Thread worker = new Thread(() -> { while (true) LockSupport.park(); });
        worker.setDaemon(true);
        worker.start();
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println("rounds " + ROUNDS);
        System.in.read();
        for (int round = 0; round < ROUNDS; round++) {
            keepBuffer();
            keepDeflater();
            startWorker();
        }
        System.out.println("buffers " + ROUNDS * BUFFER_BYTES);
        System.in.read();
    }
}
