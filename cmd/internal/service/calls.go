package service

import (
	"encoding/gob"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"iotrace/cmd/internal/service/protocol"
)

// answerPatience ends the wait for a worker that hangs, as on a dead file server.
const answerPatience = 2 * time.Minute

const slotPatience = 200 * time.Millisecond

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
	for range answerPatience / time.Second {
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
	released := false
	for decoder := gob.NewDecoder(t.conn); ; {
		reply := &protocol.Reply{}
		if decoder.Decode(reply) != nil {
			break
		}
		for _, event := range reply.Events {
			t.options.OnEvent(event)
		}
		if reply.Part != nil {
			t.mutex.Lock()
			t.last = reply.Part
			t.mutex.Unlock()
		}
		if reply.Done {
			t.answers <- reply
		}
		// The service hangs up when the user's slot is free again, but perf uprobes take seconds to go.
		if released = reply.Closing; released {
			_ = t.conn.SetReadDeadline(time.Now().Add(slotPatience)) // It fails only on a closed socket.
		}
	}
	_ = t.conn.Close() // It may be closed already.
	t.mutex.Lock()
	roots, closing := slices.Clone(t.roots), t.closing
	t.mutex.Unlock()
	if !released && !closing {
		Release(roots)
	}
}
