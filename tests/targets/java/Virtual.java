package lab;

/** Two virtual threads, on Java 21 or later: one never yields, and one does so deep in its stack. */
public class Virtual {
    static void steady() {
        for (;;) {
            Target.burn(1000);
        }
    }

    static void resumed() {
        Target.burn(1000000);
    }

    static void descend(int depth) {
        while (depth == 0) {
            Thread.yield();
            resumed();
        }
        descend(depth - 1);
    }

    static void start(Runnable work) throws Exception {
        Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work);
    }

    public static void main(String[] arguments) throws Exception {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", "2");
        start(Virtual::steady);
        start(() -> descend(200));
        Target.serve();
    }
}
