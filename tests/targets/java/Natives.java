package lab;

/** Natives LIBRARY: Java calls C, which calls Java, which calls C to work or to sleep. */
public class Natives {
    static native void callBack(boolean sleeps);

    static native void work(boolean sleeps);

    static void calledBack(boolean sleeps) {
        work(sleeps);
    }

    static void loop(boolean sleeps) {
        for (;;) {
            callBack(sleeps);
        }
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        Target.start("worker", () -> loop(false));
        Target.start("sleeper", () -> loop(true));
        Target.serve();
    }
}
