import java.lang.foreign.*;
import java.lang.invoke.*;

// Goes to C and back through the foreign function interface of Java 22.
public class Foreign implements java.util.function.IntConsumer {
    static final Linker LINKER = Linker.nativeLinker();
    static final MethodHandle CALL_POINTER = LINKER.downcallHandle(
        SymbolLookup.loaderLookup().find("call_pointer").get(),
        FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.JAVA_INT));
    final MemorySegment pointer;

    public Foreign() throws Exception {
        MethodHandle target = MethodHandles.lookup().findStatic(
            Shapes.class, "calledBack", MethodType.methodType(void.class, int.class));
        pointer = LINKER.upcallStub(target, FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT), Arena.global());
    }

    public void accept(int bytes) {
        try {
            CALL_POINTER.invokeExact(pointer, bytes);
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }
}
