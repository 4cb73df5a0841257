package aggregate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A World is a group of processes, numbered from 0, that exchange bytes in order.
type World interface {
	Rank() int
	Size() int
	// Send may wait until the other rank calls Receive with a slice of that length.
	Send(to int, data []byte) error
	Receive(from int, data []byte) error
}

// messageSize bounds memory, and is far below the 2 GiB that MPI can count.
const messageSize = 1 << 20

// The kinds of message. A stream is any amount of data, and then a verdict.
const (
	dataMessage byte = iota
	successMessage
	failureMessage
)

// A tree is a binomial tree over a world, with rank 0 at its root.
type tree struct{ World }

func (t tree) parent() int { return t.Rank() & (t.Rank() - 1) }

// children come smallest subtree first, which is the order in which they finish.
func (t tree) children() []int {
	var children []int
	for step := 1; t.Rank()&step == 0 && t.Rank()+step < t.Size(); step *= 2 {
		children = append(children, t.Rank()+step)
	}
	return children
}

func (t tree) sendMessage(to int, kind byte, data []byte) error {
	if err := t.Send(to, binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(data)))); err != nil {
		return err
	}
	return t.Send(to, data)
}

type messageWriter struct {
	tree tree
	to   int
}

func (w messageWriter) Write(data []byte) (int, error) {
	for sent := 0; sent < len(data); sent += messageSize {
		if err := w.tree.sendMessage(w.to, dataMessage, data[sent:min(len(data), sent+messageSize)]); err != nil {
			return sent, err
		}
	}
	return len(data), nil
}

// sendVerdict ends a stream. Every stream is ended, so that no rank waits for ever.
func (t tree) sendVerdict(to int, failure error) error {
	if failure == nil {
		return t.sendMessage(to, successMessage, nil)
	}
	text := failure.Error()
	return t.sendMessage(to, failureMessage, []byte(text[:min(len(text), messageSize)]))
}

// receiveStream reads a stream to its end even if sink fails, as the sender waits.
func (t tree) receiveStream(from int, sink io.Writer) error {
	// A bufio.Writer keeps its first error, and then discards what it is given.
	buffered := bufio.NewWriter(sink)
	head, buffer := make([]byte, 5), make([]byte, messageSize)
	for {
		if err := t.Receive(from, head); err != nil {
			return err
		}
		size := binary.LittleEndian.Uint32(head[1:])
		if size > messageSize {
			return fmt.Errorf("rank %d sent a message of %d bytes; run the same iotrace-mpi on all nodes", from, size)
		}
		if err := t.Receive(from, buffer[:size]); err != nil {
			return err
		}
		switch head[0] {
		case dataMessage:
			_, _ = buffered.Write(buffer[:size])
		case successMessage:
			return buffered.Flush()
		default:
			return errors.New(string(buffer[:size]))
		}
	}
}

// broadcast gives every rank the failure, or success, of rank 0.
func (t tree) broadcast(failure error) error {
	if t.Rank() != 0 {
		failure = t.receiveStream(t.parent(), io.Discard)
	}
	for _, child := range t.children() {
		if err := t.sendVerdict(child, failure); err != nil {
			return err
		}
	}
	return failure
}
