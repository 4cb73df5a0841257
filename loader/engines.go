package loader

import (
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/uprobe"
	"iotrace/loader/internal/uprobe/attach"
	"iotrace/loader/internal/uprobe/guardian"
)

func newEngine(options Options, tables *engine.Tables) (engine.Engine, error) {
	return uprobe.New(options, tables)
}

// The BPF engine starts two helpers as copies of the running program, with one of these names as their only argument.
// A program that makes a Tracer must then call RunGuardian or RunAnchor, and exit.
const GuardianRole, AnchorRole = guardian.Role, guardian.AnchorRole

// RunGuardian continues the processes that the tracer has paused, should the tracer die or hang.
func RunGuardian() { guardian.Run() }

// RunAnchor keeps one of the job's process groups from being orphaned by the tracer's death.
func RunAnchor() { guardian.RunAnchor() }

// CheckPrivilege says which capabilities this process lacks for the BPF engine, and how to grant them.
func CheckPrivilege() error { return uprobe.CheckPrivilege() }

// CheckBTF says why the BPF engine cannot read the kernel's description of its own types.
func CheckBTF() error { return uprobe.CheckBTF() }

// Methods lists the values of Options.Method, best first.
func Methods() (names []string) {
	for _, method := range attach.Methods() {
		names = append(names, string(method))
	}
	return names
}

// CheckMethod says why this process cannot use an attach method on the running kernel.
func CheckMethod(name string) error { return attach.Method(name).Check(false) }

// MethodTraits say what one way of setting probes asks for and does.
type MethodTraits struct {
	// NeedsSysAdmin is true if CAP_BPF and CAP_PERFMON are not enough.
	NeedsSysAdmin bool
	// SparesBystanders is true if even a node-wide probe changes no return address in an untraced process.
	SparesBystanders bool
}

// IsolatedMethod describes the method that a tracer with Options.Isolate and this Options.Method would use.
func IsolatedMethod(forced string) (MethodTraits, error) {
	method, err := attach.Choose(forced, true)
	return MethodTraits{NeedsSysAdmin: method == attach.Perf || method == attach.PerfWithStubs, SparesBystanders: method == attach.Session}, err
}
