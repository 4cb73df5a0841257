package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// Fewer than wastedBytes in all are no finding.
	wastedBytes = 4 * mib
	// readBackShare is of the bytes that the same calls wrote.
	readBackShare = 0.25
	sievingFactor = 2
	rereadFactor  = 4
)

// sieveBuffer is the size in which HDF5 fetches the neighbourhood of small pieces of a contiguous dataset.
const sieveBuffer = 64 * kib

// isSieved is true for a call on a contiguous dataset. Where the layout is unknown, the size of the reads tells. The
// buffer's last filling ends with the dataset.
func (r *run) isSieved(c *digest.Call, reads *digest.Counters) bool {
	if d := c.Dataset(); d != nil && d.Storage != nil && d.Storage.Layout != profile.LayoutVirtual {
		return d.Storage.Layout != profile.LayoutChunked
	}
	size := meanSize(reads)
	return size <= sieveBuffer && size >= sieveBuffer*9/10
}

// cacheAdvice sizes a chunk cache for calls that each fetch so many bytes. Compressed chunks grow in the cache.
func (r *run) cacheAdvice(c *digest.Call, perCall int64) string {
	if s := r.chunksOf(c); s != nil {
		return s.cacheFor(r.dialectOf(c), min(max(2*s.unpack(perCall), wholeCache), s.unpacked()))
	}
	const growth, least, slots = 4, 16 * mib, 10007
	return r.dialectOf(c).cache(max(growth*perCall, least), slots)
}

var (
	wholeChunks  = cure("Write whole chunks.")
	closerPieces = cure("Lay the file out so that the pieces of one call are neighbours.")
	readOnce     = cure("Read the values once, and keep them in memory.")
)

// sievingAdvice is for MPI-IO that moves the gaps between a call's pieces. ompio does that only for pieces that
// start within 4 KiB of each other, and for writes only in collective calls. ROMIO has a second way for those.
func (r *run) sievingAdvice(c *digest.Call) string {
	advice := cure("Use collective calls in which the ranks together leave no gaps.")
	hints := []string{"romio_ds_" + c.Path.Op}
	if r.within(c, (*digest.Path).InCollective).Calls > 0 {
		advice, hints = "The ranks together leave gaps. "+closerPieces, append(hints, "romio_cb_"+c.Path.Op)
	}
	ompio := cure("OMPI_MCA_fbtl_posix_read_datasieving=0")
	if c.Path.Op == profile.OpWrite {
		ompio = cure("OMPI_MCA_fbtl_posix_write_datasieving=0")
	}
	return advice + " Or move each piece in a system call of its own, which pays only if the gaps take longer than " +
		"those calls: " + r.mpiioSwitch(c, ompio, hints...) + "."
}

func (r *run) selectsAll(c *digest.Call) bool {
	s := r.storageOf(c)
	return s != nil && s.typical(c.Path.Op) != nil && s.typical(c.Path.Op).Elements*s.ElementSize == s.size(s.Shape)
}

func readModifyWrite(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.Op == profile.OpWrite && isOwnTransfer(c.Path) && !isPlain(c.Path) && !r.worksForOthers(c) &&
			ratio(r.within(c, isRawRead).Bytes, r.within(c, isRawWrite).Bytes) >= readBackShare
	}, func(c *digest.Call) int64 {
		// What was read is written again.
		reads, writes := r.within(c, isRawRead), r.within(c, isRawWrite)
		return reads.Time + scale(writes.Time, min(reads.Bytes, writes.Bytes), writes.Bytes)
	})
	if r.withinAll(e, isRawRead).Bytes < wastedBytes || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	read, written := r.withinAll(m, isRawRead), r.withinAll(m, isRawWrite)
	inMPI := func(p *digest.Path) bool { return isSystemRead(p) && p.Ancestor(isMPIWrite) != nil }
	advice := wholeChunks + " Or let the cache hold all the chunks that one call touches: " +
		r.cacheAdvice(m.lead, 2*written.Bytes/m.Calls) + "."
	switch {
	case r.within(m.lead, inMPI).Bytes > 0:
		advice = "MPI-IO reads the gaps between the pieces that it writes. " + r.sievingAdvice(m.lead)
	case r.isClassic(m.lead) && m.SelectedKnown() && written.Bytes >= rereadFactor*m.Selected:
		advice = "netCDF rewrites a whole block of a classic file for each short run of values. " + r.rowsAdvice(m.lead)
	case r.isClassic(m.lead):
		advice = "netCDF reads each block of a classic file before it writes it. Use a format that needs no reading: " +
			r.toNetCDF4(m.lead) + "."
	case r.isSieved(m.lead, &read) && r.selectsAll(m.lead):
		advice = "Each call changes only some members of the records. " + cure("Write whole records in one call.")
	case r.isSieved(m.lead, &read):
		advice = "The values of each call lie apart in a dataset without chunks, so HDF5 rewrites all that lies " +
			"between them. " + r.rowsAdvice(m.lead)
	case r.chunksOf(m.lead) != nil:
		advice = wholeChunks + " " + r.cacheCure(m.lead, r.fetched(m.lead)/m.lead.Calls)
	}
	r.explain(e, Finding{
		ID: "read-modify-write", Title: "Each write reads from the file first", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s read %s in %s, in order to write %s.",
			m.called(), text.Bytes(read.Bytes), text.Plural(read.Calls, "piece"), text.Bytes(written.Bytes)),
	})
}

