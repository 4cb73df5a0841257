package catalog

import (
	"fmt"

	"iotrace/aggregate/profile"
)

// queueRows holds the system calls of io_uring and Linux AIO, and the work that no call holds: their requests, and
// the page faults of mapped files.
func queueRows() []Function {
	t := &table{base: Function{Layer: profile.LayerPOSIX, Handles: HandlesDescriptor, Result: ResultNegativeLong}}
	call := func(name string, amd64, arm64 int, row Function) {
		row.Numbers = map[string]int{"amd64": amd64, "arm64": arm64}
		t.add(name, row)
	}
	collect := Function{Op: "wait", Effect: EffectCollect, Args: Args{Other: 1, List: 4}}
	call("io_submit", 209, 2, Function{Op: "wait", Effect: EffectSubmit, Args: Args{Other: 1, Count: 2, List: 3}})
	call("io_getevents", 208, 4, collect)
	call("io_pgetevents", 333, 292, collect)
	call("io_destroy", 207, 1, Function{Op: "wait", Effect: EffectCollect, Args: Args{Other: 1}})
	call("io_uring_enter", 426, 426,
		Function{Op: "wait", Effect: EffectEnterRing, Args: Args{Other: 1, Count: 2, Color: 4}})
	call("io_uring_setup", 425, 425, Function{Flags: FlagSilent | FlagEntryOnly, Effect: EffectSetUpRing})

	// These follow io_uring_setup in the order of enum activity in bpf/record/queues.h.
	add := func(family, format string, ops ...string) {
		for _, op := range ops {
			row := t.complete(fmt.Sprintf(format, op), Function{Family: family, Op: op})
			row.Symbols = nil
			t.rows = append(t.rows, row)
		}
	}
	add(profile.FamilyRequest, "io_uring %s", "read", "write", "sync", "truncate")
	add(profile.FamilyRequest, "aio %s", "read", "write", "sync")
	add(profile.FamilyPageFault, "page fault (%s)", "read", "write")
	add(profile.FamilyPageFault, "major page fault (%s)", "read", "write")
	return t.rows
}
