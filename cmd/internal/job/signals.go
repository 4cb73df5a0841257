package job

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"io"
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
	program, err := elf.Open("/proc/self/exe")
	if err != nil {
		return nil
	}
	defer program.Close()
	symtab := program.Section(".symtab")
	if symtab == nil {
		return nil
	}
	var known, table elf.Sym64
	wanted := map[uint32]*elf.Sym64{}
	// One small buffer is quicker than reading the tables whole. A mapping would count as a traced script's I/O.
	reader := bufio.NewReaderSize(program.Sections[symtab.Link].Open(), 128<<10)
	for offset := uint32(0); err == nil; {
		var name []byte
		switch name, err = reader.ReadSlice(0); string(name) {
		case "iotrace/cmd/internal/job.anchor\x00":
			wanted[offset] = &known
		case "runtime.fwdSig\x00":
			wanted[offset] = &table
		}
		offset += uint32(len(name))
	}
	reader.Reset(symtab.Open())
	for entry := make([]byte, elf.Sym64Size); ; {
		if _, err := io.ReadFull(reader, entry); err != nil {
			break
		}
		if symbol := wanted[binary.NativeEndian.Uint32(entry)]; symbol != nil {
			_, _ = binary.Decode(entry, binary.NativeEndian, symbol) // The sizes are equal.
		}
	}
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
