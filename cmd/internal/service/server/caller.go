package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/cmd/internal/service/worker"
	"iotrace/internal/linux"
)

// identify returns the ids that the kernel noted when the caller connected. No pid takes part, so none can be reused.
func identify(conn *net.UnixConn) (user worker.User, err error) {
	peer, err := linux.Peer(conn)
	if err == nil {
		user.Groups, err = peerGroups(conn)
	}
	if err != nil {
		return user, fmt.Errorf("the caller is unknown: %w", err)
	}
	// Root without capabilities is confined on purpose, as in a container.
	if peer.Uid == 0 {
		return user,
			errors.New("it does not trace for root; give iotrace CAP_BPF and CAP_PERFMON, or run it as another user")
	}
	user.UID, user.GID = int(peer.Uid), int(peer.Gid)
	return user, nil
}

func peerGroups(conn *net.UnixConn) (groups []int, err error) {
	const most, width = 4096, 4
	var ids [most]uint32
	size, errno := uint32(most*width), unix.EBADF
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(socket uintptr) { // It fails only for a closed socket.
			_, _, errno = unix.Syscall6(unix.SYS_GETSOCKOPT, socket, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
				uintptr(unsafe.Pointer(&ids)), uintptr(unsafe.Pointer(&size)), 0)
		})
	}
	if errno != 0 {
		return nil, fmt.Errorf("read up to %d groups: %w", most, errno)
	}
	for _, id := range ids[:size/width] {
		groups = append(groups, int(id))
	}
	return groups, nil
}

// awaitRequest waits for a request and leaves it unread. A caller that only checks on the service costs no worker.
func awaitRequest(ctx context.Context, conn *net.UnixConn) bool {
	const timeout = 10 * time.Second
	raw, err := conn.SyscallConn()
	if err != nil || conn.SetReadDeadline(time.Now().Add(timeout)) != nil {
		return false
	}
	defer context.AfterFunc(ctx, func() { _ = conn.SetReadDeadline(time.Now()) })()
	size := 0
	err = raw.Read(func(socket uintptr) bool {
		var err error
		size, _, err = unix.Recvfrom(int(socket), make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return !errors.Is(err, unix.EAGAIN)
	})
	return err == nil && size > 0
}
