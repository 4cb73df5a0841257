//go:build amd64 || arm64

package main

import "golang.org/x/sys/unix"

// start is the program's entry point if it is linked with -E main.start. The Go runtime reserves 1,260 MiB of address
// space before any Go code runs, and prints a dump if it cannot. So start looks at ulimit -v first.
func start() //nolint:unused // The linker names it.

var (
	// addressSpace is the limit as start found it, and lowered the one that it has set instead, if any.
	addressSpace, lowered unix.Rlimit
	//nolint:unused // start prints it.
	refusal = "iotrace: ulimit -v is too low for iotrace to start, so nothing was run; raise it to 2000000 or more\n"
)

func init() {
	if lowered.Cur != 0 {
		_ = unix.Setrlimit(unix.RLIMIT_AS, &addressSpace) // Anyone may raise a soft limit up to the hard one.
	}
}
