package lab;

import java.util.concurrent.locks.LockSupport;

/**
 * Crowd THREADS: all but one wait, and wake once a second. A line makes that one do a fixed piece of
 * work, and is answered with the nanoseconds that it took.
 */
public class Crowd {
    static void idle(int depth) {
        while (depth == 0) {
            LockSupport.parkNanos(1000000000);
        }
        idle(depth - 1);
    }

    public static void main(String[] arguments) throws Exception {
        for (int i = Integer.parseInt(arguments[0]); i > 1; i--) {
            Target.start("idler " + i, () -> idle(20));
            Thread.sleep(2);
        }
        System.out.println("ready");
        while (Target.awaitLine()) {
            long startNs = System.nanoTime();
            Target.sink = new Calls.Tree().branch(33);
            System.out.println(System.nanoTime() - startNs);
        }
    }
}
