package lab;

import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;

/** Threads that wait in many ways. Run it with -Xbatch, so that the hot code gets compiled. */
public class Waits {
    static final Object HELD = new Object();
    static final CountDownLatch NEVER = new CountDownLatch(1);
    static Base base = new Base();

    static class Initialized {
        static {
            park();
        }
    }

    static class Base {
        int kind() {
            return 1;
        }
    }

    static class Late extends Base {
        int kind() {
            return 2;
        }
    }

    public static Object park() {
        for (;;) {
            LockSupport.park();
        }
    }

    static Object \ud835\udc9cstral() {
        return park();
    }

    static void inner(long untilMs) {
        LockSupport.parkUntil(untilMs);
    }

    static void plain(long untilMs) {
        inner(untilMs);
    }

    static int assuming(long untilMs) {
        inner(untilMs);
        return base.kind();
    }

    /** The last round takes no new branch, for that would make it leave the compiled code. */
    static void startHot(String name, LongConsumer work) throws InterruptedException {
        AtomicLong untilMs = new AtomicLong();
        Thread thread = Target.start(name, () -> {
            for (long round = 0;; round++) {
                untilMs.set(round / 20000 * 100000000000000L);
                work.accept(untilMs.get());
            }
        });
        while (untilMs.get() == 0 || thread.getState() == Thread.State.RUNNABLE) {
            Thread.sleep(1);
        }
    }

    static Thread start(String name, Callable<?> work) throws InterruptedException {
        Thread thread = Target.start(name, () -> {
            try {
                work.call();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        });
        while (thread.getState() == Thread.State.RUNNABLE) {
            Thread.sleep(1);
        }
        return thread;
    }

    static void startAll() throws Exception {
        start("waits: sleeps", () -> {
            Thread.sleep(Long.MAX_VALUE);
            return null;
        });
        start("waits: on an object", () -> {
            synchronized (NEVER) {
                for (;;) {
                    NEVER.wait();
                }
            }
        });
        start("waits: for a lock", () -> {
            synchronized (HELD) {
                return null;
            }
        });
        start("waits: for a latch", () -> {
            NEVER.await();
            return null;
        });
        start("waits: by reflection", () -> Waits.class.getMethod("park").invoke(null));
        start("waits: in an initializer", () -> new Initialized());
        startHot("waits: compiled", Waits::plain);
        startHot("waits: deoptimized", Waits::assuming);
        Class.forName("lab.Waits$Late"); // Compiled code has assumed that Base has no subclass.
        start("first", Waits::\ud835\udc9cstral).setName("waits: renamed \u7ebf\u7a0b \ud83e\uddf5");
        start("waits: in Latin-1, d\u00e9j\u00e0 vu", Waits::park);
    }

    public static void main(String[] arguments) throws Exception {
        synchronized (HELD) {
            startAll();
            System.gc();
            Target.serve();
        }
    }
}
