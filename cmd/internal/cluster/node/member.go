package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// timeout bounds how long a leader that hangs can delay a rank's start or exit.
const timeout = 2 * time.Minute

// A Member is one rank's tie to its node's leader.
type Member struct {
	// Key is the same for the ranks that share a leader.
	Key string
	// Leader is the command that calls Lead. It runs if the node has none yet.
	Leader *exec.Cmd
	// InPlace says that this process will become the rank. The leader then keeps
	// its stderr open until the part is saved, which makes the launcher wait.
	InPlace bool

	connection *net.UnixConn
	answers    *json.Decoder
}

// Join returns once the programs that this process runs from now on are traced.
func (m *Member) Join(hello Hello) (answer Answer, err error) {
	// A leader may be just leaving, or another rank just starting one.
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		hasStarted := m.Leader.Process != nil
		if m.connection, err = net.DialUnix("unix", nil, address(m.Key)); err == nil {
			if answer, err = m.greet(hello, deadline); err == nil {
				return answer, nil
			}
			_ = m.connection.Close()
		} else if errors.Is(err, unix.ECONNREFUSED) && !hasStarted {
			if err = m.startLeader(); err == nil {
				continue // Its socket listens already.
			} else if !errors.Is(err, unix.EADDRINUSE) {
				break
			}
		}
		if errors.Is(err, errOtherUser) || hasStarted && !errors.Is(err, unix.EAGAIN) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	m.connection = nil
	return answer, fmt.Errorf("this node's tracer cannot be reached: %w", err)
}

func (m *Member) greet(hello Hello, deadline time.Time) (answer Answer, err error) {
	if _, err := peerOf(m.connection); err != nil {
		return answer, err
	}
	_ = m.connection.SetDeadline(deadline) // A closed connection fails below.
	kind, stderr := asParent, (*os.File)(nil)
	if m.InPlace {
		kind, stderr = inPlace, os.Stderr
	}
	if err := linux.Send(m.connection, []byte{kind}, stderr); err != nil {
		return answer, err
	}
	if err := json.NewEncoder(m.connection).Encode(hello); err != nil {
		return answer, err
	}
	m.answers = json.NewDecoder(m.connection)
	err = m.answers.Decode(&answer)
	return answer, err
}

// startLeader holds the election, since only one process can bind a name.
func (m *Member) startLeader() error {
	listener, err := net.ListenUnix("unix", address(m.Key))
	if err != nil {
		return err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer socket.Close()
	// A session of its own spares the leader what a launcher sends to this rank's process group.
	m.Leader.ExtraFiles, m.Leader.SysProcAttr = []*os.File{socket}, &syscall.SysProcAttr{Setsid: true}

	// The leader serves all ranks, and must not take its time from the core that this one is bound to.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var bound, all unix.CPUSet
	all.Fill()
	if unix.SchedGetaffinity(0, &bound) == nil && unix.SchedSetaffinity(0, &all) == nil {
		defer unix.SchedSetaffinity(0, &bound) //nolint:errcheck // It held a moment ago.
	}
	return m.Leader.Start()
}

// Leave returns at once, except for the node's last rank: that one waits until the
// part is saved, as a batch system kills whatever outlives the ranks.
func (m *Member) Leave(status int) (answer Answer, err error) {
	if m.connection == nil || m.InPlace {
		return answer, nil
	}
	defer m.connection.Close()
	_ = m.connection.SetDeadline(time.Now().Add(timeout)) // A closed connection fails below.
	_ = json.NewEncoder(m.connection).Encode(status)      // A leader that has gone may have left an answer.
	err = m.answers.Decode(&answer)
	return answer, err
}