// withinAll adds up within over the calls of some evidence.
func (r *run) withinAll(e *evidence, matches func(*digest.Path) bool) (sum digest.Counters) {
	for _, c := range e.calls {
		inside := r.within(c, matches)
		sum.Add(&inside)
	}
	return sum
}

func isRawRead(p *digest.Path) bool {
	return p.Op == profile.OpRead && !p.IsLibrary() && !p.IsMetadata()
}

func isRawWrite(p *digest.Path) bool { return p.Op == profile.OpWrite && !p.IsLibrary() }

func isMPIWrite(p *digest.Path) bool { return p.Layer == profile.LayerMPIIO && p.Op == profile.OpWrite }

// sieving finds MPI-IO and stdio calls for which the kernel moved much more than was asked.
func sieving(r *run) {
	moved := func(c *digest.Call) int64 {
		return r.within(c, func(p *digest.Path) bool { return isSystemCall(p) && p.Op == c.Path.Op }).Bytes
	}
	asked := func(c *digest.Counters) int64 { return max(c.Asked, c.Bytes) }
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.IsStorage() && c.Path.IsDataTransfer() && (c.UnknownSizes == 0 || c.Asked > c.Bytes) &&
			ratio(moved(c), asked(&c.Counters)) >= sievingFactor && !r.worksForOthers(c)
	}, func(c *digest.Call) int64 { return c.Time - scale(c.Time, asked(&c.Counters), moved(c)) })
	if e.sum(moved)-asked(&e.Counters) < wastedBytes || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	advice := "MPI-IO moves the gaps between the pieces too. " + r.sievingAdvice(m.lead)
	if m.lead.Path.Layer == profile.LayerStdio {
		advice = "The stream fills its buffer after every seek. " + cure("Read with pread, which has no buffer.")
	}
	r.explain(e, Finding{
		ID: "amplification", Title: "Far more is moved than was asked for", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s asked for %s, and the system calls inside moved %s, %.1f times as much.",
			m.called(), text.Bytes(asked(&m.Counters)), text.Bytes(m.sum(moved)),
			ratio(m.sum(moved), asked(&m.Counters))),
	})
}

// rereading finds library reads that fetch the same bytes again and again. Where repeats were not counted, the bytes
// are compared with a contiguous dataset's size, or else with the highest offset that they reached.
func rereading(r *run) {
	passes := func(c *digest.Call) float64 {
		reads := r.within(c, isSystemRead)
		if s := r.storageOf(c); s != nil && s.Layout == profile.LayoutContiguous && s.StoredBytes >= largeSize {
			return max(ratio(perRank(reads.Bytes, c), s.StoredBytes*max(s.creations, 1)), r.repeats(c))
		}
		return max(ratio(perRank(reads.Bytes, c), reads.EndOffset), r.repeats(c))
	}
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.IsLibrary() && c.Path.Op == profile.OpRead && isOwnTransfer(c.Path) &&
			passes(c) >= rereadFactor && !r.worksForOthers(c)
	}, func(c *digest.Call) int64 { return c.Time - int64(float64(c.Time)/passes(c)) })
	if r.withinAll(e, isSystemRead).Bytes < wastedBytes || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	reads := r.withinAll(m, isSystemRead)
	advice := "Each call takes only a part of the chunks that it fetches, so keep the dataset open and " +
		"let the cache hold them: " + r.cacheAdvice(m.lead, reads.Bytes/m.Calls) + "."
	if r.isClassic(m.lead) || r.isSieved(m.lead, &reads) {
		advice = r.rowsAdvice(m.lead)
	}
	switch {
	case r.usesWhatItFetches(m.lead):
		advice = "The program asks for the same values again. " + readOnce
	case !m.SelectedKnown():
		advice += " Or the program may ask for the same values again. " + readOnce
	}
	r.explain(e, Finding{
		ID: "amplification", Title: "The same bytes are read again and again", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s read %s, and fetched the same bytes at least %d times.",
			m.called(), text.Bytes(reads.Bytes), int(passes(m.lead))),
	})
}
