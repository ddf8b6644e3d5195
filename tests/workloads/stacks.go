// Spins in main.leaf on a goroutine, then in the vDSO, then in the allocator and the collector.
package main

import (
	"runtime"
	"syscall"
	"time"
)

var kept [][]byte

//go:noinline
func leaf(turns int) (sum int) {
	for i := 0; i < turns; i++ {
		sum += i ^ sum
	}
	return
}

//go:noinline
func middle() { leaf(1000000) }

//go:noinline
func clock() {
	for i := 0; i < 10000; i++ {
		time.Now()
	}
}

//go:noinline
func allocate() {
	kept = nil
	for i := 0; i < 5000; i++ {
		kept = append(kept, make([]byte, 100+i))
	}
	runtime.Gosched()
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func worker(done chan bool) {
	for _, job := range []func(){middle, clock, allocate} {
		for end := cpuTime() + 100*time.Millisecond; cpuTime() < end; {
			job()
		}
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go worker(done)
	<-done
}
