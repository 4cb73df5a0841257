package guardian

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

const (
	guardianRole = "iotrace-guardian"
	anchorRole   = "iotrace-anchor"

	lifelineDescriptor, heldDescriptor = 3, 4

	// The bytes that the tracer sends.
	keep, done = 'k', 'd'
)

// The helpers take over before main, so that any program that holds a tracer can be one.
func init() {
	if len(os.Args) == 0 || os.Args[0] != guardianRole && os.Args[0] != anchorRole {
		return
	}
	signal.Ignore(unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGTSTP, unix.SIGUSR1, unix.SIGUSR2)
	if os.Args[0] == anchorRole {
		_, _ = io.Copy(io.Discard, os.Stdin) // Any end of input means the same.
	} else if len(os.Args) == 2 {
		guard(os.Args[1])
	}
	os.Exit(0)
}

func guard(tracerGroup string) {
	// Whoever waits for the end of a pipe that the tracer inherited must not wait for the guardian.
	closeInherited()
	unix.CloseOnExec(lifelineDescriptor)
	unix.CloseOnExec(heldDescriptor)
	held, err := ebpf.NewMapFromFD(heldDescriptor)
	if err != nil {
		return
	}
	defer dropAnchor(tracerGroup)()
	_, _ = unix.Write(lifelineDescriptor, []byte{0}) // A dead tracer shows in the read below.
	message, rights := make([]byte, 1), make([]byte, unix.CmsgSpace(4*256))
	for {
		size, _, _, _, err := unix.Recvmsg(lifelineDescriptor, message, rights, unix.MSG_CMSG_CLOEXEC)
		if size == 1 && message[0] == done {
			return
		}
		if size <= 0 && err != unix.EINTR {
			break
		}
	}
	// A program that saw the permit just before it went stops its process a moment later.
	for range 3 {
		continueAll(held)
		time.Sleep(30 * time.Millisecond)
	}
}

// closeInherited spares the Go runtime's own descriptors, which close on exec.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); err == nil && flags == 0 && descriptor > heldDescriptor {
			_ = unix.Close(descriptor)
		}
	}
}

// dropAnchor puts a child into the tracer's process group, which the job shares.
// Without it, the tracer's death would orphan that group, and the kernel sends
// SIGHUP to a newly orphaned group that has a stopped member.
func dropAnchor(tracerGroup string) (weigh func()) {
	group, _ := strconv.Atoi(tracerGroup)
	anchor := helper(anchorRole, group)
	chain, err := anchor.StdinPipe()
	if err != nil || anchor.Start() != nil {
		return func() {}
	}
	return func() {
		_ = chain.Close()
		_ = anchor.Process.Kill() // It may be stopped along with the job.
		_ = anchor.Wait()
	}
}
