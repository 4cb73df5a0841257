package findings

import (
	"fmt"
	"math/bits"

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
		return s.cacheFor(c, min(max(2*s.unpack(perCall), wholeCache), s.unpacked()))
	}
	const growth, least = 4, 16 * mib
	size := int64(1) << bits.Len64(uint64(max(growth*perCall, least)-1)) / mib
	switch {
	case c.Path.Caller().Layer == profile.LayerNetCDF && isPython(c):
		return fmt.Sprintf("variable.set_var_chunk_cache(size=%d*2**20)", size)
	case c.Path.Caller().Layer == profile.LayerNetCDF:
		return fmt.Sprintf("nc_set_var_chunk_cache(ncid, varid, %d << 20, 10007, 0.75)", size)
	case isPython(c):
		return fmt.Sprintf("h5py.File(name, mode, rdcc_nbytes=%d*2**20)", size)
	}
	return fmt.Sprintf("H5Pset_chunk_cache(dapl, 10007, %d << 20, 0.75)", size)
}

// noSieving names the switch of each MPI-IO library, since a profile does not tell which one ran.
func noSieving(op string) string {
	return fmt.Sprintf("for Open MPI's ompio set OMPI_MCA_fbtl_posix_%s_datasieving=0, "+
		"and for ROMIO (MPICH, Intel MPI, Cray) the hint romio_ds_%[1]s=disable", op)
}

func readModifyWrite(r *run) {
	e := r.weigh(func(c *digest.Call) bool {
		return c.Path.Op == profile.OpWrite && isOwnTransfer(c.Path) && !r.worksForOthers(c) &&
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
	advice := "Write whole chunks, or let the cache hold all the chunks that one call touches: " +
		r.cacheAdvice(m.lead, 2*written.Bytes/m.Calls) + "."
	switch {
	case r.within(m.lead, inMPI).Bytes > 0:
		advice = "MPI-IO reads the gaps between the pieces that it writes. " +
			"Write collectively so that the ranks leave no gaps, or turn that off: " + noSieving("write") + "."
	case !m.lead.Path.IsLibrary():
		advice = "Write whole blocks, or buffer the records and write them in file order."
	case r.isClassic(m.lead):
		advice = "A classic netCDF file is read back before each write. Write long runs of neighbouring values, and " +
			"call nc_set_fill(ncid, NC_NOFILL, NULL) if the program writes every value."
	case r.isSieved(m.lead, &read):
		advice = "HDF5 reads around each small piece of a contiguous dataset, to fill its sieve buffer. " +
			"Write longer runs of neighbouring values, or call H5Pset_sieve_buf_size(fapl, 0)."
	}
	r.explain(e, Finding{
		ID: "read-modify-write", Title: "Writes first read the file", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s read %s in %s, and wrote %s.",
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
	total := func(e *evidence) (bytes int64) {
		for _, c := range e.calls {
			bytes += moved(c)
		}
		return bytes
	}
	if total(e)-asked(&e.Counters) < wastedBytes || !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	advice := "MPI-IO moves the gaps between the pieces too. Use collective calls in which the ranks together leave " +
		"no gaps, or turn that off: " + noSieving(m.lead.Path.Op) + "."
	switch {
	case m.lead.Path.Layer == profile.LayerStdio:
		advice = "The stream fills its buffer after every seek. Use pread, or shrink the buffer with setvbuf."
	case m.lead.Path.Collective:
		advice = "A collective call moves the gaps that all ranks leave. Lay the file out so that the ranks together " +
			"leave none, or use independent calls and " + noSieving(m.lead.Path.Op) + "."
	}
	r.explain(e, Finding{
		ID: "amplification", Title: "Far more is moved than was asked for", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s asked for %s, and the system calls inside moved %s, %.1f times as much.",
			m.called(), text.Bytes(asked(&m.Counters)), text.Bytes(total(m)), ratio(total(m), asked(&m.Counters))),
	})
}

// rereading finds library reads that fetch the same bytes again and again. What such a call selected is not recorded,
// so they are compared with a contiguous dataset's size, or else with the highest offset that they reached.
func rereading(r *run) {
	passes := func(c *digest.Call) float64 {
		reads := r.within(c, isSystemRead)
		if s := r.storageOf(c); s != nil && s.Layout == profile.LayoutContiguous && s.StoredBytes >= largeSize {
			return ratio(perRank(reads.Bytes, c), s.StoredBytes*max(s.creations, 1))
		}
		return ratio(perRank(reads.Bytes, c), reads.EndOffset)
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
	advice := "Keep the values in memory if the program reads the same ones again. "
	if r.isClassic(m.lead) || r.isSieved(m.lead, &reads) {
		advice += "Otherwise read whole rows at once, and pick from them in memory."
	} else {
		advice += "Otherwise each call takes only a part of the chunks that it fetches, so keep the dataset open and " +
			"let the cache hold them: " + r.cacheAdvice(m.lead, reads.Bytes/m.Calls) + "."
	}
	r.explain(e, Finding{
		ID: "amplification", Title: "The same bytes are read again and again", Time: e.Time, Advice: advice,
		Text: fmt.Sprintf("%s read %s, and fetched the same bytes at least %d times.",
			m.called(), text.Bytes(reads.Bytes), int(passes(m.lead))),
	})
}
