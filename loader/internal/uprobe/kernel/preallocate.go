package kernel

import (
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"iotrace/loader/internal/uprobe/attach"
)

// preallocateIfNeeded serves kernels that lack BPF's own allocator, which came in Linux 6.1. They log a
// warning when a tracing program allocates, and that halts a node with panic_on_warn. The method without
// cookies does the same on any kernel, so that it stands for all that the oldest need.
func preallocateIfNeeded(spec *ebpf.CollectionSpec, settings *Settings, kernelTypes func() (*btf.Spec, error)) {
	if settings.Method == attach.Session || settings.Method == attach.Multi {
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
