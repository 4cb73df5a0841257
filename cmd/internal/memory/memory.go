// Package memory makes iotrace, and not the job, give way when memory runs out.
package memory

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"iotrace/aggregate"
)

// ErrShort is wrapped by the errors that name a limit.
var ErrShort = errors.New("too little is left")

func shortOf(l limit) error { return fmt.Errorf("%w of %v", ErrShort, l) }

// Check fails if this process cannot take so many more bytes.
func Check(bytes int64) error {
	if l := tightest(allLimits(0)); l.room < bytes {
		return shortOf(l)
	}
	return nil
}

// A Holder has memory outside this process's own, as a tracer does.
type Holder interface {
	// KernelMemory is the size of its BPF maps.
	KernelMemory() int64
	// Abandon frees at once what would outlast this process. Nothing is recorded afterwards.
	Abandon()
}

var (
	scarce      = make(chan struct{})
	scarceLimit atomic.Pointer[limit]
)

// Scarce is closed once a guard finds that it may soon have to give way.
func Scarce() <-chan struct{} { return scarce }

// Scarcity names the limit that is near, if one is.
func Scarcity() error {
	if l := scarceLimit.Load(); l != nil {
		return shortOf(*l)
	}
	return nil
}

// Guard watches this process's limits from now on. When one is reached it abandons the holder, which may be nil, and
// calls giveWay, which must end or replace the process. Should the job be quicker, the kernel kills this process first.
// Children inherit that, so the job must have started.
func Guard(holder Holder, giveWay func(cause error)) {
	const scorePath = "/proc/self/oom_score_adj"
	score, _ := os.ReadFile(scorePath)
	_ = os.WriteFile(scorePath, []byte("1000"), 0) // A binary with capabilities may not, and has only the watch.
	limitHeap()
	economise := sync.OnceFunc(func() {
		close(scarce)
		debug.SetGCPercent(20)
	})
	w := watch{process: "self", limits: limitsOf(holder), onScarce: func(l limit) {
		scarceLimit.Store(&l)
		economise()
	}}
	var byBrake limit
	braked := make(chan struct{})
	go func() {
		var ok bool
		if byBrake, ok = hearBrake(); ok {
			close(braked)
		}
	}()
	go func() {
		reached, isOwn := w.await(braked)
		if !isOwn {
			reached = byBrake
		} else if reached.isShared {
			tellBrake(order{Pause: true})
		}
		if holder != nil {
			holder.Abandon()
		}
		aggregate.RemoveUnfinished()
		// What remains is too small to be worth killing, and the job's exit status would go with it.
		_ = os.WriteFile(scorePath, score, 0)
		giveWay(shortOf(reached))
	}()
}

// limitsOf counts the holder's maps too. Their size is slow to read, so it may be a little old.
func limitsOf(holder Holder) func() []limit {
	var inKernel int64
	var readAt time.Time
	return func() []limit {
		if holder != nil && time.Since(readAt) > 20*time.Millisecond {
			if size := holder.KernelMemory(); size != inKernel {
				inKernel = size
				tellBrake(order{InKernel: size})
			}
			readAt = time.Now()
		}
		return allLimits(inKernel)
	}
}

const shortestSleep, longestSleep = 2 * time.Millisecond, 4 * time.Second

// A watch looks at the room that a tracer has.
type watch struct {
	// process is the tracer's name in /proc.
	process  string
	limits   func() []limit
	onScarce func(limit)
}

// await returns the tightest limit once that is reached, or stop is closed. It looks again before the room can be used
// up, at the speed at which processors fill fresh pages.
func (w watch) await(stop <-chan struct{}) (l limit, isReached bool) {
	bytesPerMicrosecond := int64(max(4000*min(runtime.NumCPU(), 4), 1000*runtime.NumCPU()))
	for recent := new(trend); ; {
		l = tightest(w.limits())
		room, own := l.room, residentBytes(w.process)
		if l.isShared {
			// A small tracer is quickly gone, and need not leave so early.
			room -= min(recent.expected(time.Now(), l.room+own), 5*own)
		}
		if room <= 0 {
			return l, true
		}
		// A snapshot can take as much again as the tracer has.
		if room < max(own, 32*mebibyte) && w.onScarce != nil {
			w.onScarce(l)
		}
		sleep := time.Duration(min(room/bytesPerMicrosecond, longestSleep.Microseconds())) * time.Microsecond
		select {
		case <-stop:
			return l, false
		case <-time.After(max(sleep, shortestSleep)):
		}
	}
}

// A trend holds the room that the others have left, at each look of the last second.
type trend []look

type look struct {
	at   time.Time
	room int64
}

// expected is what a growing job may take before iotrace's memory is free: half of what it took in the last second.
// That covers a look that comes late, and a job that cannot be paused.
func (t *trend) expected(now time.Time, room int64) int64 {
	for len(*t) > 1 && now.Sub((*t)[1].at) > time.Second {
		*t = (*t)[1:]
	}
	*t = append(*t, look{now, room})
	return min(max((*t)[0].room-room, 0)/2, 128*mebibyte)
}

// limitHeap lets a small heap double between collections, which is quick, and a large one grow by only an eighth. Under
// a limit the runtime also gives free pages back at once. It runs again after each collection.
func limitHeap() {
	const small, overhead = 50 * mebibyte, 8 * mebibyte
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	// The limit also covers stacks and half-empty pages. If those ate the heap's room, the collector would never rest.
	live, others := bytes(0), bytes(1)-bytes(2)-bytes(3)-bytes(4)
	debug.SetMemoryLimit(max(small, live*9/8+max(overhead, others)))
	runtime.AddCleanup(new(*int), func(struct{}) { limitHeap() }, struct{}{})
}
