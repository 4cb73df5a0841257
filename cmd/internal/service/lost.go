package service

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
)

// cutShort stands in for the part that a lost service can no longer make. It is the last one that it sent, and says so.
func cutShort(part profile.Part) *profile.Part {
	seen := time.Duration(part.Duration)
	part.Warnings = append(slices.Clip(part.Warnings), profile.Incomplete(
		"The iotrace service stopped while the job ran. Only the first %.1f s were recorded; "+
			"all calls after %s are missing.",
		seen.Seconds(), time.Unix(0, part.Start).Add(seen).Format("15:04:05 MST")))
	// These calls went on unseen, and would pass for hung.
	part.Processes = slices.Clone(part.Processes)
	for i := range part.Processes {
		part.Processes[i].InFlight = nil
	}
	return &part
}

// Release continues the processes in some trees that a worker may have paused. Its guardian does so when the worker is
// killed, but one SIGKILL to the whole service takes both. A stop can land a moment after that, so it looks several
// times. The earlier pids were stopped already while the worker was well.
func Release(roots, earlier []int) {
	if len(roots) == 0 {
		return
	}
	for _, pause := range []time.Duration{50 * time.Millisecond, 150 * time.Millisecond, 800 * time.Millisecond} {
		time.Sleep(pause)
		for _, pid := range stoppedBelow(roots) {
			if mayBePaused(pid, slices.Contains(earlier, pid)) {
				_ = unix.Kill(pid, unix.SIGCONT) // It may have ended.
			}
		}
	}
}

// mayBePaused is false for a process that someone else has stopped. A tracer pauses a thread as it returns from a
// system call that maps a file or makes a process, or very briefly at a probe, outside any system call.
func mayBePaused(pid int, wasStopped bool) bool {
	pausing := []int{unix.SYS_MMAP, unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_CLONE, unix.SYS_CLONE3}
	if runtime.GOARCH == "amd64" {
		const fork, vfork = 57, 58
		pausing = append(pausing, fork, vfork)
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/syscall", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		var number int
		text, _ := os.ReadFile(path)
		_, err := fmt.Sscan(string(text), &number)
		return err != nil || slices.Contains(pausing, number) || number < 0 && !wasStopped
	})
}

// stoppedIn lists the processes of a part that are stopped now.
func stoppedIn(part *profile.Part) (pids []int) {
	for i := range part.Processes {
		if p := &part.Processes[i]; p.End >= part.Duration {
			process, _ := procfs.NewProc(p.PID)
			if stat, err := process.Stat(); err == nil && stat.State == "T" {
				pids = append(pids, p.PID)
			}
		}
	}
	return pids
}

// stoppedBelow finds none if all of several are stopped, which is a shell's or a scheduler's doing.
func stoppedBelow(roots []int) (stopped []int) {
	processes, _ := procfs.AllProcs() // Without /proc nothing can be found.
	children, states := map[int][]int{}, map[int]string{}
	for _, process := range processes {
		if stat, err := process.Stat(); err == nil && stat.State != "Z" {
			children[stat.PPID], states[stat.PID] = append(children[stat.PPID], stat.PID), stat.State
		}
	}
	alive := 0
	for left := slices.Clone(roots); len(left) > 0; left = left[1:] {
		pid := left[0]
		if state, unseen := states[pid]; unseen {
			delete(states, pid)
			if left, alive = append(left, children[pid]...), alive+1; state == "T" {
				stopped = append(stopped, pid)
			}
		}
	}
	if len(stopped) == alive && alive > 1 {
		return nil
	}
	return stopped
}
