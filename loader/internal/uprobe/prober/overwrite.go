package prober

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
)

// The kernel keeps a probe by inode and offset. If the file is overwritten in
// place, it puts the old instructions into the new code of every process, and
// removing the probe then does not undo that. So the probes must go first.
//
// A lease makes a writer wait for that, but only a file's owner and root can
// take one. Otherwise inotify tells just afterwards. Neither sees a write from
// another host, which shows only in the file's size and time.
const remoteWritePeriod = 2 * time.Second

// A writeWatch wakes the prober when a probed file may be changing.
type writeWatch struct {
	wake     chan os.Signal
	inotify  *os.File
	instance int
	leased   map[*file]bool
	stopped  chan struct{}
}

// guard watches a file that is about to be probed.
func (p *Prober) guard(f *file) {
	w := &p.writes
	if w.wake == nil {
		w.wake, w.leased, w.stopped = make(chan os.Signal, 1), map[*file]bool{}, make(chan struct{})
		signal.Notify(w.wake, unix.SIGIO)
		go p.watchWrites(w.wake, w.stopped)
	}
	if _, err := unix.FcntlInt(f.handle.Fd(), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
		w.leased[f] = true
	} else if w.inotify != nil || w.startInotify() {
		// Without a watch, the periodic check remains.
		p.AsUser(func() {
			_, _ = unix.InotifyAddWatch(w.instance, fmt.Sprint("/proc/self/fd/", f.handle.Fd()), unix.IN_MODIFY)
		})
	}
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

func (p *Prober) watchWrites(wake <-chan os.Signal, stopped <-chan struct{}) {
	for tick := time.Tick(remoteWritePeriod); ; {
		select {
		case <-stopped:
			return
		case <-wake:
		case <-tick:
		}
		p.mutex.Lock()
		for key, f := range p.files {
			if f.handle != nil && p.isBeingWritten(f) {
				p.drop(key)
			}
		}
		p.mutex.Unlock()
	}
}

func (p *Prober) isBeingWritten(f *file) bool {
	if lease, _ := unix.FcntlInt(f.handle.Fd(), unix.F_GETLEASE, 0); p.writes.leased[f] && lease != unix.F_RDLCK {
		return true
	}
	info, err := f.handle.Stat()
	return err == nil && f.version != version{info.Size(), info.Sys().(*syscall.Stat_t).Mtim.Nano()}
}

// drop removes a file's probes, and lets a writer go on. The next process that runs the file has it scanned anew.
func (p *Prober) drop(key inode) {
	f := p.files[key]
	delete(p.files, key)
	delete(p.writes.leased, f)
	p.Kernel.ForgetSeen(key.number)
	links := f.takeLinks()
	_ = links.Close() // Closing a link cannot fail.
	if len(links) > 0 && p.isRunning(key) {
		p.warn(true, "%s was opened for writing while the job ran it, so its probes were removed and later calls may be missing.", f.name)
	}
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
