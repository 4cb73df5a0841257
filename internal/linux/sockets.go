package linux

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// SocketPair takes a type such as unix.SOCK_STREAM, with any flags.
func SocketPair(kind int) (near, far *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(ends[0]), "socket"), os.NewFile(uintptr(ends[1]), "socket"), nil
}

// Conn takes over a Unix socket.
func Conn(socket *os.File) (*net.UnixConn, error) {
	defer socket.Close()
	conn, err := net.FileConn(socket)
	if err != nil {
		return nil, err
	}
	if conn, ok := conn.(*net.UnixConn); ok {
		return conn, nil
	}
	return nil, errors.Join(unix.EAFNOSUPPORT, conn.Close())
}

// AcceptAll passes on each connection until the listener is closed. After a failure it waits a moment or, if
// failed is not nil, leaves the waiting to that.
func AcceptAll(listener *net.UnixListener, serve func(*net.UnixConn), failed func(error)) {
	for {
		switch conn, err := listener.AcceptUnix(); {
		case err == nil:
			serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		case failed != nil:
			failed(err)
		default:
			time.Sleep(10 * time.Millisecond) // Descriptors have run out until a connection ends.
		}
	}
}

// Peer returns the ids that the kernel noted for the other end when the two connected.
func Peer(conn *net.UnixConn) (peer *unix.Ucred, fault error) {
	raw, err := conn.SyscallConn()
	if err == nil {
		err = raw.Control(func(socket uintptr) {
			peer, fault = unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED)
		})
	}
	return peer, errors.Join(err, fault)
}

// Send writes all of data, and passes a file along unless that is nil.
func Send(conn *net.UnixConn, data []byte, file *os.File) (err error) {
	sent := 0
	if file != nil {
		sent, _, err = conn.WriteMsgUnix(data, unix.UnixRights(int(file.Fd())), nil)
	}
	if err == nil && sent < len(data) {
		_, err = conn.Write(data[sent:])
	}
	return err
}

// Receive fills data as io.ReadFull does, and returns the file that came with it, or nil.
func Receive(conn *net.UnixConn, data []byte) (file *os.File, err error) {
	if len(data) == 0 {
		return nil, nil
	}
	control := make([]byte, unix.CmsgSpace(4))
	got, controlSize, _, _, err := conn.ReadMsgUnix(data, control)
	if err != nil {
		return nil, err
	}
	for _, descriptor := range Descriptors(control[:controlSize]) {
		_ = file.Close() // A second descriptor fits into the buffer's padding.
		file = os.NewFile(uintptr(descriptor), "a passed descriptor")
	}
	if _, err = io.ReadFull(conn, data[got:]); err == nil {
		return file, nil
	}
	if _ = file.Close(); got > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return nil, err
}

// Descriptors lists those in a message's control data. The kernel has closed any that did not fit.
func Descriptors(control []byte) (descriptors []int) {
	if messages, _ := unix.ParseSocketControlMessage(control); len(messages) > 0 {
		descriptors, _ = unix.ParseUnixRights(&messages[0])
	}
	return descriptors
}
