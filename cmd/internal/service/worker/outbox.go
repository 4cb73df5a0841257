package worker

import (
	"encoding/gob"
	"io"
	"sync"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service/protocol"
)

// About as many events can wait here as in the kernel's ring.
const eventsPerReply, queuedReplies = 2048, 256

// An outbox writes replies in order. Events never wait for the client, as the
// tracer would then leave the job's processes held.
type outbox struct {
	queue chan queuedReply

	mutex   sync.Mutex
	events  []profile.Event
	dropped int
}

type queuedReply struct {
	reply   *protocol.Reply
	written chan struct{}
}

func newOutbox(client io.Writer) *outbox {
	o := &outbox{queue: make(chan queuedReply, queuedReplies)}
	go func() {
		encoder := gob.NewEncoder(client)
		for next := range o.queue {
			_ = encoder.Encode(next.reply) // A client that has gone shows in the next read.
			close(next.written)
		}
	}()
	return o
}

// send waits, so that parts do not pile up for a client that is stopped.
func (o *outbox) send(reply *protocol.Reply) {
	written := make(chan struct{})
	o.queue <- queuedReply{reply, written}
	<-written
}

func (o *outbox) addEvent(event profile.Event) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.events = append(o.events, event); len(o.events) >= eventsPerReply {
		o.queueEvents()
	}
}

// flushEvents returns how many have been dropped so far.
func (o *outbox) flushEvents() int {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.events) > 0 {
		o.queueEvents()
	}
	return o.dropped
}

func (o *outbox) queueEvents() {
	select {
	case o.queue <- queuedReply{&protocol.Reply{Events: o.events}, make(chan struct{})}:
		o.events = make([]profile.Event, 0, eventsPerReply)
	default:
		o.dropped, o.events = o.dropped+len(o.events), o.events[:0]
	}
}

func (o *outbox) close() { close(o.queue) }
