// Package loader traces the processes of one node, and gives what it sees as a part of a profile.
package loader

import (
	"errors"
	"fmt"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/ledger"
	"iotrace/loader/internal/stripes"
	"iotrace/symbols/catalog"
)

// Options say what to trace and how. The zero value traces the default layers.
type Options = engine.Options

// Tracing is what a Tracer does, and what a client of the node service does in its place.
type Tracing interface {
	Prepare(command, env []string) error
	FollowChildren(pid int) error
	Attach(pid int) error
	Address() string
	NeverPause()
	Snapshot() *profile.Part
	SnapshotAndForget() *profile.Part
	Finish() *profile.Part
	Close() error
}

// A Tracer traces the processes that it is told to follow. It is safe for concurrent use.
type Tracer struct {
	engine engine.Engine
	ledger *ledger.Ledger
	close  func() error
}

// New starts an engine. The tracer follows no process yet.
func New(options Options) (*Tracer, error) {
	if len(options.Layers) == 0 {
		// Only the in-process engine can trace stdio cheaply.
		if options.Layers = catalog.DefaultLayers(); options.Engine == EngineInProcess {
			options.Layers = append(options.Layers, profile.LayerStdio)
		}
	}
	if options.AsUser == nil {
		options.AsUser = func(work func()) { work() }
	}
	if err := checkDescriptors(); err != nil {
		return nil, err
	}
	tables, err := engine.NewTables(options.Layers, options.Regions)
	if err != nil {
		return nil, err
	}
	t := &Tracer{}
	if t.engine, err = newEngine(options, tables); err != nil {
		return nil, err
	}
	t.ledger = ledger.New(t.engine, options)
	period := 500 * time.Millisecond
	if options.OnEvent != nil {
		period = 25 * time.Millisecond
	} else if stripes.IsLustreMounted() {
		// A file's layout can be read only while the file exists.
		period = 50 * time.Millisecond
	}
	stop := make(chan struct{})
	go t.updateEvery(period, stop)
	t.close = sync.OnceValue(func() error {
		stop <- struct{}{}
		return t.engine.Close()
	})
	return t, nil
}

// EmptyPart is the part of a node that has traced nothing.
func EmptyPart(layers []string) *profile.Part {
	if len(layers) == 0 {
		layers = catalog.DefaultLayers()
	}
	return &profile.Part{Header: ledger.NewHeader(layers), Files: []profile.File{{}}, Objects: []string{""}}
}

// updateEvery keeps notes and events from piling up in the engine.
func (t *Tracer) updateEvery(period time.Duration, stop <-chan struct{}) {
	for tick := time.Tick(period); ; {
		select {
		case <-stop:
			return
		case <-tick:
			t.ledger.Update()
		}
	}
}

// Prepare gets ready for the files that a command can be seen to need, so that its
// processes need not wait. It fails if a region cannot be among them.
func (t *Tracer) Prepare(command, env []string) error { return t.engine.Prepare(command, env) }

// FollowChildren traces every program that a process starts from now on, but not the process itself.
func (t *Tracer) FollowChildren(pid int) error {
	// The ledger reads the process's description from /proc, so it must do so while the process lives.
	defer t.ledger.Update()
	return t.engine.FollowChildren(pid)
}

// Attach traces a running process from now on, and all that it starts later.
// Its present children need a call each, after their parent's. A process that
// is traced already is left alone, and one that has ended gives os.ErrProcessDone.
func (t *Tracer) Attach(pid int) error {
	attacher, ok := t.engine.(engine.Attacher)
	if !ok {
		return errors.New("only the BPF engine can attach to a running process")
	}
	defer t.ledger.Update()
	if err := attacher.Attach(pid); err != nil {
		return fmt.Errorf("attach to process %d: %w", pid, err)
	}
	return nil
}

// NeverPause keeps the tracer from stopping any process, even for a moment.
// The first calls in a library that is loaded later may then be missed.
func (t *Tracer) NeverPause() {
	if attacher, ok := t.engine.(engine.Attacher); ok {
		attacher.NeverPause()
	}
}

// Snapshot returns all that has been recorded so far. The facts of the run are for whoever stores it to add.
func (t *Tracer) Snapshot() *profile.Part {
	time.AfterFunc(time.Second, freeLargeHeap)
	return t.ledger.Part(false)
}

// freeLargeHeap follows a snapshot, as too little is allocated until the next for the collector to run by itself. A
// small heap is not worth the time.
func freeLargeHeap() {
	const large = 16 << 20
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	if metrics.Read(heap); heap[0].Value.Uint64() > large {
		debug.FreeOSMemory()
	}
}

// SnapshotAndForget is Snapshot for a view that runs for long: a process that has ended is
// given in full at least once, and then forgotten. It does not go with OnEvent.
func (t *Tracer) SnapshotAndForget() *profile.Part {
	// A thread's last note can follow that of its process's end.
	const lateNotes = time.Second
	part := t.Snapshot()
	t.ledger.DropEnded(part.Duration - int64(lateNotes))
	return part
}

// Finish is Snapshot for the end of a command. It gives the command's last
// processes a moment to end, and warns of those that do not. After an
// Attach it ends the counting instead. Only Close may follow.
func (t *Tracer) Finish() *profile.Part {
	// Detaching waits for the kernel, which it can do while the profile is written.
	defer func() { go t.close() }() //nolint:errcheck // Close returns the same error.
	const grace, step = 200 * time.Millisecond, 2 * time.Millisecond
	deadline := time.Now().Add(grace)
	for !t.engine.Info().Attached && t.ledger.HasRunningPrograms() && time.Now().Before(deadline) {
		time.Sleep(step)
	}
	t.engine.Stop()
	return t.ledger.Part(true)
}

// Close detaches from all processes, and leaves them running.
func (t *Tracer) Close() error { return t.close() }

// checkDescriptors comes first, as loading without descriptors fails with errors that blame the kernel.
func checkDescriptors() error {
	const fewest = 100
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err == nil && limit.Max < fewest {
		return fmt.Errorf("tracing needs %d open files, and the hard limit is %d; raise ulimit -n", fewest, limit.Max)
	}
	return nil
}
