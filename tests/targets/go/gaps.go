// Measures the main thread's pauses in the way of ../gaps.c.
package main

import (
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
	_ "unsafe"
)

const rusageThread = 1

// Preempting a locked thread makes it sleep, which would pass for a pause. These forbid that.
//
//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

func arguments() []string {
	return os.Args[1:]
}

func timesSlept() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(rusageThread, &usage)
	return usage.Nvcsw
}

// Between two readings of the clock, which are made on the system stack, it does some work.
func watchClock(work int, asked *int32) (line []byte) {
	procPin()
	defer procUnpin()
	slept, start := timesSlept(), time.Now()
	for before := time.Since(start); atomic.SwapInt32(asked, 0) == 0; {
		for i := 0; i < work; i++ {
			sink += inlined(sink)
		}
		after := time.Since(start)
		if after-before > 3*time.Microsecond {
			if now := timesSlept(); now > slept {
				line = append(strconv.AppendInt(line, int64(after-before), 10), ' ')
				slept = now
			}
			after = time.Since(start)
		}
		before = after
	}
	return line
}

func reportGaps(work int) {
	var asked int32
	go func() {
		for readLine() {
			atomic.StoreInt32(&asked, 1)
		}
	}()
	descend(60, func() {
		for {
			say(string(watchClock(work, &asked)))
		}
	})
}

func gaps()        { reportGaps(40) }
func gapsOfClock() { reportGaps(0) }
