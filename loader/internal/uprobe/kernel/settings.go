package kernel

import (
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"iotrace/internal/launchers"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/attach"
)

// loaderSpan covers the code of glibc's dynamic loader, and ends before the next file's.
const loaderSpan = 0x30000

// Settings are fixed before loading, so that the verifier drops the code that they rule out.
type Settings struct {
	engine.Options
	// Method is the one that was chosen for Options.Method.
	Method attach.Method
	Tables *engine.Tables
	// BudgetShare is the share of the time that tracing may take, or 0 for no bound.
	BudgetShare float64
}

func (s *Settings) apply(spec *ebpf.CollectionSpec) error {
	if s.OnEvent == nil {
		spec.Maps["events"].MaxEntries = uint32(os.Getpagesize())
	}
	if s.MaxRows > 0 {
		spec.Maps["rows"].MaxEntries = min(s.MaxRows, records.FirstRows)
		spec.Maps["more_rows"].InnerMap.MaxEntries = max(s.MaxRows, records.FirstRows+1) - records.FirstRows
	}
	tracesMessages := s.Tables.TracesMessages()
	// A hash map's buckets cost memory and start-up time even while it is empty.
	if !tracesMessages {
		spec.Maps["sends"].MaxEntries, spec.Maps["message_sizes"].MaxEntries = 1, 1
	}
	if s.Method != attach.PerfWithStubs {
		spec.Maps["stub_cookies"].MaxEntries = 1
	}
	if s.BudgetShare == 0 {
		spec.Maps["samples"].MaxEntries = 1
	}
	for name, value := range map[string]any{
		"functions":               s.Tables.Rows(),
		"syscall_functions":       s.Tables.Syscalls(),
		"syscall_watches":         syscallWatches(),
		"variables":               engine.RankVariables(),
		"noticing_parents":        nameStarts(launchers.ParentsThatNoticeStops()),
		"tolerant_parents":        nameStarts(launchers.ParentsThatTolerateStops()),
		"shells":                  nameStarts(launchers.Shells()),
		"only_held_user":          onlyHeldUser(),
		"budget_share":            uint64(math.Ceil(s.BudgetShare * (1 << 16))),
		"message_slot_bytes":      uint64(s.MessageSlotBytes),
		"loader_span":             uint64(loaderSpan),
		"records_events":          s.OnEvent != nil,
		"traces_messages":         tracesMessages,
		"keeps_all_files":         s.AllFiles,
		"ends_at_privileged_exec": s.EndAtPrivilegedExec,
		"has_cookies":             s.Method != attach.PerfWithStubs,
	} {
		if err := spec.Variables[name].Set(value); err != nil {
			return fmt.Errorf("set %s: %w", name, err)
		}
	}
	return nil
}

// nameStarts keeps the first seven bytes of each name, once.
func nameStarts(names []string) (starts [records.MaxParentNames][8]byte) {
	used := 0
	for _, name := range names {
		var start [8]byte
		if copy(start[:7], name); !slices.Contains(starts[:used], start) {
			starts[used] = start
			used++
		}
	}
	return starts
}

func syscallWatches() (watches [records.MaxSyscalls]uint8) {
	byWatch := map[uint8][]int{
		records.WatchOpen:         {unix.SYS_OPENAT},
		records.WatchEnd:          {unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_EXIT_GROUP},
		records.WatchUnmap:        {unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_EXIT},
		records.WatchPtrace:       {unix.SYS_PTRACE},
		records.WatchWait:         running.InterruptedWaits(),
		records.WatchEpoll:        running.EpollWaits(),
		records.WatchSocketOption: {unix.SYS_SETSOCKOPT},
	}
	for watch, numbers := range byWatch {
		for _, number := range numbers {
			watches[number] = watch
		}
	}
	return watches
}

func onlyHeldUser() int64 {
	if HasCapability(unix.CAP_KILL) {
		return -1
	}
	return int64(os.Getuid())
}

// HasCapability says whether this process can use a capability.
func HasCapability(capability int) bool {
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[capability/32].Effective&(1<<(capability%32)) != 0
}

// preallocateIfNeeded serves kernels that lack BPF's own allocator, which came in Linux 6.1. They log a
// warning when a tracing program allocates, and that halts a node with panic_on_warn. The method without
// cookies does the same on any kernel, so that it stands for all that the oldest need.
func preallocateIfNeeded(spec *ebpf.CollectionSpec, settings *Settings, kernelTypes func() (*btf.Spec, error)) {
	if settings.Method == attach.Multi {
		return // Such a kernel has it, so the maps need not wait for its types.
	}
	if types, err := kernelTypes(); err == nil && settings.Method != attach.PerfWithStubs {
		if _, err := types.AnyTypesByName("bpf_mem_alloc"); err == nil {
			return
		}
	}
	const mostBytes = 32 << 20
	for name, table := range spec.Maps {
		if table.InnerMap != nil {
			table = table.InnerMap
		}
		if table.Type != ebpf.Hash {
			continue
		}
		table.Flags &^= unix.BPF_F_NO_PREALLOC
		if name != "rows" && name != "more_rows" || settings.MaxRows == 0 {
			table.MaxEntries = min(table.MaxEntries, mostBytes/(table.KeySize+table.ValueSize))
		}
	}
}
