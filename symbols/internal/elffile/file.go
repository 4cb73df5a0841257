// Package elffile reads the few parts of an ELF file that probing needs.
//
// Unlike debug/elf it allocates nothing per symbol, because a traced process
// waits while its libraries are read. It uses pread alone: a mapping would
// raise SIGBUS if the file were truncated meanwhile.
package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxTableSize bounds every single read, and so the memory that a file can claim.
const maxTableSize = 256 << 20

// Reasons for which Open declines a file that is not damaged.
var (
	ErrNotELF  = errors.New("not an ELF program or library")
	ErrForeign = errors.New("built for another architecture")
)

const (
	headerSize  = 64
	segmentSize = 56
	sectionSize = 64
)

var le = binary.LittleEndian

// A File is a 64-bit little-endian program or shared library.
type File struct {
	// pages is what was last read, from the offset pagesAt.
	pages   []byte
	pagesAt uint64

	Machine elf.Machine
	// Entry is the address at which a program starts.
	Entry uint64

	reader       io.ReaderAt
	size         uint64
	kind         elf.Type
	segments     []elf.ProgHeader
	sections     []elf.Section64
	sectionNames uint16
	dynamic      []elf.Dyn64
	tables       []table
	buffers      []*[]byte
	frameIndex   *frameIndex
	slots        map[uint64]Import
	functions    []Range
}

// Open reads the headers of a file built for the given machine.
func Open(reader io.ReaderAt, size int64, machine elf.Machine) (*File, error) {
	f := &File{reader: reader, size: uint64(size), Machine: machine}
	header, err := f.read(0, min(f.size, headerSize))
	switch {
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(header, []byte(elf.ELFMAG)):
		return nil, ErrNotELF
	case len(header) < headerSize:
		return nil, errors.New("the ELF header is cut short")
	case elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS64,
		elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB,
		elf.Machine(le.Uint16(header[18:])) != machine:
		return nil, ErrForeign
	}
	f.kind, f.Entry, f.sectionNames = elf.Type(le.Uint16(header[16:])), le.Uint64(header[24:]), le.Uint16(header[62:])
	if f.kind != elf.ET_EXEC && f.kind != elf.ET_DYN {
		return nil, ErrNotELF
	}
	if err := f.readSegments(le.Uint64(header[32:]), le.Uint16(header[56:])); err != nil {
		return nil, fmt.Errorf("program headers: %w", err)
	}
	f.readSections(le.Uint64(header[40:]), le.Uint16(header[60:]))
	if err := f.readDynamic(); err != nil {
		return nil, fmt.Errorf("dynamic segment: %w", err)
	}
	return f, nil
}

func (f *File) readSegments(offset uint64, count uint16) error {
	const limit = 4096
	if count > limit {
		return fmt.Errorf("%d are more than the limit of %d", count, limit)
	}
	raw, err := f.read(offset, uint64(count)*segmentSize)
	for ; len(raw) > 0; raw = raw[segmentSize:] {
		segment := elf.ProgHeader{
			Type: elf.ProgType(le.Uint32(raw)), Flags: elf.ProgFlag(le.Uint32(raw[4:])),
			Off: le.Uint64(raw[8:]), Vaddr: le.Uint64(raw[16:]), Filesz: le.Uint64(raw[32:]),
			Memsz: le.Uint64(raw[40:]),
		}
		if segment.Type == elf.PT_LOAD && segment.Filesz > 0 && !f.holds(segment.Off, segment.Filesz) {
			return errors.New("a segment lies past the end of the file")
		}
		f.segments = append(f.segments, segment)
	}
	return err
}

// readSections does without unreadable section headers, as the loader does.
func (f *File) readSections(offset uint64, count uint16) {
	raw, _ := f.read(offset, uint64(count)*sectionSize)
	f.sections = make([]elf.Section64, 0, len(raw)/sectionSize)
	for ; len(raw) > 0; raw = raw[sectionSize:] {
		f.sections = append(f.sections, elf.Section64{
			Name: le.Uint32(raw), Type: le.Uint32(raw[4:]),
			Off: le.Uint64(raw[24:]), Size: le.Uint64(raw[32:]), Link: le.Uint32(raw[40:]),
		})
	}
}

func (f *File) holds(offset, size uint64) bool {
	return offset <= f.size && size <= f.size-offset
}

func (f *File) check(offset, size uint64) error {
	if !f.holds(offset, size) {
		return errors.New("it lies past the end of the file")
	}
	if size > maxTableSize {
		return fmt.Errorf("%d bytes are more than the limit of %d MiB", size, maxTableSize>>20)
	}
	return nil
}

func (f *File) read(offset, size uint64) ([]byte, error) {
	if err := f.check(offset, size); err != nil || size == 0 {
		return nil, err
	}
	// Most reads lie beside the one before, so whole pages are read and the last are kept.
	const page = 4096
	if offset < f.pagesAt || offset+size > f.pagesAt+uint64(len(f.pages)) {
		start := offset &^ (page - 1)
		pages := make([]byte, min((offset+size+page-1)&^(page-1), f.size)-start)
		if _, err := f.reader.ReadAt(pages, int64(start)); err != nil {
			return nil, err
		}
		f.pages, f.pagesAt = pages, start
	}
	return slices.Clip(f.pages[offset-f.pagesAt:][:size]), nil
}

func cString(data []byte) []byte {
	text, _, _ := bytes.Cut(data, []byte{0})
	return text
}
