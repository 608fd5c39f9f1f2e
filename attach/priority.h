#pragma once

/*
 * Asks the kernel to run the calling thread as soon as it wakes. A late tracer lengthens the pause
 * of a thread that it holds, and sees only the moments when the target has yielded the CPU.
 */
void priority_raise(void);
