//go:build (amd64 || arm64) && !cgo

package main

import "golang.org/x/sys/unix"

// checkAddressSpace looks at ulimit -v before the Go runtime reserves its 1,260 MiB of address space, and prints a dump
// if it cannot. No Go code can run that early. So the assembly puts this function into _cgo_init, which the runtime
// calls first of all, and which only a build with cgo needs for itself.
func checkAddressSpace() //nolint:unused // The assembly names it.

var (
	// addressSpace is the limit as it was found, and lowered the one that was set instead, if any.
	addressSpace, lowered unix.Rlimit
	//nolint:unused // The assembly prints it.
	refusal = "iotrace: ulimit -v is too low for iotrace to start, so nothing was run; raise it to 1500000 or more\n"
)

func init() {
	if lowered.Cur != 0 {
		_ = unix.Setrlimit(unix.RLIMIT_AS, &addressSpace) // Anyone may raise a soft limit up to the hard one.
	}
}
