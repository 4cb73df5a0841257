// Package handles finds the HDF5 identifiers and MPI files that a running process has open.
//
// It reads the process's heap, and believes an object only if that leads to the
// name of a file that the process has open. So a library with another layout
// gives no names, and never wrong ones.
package handles

import (
	"encoding/binary"
	"slices"

	"iotrace/loader/internal/adopt/running"
	"iotrace/symbols/catalog"
)

// mostBytes bounds the heap that is read in one process, and mostPlaces the objects that are followed.
const mostBytes, mostPlaces = 256 << 20, 1 << 14

// A Place is an address that looks like a library's record of a handle.
type Place struct {
	table   catalog.Handles
	address uint64
}

// Scan lists the places. It takes long enough for them to change, so Resolve reads them again.
func Scan(process *running.Process) (places []Place) {
	const chunkSize, arenaAlignment = 1 << 20, 64 << 20
	mappings := process.Mappings()
	classes := newClasses(process, mappings)
	chunk, left := make([]byte, chunkSize+8), uint64(mostBytes)
	// The main heap comes before the other threads' arenas.
	for _, m := range slices.DeleteFunc(slices.Clone(mappings), func(m running.Mapping) bool {
		return m.Name != "[heap]" && (m.Name != "" || m.Start%arenaAlignment != 0 || m.End-m.Start > arenaAlignment)
	}) {
		for start := m.Start; start < m.End && left > 0; start += chunkSize {
			size := process.Read(start, chunk[:min(m.End-start, chunkSize+8)])
			left -= min(left, uint64(size))
			for at := 0; at+16 <= size && len(places) < mostPlaces; at += 8 {
				first, second := binary.NativeEndian.Uint64(chunk[at:]), binary.NativeEndian.Uint64(chunk[at+8:])
				if isHDF5Entry(first, second) {
					places = append(places, Place{catalog.HandlesHDF5, start + uint64(at)})
				} else if classes.isMPIFile(first, second) {
					places = append(places, Place{catalog.HandlesMPIFile, start + uint64(at)})
				}
			}
			if size == 0 {
				break
			}
		}
	}
	return places
}

// classes tells Open MPI's objects apart. Each begins with its class, which begins with its name.
type classes struct {
	process *running.Process
	// Classes lie in the mappings of files, between low and high.
	files     []running.Mapping
	low, high uint64
	isFile    map[uint64]bool
}

func newClasses(process *running.Process, mappings []running.Mapping) *classes {
	c := &classes{process: process, isFile: map[uint64]bool{}}
	for i, m := range mappings {
		// A library's variables follow its code. Other files could be on a file system that hangs.
		if m.Writable && m.Inode != 0 && slices.ContainsFunc(mappings[:i], func(code running.Mapping) bool {
			return code.Inode == m.Inode && code.IsCode()
		}) {
			c.files = append(c.files, m)
		}
	}
	if len(c.files) > 0 {
		c.low, c.high = c.files[0].Start, c.files[len(c.files)-1].End
	}
	return c
}

// isMPIFile knows ROMIO's files by their cookie, and Open MPI's by their class and count of references, which is 0
// during the close.
func (c *classes) isMPIFile(first, second uint64) bool {
	const romioCookie, mostReferences = 2487376, 1 << 10
	if uint32(first) == romioCookie {
		return true
	}
	if first < c.low || first >= c.high || uint32(second) > mostReferences {
		return false
	}
	isFile, known := c.isFile[first]
	if !known && running.MappingAt(c.files, first).End != 0 {
		isFile = c.process.String(c.process.Word(first)) == "ompi_file_t"
		c.isFile[first] = isFile
	}
	return isFile
}
