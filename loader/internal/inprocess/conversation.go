package inprocess

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/bpf/native"
)

// A conversation is one connection between a process and the tracer. After a failure, all further steps do nothing.
type conversation struct {
	*net.UnixConn
	err error
}

// tell sends bytes and, unless it is nil, a file.
func (c *conversation) tell(data []byte, file *os.File) {
	if c.err == nil && file != nil {
		var sent int
		sent, _, c.err = c.WriteMsgUnix(data, unix.UnixRights(int(file.Fd())), nil)
		data = data[max(sent, 0):]
	}
	if c.err == nil && len(data) > 0 {
		_, c.err = c.Write(data)
	}
}

// hear fills data, and returns the file that came with it, or nil.
func (c *conversation) hear(data []byte) (file *os.File) {
	if c.err != nil || len(data) == 0 {
		return nil
	}
	control := make([]byte, unix.CmsgSpace(4))
	got, controlBytes, _, _, err := c.ReadMsgUnix(data, control)
	if c.err = err; err != nil {
		return nil
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlBytes]); len(messages) > 0 {
		descriptors, _ := unix.ParseUnixRights(&messages[0]) // The kernel has closed those that did not arrive.
		for _, descriptor := range descriptors {
			_ = file.Close() // Only one is expected.
			file = os.NewFile(uintptr(descriptor), "a passed descriptor")
		}
	}
	_, c.err = io.ReadFull(c, data[got:])
	return file
}

// hearText reads as many bytes as the other side has announced.
func (c *conversation) hearText(size uint64) string {
	// The kernel allows a program 6 MiB of arguments and environment.
	const most = 8 << 20
	if size > most {
		c.err = errors.New("the message is too long")
		return ""
	}
	text := make([]byte, size)
	_ = c.hear(text).Close() // No file is expected.
	return string(text)
}

func (c *conversation) peer() (peer *unix.Ucred) {
	raw, err := c.SyscallConn()
	if err == nil {
		c.err = raw.Control(func(socket uintptr) {
			peer, err = unix.GetsockoptUcred(int(socket), unix.SOL_SOCKET, unix.SO_PEERCRED)
		})
	}
	c.err = errors.Join(c.err, err)
	return peer
}

func (e *Engine) accept() {
	for {
		connection, err := e.listener.AcceptUnix()
		switch {
		case err == nil:
			go e.serve(&conversation{UnixConn: connection})
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(10 * time.Millisecond) // Descriptors have run out until a conversation ends.
		}
	}
}

// serve answers one request. A process that gets no answer says so in its segment, or is missed by its exec.
func (e *Engine) serve(c *conversation) {
	defer c.Close()
	// Anyone on the node can connect, so a stranger gets little time to hold a descriptor.
	peer := c.peer()
	isOwnUser := c.err == nil && int(peer.Uid) == os.Geteuid()
	if !isOwnUser {
		_ = c.SetReadDeadline(time.Now().Add(5 * time.Second)) // The socket is open.
	}
	var request native.Request
	file := c.hear(bytesOf(&request))
	defer file.Close()
	if c.err != nil || !isOwnUser && request.Token != e.library.token || c.SetReadDeadline(time.Time{}) != nil {
		return
	}
	switch request.Kind {
	case native.RequestStart, native.RequestFork:
		e.welcome(c, &request, int(peer.Pid))
	case native.RequestExec:
		e.answerExec(c, &request, peer, file)
	case native.RequestPatch:
		e.patch(c, &request)
	default:
		e.takeNews(&request, int(peer.Pid))
		c.tell([]byte{0}, nil)
	}
}

func (e *Engine) takeNews(request *native.Request, pid int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	switch p := e.living[request.Process]; {
	case request.Kind == native.RequestExecFailed:
		delete(e.execs, pid)
	case request.Kind == native.RequestKilled:
		e.noteKill(int(request.Pid), int64(request.Count), request.Time)
	case p == nil:
	case request.Kind == native.RequestPrepare:
		p.segment.prepare(request.Count, request.Size)
	default:
		e.readNotes(p)
	}
}
