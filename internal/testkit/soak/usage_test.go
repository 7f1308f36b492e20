//go:build unix

package soak_test

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"
)

// heapSlack allows for what the runtime and the caches of compiled types keep for good.
const heapSlack = 2 << 20

// usage is what the process holds.
type usage struct{ goroutines, descriptors, heap int }

func measure() usage {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/dev/fd")
	return usage{runtime.NumGoroutine(), len(open), int(memory.HeapAlloc)}
}

func (u usage) within(base usage) bool {
	return u.goroutines <= base.goroutines && u.descriptors <= base.descriptors && u.heap <= base.heap+heapSlack
}

func (u usage) String() string {
	return fmt.Sprintf("%d goroutines, %d descriptors, %d KiB of heap", u.goroutines, u.descriptors, u.heap>>10)
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it fails only on a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// A pacer holds the process to half a core.
type pacer struct {
	since time.Time
	cpu   time.Duration
}

func newPacer() pacer { return pacer{time.Now(), cpuTime()} }

func (p pacer) cores() float64 { return float64(cpuTime()-p.cpu) / float64(time.Since(p.since)) }

func (p pacer) wait() { time.Sleep(2*(cpuTime()-p.cpu) - time.Since(p.since)) }

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
