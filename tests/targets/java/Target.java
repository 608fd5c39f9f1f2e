package lab;

import java.io.IOException;

/** What the Java targets share. They are written for Java 8, so that every JDK runs them. */
final class Target {
    static volatile long sink;

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    /** False at the end of the input. */
    static boolean awaitLine() throws IOException {
        int next;
        do {
            next = System.in.read();
        } while (next >= 0 && next != '\n');
        return next >= 0;
    }

    /** Says that it is ready, and returns at the end of the input. */
    static void serve() throws IOException {
        System.out.println("ready");
        while (awaitLine()) {
            System.out.println();
        }
    }

    static void burn(int rounds) {
        for (int i = 0; i < rounds; i++) {
            sink = sink * 31 + i;
        }
    }
}
