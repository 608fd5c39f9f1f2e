package lab;

/** It needs no other class, so that a test can give it any name. */
public class Idles {
    public static void main(String[] arguments) throws Exception {
        System.out.println("ready");
        while (System.in.read() >= 0) {
            continue;
        }
    }
}
