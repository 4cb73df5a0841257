// Package sites finds the user's own line of code in a sample of a stack. The engines tell it, in notes, which files a
// process runs. It unwinds a sample at once, and reads debug information only for the frames that may be the user's.
package sites

import (
	"debug/elf"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"iotrace/internal/linux"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/unwind"
)

// A version tells a file from another that has taken its name, and from a later build.
type version struct {
	inode    uint64
	size     int64
	modified unix.Timespec
}

func versionOf(stat *unix.Stat_t) version { return version{stat.Ino, stat.Size, stat.Mtim} }

// A codeHead begins a NoteCode, and the file's name follows.
type codeHead struct {
	kind               uint32
	pid                int32
	process            uint64
	start, end, offset uint64
	version            version
}

// Code is a range of addresses that runs a file's bytes from Offset on.
type Code struct {
	Start, End, Offset uint64
	Name               string
	Stat               unix.Stat_t
}

// CodeOf lists the code of a program or library at the addresses where it was linked.
func CodeOf(handle *os.File, name string) (code []Code) {
	var stat unix.Stat_t
	file, err := elf.NewFile(handle)
	if err != nil || unix.Fstat(int(handle.Fd()), &stat) != nil {
		return nil
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
			code = append(code, Code{segment.Vaddr, segment.Vaddr + segment.Filesz, segment.Off, name, stat})
		}
	}
	return code
}

// Note says that a process runs this code from now on, moved by bias.
func (c *Code) Note(process uint64, pid int, bias uint64) []byte {
	head := codeHead{records.NoteCode, int32(pid), process, c.Start + bias, c.End + bias, c.Offset, versionOf(&c.Stat)}
	return slices.Concat(records.Encode(&head), []byte(c.Name))
}

type fileKey struct {
	name string
	version
}

// A file is one version of a program or library.
type file struct {
	fileKey
	number int
	role   role
	// pid is a process that has the file, and may see it in a container.
	pid int32
	// steps is nil until the tables have been read.
	tables unwind.Tables
	steps  map[uint64]*step
}

// open fails if the file has changed, as its lines would then be wrong.
func (f *file) open() (*elf.File, *os.File) {
	for _, name := range []string{f.name, fmt.Sprintf("/proc/%d/root%s", f.pid, f.name)} {
		var stat unix.Stat_t
		if unix.Stat(name, &stat) == nil && versionOf(&stat) == f.version {
			return openELF(name)
		}
	}
	return nil, nil
}

// openELF gives nil for what is no regular ELF file.
func openELF(name string) (*elf.File, *os.File) {
	handle, _, err := linux.OpenRegular(name)
	if err != nil {
		return nil, nil
	}
	parsed, err := elf.NewFile(handle)
	if err != nil {
		_ = handle.Close() // It was only read.
		return nil, nil
	}
	return parsed, handle
}

type mapping struct {
	start, end, offset uint64
	file               *file
}

// A Space is the code that one process runs. A forked child takes a copy of its parent's, and neither changes it
// in place.
type Space []mapping

// ProcessOf returns the key of the process that a NoteCode is about.
func ProcessOf(note []byte) uint64 { return records.Decode[codeHead](note).process }

// AddCode returns the space with a NoteCode's file in place of whatever was there.
func (t *Table) AddCode(space Space, note []byte) Space {
	head := records.Decode[codeHead](note)
	key := fileKey{string(note[unsafe.Sizeof(head):]), head.version}
	if t.files[key] == nil {
		t.files[key] = &file{fileKey: key, number: len(t.files), role: roleOf(key.name)}
	}
	t.files[key].pid = head.pid
	overlaps := func(m mapping) bool { return m.start < head.end && head.start < m.end }
	space = slices.DeleteFunc(slices.Clone(space), overlaps)
	return append(space, mapping{head.start, head.end, head.offset, t.files[key]})
}
