package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"iotrace/cmd/internal/service/metrics"
	"iotrace/cmd/internal/service/protocol"
	"iotrace/cmd/internal/targets"
	"iotrace/loader"
)

// openTimeout ends a connection that asks for nothing, and endTimeout one that does not take its last reply.
const openTimeout, endTimeout = 10 * time.Second, 5 * time.Second

// A session is one connection and its tracer.
type session struct {
	client    *net.UnixConn
	policy    Policy
	newTracer func(loader.Options) (loader.Tracing, error)
	outbox    *outbox
	reports   *gob.Encoder
	// over is closed when the tracer is.
	over chan struct{}

	// mutex keeps parts in order, and guards the rest.
	mutex    sync.Mutex
	tracer   loader.Tracing
	summer   metrics.Summer
	follower *targets.Follower
	// forgets is true once the tracer drops ended processes, so that its totals can fall.
	forgets, sendsEvents bool
}

func newSession(client *net.UnixConn, reports io.Writer, policy Policy,
	newTracer func(loader.Options) (loader.Tracing, error)) *session {
	return &session{
		client: client, policy: policy, newTracer: newTracer,
		outbox: newOutbox(client), reports: gob.NewEncoder(reports), over: make(chan struct{}),
	}
}

// serve returns when the client hangs up or ctx ends. Should the tracer hang, the process's exit frees it.
func (s *session) serve(ctx context.Context) {
	hungUp, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(hungUp)
		s.answerAll()
	}()
	select {
	case <-hungUp:
	case <-ctx.Done():
	}
	go func() {
		defer close(ended)
		s.end(ctx.Err() != nil)
	}()
	select {
	case <-ended:
	case <-time.After(endTimeout):
	}
}

func (s *session) answerAll() {
	_ = s.client.SetReadDeadline(time.Now().Add(openTimeout)) // It fails only on a closed socket.
	for {
		var request protocol.Request
		attached, err := protocol.Read(s.client, &request)
		if errors.Is(err, io.EOF) {
			return
		}
		s.whileOpen(func() {
			reply := &protocol.Reply{Done: true}
			if err != nil {
				reply.Fault = &protocol.RemoteError{Text: "the service refuses: " + err.Error() +
					"; use the iotrace that the admin installed"}
			} else {
				var fault error
				reply.Part, fault = s.answer(&request, attached)
				reply.Fault = protocol.NewRemoteError(fault)
			}
			s.outbox.send(reply)
		})
		_ = attached.Close() // It may be nil.
		if err != nil {
			return
		}
	}
}

// whileOpen runs work with the mutex, unless the session is over.
func (s *session) whileOpen(work func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	select {
	case <-s.over:
	default:
		work()
	}
}

func (s *session) end(clientWaits bool) {
	s.whileOpen(func() {
		close(s.over)
		last := &protocol.Reply{Closing: true}
		if s.tracer != nil {
			if clientWaits {
				last.Part = s.reported(s.tracer.Snapshot())
			}
			_ = s.tracer.Close() // The exit that follows frees whatever is left.
		}
		s.outbox.send(last)
		s.outbox.close()
	})
}
