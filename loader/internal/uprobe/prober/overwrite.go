package prober

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
)

// The kernel keeps a probe by inode and offset. If the file is overwritten in place, it puts the old instructions
// into the new code, and removing the probe then does not undo that. So the probes must go before the file is loaded.
//
// A traced process is held for that when its dynamic loader opens the file. Other processes can meet the old probes
// only if those are node-wide, or are still being removed when another tracer sets the same ones. There a lease makes
// the writer wait. Only a file's owner and root can take one, so otherwise inotify tells just after the write.
// A write from another host shows only in the file's size and time.
const checkPeriod = 2 * time.Second

// A writeWatch wakes the prober when a probed file may be changing.
type writeWatch struct {
	wake     chan os.Signal
	inotify  *os.File
	instance int
	leased   map[*file]bool
	stopped  chan struct{}
}

func (p *Prober) watchForWrites(f *file) {
	p.Kernel.MarkProbed(f.identity)
	w := &p.writes
	if w.wake == nil {
		w.wake, w.leased, w.stopped = make(chan os.Signal, 1), map[*file]bool{}, make(chan struct{})
		signal.Notify(w.wake, unix.SIGIO)
		go p.checkRegularly(w.wake, w.stopped)
	}
	if (!p.Isolate || p.SlowToDetach) && takeLease(f) {
		w.leased[f] = true
	} else if w.inotify != nil || w.startInotify() {
		// Without a watch, the periodic check remains.
		p.AsUser(func() {
			_, _ = unix.InotifyAddWatch(w.instance, linux.PathOf(f.handle), unix.IN_MODIFY)
		})
	}
}

func takeLease(f *file) bool {
	_, err := unix.FcntlInt(f.handle.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	return err == nil
}

func (w *writeWatch) startInotify() bool {
	instance, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return false
	}
	w.instance, w.inotify = instance, os.NewFile(uintptr(instance), "inotify")
	go func(inotify *os.File, wake chan<- os.Signal) {
		for events := make([]byte, 4096); ; {
			if _, err := inotify.Read(events); err != nil {
				return
			}
			select {
			case wake <- unix.SIGIO:
			default:
			}
		}
	}(w.inotify, w.wake)
	return true
}

// checkRegularly also notices when a debugger has left.
func (p *Prober) checkRegularly(wake <-chan os.Signal, stopped <-chan struct{}) {
	for tick := time.Tick(checkPeriod); ; {
		select {
		case <-stopped:
			return
		case <-wake:
		case <-tick:
		}
		p.mutex.Lock()
		p.dropOverwritten()
		for _, user := range p.processes {
			if user.debugged {
				p.followDebugger(user)
			}
		}
		p.mutex.Unlock()
	}
}

func (p *Prober) dropOverwritten() {
	for key, f := range p.files {
		if f.handle != nil && p.isBeingWritten(f) {
			p.drop(key)
		}
	}
}

func (p *Prober) isBeingWritten(f *file) bool {
	if lease, _ := unix.FcntlInt(f.handle.Fd(), unix.F_GETLEASE, 0); p.writes.leased[f] && lease != unix.F_RDLCK {
		return true
	}
	info, err := f.handle.Stat()
	return err == nil && f.version != versionOf(info.Sys().(*syscall.Stat_t))
}

// drop removes a file's probes, and lets a writer go on. The next process that runs the file has it scanned anew.
func (p *Prober) drop(key inode) {
	f := p.files[key]
	delete(p.files, key)
	delete(p.writes.leased, f)
	if f.handle != nil {
		links := p.closer.takeAll()
		for _, user := range p.processes {
			links = append(links, p.remove(user, f)...)
		}
		_ = links.Close() // Closing a link cannot fail.
		if len(links) > 0 && p.isRunning(key) {
			p.warnings.Add("%s was written to while the job ran it, so its probes were removed and later calls may "+
				"be missing.", f.name)
		}
	}
	// Until now, a process that opens the file has had to wait.
	p.Kernel.ForgetFile(key.number)
	f.close()
}

// isRunning says whether a traced process has the file mapped.
func (p *Prober) isRunning(key inode) (found bool) {
	checked, number := map[uint64]bool{}, fmt.Appendf(nil, " %d ", key.number)
	err := p.Kernel.EachThread(func(account *records.Account) {
		if !found && !checked[account.Process] {
			mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", account.Tid)) // The thread may have ended.
			found, checked[account.Process] = bytes.Contains(mappings, number), len(mappings) > 0
		}
	})
	return found || err != nil
}

// stop returns copies of the leases, which must outlast the probes.
func (w *writeWatch) stop() (leases attach.Links) {
	if w.wake == nil {
		return nil
	}
	signal.Stop(w.wake)
	close(w.stopped)
	if w.inotify != nil {
		go w.inotify.Close() // It waits for a grace period.
	}
	for f := range w.leased {
		if copied, err := unix.FcntlInt(f.handle.Fd(), unix.F_DUPFD_CLOEXEC, 0); err == nil {
			leases = append(leases, copied)
		}
		// Copying them all first could use up the descriptors while the profile is being saved.
		f.close()
	}
	*w = writeWatch{}
	return leases
}
