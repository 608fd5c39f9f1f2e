package lab;

import java.io.IOException;

/** Gaps LIBRARY DEPTH: as tests/targets/gaps.c. Its first line is the thread's id. */
public class Gaps {
    static final long SHORTEST_GAP_NS = 3000;
    static final long[] GAPS = new long[100000];

    static native long timesSlept();

    static native long threadId();

    static int watchClock(int count) {
        long slept = timesSlept();
        long beforeNs = System.nanoTime();
        long untilNs = beforeNs + 5000000;
        while (beforeNs < untilNs) {
            long afterNs = System.nanoTime();
            if (afterNs - beforeNs > SHORTEST_GAP_NS) {
                long nowSlept = timesSlept();
                if (nowSlept > slept && count < GAPS.length) {
                    GAPS[count++] = afterNs - beforeNs;
                }
                slept = nowSlept;
                afterNs = System.nanoTime();
            }
            beforeNs = afterNs;
        }
        return count;
    }

    static void descend(int depth) throws IOException {
        if (depth > 1) {
            descend(depth - 1);
            return;
        }
        System.out.println(threadId());
        do {
            int count = 0;
            while (System.in.available() == 0) {
                count = watchClock(count);
            }
            StringBuilder line = new StringBuilder();
            while (count-- > 0) {
                line.append(GAPS[count]).append(' ');
            }
            System.out.println(line);
        } while (Target.awaitLine());
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        descend(Integer.parseInt(arguments[1]));
    }
}
