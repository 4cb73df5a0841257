package service

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service/protocol"
	"iotrace/loader"
)

// A Tracer has the methods of loader.Tracer, which a worker of the service runs. It is safe for concurrent use.
type Tracer struct {
	conn    *net.UnixConn
	onEvent func(profile.Event)
	answers chan *protocol.Reply
	// ended is closed once the connection is over and its processes are released.
	ended chan struct{}
	// calls is held from a request to its answer.
	calls sync.Mutex

	// mutex guards the rest.
	mutex sync.Mutex
	last  *profile.Part
	// roots are the trees in which the worker may hold a process.
	roots                []int
	closing, neverPauses bool
}

// Open is Dial for a connection to a worker, which it takes over.
func Open(conn *net.UnixConn, options loader.Options) (*Tracer, error) {
	t := &Tracer{conn: conn, onEvent: options.OnEvent, answers: make(chan *protocol.Reply, 1),
		ended: make(chan struct{})}
	t.last = loader.EmptyPart(options.Layers) // It stands in until the service has sent one.
	go t.receive()
	request := protocol.Request{Op: protocol.Open, Events: options.OnEvent != nil, Options: &protocol.Options{
		Layers: options.Layers, Regions: options.Regions, Method: options.Method,
		Isolate: options.Isolate, AllFiles: options.AllFiles,
		MessageSlotBytes: options.MessageSlotBytes, MaxRows: options.MaxRows, MaxOverhead: options.MaxOverhead,
	}}
	if err := t.call(request, nil); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

// Prepare sends only what tells where programs and libraries are.
func (t *Tracer) Prepare(command, env []string) error {
	const mostWords = 64
	request := protocol.Request{Op: protocol.Prepare}
	request.Folder, _ = unix.Getwd() // Without it, relative names are probed when they are run.
	for _, word := range command[:min(len(command), mostWords)] {
		request.Command = append(request.Command, word[:min(len(word), unix.PathMax)])
	}
	request.Env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return !strings.HasPrefix(entry, "PATH=") && !strings.HasPrefix(entry, "LD_")
	})
	return t.callAbout(os.Getpid(), request)
}

// FollowChildren traces every program that one of the user's processes starts from now on.
func (t *Tracer) FollowChildren(pid int) error { return t.adopt(pid, protocol.Follow) }

// Attach traces one of the user's processes, and all that it starts later.
func (t *Tracer) Attach(pid int) error { return t.adopt(pid, protocol.Attach) }

// WatchJob attaches to the user's processes in a Slurm job as they appear.
func (t *Tracer) WatchJob(id string, rescue bool) error {
	return t.call(protocol.Request{Op: protocol.WatchJob, Job: id, Rescue: rescue}, nil)
}

func (t *Tracer) adopt(pid int, op protocol.Op) error {
	err := t.callAbout(pid, protocol.Request{Op: op})
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err == nil && !t.neverPauses {
		t.roots = append(t.roots, pid)
	}
	return err
}

func (t *Tracer) callAbout(pid int, request protocol.Request) error {
	descriptor, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		err = os.ErrProcessDone
	}
	if err != nil {
		return fmt.Errorf("process %d: %w", pid, err)
	}
	process := os.NewFile(uintptr(descriptor), "pidfd")
	defer process.Close()
	return t.call(request, process)
}

// Snapshot returns all that has been recorded so far, or that was when the service went away.
func (t *Tracer) Snapshot() *profile.Part { return t.part(protocol.Snapshot) }

// SnapshotAndForget is Snapshot for a view that runs for long.
func (t *Tracer) SnapshotAndForget() *profile.Part { return t.part(protocol.SnapshotAndForget) }

// NeverPause keeps the tracer from stopping any process.
func (t *Tracer) NeverPause() {
	_ = t.call(protocol.Request{Op: protocol.NeverPause}, nil) // A service that has gone pauses nothing.
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.neverPauses = true
}

// Finish is Snapshot for the end of a command.
func (t *Tracer) Finish() *profile.Part { return t.part(protocol.Finish) }

func (t *Tracer) part(op protocol.Op) *profile.Part {
	err := t.call(protocol.Request{Op: op}, nil)
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if err != nil {
		return cutShort(*t.last)
	}
	return t.last
}

// Address is empty, as the service traces with BPF.
func (*Tracer) Address() string { return "" }

// Ended is closed when the service has gone away, and nothing more will be recorded.
func (t *Tracer) Ended() <-chan struct{} { return t.ended }

// Close detaches from all processes, and leaves them running.
func (t *Tracer) Close() error {
	t.mutex.Lock()
	t.closing = true
	t.mutex.Unlock()
	// The service may be gone.
	_ = errors.Join(t.conn.CloseWrite(), t.conn.SetReadDeadline(time.Now().Add(hangUpTimeout)))
	<-t.ended
	return nil
}

// answerTimeout ends the wait for a worker that hangs, as on a dead file server.
const answerTimeout = 2 * time.Minute

const slotTimeout = 200 * time.Millisecond

// ErrLost says that the service went away while it traced.
var ErrLost = errors.New("the iotrace service stopped answering; try again, or ask an admin to see its log")

func (t *Tracer) call(request protocol.Request, process *os.File) error {
	t.calls.Lock()
	defer t.calls.Unlock()
	returned := make(chan struct{})
	defer close(returned)
	go t.hangUpUnless(returned)
	// After a fault of the socket, the service's last words may still be on their way.
	if err := protocol.Write(t.conn, request, process); err != nil && !errors.As(err, new(*net.OpError)) {
		return err
	}
	reply, answered := <-t.answers
	switch {
	case !answered:
		return ErrLost
	case reply.Fault != nil:
		return reply.Fault
	}
	return nil
}

// hangUpUnless counts in seconds, so that the time for which the job was suspended does not count.
func (t *Tracer) hangUpUnless(returned <-chan struct{}) {
	for range answerTimeout / time.Second {
		select {
		case <-returned:
			return
		case <-time.After(time.Second):
		}
	}
	_ = t.conn.Close() // Its reader may have done so.
}

func (t *Tracer) receive() {
	defer close(t.ended)
	defer close(t.answers)
	released, stopped := false, []int(nil)
	for decoder := gob.NewDecoder(t.conn); ; {
		reply := &protocol.Reply{}
		if decoder.Decode(reply) != nil {
			break
		}
		for _, event := range reply.Events {
			t.onEvent(event)
		}
		if reply.Part != nil {
			t.mutex.Lock()
			t.last = reply.Part
			t.mutex.Unlock()
			stopped = stoppedIn(reply.Part)
		}
		if reply.Done {
			t.answers <- reply
		}
		// The service hangs up when the user's slot is free again, but perf uprobes take seconds to go.
		if released = reply.Closing; released {
			_ = t.conn.SetReadDeadline(time.Now().Add(slotTimeout)) // It fails only on a closed socket.
		}
	}
	_ = t.conn.Close() // It may be closed already.
	t.mutex.Lock()
	roots, closing := slices.Clone(t.roots), t.closing
	t.mutex.Unlock()
	if !released && !closing {
		Release(roots, stopped)
	}
}
