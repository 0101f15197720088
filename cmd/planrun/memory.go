package main

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// largeHeap is the live memory from which planrun collects garbage more often.
const largeHeap = 48 << 20

// boundMemory has the heap grow by less once it is large, unless the user has set
// GOGC. A run with thousands of objects must fit on a small CI machine.
func boundMemory() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for range time.Tick(50 * time.Millisecond) {
		metrics.Read(live)
		if live[0].Value.Uint64() > largeHeap {
			debug.SetGCPercent(40)
			return
		}
	}
}
