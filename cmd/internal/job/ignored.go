package job

import (
	"debug/elf"
	"os/signal"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// anchor has a known symbol, from which the address of any other variable follows.
var anchor = [2]uintptr{1}

// inheritedHandlers returns the handlers that the Go runtime replaced at start-up.
// No API shows them, so they are found by this program's own symbols, if it has any.
func inheritedHandlers() []uintptr {
	program, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer program.Close()
	symbols, _ := program.Symbols()
	find := func(name string) int {
		return slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == name })
	}
	known, table := find("iotrace/cmd/internal/job.anchor"), find("runtime.fwdSig")
	if known < 0 || table < 0 {
		return nil
	}
	start := unsafe.Add(unsafe.Pointer(&anchor), int64(symbols[table].Value-symbols[known].Value))
	return unsafe.Slice((*uintptr)(start), uintptr(symbols[table].Size)/unsafe.Sizeof(anchor[0]))
}

// keepIgnoredSignals ignores again what the caller had ignored, so that the job
// inherits that. The Go runtime does so by itself only for SIGHUP and SIGINT.
func keepIgnoredSignals() {
	const ignoring = 1
	for number, handler := range inheritedHandlers() {
		// Ignoring these two would break waiting and the Go scheduler, and their default is much the same.
		if number := unix.Signal(number); handler == ignoring && number != unix.SIGCHLD && number != unix.SIGURG {
			signal.Ignore(number)
		}
	}
}
