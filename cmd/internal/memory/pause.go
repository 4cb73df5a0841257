package memory

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// jobThreads pauses a job by ptrace. Unlike a stop signal, that is hidden from the job's parents, and cannot outlast
// this process.
type jobThreads struct {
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
	folder := os.DirFS("/proc/" + pid + "/task")
	threads, _ := fs.ReadDir(folder, ".")
	for _, thread := range threads {
		if id, _ := strconv.Atoi(thread.Name()); !j.seized[id] {
			stat, _ := fs.ReadFile(folder, thread.Name()+"/stat")
			state := stat[bytes.LastIndexByte(stat, ')')+1:]
			j.seized[id] = bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D"))
			if j.seized[id] && unix.PtraceSeize(id) == nil {
				_ = unix.PtraceInterrupt(id)
			}
		}
		children, _ := fs.ReadFile(folder, thread.Name()+"/children")
		for child := range strings.FieldsSeq(string(children)) {
			j.pauseTree(child)
		}
	}
}
