// Package targets finds the running processes of a pid, cgroup, Slurm job or user.
package targets

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"iotrace/internal/launchers"
)

// A Selector picks the processes that meet all its conditions. A pid stands for its
// descendants too. The zero Selector picks the whole node.
type Selector struct {
	PIDs []int
	// Cgroup is a folder of a mounted hierarchy, or a path as in /proc/PID/cgroup.
	Cgroup string
	// Job is a Slurm job: 123, the step 123.0 or the array task 123_4.
	Job string
	// User is a name or a number.
	User string
}

// A Process is one that was picked. No two have the same PID and Start.
type Process struct {
	PID int
	// Start is in clock ticks since boot.
	Start uint64
}

// A Finder keeps picking a process once it has, even if it loses its parent. It is not safe for concurrent use.
type Finder struct {
	tests []func(procfs.Proc) bool
	roots map[Process]bool
	// picked holds the number of each one's ancestors.
	picked map[Process]int
	self   string
}

// NewFinder fails if the selector names what does not exist. A job need not have begun.
func NewFinder(selector Selector) (*Finder, error) {
	f := &Finder{}
	f.self, _ = os.Executable() // Other copies are still known by their name.
	var err error
	if f.roots, err = rootsOf(selector.PIDs); err != nil {
		return nil, err
	}
	for _, condition := range []struct {
		value   string
		newTest func(string) (func(procfs.Proc) bool, error)
	}{{selector.User, ofUser}, {selector.Cgroup, inCgroup}, {selector.Job, launchers.InSlurmJob}} {
		if condition.value == "" {
			continue
		}
		test, err := condition.newTest(condition.value)
		if err != nil {
			return nil, err
		}
		f.tests = append(f.tests, test)
	}
	return f, nil
}

// rootsOf takes a thread's id for its process.
func rootsOf(pids []int) (map[Process]bool, error) {
	roots := map[Process]bool{}
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		status, statusErr := process.NewStatus()
		if errors.Join(err, statusErr) == nil {
			process, _ = procfs.NewProc(status.TGID)
		}
		stat, statErr := process.Stat()
		if errors.Join(err, statusErr, statErr) != nil || !isAlive(&stat) {
			return nil, fmt.Errorf("no program runs as process %d on this node: look up its pid with ps", pid)
		}
		roots[Process{stat.PID, stat.Starttime}] = true
	}
	return roots, nil
}

// isAlive is false for kernel threads and zombies.
func isAlive(stat *procfs.ProcStat) bool {
	const kernelThread = 0x200000
	return stat.Flags&kernelThread == 0 && (stat.State != "Z" || stat.NumThreads > 1)
}

type candidate struct {
	procfs.Proc
	stat                    procfs.ProcStat
	judged, inTree, matches bool
	depth                   int
}

func (c *candidate) id() Process { return Process{c.PID, c.stat.Starttime} }

// Find lists the picked processes that are alive, parents first. It leaves out iotrace and its helpers.
func (f *Finder) Find() ([]Process, error) {
	all, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list the processes: %w", err)
	}
	byPID := map[int]*candidate{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && isAlive(&stat) {
			byPID[process.PID] = &candidate{Proc: process, stat: stat}
		}
	}
	picked := map[Process]int{}
	for _, c := range byPID {
		if f.judge(c, byPID); c.matches {
			picked[c.id()] = c.depth
		}
	}
	f.picked = picked
	found := slices.DeleteFunc(slices.Collect(maps.Keys(picked)), func(p Process) bool {
		return f.isSpared(byPID[p.PID])
	})
	slices.SortFunc(found, func(a, b Process) int {
		return cmp.Or(cmp.Compare(picked[a], picked[b]), cmp.Compare(a.PID, b.PID))
	})
	return found, nil
}

func (f *Finder) judge(c *candidate, byPID map[int]*candidate) {
	if c.judged {
		return
	}
	c.judged = true
	_, c.matches = f.picked[c.id()]
	c.inTree = len(f.roots) == 0 || f.roots[c.id()]
	if parent := byPID[c.stat.PPID]; parent != nil {
		f.judge(parent, byPID)
		c.depth, c.inTree = parent.depth+1, c.inTree || parent.inTree
		// An orphan has left its tree, and takes its children along.
		c.matches = c.matches || parent.matches && len(f.tests) == 0
	}
	c.matches = c.matches || c.inTree && !slices.ContainsFunc(f.tests, func(test func(procfs.Proc) bool) bool {
		return !test(c.Proc)
	})
}

// isSpared is true for iotrace, its helpers, and the Slurm daemon that shares a job's cgroup.
func (f *Finder) isSpared(c *candidate) bool {
	program, _ := c.Executable() // Another user's is known by its short name alone.
	program = strings.TrimSuffix(program, " (deleted)")
	return c.PID == os.Getpid() || program != "" && program == f.self || filepath.Base(program) == "iotrace" ||
		c.stat.Comm == "iotrace" || launchers.IsSchedulersDaemon(c.stat.Comm)
}
