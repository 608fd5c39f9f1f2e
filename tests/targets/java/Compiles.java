package lab;

import javax.tools.ToolProvider;

/** Runs javac with these arguments, again and again. */
public class Compiles {
    public static void main(String[] arguments) throws Exception {
        Target.start("worker", () -> {
            while (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) == 0) {
                Target.sink++;
            }
            System.exit(1);
        });
        Target.serve();
    }
}
