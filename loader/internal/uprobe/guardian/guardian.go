// Package guardian makes sure that no process stays stopped if the tracer is
// killed, stopped or stuck while it holds one. The guardian is a copy of the
// running program that watches the tracer's progress and its end of a socket.
package guardian

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader/internal/uprobe/attach"
)

// A Guardian watches over one tracer's held processes.
type Guardian struct {
	held     holds
	process  *exec.Cmd
	lifeline *os.File
	started  sync.Once
	fault    error
	ended    chan struct{}

	// mutex guards the rest.
	mutex     sync.Mutex
	releases  uint8
	forbidden bool
	anchored  map[int]bool
	// failsafes holds one for each process that is known to be held.
	failsafes map[int32]failsafe
}

// Start starts the guardian, and only then permits holding.
func Start(held *ebpf.Map) (*Guardian, error) {
	lifeline, far, err := linux.SocketPair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, fmt.Errorf("start the guardian: %w", err)
	}
	g := &Guardian{held: holds{held}, lifeline: lifeline, ended: make(chan struct{}),
		anchored: map[int]bool{}, failsafes: map[int32]failsafe{}}
	defer far.Close()
	copied, err := unix.FcntlInt(uintptr(held.FD()), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the guardian: %w", err), g.lifeline.Close())
	}
	heldFile := os.NewFile(uintptr(copied), "held")
	defer heldFile.Close()

	g.process = helper(Role, 0)
	g.process.ExtraFiles = []*os.File{far, heldFile}
	if err := g.process.Start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start the guardian: %w", err), g.lifeline.Close())
	}
	g.anchor(unix.Getpgrp())
	g.permitHolds()
	go func() {
		_ = g.process.Wait() // However it ended, nothing may be held without it.
		g.Forbid()
		close(g.ended)
	}()
	return g, nil
}

func helper(role string, group int) *exec.Cmd {
	process := linux.Helper(role)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	return process
}

// permitHolds shows that the tracer makes progress, and brings back a permit that the guardian took.
func (g *Guardian) permitHolds() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.releases++; !g.forbidden {
		_ = g.held.Put(permit, g.releases) // Without a permit, late probes are reported.
	}
}

// PID is that of the guardian process.
func (g *Guardian) PID() int { return g.process.Process.Pid }

func (g *Guardian) send(message, rights []byte) error {
	return unix.Sendmsg(int(g.lifeline.Fd()), message, rights, nil, unix.MSG_NOSIGNAL|unix.MSG_DONTWAIT)
}

// anchor keeps the tracer's death from orphaning a process group: its own, or one that its child leads.
func (g *Guardian) anchor(group int) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.forbidden || g.anchored[group] {
		return
	}
	var unused unix.Siginfo
	if group == unix.Getpgrp() || unix.Waitid(unix.P_PID, group, &unused, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT,
		nil) == nil {
		g.anchored[group] = g.send(binary.NativeEndian.AppendUint32([]byte{anchorGroup}, uint32(group)), nil) == nil
	}
}

// AwaitReady returns once the tracer's death can do no harm.
func (g *Guardian) AwaitReady() error {
	g.started.Do(func() {
		if _, err := g.lifeline.Read(make([]byte, 1)); err != nil {
			g.fault = fmt.Errorf("the guardian did not start: %w; check ulimit -u and ulimit -n", err)
		}
	})
	return g.fault
}

// Holds says whether a process that was stopped for a file has not run since.
// A shell's fg can have continued it, or the guardian.
func (g *Guardian) Holds(pid int32) bool { return g.held.count(pid) == 1 && isStopping(int(pid)) }

// Guard has the kernel continue a held process, should the tracer and the guardian be killed together.
func (g *Guardian) Guard(pid int32) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.failsafes[pid] == nil {
		g.failsafes[pid] = newFailsafe(pid)
	}
}

// Release ends a process's wait for one file, if it was stopped for that.
func (g *Guardian) Release(pid int32, stopped bool) {
	g.permitHolds()
	if group, err := unix.Getpgid(int(pid)); err == nil && pid != 0 {
		g.anchor(group)
	}
	if !stopped {
		return
	}
	if files := g.held.count(pid); files <= 1 || g.held.Update(pid, files-1, ebpf.UpdateExist) != nil {
		// The process may be held again at once, and then needs a new one.
		g.mutex.Lock()
		defer g.failsafes[pid].discard()
		delete(g.failsafes, pid)
		g.mutex.Unlock()
		g.held.end(pid)
	}
}

// Forbid stops all further holding.
func (g *Guardian) Forbid() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if !g.forbidden {
		_ = g.held.Delete(permit) // The guardian may have taken it.
	}
	g.forbidden = true
}

// ReleaseAll continues every held process, and stops all further holding.
func (g *Guardian) ReleaseAll() {
	g.Forbid()
	g.held.endAll()
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, failsafe := range g.failsafes {
		failsafe.discard()
	}
	clear(g.failsafes)
}

// CloseSlowly is for links that the kernel closes one after another, under a lock that new probes need too.
func (g *Guardian) CloseSlowly() { _ = g.send([]byte{closeSlowly}, nil) } // A dead guardian closes nothing.

// Discard has the guardian close links now, so that a short job's end need not wait for them.
func (g *Guardian) Discard(links attach.Links) {
	if len(links) > 0 {
		g.handOver(links)
		_ = g.send([]byte{closeKept}, nil) // Failing that, they go with the next.
	}
}

func (g *Guardian) handOver(lists ...attach.Links) {
	var refusal error
	for _, list := range lists {
		for batch := range slices.Chunk(list, descriptorsPerMessage) {
			if refusal == nil {
				refusal = g.send([]byte{keep}, unix.UnixRights(batch...))
			}
		}
		_ = list.Close() // At worst these are the last copies, and slow.
	}
}

// Stop ends the guardian. Descriptors that are slow to close are left with it,
// so that the tracer need not wait for them. It closes one list after another.
func (g *Guardian) Stop(lists ...attach.Links) error {
	g.ReleaseAll()
	g.handOver(lists...)
	_ = g.send([]byte{done}, nil) // It fails only if the guardian is dead.
	err := g.lifeline.Close()
	if len(slices.Concat(lists...)) == 0 {
		select {
		case <-g.ended:
		case <-time.After(time.Second): // Someone has stopped it.
		}
	}
	return err
}
