package guardian

import (
	"encoding/binary"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader/internal/uprobe/attach"
)

const (
	// Role names the guardian. It lacks iotrace's name, so that killing by that name spares it.
	Role = "hold-guardian"
	// AnchorRole names the anchor.
	AnchorRole = "hold-anchor"

	lifelineDescriptor, heldDescriptor = 3, 4

	// The first bytes of the tracer's messages.
	anchorGroup, keep, closeKept, closeSlowly, done = 'a', 'k', 'c', 's', 'd'
	descriptorsPerMessage                           = 250
)

// RunAnchor only stays in its process group until the guardian ends.
func RunAnchor() {
	linux.IgnoreJobSignals()
	_, _ = io.Copy(io.Discard, os.Stdin) // Any end of input means the same.
}

// Run is the guardian process. It returns when the tracer is done or dead.
func Run() {
	linux.IgnoreJobSignals()
	// Whoever waits for the end of a pipe that the tracer inherited must not wait for the guardian.
	linux.CloseInherited(heldDescriptor)
	unix.CloseOnExec(lifelineDescriptor)
	unix.CloseOnExec(heldDescriptor)
	table, err := ebpf.NewMapFromFD(heldDescriptor)
	if err != nil {
		return
	}
	held := holds{table}
	go watch(held, os.Getppid())
	// Each thread that waits for the kernel adds to the node's load average.
	atOnce := 32
	var kept []attach.Links
	defer func() { closeInTurn(kept, atOnce) }()
	message, rights := make([]byte, 5), make([]byte, unix.CmsgSpace(4*descriptorsPerMessage))
	for {
		size, rightsSize, _, _, err := unix.Recvmsg(lifelineDescriptor, message, rights, unix.MSG_CMSG_CLOEXEC)
		switch {
		// A reset only says that the tracer left an answer unread, and comes before its last messages.
		case err == unix.EINTR || err == unix.ECONNRESET:
		case size <= 0:
			// A program that saw the permit just before it went stops its process a moment later.
			for range 3 {
				held.endAll()
				time.Sleep(30 * time.Millisecond)
			}
			return
		case message[0] == anchorGroup:
			defer startAnchor(int(binary.NativeEndian.Uint32(message[1:])))()
			// A dead tracer shows in the next read.
			_ = unix.Send(lifelineDescriptor, []byte{0}, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
		case message[0] == keep:
			kept = append(kept, linux.Descriptors(rights[:rightsSize]))
		case message[0] == closeKept:
			go closeInTurn(kept, atOnce)
			kept = nil
		case message[0] == closeSlowly:
			atOnce = 2
		case message[0] == done:
			return
		}
	}
}

// watch frees the job from a tracer that is stopped, or that runs and releases nothing.
// A tracer that only waits for a processor, as beside many busy ranks, is given time.
func watch(held holds, tracer int) {
	// Counting ticks, and not time, forgives a suspension of the whole job.
	const tick, mostTicksStopped, mostTicksStuck = 500 * time.Millisecond, 4, 60
	var releases uint8
	for idle := 0; ; time.Sleep(tick) {
		if idle++; held.count(permit) != releases || len(held.keys()) == 0 {
			releases, idle = held.count(permit), 0
		}
		if idle >= mostTicksStuck || idle >= mostTicksStopped && isStopped(linux.Status(tracer)) {
			held.endAll()
		}
	}
}

func closeInTurn(batches []attach.Links, atOnce int) {
	for _, batch := range batches {
		for some := range slices.Chunk(batch, atOnce) {
			_ = some.Close() // Closing a link cannot fail.
		}
	}
}

// startAnchor puts a child into one of the job's process groups. Without it, the
// tracer's death would orphan that group, and the kernel sends SIGHUP to a newly
// orphaned group that has a stopped member.
func startAnchor(group int) (stop func()) {
	// A session's first group is an orphan anyway, and must stay one to be immune to Ctrl-Z.
	if session, _ := unix.Getsid(0); group == session {
		return func() {}
	}
	anchor := helper(AnchorRole, group)
	input, err := anchor.StdinPipe()
	if err != nil || anchor.Start() != nil {
		return func() {}
	}
	return func() {
		_ = input.Close()
		_ = anchor.Process.Kill() // It may be stopped along with the job.
		_ = anchor.Wait()
	}
}
