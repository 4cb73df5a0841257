package darshan

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

// A module is one of Darshan's kinds of record.
type module struct {
	id      int
	version uint32
}

var (
	posix  = &module{id: 1, version: 4}
	mpiio  = &module{id: 2, version: 3}
	h5f    = &module{id: 3, version: 3}
	h5d    = &module{id: 4, version: 2}
	lustre = &module{id: 8, version: 2}
	// modules lists those that count calls.
	modules = []*module{posix, mpiio, h5f, h5d}
)

func (j *job) encode(f *fields, m *module, r *record) {
	f.counts(int64(recordID(r.name())), int64(r.rank))
	switch m {
	case posix:
		file := j.files[r.file]
		f.posix(r, file.BlockAt(max(r.reads.endOffset-1, r.writes.endOffset-1, 0)))
	case mpiio:
		f.mpiio(r)
	case h5f:
		f.h5f(r, j.usesMPIIO(r.file))
	case h5d:
		f.h5d(r, j.stored[r.subject])
	}
}

func (j *job) usesMPIIO(file string) int64 {
	if !j.Traced(profile.LayerMPIIO) {
		return unmeasured
	}
	return flag(j.usages[mpiio][subject{file: file}] != nil)
}

// The comments below give Darshan's names of the counters, in the order of their version.

func (f *fields) posix(r *record, blockSize int64) {
	reads, writes := &r.reads, &r.writes
	f.counts(r.opens.calls)
	f.unmeasured(2) // FILENOS, DUPS
	f.counts(reads.calls, writes.calls, r.counts[seeks], r.counts[stats], r.counts[mmaps], r.counts[syncs],
		r.counts[dataSyncs])
	// RENAME_SOURCES, RENAME_TARGETS, RENAMED_FROM, MODE. The third is an unsigned ID, where 0 is none.
	f.counts(unmeasured, unmeasured, 0, unmeasured)
	f.counts(reads.knownBytes(), writes.knownBytes(), reads.lastByte(), writes.lastByte())
	f.counts(reads.consecutive, writes.consecutive, reads.sequential, writes.sequential)
	f.unmeasured(3) // RW_SWITCHES, MEM_NOT_ALIGNED, MEM_ALIGNMENT
	if blockSize > 0 {
		f.counts(reads.calls-reads.aligned+writes.calls-writes.aligned, blockSize)
	} else {
		f.unmeasured(2) // FILE_NOT_ALIGNED, FILE_ALIGNMENT
	}
	f.sizes(r)
	f.mostCommon(r, r.pattern.Gaps)  // STRIDEn_STRIDE, STRIDEn_COUNT
	f.mostCommon(r, r.pattern.Sizes) // ACCESSn_ACCESS, ACCESSn_COUNT
	f.extremesAndTimes(r)
}

func (f *fields) mpiio(r *record) {
	c := &r.counts
	f.counts(r.soloOpens, r.opens.calls-r.soloOpens)
	f.counts(r.reads.calls - c[collectiveReads] - c[splitReads] - c[nonblockingReads])
	f.counts(r.writes.calls - c[collectiveWrites] - c[splitWrites] - c[nonblockingWrites])
	f.counts(c[collectiveReads], c[collectiveWrites], c[splitReads], c[splitWrites], c[nonblockingReads],
		c[nonblockingWrites])
	f.counts(c[syncs], unmeasured, c[views], unmeasured) // SYNCS, HINTS, VIEWS, MODE
	f.counts(r.reads.knownBytes(), r.writes.knownBytes())
	f.unmeasured(1) // RW_SWITCHES
	f.sizes(r)
	f.mostCommon(r, r.pattern.Sizes) // ACCESSn_ACCESS, ACCESSn_COUNT
	f.extremesAndTimes(r)
}

func (f *fields) h5f(r *record, usesMPIIO int64) {
	f.counts(r.opens.calls, r.counts[syncs], usesMPIIO)
	f.seconds(r.opens.first, r.closes.first, r.opens.last, r.closes.last, r.metaTime)
}

func (f *fields) h5d(r *record, stored *profile.Dataset) {
	f.counts(int64(recordID(r.file)))
	f.counts(r.opens.calls, r.reads.calls, r.writes.calls, r.counts[syncs], r.reads.knownBytes(), r.writes.knownBytes())
	f.unmeasured(4) // RW_SWITCHES, and the three kinds of SELECTS
	f.sizes(r)
	f.unmeasured(4*11 + 4) // ACCESSn_ACCESS with its lengths and strides, ACCESSn_COUNT
	f.shape(stored)
	f.counts(flag(r.askedCollective), unmeasured) // USE_MPIIO_COLLECTIVE, USE_DEPRECATED
	f.extremesAndTimes(r)
}

