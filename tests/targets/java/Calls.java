package lab;

import java.util.function.LongUnaryOperator;

/** Spends its time entering and leaving small methods, each of which has one known caller. */
public class Calls {
    interface Shape {
        long area(long x);
    }

    static class Square implements Shape {
        public long area(long x) {
            return x * x;
        }
    }

    static class Copier implements Shape {
        final long[] cells = new long[40];

        public long area(long x) {
            System.arraycopy(cells, 0, cells, 1, (int) (x & 31));
            return cells[3];
        }
    }

    static class Maker implements Shape {
        long[] last;

        public long area(long x) {
            last = new long[(int) (x & 7)];
            return last.length;
        }
    }

    static class Tree implements Shape {
        public long area(long x) {
            return branch((int) (x & 3));
        }

        long branch(int depth) {
            return depth < 1 ? 1 : branch(depth - 1) + branch(depth - 2);
        }
    }

    static final Shape[] SHAPES = {new Square(), new Copier(), new Maker(), new Tree()};

    static long measure(long x) {
        long sum = 0;
        for (Shape shape : SHAPES) {
            sum += shape.area(x);
        }
        return sum;
    }

    static void loop() {
        LongUnaryOperator step = x -> measure(x);
        for (long i = 0;; i++) {
            Target.sink += step.applyAsLong(i);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Target.start("worker", Calls::loop);
        Target.serve();
    }
}
