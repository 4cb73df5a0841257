package inprocess

import (
	"errors"
	"net"
	"os"
	"time"

	"iotrace/bpf/native"
	"iotrace/internal/linux"
	"iotrace/loader/internal/records"
)

// A conversation is one connection between a process and the tracer. After a failure, all further steps do nothing.
type conversation struct {
	*net.UnixConn
	err error
}

// tell sends bytes and, unless it is nil, a file.
func (c *conversation) tell(data []byte, file *os.File) {
	if c.err == nil {
		c.err = linux.Send(c.UnixConn, data, file)
	}
}

// hear fills data, and returns the file that came with it, or nil.
func (c *conversation) hear(data []byte) (file *os.File) {
	if c.err == nil {
		file, c.err = linux.Receive(c.UnixConn, data)
	}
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

// serve answers one request. A process that gets no answer says so in its segment, or is missed by its exec.
func (e *Engine) serve(connection *net.UnixConn) {
	defer connection.Close()
	peer, err := linux.Peer(connection)
	c := &conversation{connection, err}
	// Anyone on the node can connect, so a stranger gets little time to hold a descriptor.
	isOwnUser := c.err == nil && int(peer.Uid) == os.Geteuid()
	if !isOwnUser {
		_ = c.SetReadDeadline(time.Now().Add(5 * time.Second)) // The socket is open.
	}
	var request native.Request
	file := c.hear(records.Encode(&request))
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
