package sites

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
	"unsafe"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

// mostStacks bounds the tracer's memory. Further ones count as unknown.
const mostStacks = 1 << 16

// A Table numbers the distinct stacks, of which the first stands for no known code.
type Table struct {
	files   map[fileKey]*file
	numbers map[string]int32
	sites   []profile.Site
	// places holds the user's frames of each stack. pending holds the stacks whose sites have not been looked up yet,
	// with the function that was called through a subroutine, if any.
	places  map[int32][]place
	pending map[int32]string
}

// New returns an empty table.
func New() *Table {
	return &Table{
		files: map[fileKey]*file{}, numbers: map[string]int32{"": 0}, sites: []profile.Site{{}},
		places: map[int32][]place{}, pending: map[int32]string{},
	}
}

// AddStack returns the number of a NoteStack's site. It reads files, as does Sites.
func (t *Table) AddStack(space Space, note []byte) int32 {
	head := records.Decode[records.StackHead](note)
	content := note[min(int(unsafe.Sizeof(head)), len(note)):]
	var site profile.Site
	var places []place
	var key []byte
	if head.Line != 0 {
		file, function, _ := strings.Cut(strings.TrimSuffix(string(content), "\x00"), "\x00")
		site = profile.Site{Function: function, File: file, Line: int64(head.Line)}
		key = binary.AppendUvarint(slices.Concat([]byte{0}, content), uint64(head.Line))
	} else if slices.ContainsFunc(space, func(m mapping) bool { return m.file.role == users }) {
		if head.IsSplit != 0 {
			content = spreadOut(content)
		}
		places = space.unwind(head.Origin, content)
	}
	for _, p := range places {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(p.file.number)+1), p.address)
	}
	return t.add(string(key), site, places, "")
}

func (t *Table) add(key string, site profile.Site, places []place, function string) int32 {
	number, known := t.numbers[key]
	if !known && len(t.sites) < mostStacks {
		number, t.sites = int32(len(t.sites)), append(t.sites, site)
		if t.numbers[key] = number; places != nil {
			t.places[number], t.pending[number] = places, function
		}
	}
	return number
}

// Calling gives the number of a stack's site once it is known which function was called. See fortran.go.
func (t *Table) Calling(number int32, layer, function string) int32 {
	if t.places[number] == nil || layer != profile.LayerHDF5 && layer != profile.LayerMPIIO &&
		layer != profile.LayerADIOS2 {
		return number
	}
	return t.add(fmt.Sprint("\x00\x00", number, function), profile.Site{}, t.places[number], function)
}

// Sites returns the sites by their numbers. Several may be equal.
func (t *Table) Sites() []profile.Site {
	sources := map[*file]*source{}
	for number, function := range t.pending {
		t.sites[number] = choose(t.places[number], function, func(f *file) *source {
			if sources[f] == nil {
				sources[f] = readSource(f)
			}
			return sources[f]
		})
	}
	clear(t.pending)
	return slices.Clone(t.sites)
}

// choose takes the innermost frame that is the user's. In a file that has lines, a function without any is likely
// from a static library, so it serves only if no caller has one.
func choose(places []place, function string, sourceOf func(*file) *source) (fallback profile.Site) {
	for _, p := range places {
		source := sourceOf(p.file)
		if fallback != (profile.Site{}) && fallback.File != p.file.name {
			break
		}
		for _, site := range source.framesAt(p.address) {
			switch {
			case libraryFunctions().MatchString(site.Function):
			case site.Line != 0 && librarySources().MatchString(site.File):
			case site.Line != 0:
				return source.checked(site, p, function)
			case fallback == (profile.Site{}):
				fallback = profile.Site{Function: site.Function, File: p.file.name, Offset: p.address}
			}
		}
	}
	return fallback
}

// HasCode is true if any process has run a file whose last name begins with a prefix.
func (t *Table) HasCode(prefix string) bool {
	for key := range t.files {
		if strings.HasPrefix(path.Base(key.name), prefix) {
			return true
		}
	}
	return false
}