// shape is DATASPACE_NDIMS, DATASPACE_NPOINTS, DATATYPE_SIZE, and CHUNK_SIZE_Dn from the fastest dimension on.
func (f *fields) shape(d *profile.Dataset) {
	var chunk [5]int64
	if d == nil {
		f.unmeasured(3 + len(chunk))
		return
	}
	points := int64(1)
	for _, length := range d.Shape {
		points *= length
	}
	for i := range min(len(d.Chunk), len(chunk)) {
		chunk[i] = d.Chunk[len(d.Chunk)-1-i]
	}
	f.counts(int64(len(d.Shape)), points, cmp.Or(d.ElementSize, unmeasured))
	f.counts(chunk[:]...)
}

// mostCommon is four values other than 0, and then their counts.
func (f *fields) mostCommon(r *record, list []profile.Frequency) {
	var values, counts [4]int64
	if r.pattern.Transfers == 0 && r.reads.calls+r.writes.calls > 0 {
		f.unmeasured(len(values) + len(counts))
		return
	}
	list = slices.DeleteFunc(slices.Clone(list), func(entry profile.Frequency) bool { return entry.Value == 0 })
	for i, entry := range list[:min(len(list), len(values))] {
		values[i], counts[i] = entry.Value, entry.Count
	}
	f.counts(values[:]...)
	f.counts(counts[:]...)
}

func (f *fields) sizes(r *record) {
	f.unmeasured(2) // MAX_READ_TIME_SIZE, MAX_WRITE_TIME_SIZE
	f.counts(r.reads.sizes[:]...)
	f.counts(r.writes.sizes[:]...)
}

// extremesAndTimes ends a record: the last four counters, and all that are floating-point.
func (f *fields) extremesAndTimes(r *record) {
	f.counts(r.fastest.rank, r.fastest.bytes, r.slowest.rank, r.slowest.bytes)
	f.seconds(r.opens.first, r.reads.first, r.writes.first, r.closes.first)
	f.seconds(r.opens.last, r.reads.last, r.writes.last, r.closes.last)
	f.seconds(r.reads.time, r.writes.time, r.metaTime, r.reads.slowest, r.writes.slowest, r.fastest.time,
		r.slowest.time)
	f.float(r.timeVariance)
	f.float(r.byteVariance)
}

func (t *transfers) knownBytes() int64 {
	if t.unsized > 0 {
		return unmeasured
	}
	return t.bytes
}

func (t *transfers) lastByte() int64 {
	if t.bytes > 0 && t.endOffset == 0 {
		return unmeasured
	}
	return max(t.endOffset-1, 0)
}

// unmeasured is the value that Darshan's tools take for a counter that was not monitored.
const unmeasured = -1

// fields are 64-bit numbers as a little-endian machine stores them.
type fields []byte

func (f *fields) counts(values ...int64) {
	for _, value := range values {
		*f = binary.LittleEndian.AppendUint64(*f, uint64(value))
	}
}

func (f *fields) unmeasured(count int) {
	for range count {
		f.counts(unmeasured)
	}
}

func (f *fields) float(value float64) { f.counts(int64(math.Float64bits(value))) }

func (f *fields) seconds(nanoseconds ...int64) {
	for _, value := range nanoseconds {
		f.float(text.Seconds(value))
	}
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// lustreRecords has a record for each POSIX record of a file with a layout.
func (j *job) lustreRecords(emit func([]byte)) {
	for _, u := range j.sorted(posix) {
		if layout := j.files[u.file].Layout; layout != nil {
			for _, r := range u.records(j.ranks) {
				var f fields
				f.counts(int64(recordID(r.file)), int64(r.rank))
				f.lustre(layout)
				emit(f)
			}
		}
	}
}

// lustre leaves out the components that have not been written to, as Darshan does.
func (f *fields) lustre(layout *profile.Layout) {
	// Darshan has the patterns of Lustre's library, which are not those of its file system.
	const onMDT, overstriped, patternOverstriping, poolBytes = 2, 4, 0x200, 16
	components := slices.DeleteFunc(slices.Clone(layout.Components), func(c profile.Component) bool {
		return c.Flags&profile.FlagInit == 0
	})
	var targets []int64
	for _, c := range components {
		targets = append(targets, c.Targets...)
	}
	f.counts(int64(len(components)), int64(len(targets)))
	for _, c := range components {
		pattern := onMDT*flag(c.OnMDT()) + overstriped*flag(c.Pattern&patternOverstriping != 0)
		// A plain layout has no flags.
		flags := int64(c.Flags) * flag(len(layout.Components) > 1)
		// STRIPE_SIZE, STRIPE_COUNT, STRIPE_PATTERN, FLAGS, EXT_START, EXT_END, MIRROR_ID
		f.counts(c.StripeSize, int64(len(c.Targets)), pattern, flags, c.Start, c.End, c.Mirror)
		var pool [poolBytes]byte
		copy(pool[:], clip(word(c.Pool), poolBytes-1))
		*f = append(*f, pool[:]...)
	}
	f.counts(targets...)
}
