// Package service traces through the node service, for a user who has no privilege.
package service

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service/protocol"
	"iotrace/loader"
)

// The service listens on DefaultSocket unless SocketVariable or a flag says otherwise.
const (
	DefaultSocket  = "/run/iotrace/iotrace.sock"
	SocketVariable = "IOTRACE_SOCKET"
)

// ErrAbsent says that no service listens on a socket.
var ErrAbsent = errors.New("no iotrace service listens")

const greetingTimeout, hangUpTimeout = 10 * time.Second, 2 * time.Second

// Socket returns the path of the service's socket, given the value of a flag.
func Socket(flag string) string { return cmp.Or(flag, os.Getenv(SocketVariable), DefaultSocket) }

// Dial starts a tracer in the service. It follows no process yet.
func Dial(socket string, options loader.Options) (*Tracer, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED) {
		return nil, fmt.Errorf("%w on %s", ErrAbsent, socket)
	} else if err != nil {
		return nil,
			fmt.Errorf("reach the iotrace service: %w; check %s, or ask an admin for access", err, SocketVariable)
	}
	if err := awaitGreeting(conn); err != nil {
		return nil, errors.Join(fmt.Errorf("the iotrace service on %s %w", socket, err), conn.Close())
	}
	return Open(conn, options)
}

func awaitGreeting(conn *net.UnixConn) error {
	var greeting protocol.Greeting
	_ = conn.SetDeadline(time.Now().Add(greetingTimeout)) // It fails only on a closed socket.
	attached, err := protocol.Read(conn, &greeting)
	_ = attached.Close() // It is nil from a real service.
	switch {
	case err != nil:
		return fmt.Errorf("does not answer (%w); ask an admin to restart it", err)
	case greeting.Version != protocol.Version:
		return fmt.Errorf("speaks protocol %d, and this iotrace %d; use the iotrace that the admin installed",
			greeting.Version, protocol.Version)
	case greeting.Refusal != "":
		return errors.New("refuses: " + greeting.Refusal)
	}
	return conn.SetDeadline(time.Time{})
}
