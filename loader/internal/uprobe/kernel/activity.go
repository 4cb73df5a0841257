package kernel

import (
	"errors"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// This file attaches the programs that see I/O without a system call: io_uring's requests and page faults.
// Where a kernel lacks what they need, the programs of the system calls mark such I/O as unmeasured.

func watchesActivity(program string) bool {
	return strings.HasPrefix(program, "uring_") || strings.HasPrefix(program, "fault_")
}

// watchActivity must come before any process is adopted.
func (k *Kernel) watchActivity(types *btf.Spec) {
	// Before this type came, the tracepoints had other arguments.
	_, err := types.AnyTypesByName("io_cmd_data")
	k.Set("sees_rings", err == nil && k.attachAny("uring_complete", "io_uring_complete") &&
		k.attachAny("uring_submit", "io_uring_submit_req", "io_uring_submit_sqe"))
	k.Set("sees_faults", k.attachAny("fault_begin", "page_fault_user") &&
		k.attachAny("fault_begin", "page_fault_kernel") && k.watchMajorFaults() == nil)
}

// attachAny takes the first of a tracepoint's names that this kernel has.
func (k *Kernel) attachAny(program string, names ...string) bool {
	loaded := k.collection.Programs[program]
	return loaded != nil && slices.ContainsFunc(names, func(name string) bool {
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: name, Program: loaded})
		if err == nil {
			k.tracepoints[name] = attached
		}
		return err == nil
	})
}

// watchMajorFaults uses the kernel's counter of major faults, as no tracepoint marks the end of one.
func (k *Kernel) watchMajorFaults() error {
	program := k.collection.Programs["fault_end"]
	processors, err := ebpf.PossibleCPU()
	if program == nil || err != nil {
		return errors.Join(err, errors.ErrUnsupported)
	}
	counter := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		Sample: 1, Sample_type: unix.PERF_SAMPLE_ADDR,
	}
	for processor := range processors {
		event, err := unix.PerfEventOpen(&counter, -1, processor, -1, unix.PERF_FLAG_FD_CLOEXEC)
		if errors.Is(err, unix.ENODEV) {
			continue // It is offline.
		} else if err != nil {
			return err
		}
		k.majorFaults = append(k.majorFaults, event)
		if err := unix.IoctlSetInt(event, unix.PERF_EVENT_IOC_SET_BPF, program.FD()); err != nil {
			return err
		}
	}
	return nil
}
