package symbols

import (
	"bytes"
	"slices"

	"iotrace/symbols/internal/elffile"
)

// An index holds what one pass over a file's symbols found.
type index struct {
	// requested has the definitions of each requested function.
	requested map[string][]elffile.Symbol
	// markers has the use that the file makes of each marker symbol.
	markers map[string]use
}

type use uint8

const (
	imported use = 1 << iota
	// definedData proves little: a program holds copies of its libraries' data.
	definedData
	definedFunction
)

// headFilter rejects most names by their first bytes, before any map lookup.
type headFilter [1 << 12]bool

func (h *headFilter) slot(head [3]byte) *bool {
	return &h[(uint32(head[0])<<16|uint32(head[1])<<8|uint32(head[2]))*2654435761>>20]
}

func (h *headFilter) add(name string) {
	var head [3]byte
	copy(head[:], name)
	*h.slot(head) = true
}

var (
	goMarkers = []string{"runtime.main", "crosscall2"}
	// muslMarkers are stages of musl's loader, which is part of its C library.
	muslMarkers = []string{"__dls2b", "__dls3"}
)

var markerNames, markerFilter = func() (map[string]bool, headFilter) {
	all := slices.Concat(abiMarkers(), goMarkers, muslMarkers, []string{adios2SelectBlock})
	for _, family := range families {
		all = slices.Concat(all, family.markers, family.imports)
	}
	names, filter := map[string]bool{}, headFilter{}
	for _, name := range all {
		names[name] = true
		filter.add(name)
	}
	return names, filter
}()

func newIndex(file *elffile.File, wanted map[string]int) *index {
	filter := markerFilter
	for name := range wanted {
		filter.add(name)
	}
	x := &index{requested: map[string][]elffile.Symbol{}, markers: map[string]use{}}
	for symbol := range file.Symbols() {
		if !*filter.slot(symbol.Head()) {
			continue
		}
		name := unversioned(symbol)
		if markerNames[string(name)] {
			x.markers[string(name)] |= useOf(symbol)
		}
		if _, ok := wanted[string(name)]; ok && symbol.IsFunction() {
			x.define(string(name), symbol)
		}
	}
	return x
}

// define keeps every version of a function, but a static namesake only where
// there is no global one.
func (x *index) define(name string, symbol elffile.Symbol) {
	const maxVersions = 8
	known := x.requested[name]
	switch {
	case len(known) == 0, known[0].IsLocal() && !symbol.IsLocal():
		x.requested[name] = []elffile.Symbol{symbol}
	case known[0].IsLocal() == symbol.IsLocal() && len(known) < maxVersions &&
		!slices.ContainsFunc(known, func(other elffile.Symbol) bool {
			return other.Range().Start == symbol.Range().Start
		}):
		x.requested[name] = append(known, symbol)
	}
}

func unversioned(symbol elffile.Symbol) []byte {
	name, _, _ := bytes.Cut(symbol.Name(), []byte{'@'})
	return name
}

func useOf(symbol elffile.Symbol) use {
	switch {
	case symbol.IsFunction():
		return definedFunction
	case symbol.IsDefined():
		return definedData
	}
	return imported
}

// defines reports whether the file holds the code of any of these markers.
func (x *index) defines(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return x.markers[name]&definedFunction != 0 })
}

// mentions reports whether the file defines or imports any of these markers.
func (x *index) mentions(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return x.markers[name] != 0 })
}
