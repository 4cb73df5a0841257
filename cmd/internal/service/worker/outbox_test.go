package worker

import (
	"encoding/gob"
	"io"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service/protocol"
)

func TestEventsNeverWaitForAStoppedClient(t *testing.T) {
	const events = (queuedReplies + 10) * eventsPerReply
	client, socket := io.Pipe()
	o := newOutbox(socket)
	for i := range events {
		o.addEvent(profile.Event{Start: int64(i)})
	}
	dropped := o.flushEvents()
	go o.send(&protocol.Reply{Done: true})
	received := 0
	for decoder, reply := gob.NewDecoder(client), (protocol.Reply{}); !reply.Done; received += len(reply.Events) {
		reply = protocol.Reply{}
		if err := decoder.Decode(&reply); err != nil {
			t.Fatal(err)
		}
	}
	if dropped == 0 || received+dropped != events {
		t.Errorf("%d events arrived and %d were dropped, of %d", received, dropped, events)
	}
}
