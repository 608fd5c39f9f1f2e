// A scene that profiles itself with runtime/pprof, into self.pb.gz, from one line to the next.
package main

import (
	"crypto/sha256"
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
)

//go:noinline
func hashing() {
	sum := sha256.Sum256(make([]byte, 40000))
	sink += uint64(sum[0])
}

//go:noinline
func sorting() {
	numbers := make([]int, 1000)
	for i := range numbers {
		numbers[i] = i * 7919 % 1009
	}
	sort.Ints(numbers)
}

//go:noinline
func mapping() {
	counts := map[string]int{}
	for i := 0; i < 1000; i++ {
		counts[strconv.Itoa(i)]++
	}
}

func selfProfile() {
	runtime.UnlockOSThread()
	file, _ := os.Create("self.pb.gz")
	go func() {
		readLine()
		pprof.StartCPUProfile(file)
		say("started")
		readLine()
		pprof.StopCPUProfile()
		say("stopped")
	}()
	for {
		hashing()
		sorting()
		mapping()
		for i := 0; i < 30; i++ {
			sink += leaf(sink)
		}
	}
}

func init() {
	scenes["self-profile"] = selfProfile
}
