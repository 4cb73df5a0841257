package elffile

import (
	"bytes"
	"debug/elf"
	"io"
)

const chunkSize = 128 << 10

func (f *File) section(name string) (elf.Section64, bool) {
	if int(f.sectionNames) < len(f.sections) {
		table := f.sections[f.sectionNames]
		names, _ := f.read(table.Off, min(table.Size, chunkSize))
		for _, section := range f.sections {
			if int(section.Name) < len(names) && bytes.HasPrefix(names[section.Name:], []byte(name+"\x00")) {
				return section, true
			}
		}
	}
	return elf.Section64{}, false
}

// Constants returns the part of the file that holds its string literals.
func (f *File) Constants() io.Reader {
	if section, ok := f.section(".rodata"); ok {
		return io.NewSectionReader(f.reader, int64(min(section.Off, f.size)), int64(min(section.Size, f.size)))
	}
	var parts []io.Reader
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_W == 0 {
			parts = append(parts, io.NewSectionReader(f.reader, int64(segment.Off), int64(segment.Filesz)))
		}
	}
	return io.MultiReader(parts...)
}

// FindCStrings reports which of the texts end a C string within the first
// maxTableSize bytes. Go's literals have no terminator, so a program that only
// talks about these texts, like iotrace, does not match.
func FindCStrings(reader io.Reader, texts []string) map[string]bool {
	const overlap = 256
	needles := make([][]byte, len(texts))
	for i, text := range texts {
		needles[i] = append([]byte(text), 0)
	}
	found := map[string]bool{}
	reader = io.LimitReader(reader, maxTableSize)
	window := make([]byte, chunkSize)
	for {
		n, err := io.ReadFull(reader, window[overlap:])
		for i, needle := range needles {
			if !found[texts[i]] && bytes.Contains(window[:overlap+n], needle) {
				found[texts[i]] = true
			}
		}
		if err != nil {
			return found
		}
		copy(window, window[len(window)-overlap:])
	}
}
