// Package inprocess is the engine that needs no privilege. A library in each traced process patches the functions to
// trace, and counts their calls in memory that it shares with the tracer. This package serves that library: it hands it
// to each new program, plans its patches, and reads its counters.
package inprocess

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"iotrace/internal/linux"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// Name is what --engine takes.
const Name = "inprocess"

// An Engine implements engine.Engine.
type Engine struct {
	options  engine.Options
	tables   *engine.Tables
	library  *library
	plans    *plans
	listener *net.UnixListener
	stopped  chan struct{}
	stop     func()

	firstCommand sync.Once

	// mutex guards the rest.
	mutex sync.Mutex
	clock engine.Clock
	// followers maps the pids of the iotrace processes that start programs to their keys.
	followers map[int]uint64
	images    engine.Processes
	living    map[uint64]*process
	// ended holds the processes that are gone, until the ledger has their counters.
	ended map[uint64]*process
	// execs holds, by pid, the programs that were about to start and have not been heard of since.
	execs    map[int]exec
	notes    [][]byte
	events   []records.Event
	paths    map[uint64]records.CallPath
	losses   [records.LossKinds]uint64
	callCost int64
	untimed  bool
	warnings engine.Warnings
}

// New starts listening for processes.
func New(options engine.Options, tables *engine.Tables) (*Engine, error) {
	// An abstract socket leaves nothing behind.
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@iotrace-" + rand.Text()})
	if err != nil {
		return nil, err
	}
	library, err := newLibrary(options, tables, listener.Addr().String())
	if err != nil {
		return nil, errors.Join(fmt.Errorf("prepare the in-process library: %w", err), listener.Close())
	}
	e := &Engine{
		options: options, tables: tables, library: library, plans: newPlans(options, tables, library.syscalls),
		listener: listener,
		stopped:  make(chan struct{}), clock: engine.NewClock(),
		followers: map[int]uint64{}, images: engine.Processes{}, living: map[uint64]*process{},
		ended: map[uint64]*process{}, execs: map[int]exec{}, paths: map[uint64]records.CallPath{},
		warnings: engine.Warnings{},
	}
	e.stop = sync.OnceFunc(func() {
		close(e.stopped)
		_ = listener.Close() // Processes that run on find nobody there, and stop asking.
	})
	go linux.AcceptAll(listener, func(connection *net.UnixConn) { go e.serve(connection) }, nil)
	go library.beat(250*time.Millisecond, e.stopped)
	return e, nil
}

// Address is where Preload finds this engine.
func (e *Engine) Address() string { return e.listener.Addr().String() }

// Prepare implements engine.Engine. Without regions there is nothing to check, so the first command's files are read
// while it starts.
func (e *Engine) Prepare(command, env []string) error {
	if len(e.options.Regions) > 0 {
		return e.planAhead(command, env)
	}
	e.firstCommand.Do(func() { go e.planAhead(command, env) }) //nolint:errcheck // Only regions can be missing.
	return nil
}

func (e *Engine) planAhead(command, env []string) error {
	var paths []string
	var certain bool
	e.options.AsUser(func() { paths, certain = engine.Predict(command, env, len(e.options.Regions) > 0) })
	for _, path := range paths {
		file, err := e.open(path)
		if certain = certain && err == nil; err == nil {
			e.plans.of(file)()
		}
	}
	if !certain {
		return nil
	}
	return errors.Join(e.tables.UnmatchedRegions()...)
}

// FollowChildren implements engine.Engine. The process must then start its programs with Preload.
func (e *Engine) FollowChildren(pid int) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if len(e.followers) == 0 {
		e.clock = engine.NewClock()
	}
	e.followers[pid] = newKey()
	e.addNote(records.Encode(&records.ProcessNote{Kind: records.NoteFollow, Pid: int32(pid), Process: e.followers[pid],
		Time: engine.Now()}))
	return nil
}

// Stop implements engine.Engine.
func (e *Engine) Stop() {
	e.stop()
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.collect(true)
}

// Close implements engine.Engine.
func (e *Engine) Close() error {
	e.stop()
	_ = e.plans.cache.Save() // Without it, the next run only starts more slowly.
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, processes := range []map[uint64]*process{e.living, e.ended} {
		for _, p := range processes {
			p.free()
		}
		clear(processes)
	}
	return e.library.close()
}

// open opens a file with the traced user's access.
func (e *Engine) open(path string) (file *os.File, err error) {
	e.options.AsUser(func() { file, _, err = linux.OpenRegular(path) })
	return file, err
}
