package kernel

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"iotrace/loader/internal/attach"
	"iotrace/loader/internal/ranks"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

// loaderSpan covers the code of glibc's dynamic loader, and ends before the next file's.
const loaderSpan = 0x30000

// waryParents stop themselves, or say something, when their child stops.
const waryParents = "su sudo runuser script nsenter gdb strace ltrace login"

// calmParents catch SIGCHLD, and then ask whether their child has ended. Others, such as perf, take it that it has.
const calmParents = "make timeout mpirun orterun orted prterun prte prted mpiexec.hydra hydra_pmi_proxy slurmstepd srun " +
	"flux-shell palsd sshd sshd-session iotrace node"

// shells are calm unless they have job control.
const shells = "bash dash zsh ksh ksh93 tcsh csh fish busybox"

// Settings are fixed before loading, so that the verifier drops the code that they rule out.
type Settings struct {
	Method attach.Method
	// Functions is indexed by the numbers in the probes' cookies. Higher numbers are regions.
	Functions []catalog.Function
	// BudgetShare is the share of the time that tracing may take, or 0 for no bound.
	BudgetShare      float64
	MessageSlotBytes uint64
	// MaxRows, if not 0, bounds the rows.
	MaxRows                                            uint32
	RecordsEvents, KeepsAllFiles, EndsAtPrivilegedExec bool
}

func (s *Settings) apply(spec *ebpf.CollectionSpec) error {
	if !s.RecordsEvents {
		spec.Maps["events"].MaxEntries = uint32(os.Getpagesize())
	}
	if s.MaxRows > 0 {
		spec.Maps["rows"].MaxEntries = min(s.MaxRows, records.FirstRows)
		spec.Maps["more_rows"].InnerMap.MaxEntries = max(s.MaxRows, records.FirstRows+1) - records.FirstRows
	}
	tracesMessages := slices.ContainsFunc(s.Functions, func(f catalog.Function) bool { return f.Flags&catalog.FlagMessage != 0 })
	// A hash map's buckets cost memory and start-up time even while it is empty.
	if !tracesMessages {
		spec.Maps["sends"].MaxEntries, spec.Maps["message_sizes"].MaxEntries = 1, 1
	}
	if s.BudgetShare == 0 {
		spec.Maps["samples"].MaxEntries = 1
	}
	for name, value := range map[string]any{
		"functions": s.functionRows(), "syscall_functions": s.syscallNumbers(), "variables": rankVariables(),
		"wary_parents": nameStarts(waryParents), "calm_parents": nameStarts(calmParents), "shells": nameStarts(shells),
		"only_held_user": onlyHeldUser(),
		"budget_share":   uint64(math.Ceil(s.BudgetShare * (1 << 16))), "message_slot_bytes": s.MessageSlotBytes, "loader_span": uint64(loaderSpan),
		"records_events": s.RecordsEvents, "traces_messages": tracesMessages, "keeps_all_files": s.KeepsAllFiles,
		"ends_at_privileged_exec": s.EndsAtPrivilegedExec, "has_cookies": s.Method != attach.PerfWithStubs,
	} {
		if err := spec.Variables[name].Set(value); err != nil {
			return fmt.Errorf("set %s: %w", name, err)
		}
	}
	return nil
}

func nameStarts(names string) (starts [records.MaxParentNames][8]byte) {
	for i, name := range strings.Fields(names) {
		copy(starts[i][:7], name)
	}
	return starts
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

func (s *Settings) functionRows() *[records.MaxFunctions]records.Function {
	var rows [records.MaxFunctions]records.Function
	region := catalog.Region("")
	for number := range rows {
		function := &region
		if number < len(s.Functions) {
			function = &s.Functions[number]
		}
		// The C struct is generated from catalog.Args, so the two have one layout.
		positions := (*[unsafe.Sizeof(function.Args)]uint8)(unsafe.Pointer(&function.Args))[:]
		rows[number] = records.Function{
			Flags: uint32(function.Flags), Handles: uint8(function.Handles), Effect: uint8(function.Effect),
			Result: uint8(function.Result), Size: uint8(function.Size),
			LastArg: slices.Max(positions), Args: records.Decode[records.Args](positions),
		}
	}
	return &rows
}

func (s *Settings) syscallNumbers() *[records.MaxSyscalls]uint16 {
	var numbers [records.MaxSyscalls]uint16
	for number := range s.Functions {
		if syscall, ok := s.Functions[number].Numbers[runtime.GOARCH]; ok {
			numbers[syscall] = uint16(number)
		}
	}
	return &numbers
}

func rankVariables() *[records.MaxVariables]records.Variable {
	var variables [records.MaxVariables]records.Variable
	words := func(start []byte) (padded [3]uint64) {
		var text [24]byte
		copy(text[:], start)
		_, _ = binary.Decode(text[:], binary.NativeEndian, &padded) // The sizes are equal.
		return padded
	}
	for i, name := range ranks.Variables() {
		variables[i].Text, variables[i].Mask = words([]byte(name+"=")), words(bytes.Repeat([]byte{0xff}, len(name)+1))
	}
	return &variables
}
