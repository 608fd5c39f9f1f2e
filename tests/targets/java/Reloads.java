package lab;

import java.io.DataInputStream;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * For each line, unloads a class and runs another that differs only in its name: Plugin0001, then
 * Plugin0002. Each has a thread of its own: "worker 1", then "worker 2".
 */
public class Reloads extends ClassLoader {
    public static volatile boolean stops;

    public static class Plugin0000 implements Runnable {
        long sum;

        public void run() {
            while (!stops) {
                step();
            }
        }

        void step() {
            for (int i = 0; i < 100; i++) {
                sum = sum * 31 + i;
            }
        }
    }

    Runnable load(int number) throws Exception {
        byte[] code;
        try (InputStream file = Reloads.class.getResourceAsStream("Reloads$Plugin0000.class")) {
            code = new byte[file.available()];
            new DataInputStream(file).readFully(code);
        }
        code = new String(code, StandardCharsets.ISO_8859_1)
            .replace("Plugin0000", "Plugin" + Integer.toString(10000 + number).substring(1))
            .getBytes(StandardCharsets.ISO_8859_1);
        return (Runnable) defineClass(null, code, 0, code.length).getConstructor().newInstance();
    }

    static boolean runOne(int number) throws Exception {
        Runnable plugin = new Reloads().load(number);
        stops = false;
        Thread thread = Target.start("worker " + number, plugin);
        System.out.println("ready");
        boolean goesOn = Target.awaitLine();
        stops = true;
        thread.join();
        return goesOn;
    }

    public static void main(String[] arguments) throws Exception {
        for (int number = 1; runOne(number); number++) {
            System.gc();
            System.gc();
        }
    }
}
