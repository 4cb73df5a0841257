// Package uprobe is the engine that traces with BPF: uprobes for library calls, and tracepoints for system calls.
package uprobe

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cilium/ebpf"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/calibrate"
	"iotrace/loader/internal/uprobe/guardian"
	"iotrace/loader/internal/uprobe/kernel"
	"iotrace/loader/internal/uprobe/prober"
)

// An Engine implements engine.Engine and engine.Attacher.
type Engine struct {
	options  engine.Options
	tables   *engine.Tables
	kernel   *kernel.Kernel
	guardian *guardian.Guardian
	prober   *prober.Prober
	costs    calibrate.Costs
	// governor is nil without MaxOverhead, and adopter until the first Attach.
	governor *governor
	adopter  atomic.Pointer[adopt.Adopter]
	// probing runs the work that held processes wait for, so that the notes are read while a file is scanned.
	probing queue

	// mutex guards the ring of notes, and the fields from here to following.
	mutex     sync.Mutex
	clock     engine.Clock
	notes     [][]byte
	processes engine.Processes
	code      map[uint64]knownCode
	// holdsBegan says when each process was last stopped.
	holdsBegan map[int32]uint64
	// followed holds the keys of the processes whose children alone are traced.
	followed map[uint64]bool
	// paths holds the latest notes that name a file, in two generations.
	paths     [2]map[uint64][]byte
	following bool

	stopReading func() error
	workers     sync.WaitGroup
}

// KernelMemory is the size of the maps.
func (e *Engine) KernelMemory() int64 { return e.kernel.Memory() }

// New loads the programs. The engine follows no process yet.
func New(options engine.Options, tables *engine.Tables) (*Engine, error) {
	if err := CheckPrivilege(); err != nil {
		return nil, err
	}
	method, err := attach.Choose(options.Method, options.Isolate || slices.Contains(options.Layers, profile.LayerStdio))
	if err != nil {
		return nil, err
	}
	bench, err := calibrate.Begin()
	if err != nil {
		return nil, err
	}
	defer bench.Close()
	e := &Engine{options: options, tables: tables, processes: engine.Processes{}, code: map[uint64]knownCode{}}
	e.followed, e.holdsBegan = map[uint64]bool{}, map[int32]uint64{}
	e.prober = prober.New(prober.Settings{
		Holds: e, Tables: tables, AsUser: options.AsUser,
		Isolate: options.Isolate, Sheds: options.MaxOverhead > 0, SlowToDetach: method.IsSlowToDetach(),
	})
	var scanning sync.WaitGroup
	scanning.Go(func() { e.prober.ScanAhead(options.Command, options.Env) })
	e.kernel, err = kernel.Load(kernel.Settings{
		Options: options, Method: method, Tables: tables, BudgetShare: aim * options.MaxOverhead,
	}, func(held *ebpf.Map) (err error) {
		e.guardian, err = guardian.Start(held)
		return err
	})
	// The calibration must have this process to itself.
	scanning.Wait()
	if err != nil && e.guardian != nil {
		err = errors.Join(err, e.guardian.Stop())
	}
	if err != nil {
		return nil, err
	}
	if method.IsSlowToDetach() {
		e.guardian.CloseSlowly()
	}
	e.prober.Kernel = e.kernel
	e.restartClock()
	if err := errors.Join(e.calibrate(bench), e.startReading()); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// calibrate fails only if the overhead must be bounded. Otherwise the report says that it is unknown.
func (e *Engine) calibrate(bench *calibrate.Bench) error {
	whileTraced := func(work func()) error { return e.kernel.WhileTraced(work, e.takeNote) }
	costs, links, err := bench.Measure(e.kernel, e.guardian.PID(), whileTraced)
	e.guardian.Discard(links)
	if e.costs = costs; e.options.MaxOverhead == 0 {
		return nil
	}
	if err != nil {
		return fmt.Errorf("measure the cost of a probe: %w; leave out --max-overhead", err)
	}
	e.governor = newGovernor(e.kernel, e.prober, aim*e.options.MaxOverhead, costs)
	return nil
}

// restartClock needs the mutex once the notes are being read.
func (e *Engine) restartClock() {
	e.clock = engine.NewClock()
	e.kernel.Set("epoch", e.clock.Epoch)
}

// Prepare probes the files that a command can be seen to need, so that its processes need not wait.
func (e *Engine) Prepare(command, env []string) error { return e.prober.Prepare(command, env) }

// FollowChildren implements engine.Engine.
func (e *Engine) FollowChildren(pid int) error {
	if err := e.guardian.AwaitReady(); err != nil {
		return err
	}
	e.mutex.Lock()
	if !e.following && e.adopter.Load() == nil {
		e.restartClock()
	}
	e.following = true
	e.mutex.Unlock()
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	if err == nil {
		err = errors.Join(e.kernel.Adopt(folder, records.MemberDormant, 0), folder.Close())
	}
	if err != nil {
		return fmt.Errorf("follow process %d: %w", pid, err)
	}
	return nil
}

// NeverPause implements engine.Attacher.
func (e *Engine) NeverPause() { e.guardian.Forbid() }

// Stop ends the counting at once after an Attach, as the job is then expected to run on.
func (e *Engine) Stop() {
	if e.adopter.Load() == nil {
		e.kernel.IgnoreSyscalls()
		e.probing.wait()
		return
	}
	e.guardian.Forbid()
	e.probing.wait()
	e.kernel.Freeze()
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.guardian.Forbid()
	var faults []error
	if e.stopReading != nil {
		faults = append(faults, e.stopReading())
	}
	e.guardian.ReleaseAll()
	tracepoints := e.kernel.TakeTracepoints()
	e.probing.wait()
	links, leases := e.prober.Stop()
	links = slices.Concat(tracepoints, links)
	// Closing a link waits for the kernel. That is worth the user's time only if it is brief, and the job runs on.
	if e.adopter.Load() != nil && !e.kernel.Method.IsSlowToDetach() {
		faults = append(faults, links.Close(), leases.Close())
		links, leases = nil, nil
	}
	return errors.Join(append(faults, e.guardian.Stop(links, leases), e.kernel.Close())...)
}
