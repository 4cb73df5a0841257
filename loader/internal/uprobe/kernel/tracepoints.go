package kernel

import (
	"fmt"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/attach"
)

// tracepoints maps each tracepoint to its program. Exits come first, so that no entry is seen without one.
var tracepoints = [][2]string{
	{"sched_process_exit", "process_exit"}, {"sched_process_fork", "process_fork"}, {"sched_process_exec",
		"process_exec"},
	{"sys_exit", "syscall_exit"}, {"sys_enter", "syscall_enter"},
}

// attachOptional comes first, as process_exit forgets what parent_exits needs.
func (k *Kernel) attachOptional(specs []*ebpf.ProgramSpec) {
	for _, spec := range specs {
		if program := k.collection.Programs[spec.Name]; program != nil && isOptional(spec) {
			if attached, err := link.AttachTracing(link.TracingOptions{Program: program}); err == nil {
				k.tracepoints[spec.Name] = attached
			}
		}
	}
	k.Set("ends_holds_early", k.tracepoints["parent_waits"] != nil && k.tracepoints["parent_exits"] != nil)
}

// WatchSyscalls attaches all the tracepoints that are not attached.
func (k *Kernel) WatchSyscalls() error {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, pair := range tracepoints {
		name, program := pair[0], k.collection.Programs[pair[1]]
		if k.tracepoints[name] != nil || program == nil {
			continue
		}
		attached, err := link.AttachRawTracepoint(link.RawTracepointOptions{Name: name, Program: program})
		if err != nil {
			return fmt.Errorf("attach to the tracepoint %s: %w", name, err)
		}
		k.tracepoints[name] = attached
	}
	return nil
}

// IgnoreSyscalls detaches the system calls' tracepoints.
func (k *Kernel) IgnoreSyscalls() { k.detach("sys_") }

// TakeTracepoints hands over the attached tracepoints, for the caller to close.
func (k *Kernel) TakeTracepoints() (links attach.Links) {
	defer k.detach("")
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for _, attached := range k.tracepoints {
		if raw, ok := attached.(interface{ FD() int }); ok {
			if copied, err := unix.FcntlInt(uintptr(raw.FD()), unix.F_DUPFD_CLOEXEC, 0); err == nil {
				links = append(links, copied)
			}
		}
	}
	return links
}

// detach does not wait, as each tracepoint takes a grace period.
func (k *Kernel) detach(prefix string) {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	for name, attached := range k.tracepoints {
		if strings.HasPrefix(name, prefix) {
			delete(k.tracepoints, name)
			k.detaching.Go(func() { _ = attached.Close() }) // Closing a link cannot fail.
		}
	}
}
