// Package guardian makes sure that no process stays stopped if the tracer is
// killed while it holds one. The guardian is a copy of the running program that
// waits for the tracer's end of a socket to close.
package guardian

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

// permit is the key of the map of held processes without which none is held.
const permit = int32(0)

// A Guardian watches over one tracer's held processes.
type Guardian struct {
	held     *ebpf.Map
	process  *exec.Cmd
	lifeline *os.File
	started  sync.Once
	fault    error
}

// Start starts the guardian, and only then permits holding.
func Start(held *ebpf.Map) (*Guardian, error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	g := &Guardian{held: held, lifeline: os.NewFile(uintptr(ends[0]), "lifeline")}
	far := os.NewFile(uintptr(ends[1]), "lifeline")
	defer far.Close()
	copied, err := unix.FcntlInt(uintptr(held.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, g.lifeline.Close())
	}
	heldFile := os.NewFile(uintptr(copied), "held")
	defer heldFile.Close()

	g.process = helper(guardianRole, 0, strconv.Itoa(unix.Getpgrp()))
	g.process.ExtraFiles = []*os.File{far, heldFile}
	if err := g.process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the guardian: %w", err), g.lifeline.Close())
	}
	return g, held.Put(permit, uint8(0))
}

func helper(role string, group int, args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: append([]string{role}, args...), Dir: "/", Env: []string{"GOMAXPROCS=1"},
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true, Pgid: group},
	}
}

// AwaitReady returns once the tracer's death can do no harm.
func (g *Guardian) AwaitReady() error {
	g.started.Do(func() {
		if _, err := g.lifeline.Read(make([]byte, 1)); err != nil {
			g.fault = fmt.Errorf("the guardian did not start: %w", err)
		}
	})
	return g.fault
}

// Release continues a process if it was stopped, and forgets it.
func (g *Guardian) Release(pid int32, stopped bool) {
	// If the tracer dies between these two, a second SIGCONT is harmless.
	if stopped {
		_ = unix.Kill(int(pid), unix.SIGCONT) // The process may have been killed.
	}
	_ = g.held.Delete(pid) // A process that could not be held has no entry.
}

// Forbid stops all further holding.
func (g *Guardian) Forbid() { _ = g.held.Delete(permit) }

// Stop ends the guardian. Descriptors that are slow to close are left with it,
// so that the tracer need not wait for them.
func (g *Guardian) Stop(slow []int) error {
	continueAll(g.held)
	const perMessage = 250
	for batch := range slices.Chunk(slow, perMessage) {
		if err := unix.Sendmsg(int(g.lifeline.Fd()), []byte{keep}, unix.UnixRights(batch...), nil, unix.MSG_NOSIGNAL); err != nil {
			break
		}
	}
	for _, descriptor := range slow {
		_ = unix.Close(descriptor) // At worst this is the last copy, and slow.
	}
	_, _ = g.lifeline.Write([]byte{done}) // A dead guardian needs no goodbye.
	err := g.lifeline.Close()
	if len(slow) > 0 {
		go g.process.Wait() //nolint:errcheck // Only reaps.
		return err
	}
	return errors.Join(err, g.process.Wait())
}

func continueAll(held *ebpf.Map) {
	_ = held.Delete(permit) // It may be gone already.
	var pid int32
	var unused uint8
	for entries := held.Iterate(); entries.Next(&pid, &unused); {
		_ = unix.Kill(int(pid), unix.SIGCONT) // The process may have been killed.
	}
}
