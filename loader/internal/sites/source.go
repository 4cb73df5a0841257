package sites

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ianlancetaylor/demangle"

	"iotrace/aggregate/profile"
)

// mostSourceBytes bounds the debug information that is read from one file. Past it, only functions are named.
const mostSourceBytes = 256 << 20

// debugFolder is where packages install their debug files.
var debugFolder = "/usr/lib/debug"

// A source is what a file and its separate debug file say of their addresses.
type source struct {
	functions []elf.Symbol
	debug     *dwarf.Data
	frames    map[uint64][]profile.Site
	// byGfortran marks the addresses of those frames, and statements holds their sources by name.
	byGfortran map[uint64]bool
	statements map[string][]statement
}

func readSource(f *file) (s *source) {
	s = &source{
		frames: map[uint64][]profile.Site{}, byGfortran: map[uint64]bool{}, statements: map[string][]statement{},
	}
	defer func() { _ = recover() }() // A damaged file gives what was read before.
	parsed, handle := f.open()
	if parsed == nil {
		return s
	}
	defer handle.Close()
	if s.read(parsed); s.debug != nil {
		return s
	}
	id, folder := buildID(parsed), path.Dir(f.name)
	var names []string
	if len(id) > 1 {
		names = append(names, fmt.Sprintf("%s/.build-id/%x/%x.debug", debugFolder, id[:1], id[1:]))
	}
	link := sectionData(parsed, ".gnu_debuglink")
	if name, _, ok := bytes.Cut(link, []byte{0}); ok {
		for _, in := range []string{folder, folder + "/.debug", debugFolder + folder} {
			names = append(names, path.Join(in, string(name)))
		}
	}
	for _, name := range names {
		if separate, handle := openELF(name); separate != nil {
			// A debug file that is left from another build would give wrong lines.
			matches := len(id) > 0 && bytes.Equal(id, buildID(separate))
			if sum := crc32.NewIEEE(); len(id) == 0 {
				_, err := io.Copy(sum, io.LimitReader(handle, 2*mostSourceBytes))
				matches = err == nil && sum.Sum32() == parsed.ByteOrder.Uint32(link[len(link)-crc32.Size:])
			}
			if matches && s.debug == nil {
				s.read(separate)
			}
			_ = handle.Close() // It was only read.
		}
	}
	return s
}

func sectionData(file *elf.File, name string) (data []byte) {
	if section := file.Section(name); section != nil && section.Size <= mostSourceBytes {
		data, _ = section.Data() // What cannot be read is missing.
	}
	return data
}

func buildID(file *elf.File) []byte {
	const noteHeader = 16
	note := sectionData(file, ".note.gnu.build-id")
	return note[min(noteHeader, len(note)):]
}

// read leaves out the sections that only describe variables, which are often the largest.
func (s *source) read(file *elf.File) {
	var symbolBytes, debugBytes uint64
	for _, section := range file.Sections {
		size := min(section.Size, 2*mostSourceBytes)
		if section.Type == elf.SHT_SYMTAB || section.Type == elf.SHT_DYNSYM || section.Type == elf.SHT_STRTAB {
			symbolBytes += size
		} else if strings.HasPrefix(section.Name, ".debug_") && !strings.HasPrefix(section.Name, ".debug_loc") {
			debugBytes += size
		}
	}
	if symbolBytes <= mostSourceBytes {
		full, _ := file.Symbols() // A stripped file has none.
		dynamic, _ := file.DynamicSymbols()
		s.functions = slices.DeleteFunc(slices.Concat(s.functions, full, dynamic), func(symbol elf.Symbol) bool {
			return elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || symbol.Section == elf.SHN_UNDEF
		})
	}
	if debugBytes > mostSourceBytes {
		return
	}
	part := func(name string) []byte { return sectionData(file, ".debug_"+name) }
	debug, err := dwarf.New(part("abbrev"), nil, nil, part("info"), part("line"), nil, part("ranges"), part("str"))
	if err != nil {
		return
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		_ = debug.AddSection(".debug_"+name, part(name)) // It only keeps the bytes.
	}
	s.debug = debug
}

func plainName(symbol string) string {
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoClones)
}

func (s *source) symbolAt(address uint64) string {
	if at := slices.IndexFunc(s.functions, func(f elf.Symbol) bool { return address-f.Value < f.Size }); at >= 0 {
		return plainName(s.functions[at].Name)
	}
	return ""
}

// checked mends the line of a call that gfortran compiled to the binding of a C function, or else takes it away.
func (s *source) checked(site profile.Site, p place, function string) profile.Site {
	if function == "" || !s.byGfortran[p.address] {
		return site
	}
	if _, known := s.statements[site.File]; !known {
		s.statements[site.File] = readStatements(site.File, time.Unix(p.file.modified.Unix()))
	}
	if site.Line = lineOfCall(s.statements[site.File], site.Line, function); site.Line == 0 {
		return profile.Site{Function: s.symbolAt(p.address), File: p.file.name, Offset: p.address}
	}
	return site
}

