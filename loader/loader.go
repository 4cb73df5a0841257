// Package loader traces the processes of one node with BPF, and gives what it
// sees as a part of a profile.
package loader

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/attach"
	"iotrace/loader/internal/calibrate"
	"iotrace/loader/internal/guardian"
	"iotrace/loader/internal/kernel"
	"iotrace/loader/internal/ledger"
	"iotrace/loader/internal/prober"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// Options say what to trace and how. The zero value traces the default layers.
type Options struct {
	Layers []string
	// Regions are names or globs of further functions to trace.
	Regions []string
	// Method forces one of session, multi, perf and perf-nocookie.
	Method string
	// SafeReturns probes return instructions and never changes a return address.
	SafeReturns bool
	// Isolate sets no breakpoint in a process that is not traced.
	Isolate bool
	// AllFiles keeps the system calls on sockets, pipes and the runtime's own files.
	AllFiles bool
	// MessageSlotBytes makes the message sizes' histogram linear.
	MessageSlotBytes int64
	// MaxRows, if not 0, replaces the limit past which names fold into one row.
	MaxRows uint32
	// MaxOverhead, if not 0, is the share of the time that tracing may take. Past it, the most frequent calls are estimated.
	MaxOverhead float64
	// EndAtPrivilegedExec stops following a process that runs a setuid program.
	EndAtPrivilegedExec bool

	// OnEvent, if set, is given every call. It must not call the tracer.
	OnEvent func(profile.Event) `json:"-"`
	// AsUser, if set, runs its argument with the traced user's access to files.
	AsUser func(func()) `json:"-"`
}

// A Tracer traces the processes that it is told to follow. It is safe for concurrent use.
type Tracer struct {
	options  Options
	kernel   *kernel.Kernel
	guardian *guardian.Guardian
	prober   *prober.Prober
	// governor is nil without MaxOverhead.
	governor *governor
	adoption adoption

	// snapshots is held for a whole snapshot, and mutex while the ledger or a ring is used.
	snapshots, mutex sync.Mutex
	ledger           *ledger.Ledger
	header           profile.Header
	governorFault    error
	began            sync.Once

	stop, closed     func() error
	readers, growing sync.WaitGroup
}

// New loads the programs. The tracer follows no process yet.
func New(options Options) (*Tracer, error) {
	if len(options.Layers) == 0 {
		options.Layers = catalog.DefaultLayers()
	}
	if options.AsUser == nil {
		options.AsUser = func(work func()) { work() }
	}
	selected, err := catalog.Select(options.Layers)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(CheckPrivilege(), checkDescriptors()); err != nil {
		return nil, err
	}
	method, err := attach.Choose(options.Method, options.Isolate || slices.Contains(options.Layers, profile.LayerStdio))
	if err != nil {
		return nil, err
	}
	// Number 0 stands for the paths past the limit, and 2 for the function that calibration probes.
	functions := slices.Concat([]catalog.Function{catalog.Region(profile.Folded), catalog.Catch(), catalog.Region("")}, selected)
	bench, err := calibrate.Begin()
	if err != nil {
		return nil, err
	}
	defer bench.Close()
	t := &Tracer{options: options, header: newHeader(options, method)}
	settings := ledger.Settings{Layers: options.Layers, KeepsAllFiles: options.AllFiles}
	t.kernel, err = kernel.Load(kernel.Settings{
		Method: method, Functions: functions, BudgetShare: aim * options.MaxOverhead, MessageSlotBytes: uint64(options.MessageSlotBytes), MaxRows: options.MaxRows,
		RecordsEvents: options.OnEvent != nil, KeepsAllFiles: options.AllFiles, EndsAtPrivilegedExec: options.EndAtPrivilegedExec,
	}, func(held *ebpf.Map) (err error) {
		t.guardian, err = guardian.Start(held)
		return err
	})
	if err != nil && t.guardian != nil {
		err = errors.Join(err, t.guardian.Stop())
	}
	if err != nil {
		return nil, err
	}
	settings.FindPath = t.kernel.FindPath
	t.ledger = ledger.New(settings, functions)
	t.ledger.Names.FollowsLinks = true
	t.prober = prober.New(prober.Settings{
		Kernel: t.kernel, Functions: functions, Regions: options.Regions, SafeReturns: options.SafeReturns, Isolate: options.Isolate,
		Sheds: options.MaxOverhead > 0, BeforeExec: t.wake, AsUser: options.AsUser, AddRegion: t.addRegion,
		Holds: t.guardian.Holds, Release: t.guardian.Release, Discard: t.guardian.Discard,
	})
	t.closed = sync.OnceValue(t.close)
	t.restartClock()
	if err := errors.Join(t.calibrate(bench), t.startReaders()); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func newHeader(options Options, method attach.Method) profile.Header {
	host, _ := os.Hostname() // A host without a name is still traced.
	return profile.Header{
		ID: rand.Text(), Host: host, UID: os.Getuid(), Method: string(method), Layers: options.Layers,
		ClockUncertainty: -1, MessageSlotBytes: options.MessageSlotBytes, HasEvents: options.OnEvent != nil,
	}
}

// restartClock needs the mutex once the readers run.
func (t *Tracer) restartClock() {
	t.header.Start, t.ledger.Epoch = time.Now().UnixNano(), monotonic()
	_ = t.kernel.SetEpoch(t.ledger.Epoch) // The variable is mapped into this process.
}

// monotonic reads the clock that the programs use.
func monotonic() uint64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // This clock always exists.
	return uint64(now.Nano())
}

func (t *Tracer) addRegion(name string) (number int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.ledger.Functions = append(slices.Clip(t.ledger.Functions), catalog.Region(name))
	return len(t.ledger.Functions) - 1
}

// Prepare probes the files that a command can be seen to need, so that its
// processes need not wait. It fails if a region cannot be among them.
func (t *Tracer) Prepare(command, env []string) error { return t.prober.Prepare(command, env) }

// FollowChildren traces every program that a process starts from now on, but not the process itself.
func (t *Tracer) FollowChildren(pid int) error {
	if err := t.guardian.AwaitReady(); err != nil {
		return err
	}
	t.began.Do(func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		if !t.isAttached() {
			t.restartClock()
		}
	})
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	if err == nil {
		err = errors.Join(t.kernel.Adopt(folder, records.MemberDormant, 0), folder.Close())
	}
	if err != nil {
		return fmt.Errorf("follow process %d: %w", pid, err)
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.readNotes()
	return nil
}

// Close detaches from all processes, and leaves them running.
func (t *Tracer) Close() error { return t.closed() }

func (t *Tracer) close() error {
	t.guardian.Forbid()
	var faults []error
	if t.stop != nil {
		faults = append(faults, t.stop())
	}
	t.guardian.ReleaseAll()
	t.growing.Wait()
	tracepoints := t.kernel.TakeTracepoints()
	links, leases := t.prober.Stop()
	links = slices.Concat(tracepoints, links)
	t.prober.AwaitDetached()
	// Closing a link waits for the kernel. That is worth the user's time only if it is brief, and the job runs on.
	if t.isAttached() && !t.kernel.Attacher.Method.IsSlowToDetach() {
		faults = append(faults, links.Close(), leases.Close())
		links, leases = nil, nil
	}
	return errors.Join(append(faults, t.guardian.Stop(links, leases), t.kernel.Close())...)
}
