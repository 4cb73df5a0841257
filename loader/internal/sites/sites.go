package sites

import (
	"encoding/binary"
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
	// pending holds the frames of the stacks whose sites have not been looked up yet.
	pending map[int32][]place
}

// New returns an empty table.
func New() *Table {
	return &Table{
		files: map[fileKey]*file{}, numbers: map[string]int32{"": 0}, sites: []profile.Site{{}},
		pending: map[int32][]place{},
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
	number, known := t.numbers[string(key)]
	if !known && len(t.sites) < mostStacks {
		number, t.sites = int32(len(t.sites)), append(t.sites, site)
		if t.numbers[string(key)] = number; places != nil {
			t.pending[number] = places
		}
	}
	return number
}

// Sites returns the sites by their numbers. Several may be equal.
func (t *Table) Sites() []profile.Site {
	sources := map[*file]*source{}
	for number, places := range t.pending {
		t.sites[number] = choose(places, func(f *file) *source {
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
func choose(places []place, sourceOf func(*file) *source) (fallback profile.Site) {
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
				return site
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
