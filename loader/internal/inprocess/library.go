package inprocess

import (
	"cmp"
	"crypto/rand"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/bpf/native"
	"iotrace/internal/linux"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// A library is this tracer's copy of the shared object, with its settings written in. It is a file in memory, which
// needs no folder that allows running programs and leaves nothing behind.
type library struct {
	writable, readOnly *os.File
	// common is the memory that all processes share.
	common  *os.File
	symbols map[string]elf.Symbol
	pulseAt int64
	rows    *[records.MaxFunctions]records.Function
	// token shows that a process has the library, and so belongs to the job whichever user it has become.
	token uint64
	// syscalls holds the numbers of the system calls whose instructions must be patched.
	syscalls map[int]bool
}

// newKey returns a random number that is never 0.
func newKey() (key uint64) {
	_, _ = rand.Read(records.Encode(&key)) // It cannot fail.
	return key | 1
}

// fixSize keeps anyone from cutting the file short, which would kill those that have it mapped.
func fixSize(file *os.File) error {
	_, err := unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	return os.NewSyscallError("seal", err)
}

// newSharedMemory returns zeros that only this user, and whoever is given the descriptor, can map.
func newSharedMemory(name string, size uint64) (*os.File, error) {
	file, err := linux.MemoryFile(name)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(file.Truncate(int64(size)), fixSize(file), file.Chmod(0o600)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func newLibrary(options engine.Options, tables *engine.Tables, socket string) (_ *library, err error) {
	parsed, symbols := native.Parsed()
	l := &library{symbols: symbols, token: newKey(), syscalls: map[int]bool{}, rows: tables.Rows()}
	content := []byte(native.Library)
	offsetOf := func(name string) uint64 {
		section := parsed.Sections[symbols[name].Section]
		return symbols[name].Value - section.Addr + section.Offset
	}
	variable := func(name string) []byte { return content[offsetOf(name):][:symbols[name].Size] }
	if l.writable, err = linux.MemoryFile("iotrace"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = l.close() // The first error says it all.
		}
	}()

	for number := range slices.Chunk(variable("followed_syscalls"), 2) {
		l.syscalls[int(binary.NativeEndian.Uint16(number))] = true
	}
	hooked := variable("hooked_syscalls")
	for number, function := range tables.Syscalls() {
		if function != 0 || l.syscalls[number] {
			l.syscalls[number], hooked[number] = true, 1
		}
	}
	if slices.Contains(options.Layers, profile.LayerPOSIX) {
		for number, transfers := range transfersOf {
			hooked[number] |= transfers << 1
		}
	}
	tracer := l.describeTracer(options, socket)
	for name, value := range map[string][]byte{
		"tracer": records.Encode(&tracer), "functions": records.Encode(l.rows),
		"syscall_functions":  records.Encode(tables.Syscalls()),
		"message_slot_bytes": records.Encode(&options.MessageSlotBytes),
		"records_events":     records.Encode(new(options.OnEvent != nil)),
		"traces_messages":    records.Encode(new(tables.TracesMessages())),
		"keeps_all_files":    records.Encode(&options.AllFiles),
	} {
		if copy(variable(name), value) != len(value) {
			return nil, fmt.Errorf("it lacks the setting %s", name)
		}
	}
	l.pulseAt = int64(offsetOf("tracer")) + int64(unsafe.Offsetof(tracer.Pulse))
	if _, err := l.writable.Write(content); errors.Is(err, unix.EFBIG) {
		return nil, fmt.Errorf("it takes %d KiB of memory, and ulimit -f is lower; raise that", len(content)>>10)
	} else if err != nil {
		return nil, err
	}
	if err := cmp.Or(fixSize(l.writable), l.writable.Chmod(0o444)); err != nil {
		return nil, err
	}
	if l.common, err = newSharedMemory("iotrace-common", native.CommonBytes); err != nil {
		return nil, err
	}
	l.readOnly, err = os.Open(linux.PathOf(l.writable))
	return l, err
}

func (l *library) describeTracer(options engine.Options, socket string) native.Tracer {
	tracer := native.Tracer{Token: l.token, Pulse: 1, Uid: uint32(os.Geteuid()),
		MaxRows: cmp.Or(options.MaxRows, records.MaxRows)}
	tracer.MaxRows = min(tracer.MaxRows, rowsThatFit(options.OnEvent != nil))
	// The kernel takes the time stamp counter off this list once it has seen it run unevenly.
	sources, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/available_clocksource")
	if runtime.GOARCH == "arm64" || slices.Contains(strings.Fields(string(sources)), "tsc") {
		tracer.TrustsTicks = 1
	}
	tracer.SocketNameSize = uint32(copy(tracer.SocketName[:], strings.Replace(socket, "@", "\x00", 1)))
	copy(tracer.LibraryName[:], fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), l.writable.Fd()))
	return tracer
}

// beat shows the processes that the tracer runs, so that they wait for one that is busy and not for one that is
// stopped.
func (l *library) beat(period time.Duration, stopped <-chan struct{}) {
	for pulse, tick := uint64(2), time.Tick(period); ; pulse++ {
		select {
		case <-stopped:
			return
		case <-tick:
			_, _ = l.writable.WriteAt(records.Encode(&pulse), l.pulseAt) // Without a pulse, processes only wait less.
		}
	}
}

func (l *library) close() error {
	return errors.Join(l.writable.Close(), l.readOnly.Close(), l.common.Close())
}
