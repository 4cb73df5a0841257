package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/cilium/ebpf"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A footprint is what a tracer and its helpers use at one moment.
type footprint struct {
	at                 time.Time
	cpu                time.Duration
	userMB, inKernelMB float64
	// jobMB is that of the traced processes.
	jobMB float64
}

func footprintOf(tracer int) (footprint, error) {
	used := footprint{at: time.Now()}
	own, job, jobThreads, err := family(tracer)
	if err != nil {
		return used, err
	}
	for _, process := range job {
		memory, _ := process.ProcSMapsRollup() // One that has ended has none.
		used.jobMB += float64(memory.Pss) / 1e6
	}
	for _, process := range own {
		memory, err := process.ProcSMapsRollup()
		if err != nil {
			return used, err
		}
		// This is the clock that clock_getcpuclockid names.
		var cpu unix.Timespec
		if err := unix.ClockGettime(int32(^process.PID<<3|2), &cpu); err != nil {
			return used, err
		}
		used.userMB, used.cpu = used.userMB+float64(memory.Pss)/1e6, used.cpu+time.Duration(cpu.Nano())
	}
	objects, err := descriptors(tracer)
	for _, object := range objects {
		switch ebpf.MapType(object["map_type"]) {
		case ebpf.RingBuf:
			// The tracer maps it, so it was counted above.
		case ebpf.TaskStorage:
			// The kernel's figure leaves out what is stored with each task.
			used.inKernelMB += (object["memlock"] + object["value_size"]*float64(jobThreads)) / 1e6
		default:
			used.inKernelMB += object["memlock"] / 1e6
		}
	}
	return used, err
}

// family tells the tracer and the helpers that run its binary from the job's processes.
func family(tracer int) (own, job []procfs.Proc, jobThreads int, err error) {
	binary, err := os.Stat(fmt.Sprintf("/proc/%d/exe", tracer))
	if err != nil {
		return nil, nil, 0, err
	}
	all, err := procfs.AllProcs()
	children, stats := map[int][]procfs.Proc{}, map[int]procfs.ProcStat{}
	var queue []procfs.Proc
	for _, process := range all {
		stat, _ := process.Stat() // One that has ended is nobody's child.
		children[stat.PPID], stats[process.PID] = append(children[stat.PPID], process), stat
		if process.PID == tracer {
			queue = append(queue, process)
		}
	}
	for ; len(queue) > 0; queue = append(queue[1:], children[queue[0].PID]...) {
		if program, err := os.Stat(fmt.Sprintf("/proc/%d/exe", queue[0].PID)); err == nil &&
			os.SameFile(program, binary) {
			own = append(own, queue[0])
		} else {
			job, jobThreads = append(job, queue[0]), jobThreads+stats[queue[0].PID].NumThreads
		}
	}
	return own, job, jobThreads, err
}

// descriptors returns the numbers that the kernel shows for each BPF map and program of a process.
func descriptors(pid int) (map[string]map[string]float64, error) {
	paths, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", pid))
	objects := map[string]map[string]float64{}
	for _, path := range paths {
		text, _ := os.ReadFile(path) // It may have been closed.
		fields := map[string]float64{}
		for line := range strings.Lines(string(text)) {
			name, value, _ := strings.Cut(line, ":")
			fields[name], _ = strconv.ParseFloat(strings.TrimSpace(value), 64)
		}
		if fields["memlock"] > 0 {
			objects[fmt.Sprint(fields["map_id"], fields["prog_id"])] = fields
		}
	}
	return objects, err
}

// probeRuns counts the runs of a process's uprobe programs while the kernel kept statistics.
func probeRuns(pid int) (runs float64, err error) {
	objects, err := descriptors(pid)
	for _, object := range objects {
		if object["prog_type"] == float64(ebpf.Kprobe) {
			runs += object["run_cnt"]
		}
	}
	return runs, err
}
