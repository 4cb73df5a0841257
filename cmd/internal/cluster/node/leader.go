package node

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/terminal"
	"iotrace/internal/linux"
)

const listenerDescriptor = 3

// A Recorder traces for a leader.
type Recorder interface {
	// Follow traces the programs that a process runs from now on.
	Follow(pid int, hello Hello) Answer
	// Record saves snapshots while wait runs, and then saves once more.
	Record(wait func() State) Answer
}

// A State is how far the node's ranks have come, at a moment when the part must be saved.
type State struct {
	// IsFinal is true if no rank is left, and HasAll if none is still to come either.
	IsFinal, HasAll bool
	// Status is the first that was not 0. It is nil while none is known.
	Status *int
}

// A Leader serves the ranks of one job on one node.
type Leader struct {
	// Expected is the number of those ranks, and Launcher the pid that starts them. Either may be 0.
	Expected, Launcher int

	listener             *net.UnixListener
	arrivals, departures chan *client
	present              int
	seen                 map[int]bool
	status               *int
	// last is the rank that waits for the save.
	last *client
	// admitted holds each *client that has come, for Tell.
	admitted sync.Map
}

// Detach lets go of all that the first rank passed on, but the socket. It comes before anything else is opened.
func (l *Leader) Detach() error {
	linux.IgnoreJobSignals()
	// Hydra learns of a rank's death when its socket closes.
	linux.CloseInherited(listenerDescriptor)
	socket := os.NewFile(listenerDescriptor, "listener")
	listener, err := net.FileListener(socket)
	if l.listener, _ = listener.(*net.UnixListener); l.listener == nil {
		return errors.Join(terminal.ErrOwnUse, err)
	}
	return socket.Close()
}

// Lead returns when all ranks have come and gone.
func (l *Leader) Lead(recorder Recorder) {
	l.arrivals, l.departures, l.seen = make(chan *client), make(chan *client), map[int]bool{}
	defer l.listener.Close()
	go linux.AcceptAll(l.listener, func(connection *net.UnixConn) { go l.attend(connection) }, nil)
	for l.present > 0 || l.awaitArrival(recorder) {
		answer := recorder.Record(func() State { return l.serve(recorder) })
		if l.hasAll() && l.present == 0 {
			// What these ranks run next gets a new leader.
			_ = l.listener.Close()
		}
		l.last.answer(answer)
		l.last.close()
	}
}

func (l *Leader) hasAll() bool { return l.Expected > 0 && len(l.seen) >= l.Expected }

func (l *Leader) admit(c *client, recorder Recorder) {
	l.present++
	l.seen[c.Rank] = true
	c.answer(recorder.Follow(c.pid, c.Hello))
	l.admitted.Store(c, nil)
}

// Tell has one of the ranks that are left print a last message. It may be called at any time.
func (l *Leader) Tell(text string) {
	for key := range l.admitted.Range {
		var err error
		if c := key.(*client); c.stderr != nil {
			_, err = c.stderr.WriteString(text)
		} else {
			err = json.NewEncoder(c.connection).Encode(Answer{Text: text})
		}
		if err == nil {
			return
		}
	}
}

// serve also returns for the first rank that fails, since its launcher may then kill everything.
func (l *Leader) serve(recorder Recorder) State {
	for {
		select {
		case c := <-l.arrivals:
			l.admit(c, recorder)
		case c := <-l.departures:
			l.present--
			isFirstFailure := false
			if c.status != nil && (l.status == nil || *l.status == 0) {
				l.status, isFirstFailure = c.status, *c.status != 0
			}
			if l.present == 0 || isFirstFailure {
				l.last = c
				return State{IsFinal: l.present == 0, HasAll: l.present == 0 && l.hasAll(), Status: l.status}
			}
			c.answer(Answer{})
			c.close()
		}
	}
}

// awaitArrival lets a rank that starts after the others have ended join the same part.
func (l *Leader) awaitArrival(recorder Recorder) bool {
	const withoutLauncher = 5 * time.Second
	for start := time.Now(); !l.hasAll(); {
		select {
		case c := <-l.arrivals:
			l.admit(c, recorder)
			return true
		case <-time.After(100 * time.Millisecond):
		}
		if l.Launcher == 0 && time.Since(start) > withoutLauncher ||
			l.Launcher != 0 && unix.Kill(l.Launcher, 0) == unix.ESRCH {
			break
		}
	}
	return false
}
