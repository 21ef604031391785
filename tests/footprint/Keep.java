// Keep MIB: keeps that much, between two bytes of input.
import java.util.ArrayList;

public class Keep {
    static final ArrayList<long[]> kept = new ArrayList<>();

    static void await() throws Exception {
        System.out.println("pid " + ProcessHandle.current().pid());
        System.in.read();
    }

    public static void main(String[] args) throws Exception {
        await();
        for (int i = 0; i < Integer.parseInt(args[0]) * 16; i++)
            kept.add(new long[1 << 13]);
        await();
    }
}
