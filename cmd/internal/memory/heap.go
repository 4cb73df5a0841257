package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// limitHeap lets a small heap double between collections, which is quick, and a large one grow by only an eighth. Under
// a limit the runtime also gives free pages back at once. It runs again after each collection.
func limitHeap() {
	const small, overhead = 50 * mebibyte, 8 * mebibyte
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetMemoryLimit(max(small, int64(live[0].Value.Uint64())*9/8+overhead))
	runtime.AddCleanup(new(*int), func(struct{}) { limitHeap() }, struct{}{})
}
