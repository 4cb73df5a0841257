// Package node lets the ranks of a job on one node share one tracer. The first
// rank starts a leader, which the others find under an abstract socket's name.
package node

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"

	"iotrace/internal/linux"
)

// A Hello asks the leader to trace what the sender runs next.
type Hello struct {
	Command, Env []string
	Rank         int
}

// An Answer comes when a rank is followed, and again when it may exit.
type Answer struct {
	// Fault says why the rank is not traced. IsRefusal says that it must not run either, as the command is mistaken.
	Fault     string
	IsRefusal bool
	// Address is that of the node's tracer, for loader.Preload.
	Address string
	// Text is for one of the node's ranks to print.
	Text string
}

// The first byte from a rank says how its end will show.
const (
	// A parent sends the rank's exit status.
	asParent byte = iota
	// A process that becomes the rank sends its stderr along, and is watched.
	inPlace
)

var errOtherUser = errors.New("another user holds the socket")

// address differs between hosts that share a network namespace, and between containers that number processes apart.
func address(key string) *net.UnixAddr {
	host, _ := os.Hostname()
	pids, _ := os.Readlink("/proc/self/ns/pid")
	digest := sha256.Sum256(fmt.Append(nil, os.Geteuid(), " ", host, " ", pids, " ", key))
	return &net.UnixAddr{Net: "unix", Name: fmt.Sprintf("@iotrace-node-%x", digest[:16])}
}

// peerOf returns the pid at the other end, which must be this user's, as anyone can use an abstract name.
func peerOf(connection *net.UnixConn) (pid int, err error) {
	peer, err := linux.Peer(connection)
	if err != nil {
		return 0, err
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, errOtherUser
	}
	return int(peer.Pid), nil
}
