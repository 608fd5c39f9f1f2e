import java.lang.foreign.*;
import java.lang.invoke.*;

/** Has the C library call a Java method. It needs Java 22, so it is run from this source. */
public class Foreign {
    static volatile long sink;

    static int compare(MemorySegment key, MemorySegment item) {
        for (int i = 0; i < 100; i++) {
            sink++;
        }
        return 1;
    }

    public static void main(String[] arguments) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MemoryLayout pointer = ValueLayout.ADDRESS;
        MemoryLayout size = ValueLayout.JAVA_LONG;
        MethodHandle search = linker.downcallHandle(
            linker.defaultLookup().findOrThrow("bsearch"),
            FunctionDescriptor.ofVoid(pointer, pointer, size, size, pointer));
        FunctionDescriptor type = FunctionDescriptor.of(ValueLayout.JAVA_INT, pointer, pointer);
        MemorySegment compare = linker.upcallStub(
            MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType()), type,
            Arena.global());
        MemorySegment items = Arena.global().allocate(1024);

        System.out.println("ready");
        for (;;) {
            search.invokeExact(items, items, 1024L, 1L, compare);
        }
    }
}
