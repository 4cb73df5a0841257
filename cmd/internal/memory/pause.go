package memory

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// jobThreads pauses a job until this process ends. It prefers ptrace to a stop signal, which the job's parents can see.
type jobThreads struct {
	// spared are the tracer and this process. On a node of a launcher's job, both descend from a rank.
	spared []string

	mutex sync.Mutex
	roots []root
	// seized holds the threads that were paused, or refused that.
	seized map[int]bool
}

// A root is a process whose open /proc folder tells whether its pid is still its own.
type root struct {
	pid    int
	folder *os.Root
}

func (j *jobThreads) include(pid int) {
	j.isAlive()
	if folder, err := os.OpenRoot(fmt.Sprint("/proc/", pid)); err == nil {
		j.mutex.Lock()
		defer j.mutex.Unlock()
		j.roots = append(j.roots, root{pid, folder})
	}
}

// isAlive also forgets the processes that have ended.
func (j *jobThreads) isAlive() bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.roots = slices.DeleteFunc(j.roots, func(r root) bool {
		_, err := r.folder.Stat("stat")
		return err != nil && r.folder.Close() == nil
	})
	return len(j.roots) > 0
}

// pauseRunning leaves sleeping threads alone. They take no memory, and a pause would make some system calls fail.
func (j *jobThreads) pauseRunning() {
	j.isAlive()
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.seized == nil {
		j.seized = map[int]bool{}
	}
	for _, r := range j.roots {
		j.pauseTree(strconv.Itoa(r.pid))
	}
}

// pauseTree ignores errors, as threads end at any time.
func (j *jobThreads) pauseTree(pid string) {
	if slices.Contains(j.spared, pid) {
		return
	}
	folder := os.DirFS("/proc/" + pid + "/task")
	threads, _ := fs.ReadDir(folder, ".")
	for _, thread := range threads {
		if id, _ := strconv.Atoi(thread.Name()); !j.seized[id] {
			stat, _ := fs.ReadFile(folder, thread.Name()+"/stat")
			state := stat[bytes.LastIndexByte(stat, ')')+1:]
			j.seized[id] = bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
			if j.seized[id] {
				pause(pid, id)
			}
		}
		children, _ := fs.ReadFile(folder, thread.Name()+"/children")
		for child := range strings.FieldsSeq(string(children)) {
			j.pauseTree(child)
		}
	}
}

// pause leaves a thread that a debugger has alone. Yama, as on Ubuntu, refuses ptrace to ordinary users.
func pause(process string, thread int) {
	err := unix.PtraceSeize(thread)
	if err == nil {
		_ = unix.PtraceInterrupt(thread)
	} else if errors.Is(err, unix.EPERM) && linux.Status(thread).Number("TracerPid") == 0 {
		// The sockets stay open until this process ends.
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if pid, _ := strconv.Atoi(process); err == nil && linux.ContinueOnClose(pair, pid) == nil {
			_ = unix.Kill(pid, unix.SIGSTOP)
		}
	}
}
