package findings

import (
	"fmt"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	// A cache thrashes if each chunk passes through it thrashingPasses times.
	thrashingPasses = 3
	// Fewer openings than manyReopenings can be those of a rank's workers, which have a cache each.
	manyReopenings = 10
)

// fetched is the size, without their filters, of the chunks that a call read.
func (r *run) fetched(c *digest.Call) int64 {
	return r.storageOf(c).unpack(r.within(c, isRawRead).Bytes)
}

// usesWhatItFetches is true if calls are known to have selected most of what was read for them. If those bytes are
// read many times, the program itself asks for them again.
func (r *run) usesWhatItFetches(c *digest.Call) bool {
	return r.storageOf(c) != nil && c.SelectedKnown() && 2*c.Selected >= r.fetched(c)
}

// repeats says how often a process read the same bytes of a call's dataset, even if it used only a part of them all.
// Small reads may be of the index, and then this is 0.
func (r *run) repeats(c *digest.Call) float64 {
	s, reads := r.storageOf(c), r.within(c, isSystemRead)
	if s == nil || meanSize(&reads) < smallSize/2 {
		return 0
	}
	pattern := c.Dataset().Pattern(profile.LayerPOSIX, profile.OpRead)
	if pattern == nil || pattern.Repeated >= s.read {
		return 0
	}
	return ratio(reads.Bytes, s.read-pattern.Repeated) / float64(max(s.creations, 1))
}

// passes says how often one rank's calls fetched or stored each of the chunks that they used.
func (r *run) passes(c *digest.Call) float64 {
	s := r.chunksOf(c)
	if s == nil {
		return 0
	}
	// The index is read too, and adds either few bytes or few calls.
	reads := r.within(c, isRawRead)
	passes := min(ratio(perRank(reads.Bytes, c), s.StoredBytes), ratio(perRank(reads.Calls, c), s.StoredChunks))
	if s.isParallel && c.Path.Op == profile.OpWrite {
		// One rank rewrites a chunk for all.
		passes = ratio(reads.Bytes, s.StoredBytes)
	}
	if passes = max(passes/float64(max(s.creations, 1)), r.repeats(c)); c.Path.Op == profile.OpWrite {
		passes++
	}
	return min(passes, float64(perRank(c.Calls, c)))
}

// canCache is false where parallel HDF5 goes past the chunk cache: in collective calls, and for chunks without
// filters in a file that is written.
func (r *run) canCache(c *digest.Call) bool {
	s, file := r.chunksOf(c), r.files[c.File]
	return !s.isParallel || c.Path.Op == profile.OpRead && r.within(c, (*digest.Path).InCollective).Calls == 0 &&
		(len(s.Filters) > 0 || file != nil && file.Written == 0)
}

// isReopened is true if a dataset was opened so often that no cache could have lasted.
func (r *run) isReopened(c *digest.Call) bool {
	return float64(r.chunksOf(c).opens) >= max(r.passes(c)/2, thrashingPasses) && r.canCache(c)
}

// droppedCache finds chunks that leave the cache because their dataset is closed.
func droppedCache(r *run) { r.findThrashing(true) }

// thrashingCache finds chunks that leave the cache for want of room.
func thrashingCache(r *run) { r.findThrashing(false) }

func (r *run) findThrashing(reopened bool) {
	for _, op := range []string{profile.OpRead, profile.OpWrite} {
		e := r.weigh(func(c *digest.Call) bool {
			return isLibraryTransfer(c, op) && r.passes(c) >= thrashingPasses && !r.usesWhatItFetches(c) &&
				r.isReopened(c) == reopened && (!reopened || r.chunksOf(c).opens >= manyReopenings) &&
				!r.worksForOthers(c) && (reopened || !r.wantsLittleAcross(c))
		}, func(c *digest.Call) int64 { return c.Time - int64(float64(c.Time)/r.passes(c)) })
		if e.sum(r.fetched) >= wastedBytes && r.matters(e) {
			m := e.focus(byStake)
			if reopened {
				r.addReopenings(e)
			}
			r.explain(e, r.describeThrashing(m, reopened))
		}
	}
}

// wantsLittleAcross is true if reads touch many chunks, and use little of each. A cache would still fetch
// each once, so another shape gains far more.
func (r *run) wantsLittleAcross(c *digest.Call) bool {
	return c.Path.Op == profile.OpRead && c.SelectedKnown() && r.chunksOf(c).liesAcross(profile.OpRead) &&
		float64(shapeFactor*r.movedWithSuitedChunks(c))*r.passes(c) < float64(r.fetched(c))
}

// addReopenings adds the opens and closes of the datasets to some evidence, and those of their files if these are
// reopened too. A close stores the chunks that changed.
func (r *run) addReopenings(e *evidence) {
	lead, datasets, files := e.lead, map[*digest.Dataset]bool{}, map[string]bool{}
	for _, c := range e.calls {
		datasets[c.Dataset()], files[c.File] = true, true
	}
	for _, c := range r.gather(func(c *digest.Call) bool {
		if onWholeFile(c) {
			return files[c.File] && perRank(c.Calls, c) >= manyReopenings
		}
		return c.Path.OutermostIO() && (c.Path.Op == profile.OpOpen || c.Path.Op == profile.OpClose) &&
			datasets[c.Dataset()]
	}).calls {
		e.add(c, r.busy(c))
	}
	e.lead = lead
}

