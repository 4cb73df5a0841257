package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// A client is a rank as the leader sees it.
type client struct {
	Hello
	pid        int
	connection *net.UnixConn
	// stderr is set for a rank that runs in place, and status once a parent has sent it.
	stderr *os.File
	status *int
}

// attend reports a rank's arrival and then its end.
func (l *Leader) attend(connection *net.UnixConn) {
	c := &client{connection: connection}
	messages := json.NewDecoder(connection)
	err := c.identify()
	if err == nil {
		err = messages.Decode(&c.Hello)
	}
	process := -1
	if err == nil && c.stderr != nil {
		process, err = unix.PidfdOpen(c.pid, unix.PIDFD_NONBLOCK)
	}
	if err != nil {
		c.close()
		return
	}
	l.arrivals <- c
	if process >= 0 {
		awaitExit(process)
		// Hydra's exit status depends on how soon it hears of a failure.
		if hasFailed(c.pid) {
			_ = c.stderr.Close()
		}
	} else {
		_ = messages.Decode(&c.status) // A parent that is killed leaves the status unknown.
	}
	l.departures <- c
}

func (c *client) identify() (err error) {
	if c.pid, err = peerOf(c.connection); err != nil {
		return err
	}
	kind := make([]byte, 1)
	if c.stderr, err = linux.Receive(c.connection, kind); err == nil && kind[0] == inPlace && c.stderr == nil {
		return errors.New("no descriptor came")
	}
	return err
}

// awaitExit waits in the runtime's poller, so that a rank costs no thread.
func awaitExit(pidfd int) {
	process := os.NewFile(uintptr(pidfd), "pidfd")
	defer process.Close()
	if raw, err := process.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}
}

// hasFailed can tell only until the launcher has reaped the process.
func hasFailed(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.HasSuffix(string(stat), " 0\n") // The last field is the exit code.
}

func (c *client) answer(answer Answer) {
	_ = c.connection.SetWriteDeadline(time.Now().Add(timeout))
	_ = json.NewEncoder(c.connection).Encode(answer) // The rank may have gone.
}

func (c *client) close() {
	_ = c.connection.Close()
	if c.stderr != nil {
		_ = c.stderr.Close()
	}
}
