// scenes NAME...: plays each scene on a goroutine of its own, and says "ready". See harness/gos.py.
package main

import (
	"runtime"
	"syscall"
	"time"
)

var sink uint64

var scenes = map[string]func(){
	"calls": calls, "grow": grow, "system": system, "clock": clock, "signal": signal,
	"fault": fault, "parked": parked, "crowd": crowd, "gaps": gaps, "gaps-clock": gapsOfClock,
	"preempt": preempt,
}

func inlined(x uint64) uint64 {
	return x * x / (x | 3) // line: inlined
}

//go:noinline
func leaf(x uint64) uint64 {
	for i := 0; i < 300; i++ {
		x += inlined(x) + 7 // line: leaf
	}
	return x
}

type shape struct{ a, b uint64 }

//go:noinline
func (s shape) area() uint64 {
	return leaf(s.a) + s.b // line: area
}

// A pointer in an interface is called through a wrapper.
var someShape interface{ area() uint64 } = &shape{1, 2}

func calls() {
	for {
		sink += someShape.area() // line: calls
	}
}

//go:noinline
func descend(depth int, then func()) {
	if depth > 1 {
		descend(depth-1, then)
	} else {
		then()
	}
	sink++
}

//go:noinline
func grower(done chan bool) {
	descend(3000, func() {})
	done <- true
}

func grow() {
	for done := make(chan bool); ; <-done {
		go grower(done)
	}
}

func system() {
	for buffer := make([]byte, 4096); ; {
		runtime.Stack(buffer, false)
	}
}

func clock() {
	for start := time.Now(); ; {
		sink += uint64(time.Since(start))
	}
}

func signal() {
	runtime.LockOSThread()
	for pid, tid := syscall.Getpid(), syscall.Gettid(); ; {
		syscall.Tgkill(pid, tid, syscall.SIGURG)
	}
}

var nowhere *uint64

//go:noinline
func load(pointer *uint64) uint64 {
	return *pointer // line: load
}

//go:noinline
func rescue() {
	for recover(); ; {
		sink += leaf(1)
	}
}

func fault() {
	defer rescue()
	sink += load(nowhere)
}

// The collection ends only if a signal preempts the loop.
func preempt() {
	go func() {
		for {
		}
	}()
	for readLine() {
		for i := 0; i < 5; i++ {
			runtime.GC()
		}
		say("collected")
	}
}

var never = make(chan int)

func receiver() { <-never }
func sender()   { make(chan int) <- 1 }
func sleeper()  { time.Sleep(time.Hour) }

func start(count int, body func()) {
	for i := 0; i < count; i++ {
		go body()
	}
}

func parked() {
	start(30, receiver)
	start(10, sender)
	start(5, sleeper)
}

func crowd() {
	start(75000, receiver)
	start(25000, sleeper)
	say("started")
}

func say(line string) {
	syscall.Write(1, []byte(line+"\n"))
}

func readLine() bool {
	count, _ := syscall.Read(0, make([]byte, 1))
	return count > 0
}

// The main goroutine stays on the main thread, and plays the first scene.
func init() {
	runtime.LockOSThread()
}

func main() {
	names := arguments()
	for _, name := range names[1:] {
		go scenes[name]()
	}
	say("ready")
	scenes[names[0]]()
	select {}
}
