package loader

import "iotrace/loader/internal/attach"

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
