package engine

import "iotrace/aggregate/profile"

// Options say what to trace and how. The zero value traces the default layers.
type Options struct {
	// Engine is "bpf", which is the default, or "inprocess".
	Engine string
	Layers []string
	// Regions are names or globs of further functions to trace.
	Regions []string
	// Method forces one of multi, perf and perf-nocookie.
	Method string
	// Isolate sets no breakpoint in a process that is not traced.
	Isolate bool
	// AllFiles keeps the system calls on sockets, pipes and the runtime's own files.
	AllFiles bool
	// MessageSlotBytes makes the message sizes' histogram linear.
	MessageSlotBytes int64
	// MaxRows, if not 0, replaces the limit past which names fold into one row.
	MaxRows uint32
	// MaxOverhead, if not 0, is the share of the time that tracing may take. Past it, the most frequent calls are estimated.
	MaxOverhead float64
	// EndAtPrivilegedExec stops following a process that runs a setuid program.
	EndAtPrivilegedExec bool

	// OnEvent, if set, is given every call. It must not call the tracer.
	OnEvent func(profile.Event) `json:"-"`
	// AsUser, if set, runs its argument with the traced user's access to files.
	AsUser func(func()) `json:"-"`
}
