// Package darshan writes a binary log in Darshan's format 3.41.
//
// A log is a header that locates regions, each one a zlib stream: the job, the
// names of the records, and the records of each module.
package darshan

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"io"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

const (
	formatVersion = "3.41"
	magicNumber   = 6567223
	moduleSlots   = 64
)

type header struct {
	Version [8]byte
	Magic   int64
	// Compression is one byte and its padding. Zero is zlib.
	Compression uint64
	// Partial has a bit for each module that ran out of room. darshan-parser refuses such a log unless told
	// otherwise, so other gaps are in the metadata.
	Partial  uint64
	Names    extent
	Modules  [moduleSlots]extent
	Versions [moduleSlots]uint32
}

type extent struct{ Offset, Length uint64 }

// regions is all that follows the header.
type regions struct{ bytes.Buffer }

// add compresses one region. Writing to memory cannot fail.
func (r *regions) add(write func(emit func([]byte))) extent {
	start, compressor := r.Len(), zlib.NewWriter(r)
	write(func(data []byte) { _, _ = compressor.Write(data) })
	_ = compressor.Close()
	return extent{uint64(binary.Size(header{}) + start), uint64(r.Len() - start)}
}

// Write writes the POSIX, MPI-IO, H5F, H5D and Lustre records of the profile's ranks.
func Write(w io.Writer, p profile.Profile) error {
	j, err := collect(p)
	if err != nil {
		return err
	}
	head := header{Magic: magicNumber}
	copy(head.Version[:], formatVersion)
	var body regions
	body.add(func(emit func([]byte)) { emit(j.describe()) })
	head.Names = body.add(j.writeNames)
	for _, m := range modules {
		usages := j.sorted(m)
		if j.partial[m] {
			head.Partial |= 1 << m.id
		}
		if len(usages) > 0 {
			head.Versions[m.id] = m.version
			head.Modules[m.id] = body.add(func(emit func([]byte)) { j.writeRecords(emit, m, usages) })
		}
	}
	if slices.ContainsFunc(j.sorted(posix), func(u *usage) bool { return j.files[u.file].Layout != nil }) {
		head.Versions[lustre.id], head.Modules[lustre.id] = lustre.version, body.add(j.lustreRecords)
	}
	if err := binary.Write(w, binary.LittleEndian, &head); err != nil {
		return err
	}
	_, err = body.WriteTo(w)
	return err
}

// writeNames escapes the names, as darshan-parser prints them between tabs.
func (j *job) writeNames(emit func([]byte)) {
	written := map[string]bool{}
	for _, m := range modules {
		for _, u := range j.sorted(m) {
			for _, name := range []string{u.file, u.name()} {
				if !written[name] {
					written[name] = true
					emit(append(binary.LittleEndian.AppendUint64(nil, recordID(name)), text.Safe(name)+"\x00"...))
				}
			}
		}
	}
}

func (j *job) writeRecords(emit func([]byte), m *module, usages []*usage) {
	var encoded fields
	for _, u := range usages {
		for _, r := range u.records(j.ranks) {
			encoded = encoded[:0]
			j.encode(&encoded, m, &r)
			emit(encoded)
		}
	}
}

// recordID is Bob Jenkins's lookup8 hash of a name, which is Darshan's ID for it,
// so that tools can match a file across logs from either source.
func recordID(name string) uint64 {
	const (
		block       = 24
		goldenRatio = 0x9e3779b97f4a7c13
	)
	state := [3]uint64{2: goldenRatio}
	padded := append([]byte(name), make([]byte, block-len(name)%block)...)
	for rest := padded; len(rest) > 0; rest = rest[block:] {
		third := binary.LittleEndian.Uint64(rest[16:])
		if len(rest) == block {
			third = third<<8 + uint64(len(name))
		}
		state[0] += binary.LittleEndian.Uint64(rest)
		state[1] += binary.LittleEndian.Uint64(rest[8:])
		state[2] += third
		for _, shifts := range [][3]int{{43, 9, 8}, {38, 23, 5}, {35, 49, 11}, {12, 18, 22}} {
			state[0] = (state[0] - state[1] - state[2]) ^ state[2]>>shifts[0]
			state[1] = (state[1] - state[2] - state[0]) ^ state[0]<<shifts[1]
			state[2] = (state[2] - state[0] - state[1]) ^ state[1]>>shifts[2]
		}
	}
	return state[2]
}
