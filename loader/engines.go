package loader

import (
	"fmt"
	"os"
	"syscall"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/inprocess"
	"iotrace/loader/internal/uprobe"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/guardian"
)

// The values of Options.Engine.
const (
	EngineBPF       = "bpf"
	EngineInProcess = inprocess.Name
)

func newEngine(options Options, tables *engine.Tables) (engine.Engine, error) {
	switch options.Engine {
	case "", EngineBPF:
		return uprobe.New(options, tables)
	case EngineInProcess:
		return inprocess.New(options, tables)
	}
	return nil, fmt.Errorf("unknown engine %q: choose %s or %s", options.Engine, EngineBPF, EngineInProcess)
}

// Address is where Preload finds the in-process engine. It is empty for the BPF engine, which needs no such step.
func (t *Tracer) Address() string {
	if engine, ok := t.engine.(*inprocess.Engine); ok {
		return engine.Address()
	}
	return ""
}

// KernelMemory is the size of the BPF engine's maps.
func (t *Tracer) KernelMemory() int64 {
	if engine, ok := t.engine.(*uprobe.Engine); ok {
		return engine.KernelMemory()
	}
	return 0
}

// Abandon frees the memory that the traced processes would keep after the tracer's end, which must follow at once.
func (t *Tracer) Abandon() {
	if engine, ok := t.engine.(*inprocess.Engine); ok {
		engine.Abandon()
	}
}

// Preload gets a program ready to be traced by the in-process engine at an address. The caller, whose children that
// tracer follows, then starts the program with the new environment, lets it inherit the library's descriptor under its
// own number, and closes that. The library is nil for a program that cannot load it, which the profile then says.
func Preload(address, program string, env []string) (newEnv []string, library *os.File, err error) {
	return inprocess.Preload(address, program, env)
}

// ReportKill tells the in-process engine at an address which signal killed a program that the caller has waited for.
func ReportKill(address string, pid int, signal syscall.Signal) {
	inprocess.ReportKill(address, pid, signal)
}

// The BPF engine starts two helpers as copies of the running program, with one of these names as their only argument.
// A program that makes a Tracer must then call RunGuardian or RunAnchor, and exit.
const (
	GuardianRole = guardian.Role
	AnchorRole   = guardian.AnchorRole
)

// RunGuardian continues the processes that the tracer has paused, should the tracer die or hang.
func RunGuardian() { guardian.Run() }

// RunAnchor keeps one of the job's process groups from being orphaned by the tracer's death.
func RunAnchor() { guardian.RunAnchor() }

// CheckPrivilege says which capabilities this process lacks for the BPF engine, and how to grant them.
func CheckPrivilege() error { return uprobe.CheckPrivilege() }

// CheckBTF says why the BPF engine cannot read the kernel's description of its own types.
func CheckBTF() error { return uprobe.CheckBTF() }

// Methods lists the values of Options.Method, best first.
func Methods() []attach.Method { return attach.Methods() }

// NeedsSysAdmin is true if CAP_BPF and CAP_PERFMON are not enough for a tracer with Options.Isolate and this
// Options.Method.
func NeedsSysAdmin(forced string) (bool, error) {
	method, err := attach.Choose(forced, true)
	return method != attach.Multi, err
}
