// Package running reads a process that is already under way, without stopping it.
package running

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
)

// A Process is read through its open /proc folder, which no later owner of the pid can answer for.
type Process struct {
	PID    int
	Folder *os.File
	// asUser runs its argument with the traced user's access to files.
	asUser func(func())
	proc   procfs.Proc
	memory *os.File
	// root is the folder that the process sees as /, without the last slash.
	root string
}

// OpenPID opens whichever process has the pid now. It fails unless the caller may inspect that process.
func OpenPID(pid int, asUser func(func())) (*Process, error) {
	folder, err := os.Open(fmt.Sprint("/proc/", pid))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, os.ErrProcessDone
	} else if err != nil {
		return nil, err
	}
	p := &Process{PID: pid, Folder: folder, asUser: asUser}
	root, err := os.Readlink(p.path("root"))
	if err == nil {
		// To procfs, the descriptor's number is the name of the process's folder.
		descriptors, _ := procfs.NewFS("/proc/self/fd")
		p.proc, err = descriptors.Proc(int(folder.Fd()))
	}
	if err != nil {
		_ = folder.Close() // It was only read.
		if errors.Is(err, fs.ErrPermission) {
			return nil, fmt.Errorf("%w; run iotrace under sudo", fs.ErrPermission)
		}
		return nil, os.ErrProcessDone
	}
	p.root = strings.TrimSuffix(root, "/")
	return p, nil
}

// Close frees what was opened, all of which was only read.
func (p *Process) Close() { _, _ = p.Folder.Close(), p.memory.Close() }

func (p *Process) path(name string) string { return linux.PathOf(p.Folder) + "/" + name }

// Stat describes the process.
func (p *Process) Stat() (procfs.ProcStat, error) { return p.proc.Stat() }

// ownName turns a name from /proc into the one that the process and the probes use.
func (p *Process) ownName(name string) string {
	name = strings.TrimSuffix(name, " (deleted)")
	if inside, ok := strings.CutPrefix(name, p.root+"/"); ok {
		return "/" + inside
	}
	return name
}

// link reads a link such as cwd or fd/3. Unlike a stat, that cannot wait for a file system that hangs.
func (p *Process) link(name string) string {
	target, _ := os.Readlink(p.path(name)) // What has been closed has no name.
	return p.ownName(target)
}

// Descriptor names an open file, or the working folder for AT_FDCWD. Pipes and sockets have no name.
func (p *Process) Descriptor(number int) string {
	link := fmt.Sprint("fd/", number)
	if number == unix.AT_FDCWD {
		link = "cwd"
	}
	if name := p.link(link); filepath.IsAbs(name) {
		return name
	}
	return ""
}

// OpenFiles lists the names of the open files.
func (p *Process) OpenFiles() (names []string) {
	for _, number := range linux.Numbered(p.path("fd")) {
		if name := p.Descriptor(number); name != "" {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Read copies memory, and returns how much of it there was.
func (p *Process) Read(address uint64, into []byte) int {
	if p.memory == nil {
		p.memory, _ = os.Open(p.path("mem")) // Reading a nil file fails too.
	}
	if address == 0 || address > math.MaxInt64 {
		return 0
	}
	count, _ := p.memory.ReadAt(into, int64(address))
	return count
}

// Word returns the word at an address, or 0.
func (p *Process) Word(address uint64) uint64 { return p.Words(address, 1)[0] }

// Words returns count words, with zeros for those that cannot be read.
func (p *Process) Words(address uint64, count int) []uint64 {
	raw, words := make([]byte, 8*count), make([]uint64, count)
	p.Read(address, raw)
	for i := range words {
		words[i] = binary.NativeEndian.Uint64(raw[8*i:])
	}
	return words
}

// String returns the C string at an address, or "".
func (p *Process) String(address uint64) string {
	var raw [4096]byte
	if text, _, ended := bytes.Cut(raw[:p.Read(address, raw[:])], []byte{0}); ended {
		return string(text)
	}
	return ""
}

// Threads lists the threads' ids, the first thread's first.
func (p *Process) Threads() []int {
	others := slices.DeleteFunc(linux.Numbered(p.path("task")), func(tid int) bool { return tid == p.PID })
	slices.Sort(others)
	return slices.Insert(others, 0, p.PID)
}

// A Wait is where a thread sleeps.
type Wait struct {
	// Syscall is negative outside a system call, as in a page fault.
	Syscall int
	Args    [6]uint64
	SP, PC  uint64
}

func (p *Process) syscallFields(tid int) []string {
	text, _ := os.ReadFile(p.path(fmt.Sprintf("task/%d/syscall", tid))) // It takes the right to ptrace.
	return strings.Fields(string(text))
}

// Runs is true for a thread that is on a core or wants one.
func (p *Process) Runs(tid int) bool { return slices.Equal(p.syscallFields(tid), []string{"running"}) }

// Waiting is false for a thread that runs, has ended or cannot be inspected.
func (p *Process) Waiting(tid int) (wait Wait, waits bool) {
	fields := p.syscallFields(tid)
	if len(fields) < 3 {
		return wait, false
	}
	wait.Syscall, _ = strconv.Atoi(fields[0])
	var numbers []uint64
	for _, field := range fields[1:] {
		number, _ := strconv.ParseUint(field, 0, 64)
		numbers = append(numbers, number)
	}
	last := len(numbers) - 1
	copy(wait.Args[:], numbers[:last-1])
	wait.SP, wait.PC = numbers[last-1], numbers[last]
	return wait, true
}