// framesAt returns the function at an address, after those that were inlined into it. Without a line there is one.
func (s *source) framesAt(address uint64) []profile.Site {
	if s.frames[address] == nil {
		symbol, frames := s.symbolAt(address), s.lookUp(address)
		if len(frames) == 0 {
			frames = []profile.Site{{}}
		}
		// Only the symbol has the namespace of a C++ function that is local to its file.
		if outer := &frames[len(frames)-1]; outer.Function == "" || strings.Contains(symbol, "::") {
			outer.Function = symbol
		}
		s.frames[address] = frames
	}
	return s.frames[address]
}

func (s *source) lookUp(address uint64) (frames []profile.Site) {
	defer func() { _ = recover() }() // Damaged information names no line.
	if s.debug == nil {
		return nil
	}
	reader := s.debug.Reader()
	unit, _ := reader.Next()
	for ; unit != nil && !s.covers(unit, address); unit, _ = reader.Next() {
		reader.SkipChildren()
	}
	if unit == nil {
		return nil
	}
	lines, err := s.debug.LineReader(unit)
	if err != nil || lines == nil {
		return nil
	}
	producer, _ := unit.Val(dwarf.AttrProducer).(string)
	s.byGfortran[address] = strings.HasPrefix(producer, "GNU Fortran")
	folder, _ := unit.Val(dwarf.AttrCompDir).(string)
	file, line := lineAt(lines, address)
	add := func(function string) {
		site := profile.Site{Function: function}
		if file != nil && line > 0 {
			if site.File, site.Line = path.Clean(file.Name), line; !path.IsAbs(file.Name) && path.IsAbs(folder) {
				site.File = path.Join(folder, file.Name)
			}
		}
		frames = append(frames, site)
	}
	for _, scope := range slices.Backward(s.scopesAt(reader, unit, address)) {
		if add(s.nameOf(scope)); scope.Tag == dwarf.TagSubprogram {
			return frames
		}
		line, _ = scope.Val(dwarf.AttrCallLine).(int64)
		number, known := scope.Val(dwarf.AttrCallFile).(int64)
		if file = nil; known && uint64(number) < uint64(len(lines.Files())) {
			file = lines.Files()[number]
		}
	}
	add("")
	return frames
}

// covers passes over the ranges of code that the linker has dropped, which begin at 0.
func (s *source) covers(entry *dwarf.Entry, address uint64) bool {
	ranges, _ := s.debug.Ranges(entry)
	return slices.ContainsFunc(ranges, func(r [2]uint64) bool { return r[0] > 1 && r[0] <= address && address < r[1] })
}

// lineAt reads the whole table, as its sequences are in no order.
func lineAt(lines *dwarf.LineReader, address uint64) (*dwarf.LineFile, int64) {
	var start uint64
	var entry dwarf.LineEntry
	for last := (dwarf.LineEntry{EndSequence: true}); lines.Next(&entry) == nil; last = entry {
		if last.EndSequence {
			start = entry.Address
		} else if start > 1 && last.Address <= address && address < entry.Address {
			return last.File, int64(last.Line)
		}
	}
	return nil, 0
}

// scopesAt reads on through a unit, and returns the functions around an address, the outermost first. A nested
// function's code lies outside its parent's, so none is skipped.
func (s *source) scopesAt(reader *dwarf.Reader, unit *dwarf.Entry, address uint64) (scopes []*dwarf.Entry) {
	for depth, foundAt := 1, 0; unit.Children && depth > foundAt; {
		entry, _ := reader.Next()
		switch {
		case entry == nil:
			return scopes
		case entry.Tag == 0:
			depth--
		case entry.Tag == dwarf.TagSubprogram && s.covers(entry, address):
			scopes, foundAt = []*dwarf.Entry{entry}, depth
		case entry.Tag == dwarf.TagInlinedSubroutine && foundAt > 0 && s.covers(entry, address):
			scopes = append(scopes, entry)
		}
		if entry.Children {
			depth++
		}
	}
	return scopes
}

func (s *source) nameOf(entry *dwarf.Entry) (name string) {
	const mostReferences = 4
	for i := 0; entry != nil && i < mostReferences; i++ {
		if linked, _ := entry.Val(dwarf.AttrLinkageName).(string); strings.HasPrefix(linked, "_Z") {
			return plainName(linked)
		}
		own, _ := entry.Val(dwarf.AttrName).(string)
		name = cmp.Or(name, own)
		origin, ok := cmp.Or(entry.Val(dwarf.AttrAbstractOrigin), entry.Val(dwarf.AttrSpecification)).(dwarf.Offset)
		if !ok {
			break
		}
		reader := s.debug.Reader()
		reader.Seek(origin)
		entry, _ = reader.Next()
	}
	return name
}
