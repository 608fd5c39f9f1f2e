// Scenes that cross into C and back.
package main

/*
void in_spin(void);
void in_sleep(void);
void in_outer(int depth);
void in_start_thread(void);
void in_without_cfi(void);
*/
import "C"

//export callback
func callback(depth C.int) {
	if depth < 0 {
		receiver()
	}
	if depth > 0 {
		C.in_outer(depth - 1)
	}
	for {
		sink += leaf(1)
	}
}

func toC()      { C.in_spin() }
func sleepInC() { C.in_sleep() }
func fromC()    { C.in_outer(1) }
func cThread()  { C.in_start_thread() }
func noCFI()    { C.in_without_cfi() }

func parkUnderC() { C.in_outer(-1) }

func init() {
	scenes["to-c"], scenes["sleep-in-c"], scenes["from-c"] = toC, sleepInC, fromC
	scenes["c-thread"], scenes["no-cfi"], scenes["park-under-c"] = cThread, noCFI, parkUnderC
}