// flushedChunks finds flushes that store the same unfinished chunks again and again.
func flushedChunks(r *run) {
	isRewrite := func(c *digest.Call) bool {
		s := r.chunksOf(c)
		return s != nil && isSystemWrite(c.Path) && c.Path.Caller().Op == profile.OpSync &&
			ratio(s.unpack(c.Bytes), s.unpacked()*max(s.creations, 1)) >= thrashingPasses
	}
	writes, flushes := r.gather(isRewrite), map[*digest.Path]map[string]bool{}
	var stored int64
	for _, c := range writes.calls {
		if stored += r.chunksOf(c).unpack(c.Bytes); flushes[c.Path.Caller()] == nil {
			flushes[c.Path.Caller()] = map[string]bool{}
		}
		flushes[c.Path.Caller()][c.File] = true
	}
	e := r.gather(func(c *digest.Call) bool { return flushes[c.Path][c.File] && perRank(c.Calls, c) >= frequent })
	if stored < wastedBytes || !r.matters(e) {
		return
	}
	m, s := e.focus(byStake), r.chunksOf(writes.lead)
	r.explain(e, Finding{
		ID: "amplification", Title: "Each flush stores the unfinished chunks again", Advice: r.flushLess(m.lead),
		Text: fmt.Sprintf("%s stored %s of chunks. The dataset %s takes only %s of the file, in %s.",
			m.called(), text.Bytes(writes.Bytes), s.Object, text.Bytes(s.StoredBytes), s.chunks()),
	})
}

func (r *run) describeThrashing(m *evidence, reopened bool) Finding {
	c, s := m.lead, r.chunksOf(m.lead)
	f := Finding{ID: "amplification", Title: "The chunk cache is too small"}
	neediest := r.neediest(m)
	if f.Advice = r.cacheCure(neediest, r.fetched(neediest)/neediest.Calls); neediest.Object != c.Object {
		f.Advice = "Of these, " + neediest.Object + " needs the largest cache. " + f.Advice
	}
	read := m.called() + " read " + text.Bytes(r.withinAll(m, isRawRead).Bytes)
	layout := fmt.Sprintf("The dataset takes %s of the file, in %s", text.Bytes(s.StoredBytes), s.chunks())
	f.Text = fmt.Sprintf("%s. %s. Each chunk in use was read about %.0f times or more.",
		read, layout, r.passes(c))
	// Chunks grow while they are written, so the bytes do not tell how often each was.
	if c.Path.Op == profile.OpWrite {
		f.ID, f.Text = "read-modify-write", read+" back, to change parts of chunks. "+layout+"."
	}
	switch {
	case !r.canCache(c):
		f.ID, f.Title = "chunk-shape", "Each call takes only a part of its chunks"
	case reopened:
		f.ID, f.Title = "dropped-cache", "Reopening the dataset drops its chunk cache"
		f.Text += fmt.Sprintf(" It was opened %s times.", text.Count(s.opens))
		keep := cure("Open the file and the dataset once, before the loop") +
			r.dialectOf(c).either(code{python: ": dataset = file[name], not file[name][i] in each round"}, code{}) + "."
		if s.unpacked() > defaultCache && !s.caches(s.unpacked()) {
			keep += " " + f.Advice
		}
		if f.Advice = keep; r.imported()["h5netcdf"] && !r.isNetCDF(c) {
			f.Advice = "h5netcdf opens the dataset anew in each call, so no cache lasts. " + r.reshape(c)
		}
	case s.Cache != nil:
		f.Text += fmt.Sprintf(" The cache holds %s, in %s.", text.Bytes(s.Cache.Bytes), text.Plural(s.Cache.Slots,
			"slot"))
		if s.Cache.Bytes >= s.unpacked() {
			f.Title = "The chunk cache has too few slots"
		}
	}
	return f
}

// neediest is the call whose dataset needs the largest cache to fit whole, as one setting often serves them all.
func (r *run) neediest(m *evidence) *digest.Call {
	most := m.lead
	for _, c := range m.calls {
		if need := r.chunksOf(c).unpacked(); need > r.chunksOf(most).unpacked() && need <= wholeCache && r.canCache(c) {
			most = c
		}
	}
	return most
}

// cacheCure is for calls that each touch perCall bytes of chunks. A cache for all chunks works in any order of calls.
func (r *run) cacheCure(c *digest.Call, perCall int64) string {
	s, d := r.chunksOf(c), r.dialectOf(c)
	// A call can straddle two layers of chunks.
	switch needed := 2 * max(perCall, s.size(s.Chunk)); {
	case !r.canCache(c):
		return "Parallel HDF5 does not cache these chunks. " + r.reshape(c)
	case s.unpacked() <= wholeCache && !s.caches(s.unpacked()):
		return fmt.Sprintf("Let the cache hold all the chunks, which take %s in memory: %s.",
			text.Bytes(s.unpacked()), s.cacheFor(d, s.unpacked()))
	case s.unpacked() > wholeCache && needed <= largestCache && !s.caches(needed):
		return "If neighbouring calls use the same chunks, let the cache hold those of one call: " +
			s.cacheFor(d, needed) + ". If they jump about, no cache will do. " + r.reshape(c)
	}
	return r.reshape(c)
}
