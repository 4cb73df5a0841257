package memory

import (
	"context"
	"encoding/json"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// BrakeRole names the helper that pauses the job while the tracer's memory is being freed. The kernel takes tenths of a
// second to free BPF maps, in which a job can fill gigabytes. The helper is a process of its own because it must
// outlast the tracer, and must not wait for the tracer's garbage collector.
const BrakeRole = "memory-brake"

// freeingTime is the longest that the kernel is given to free more of the maps.
const freeingTime = 3 * time.Second

// An order goes from the tracer to the brake. The only answer is a limit that the brake has found reached.
type order struct {
	// Include is a process that belongs to the job, with its descendants.
	Include int
	// InKernel is the size of the tracer's BPF maps.
	InKernel int64
	Pause    bool
}

// brake is the tracer's end of the socket, or nil. Without a brake, the tracer still gives way by itself.
var brake *os.File

// StartBrake starts the helper if a cgroup limits this process. It comes before the process's children are traced.
func StartBrake() {
	// In a new pid namespace, /proc may still number the processes as the old one does.
	self, _ := os.Readlink("/proc/self")
	if brake != nil || len(cgroupLimits(0)) == 0 || self != strconv.Itoa(os.Getpid()) {
		return
	}
	near, far, err := linux.SocketPair(unix.SOCK_STREAM | unix.SOCK_NONBLOCK)
	if err != nil {
		return
	}
	defer far.Close()
	helper := linux.Helper(BrakeRole)
	brake, helper.Stdin, helper.SysProcAttr = near, far, &syscall.SysProcAttr{Setpgid: true}
	_ = helper.Start()
}

// Include names a process that is to be paused, with its descendants, while the tracer gives way.
func Include(pid int) { tellBrake(order{Include: pid}) }

// tellBrake does not wait long for a helper that someone has stopped.
func tellBrake(o order) {
	if brake != nil && brake.SetWriteDeadline(time.Now().Add(time.Second)) == nil {
		_ = json.NewEncoder(brake).Encode(o)
	}
}

// hearBrake returns once the helper has paused the job, or has gone.
func hearBrake() (reached limit, ok bool) {
	ok = brake != nil && json.NewDecoder(brake).Decode(&reached) == nil
	return reached, ok
}

// RunBrake is the main function of the helper. When it ends, for whatever reason, the kernel resumes the job.
func RunBrake() {
	linux.IgnoreJobSignals()
	runtime.LockOSThread() // Only the thread that has seized another may stop it.
	debug.SetGCPercent(25)
	wakePromptly()
	var (
		inKernel     atomic.Int64
		tracer       = strconv.Itoa(os.Getppid())
		job          = jobThreads{spared: []string{tracer, strconv.Itoa(os.Getpid())}}
		ordered, ask = context.WithCancel(context.Background())
		ended, end   = context.WithCancel(ordered)
		gone         = make(chan struct{})
	)
	go func() {
		for orders := json.NewDecoder(os.Stdin); ; {
			var o order
			switch err := orders.Decode(&o); {
			case err != nil:
				close(gone)
				end()
				return
			case o.Pause:
				ask()
			case o.Include != 0:
				job.include(o.Include)
			default:
				inKernel.Store(o.InKernel)
			}
		}
	}()
	w := watch{process: tracer, limits: func() []limit { return cgroupLimits(inKernel.Load()) }}
	l, isReached := w.await(ended.Done())
	// The maps of a tracer that was killed can still be in the job's way for a moment.
	for until := time.Now().Add(freeingTime); !isReached && ordered.Err() == nil; time.Sleep(shortestSleep) {
		if inKernel.Load() == 0 || !job.isAlive() || time.Now().After(until) {
			return
		}
		l = tightest(w.limits())
		isReached = l.room <= 0
	}
	job.pauseRunning()
	freed := usage(l.folder) - residentBytes(tracer) - inKernel.Load()*9/10
	if isReached {
		_ = json.NewEncoder(os.Stdin).Encode(l) // The tracer may have seen it too, and be gone.
	}
	holdUntil(&job, gone, func() int64 { return min(usage(l.folder)-freed, inKernel.Load()) })
}

// holdUntil keeps the job from running until the tracer is gone, and nothing is left to free or that makes no progress.
func holdUntil(job *jobThreads, gone <-chan struct{}, left func() int64) {
	const leavingTime = 30 * time.Second
	least, deadline := left(), time.Now().Add(leavingTime)
	for ; time.Now().Before(deadline); time.Sleep(shortestSleep) {
		select {
		case <-gone:
			gone, deadline = nil, time.Now().Add(freeingTime)
		default:
		}
		if now := left(); gone == nil && now <= 0 {
			return
		} else if gone == nil && now < least-mebibyte {
			least, deadline = now, time.Now().Add(freeingTime)
		}
		job.pauseRunning()
	}
}

// wakePromptly asks for short time slices, which Linux 6.12 rewards with earlier turns, and as root for more weight.
func wakePromptly() {
	const slice = 100 * time.Microsecond
	nice, _ := unix.Getpriority(unix.PRIO_PROCESS, 0) // The system call gives 20 less the value.
	for _, id := range linux.Numbered("/proc/self/task") {
		_ = unix.SchedSetAttr(id, &unix.SchedAttr{Nice: int32(20 - nice), Runtime: uint64(slice)}, 0)
		_ = unix.Setpriority(unix.PRIO_PROCESS, id, -20)
	}
}
