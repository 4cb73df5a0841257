package job

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"os/signal"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// relayed are the signals with which people and schedulers end, warn or checkpoint a job.
var relayed = func() []os.Signal {
	signals := []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2,
		unix.SIGALRM, unix.SIGXCPU, unix.SIGVTALRM, unix.SIGPWR,
	}
	// The Go runtime cannot catch the real-time signals before this one.
	const firstRealTime = unix.Signal(35)
	for number := firstRealTime; number < endOfReport; number++ {
		signals = append(signals, number)
	}
	return slices.Clip(signals)
}()

// A relay passes on the signals that were sent to iotrace alone. Those sent to
// its process group, as by Ctrl-C, have reached the job already, and a second
// one would make mpirun abort. Go cannot tell the two apart, so it asks a witness.
type relay struct {
	caught chan os.Signal
	*witness
}

func newRelay() *relay { return &relay{make(chan os.Signal, len(relayed)), startWitness()} }

func (r *relay) catch() {
	signal.Notify(r.caught, slices.DeleteFunc(slices.Clone(relayed), signal.Ignored)...)
	if !signal.Ignored(unix.SIGPIPE) {
		// A reader of the report that has gone must not change the exit status.
		signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	}
}

func (r *relay) passTo(job *os.Process) {
	// A scheduler signals the processes of a cgroup one after another.
	const spread = 50 * time.Millisecond
	witnessed := map[os.Signal]int{}
	for number := range r.caught {
		time.Sleep(spread)
		for _, seen := range r.question() {
			witnessed[seen]++
		}
		if group, _ := unix.Getpgid(job.Pid); witnessed[number] == 0 || group != unix.Getpgrp() {
			_ = job.Signal(number) // The job may have ended.
		}
		// Signals can merge, so what the witness saw beyond those that wait here is forgotten.
		if witnessed[number] = max(witnessed[number]-1, 0); len(r.caught) == 0 {
			clear(witnessed)
		}
	}
}

// anchor has a known symbol, from which the address of any other variable follows.
var anchor = [2]uintptr{1}

// inheritedHandlers returns the handlers that the Go runtime replaced at start-up. No API shows them, so they are
// found by this program's own symbols, if it has any. Every rank waits for this, so it decodes only those two.
func inheritedHandlers() []uintptr {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer file.Close()
	program, err := elf.NewFile(file)
	if err != nil || program.Section(".symtab") == nil {
		return nil
	}
	symtab := program.Section(".symtab")
	strtab := program.Sections[symtab.Link]
	size := max(symtab.Offset+symtab.Size, strtab.Offset+strtab.Size)
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil
	}
	defer unix.Munmap(mapped) //nolint:errcheck // It is a whole mapping.
	symbols, names := mapped[symtab.Offset:][:symtab.Size], mapped[strtab.Offset:][:strtab.Size]
	find := func(name string) (symbol elf.Sym64) {
		offset := uint32(bytes.Index(names, []byte(name+"\x00")))
		for entry := range slices.Chunk(symbols, elf.Sym64Size) {
			if binary.NativeEndian.Uint32(entry) == offset {
				_, _ = binary.Decode(entry, binary.NativeEndian, &symbol) // The sizes are equal.
			}
		}
		return symbol
	}
	known, table := find("iotrace/cmd/internal/job.anchor"), find("runtime.fwdSig")
	if known.Value == 0 || table.Value == 0 {
		return nil
	}
	start := unsafe.Add(unsafe.Pointer(&anchor), int64(table.Value-known.Value))
	return unsafe.Slice((*uintptr)(start), uintptr(table.Size)/unsafe.Sizeof(anchor[0]))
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
