package findings

import (
	"cmp"
	"fmt"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

const (
	smallSize = 16 * kib
	manySmall = 500
	// A call is broken up if it makes splitFactor transfers or more.
	splitFactor = 4
	// A library call that takes at most quickCall nanoseconds cannot have been large.
	quickCall = 100e3
	// streamBuffer is the least that the C library buffers, so smaller writes were flushed or never buffered.
	streamBuffer = 4 * kib
	// The default buffers of stdio and netCDF are a fault only if they take bufferedShare of the run, and bufferedTime
	// nanoseconds of a rank. Else a program that moves whole arrays would have a finding whenever it does little else.
	bufferedShare = 0.1
	bufferedTime  = 1e9
)

func smallTransfers(r *run) {
	isSmall := func(c *digest.Call) bool { return smallCalls(c) > 0 }
	e := r.weigh(func(c *digest.Call) bool {
		return isSmall(c) && r.around(c, isSmall) == nil && (isOwnTransfer(c.Path) || !r.isSharedPiece(c)) &&
			!r.isWholeFile(c)
	}, smallTime)
	if e.sum(smallCalls) < manySmall || !r.matters(e) {
		return
	}
	m := e.focus(func(c *digest.Call, _ int64) int64 { return smallCalls(c) })
	if isOrderly(&m.Counters) && (ratio(r.cost(e), r.runTime) < bufferedShare ||
		r.isBuffered(m.lead) && r.cost(e)/int64(max(m.lead.Spread.Ranks, 1)) < bufferedTime) {
		return
	}
	evidence := fmt.Sprintf("%s made %s.", m.caller(), m.transfers("small "))
	switch lead := m.lead; {
	case lead.Path.IsLibrary() && !m.SelectedKnown() && 2*r.within(lead, (*digest.Path).IsStorage).Calls < lead.Calls:
		evidence = fmt.Sprintf("%s was called %s times, mostly for pieces that went no further than "+
			"the library's cache.",
			lead.Path.Label(), text.Count(m.Calls))
	case m.sum(smallCalls) < m.Calls:
		evidence = fmt.Sprintf("%s made %s, of which %s moved under %s.",
			m.caller(), text.Plural(m.Calls, lead.Path.Op), text.Count(m.sum(smallCalls)), text.Bytes(smallSize))
	}
	r.explain(e, Finding{
		ID: "small-transfers", Title: "Data moves in small pieces", Text: evidence, Advice: r.smallAdvice(m),
	})
}

// isOrderly is true for transfers that go through a file in steps of a buffer's size. The last one is shorter.
func isOrderly(c *digest.Counters) bool {
	return meanSize(c) >= streamBuffer*9/10 && c.Consecutive >= c.Calls*9/10 &&
		2*callsUpTo(c.Sizes[:], profile.SizeBounds[:], kib) < c.Calls
}

// isBuffered is true if a library or a language's runtime chose the size of a system call, and not the program.
func (r *run) isBuffered(c *digest.Call) bool {
	if caller := c.Path.Caller(); caller != c.Path {
		return caller.Layer == profile.LayerStdio || r.isClassic(c)
	}
	return (c.Path.Name == "read" || c.Path.Name == "write" || c.Path.Name == "writev") &&
		r.dialectOf(c).language != inC
}

// isWholeFile is true where a file's few transfers could not have been joined with any other.
func (r *run) isWholeFile(c *digest.Call) bool {
	file := r.files[c.File]
	return file != nil && c.Object == "" && perRank(c.Calls, c) < splitFactor
}

var noFlushing = code{
	c: "Take fflush out of the loop.", cpp: `Take the flush out of the loop: write '\n' in place of std::endl.`,
	fortran: "Take flush out of the loop.", python: "Take flush out of the loop.",
}

const keepNeededFlushes = "If another process reads the file as it grows, keep a flush where it needs the data."

// frequentFlushes finds streams that are flushed after every small record.
func frequentFlushes(r *run) {
	e := r.gather(func(c *digest.Call) bool {
		writes := r.within(c, isSystemWrite)
		return c.Path.Layer == profile.LayerStdio && c.Path.Op == profile.OpSync && c.Path.OutermostIO() &&
			writes.Calls >= manySmall && meanSize(&writes) < smallSize
	})
	if !r.matters(e) {
		return
	}
	m := e.focus(byStake)
	r.explain(e, Finding{
		ID: "small-transfers", Title: "A stream is flushed after every record",
		Text: fmt.Sprintf("%s wrote %s each on average.",
			m.called(), text.Bytes(r.withinAll(m, isSystemWrite).Bytes/m.Calls)),
		Advice: r.dialectOf(m.lead).pick(noFlushing) +
			" The stream is flushed when its buffer is full, and when it is closed. " + keepNeededFlushes,
	})
}

// isSharedPiece is true for part of a larger call that went through MPI-IO. Of a collective call the pieces are MPI's
// choice, unless the ranks' views together leave gaps. Of another call the fault is independent-io.
func (r *run) isSharedPiece(c *digest.Call) bool {
	if c.Path.Layer != profile.LayerMPIIO && c.Path.InCollective() {
		return c.Path.Caller().Layer != profile.LayerMPIIO || 2*c.Bytes > c.EndOffset ||
			c.Calls < splitFactor*r.within(cmp.Or(r.call(c.Path.Caller(), c), c), isOwnTransfer).Calls
	}
	own := r.around(c, func(c *digest.Call) bool { return isOwnTransfer(c.Path) })
	return own != nil && c.Calls >= splitFactor*own.Calls && own.Spread.Ranks > 1 &&
		r.within(own, isIndependentMPIIO).Calls > 0
}

func isIndependentMPIIO(p *digest.Path) bool {
	return p.Layer == profile.LayerMPIIO && p.IsIndependent()
}

// smallCalls counts the small transfers among calls that are not meant to be small.
func smallCalls(c *digest.Call) int64 {
	p, size := c.Path, meanSize(&c.Counters)
	if p.Collective || c.CollectiveAsked > 0 {
		size *= int64(c.Spread.Ranks)
	}
	switch {
	case !p.IsDataTransfer() || p.Layer == profile.LayerStdio || isPosted(p):
		return 0
	// netCDF tries to read each block of a classic file before it writes it, and of a new one gets next to nothing.
	case isSystemRead(p) && p.Caller().Op == profile.OpWrite && (c.Bytes == 0 || p.Parent.Layer == profile.LayerNetCDF):
		return 0
	case c.SelectedKnown() && size < smallSize:
		return c.Calls
	// The size of a library's write is unknown while it lies in the cache, and then its time tells.
	case !c.BytesKnown() && c.Asked == 0 && (!p.IsLibrary() || p.Op != profile.OpWrite):
		return 0
	// A library call has the bytes that left its cache and filters. A slow one may have been large.
	case p.IsLibrary() && (size >= smallSize || !mostlyWithin(c, quickCall)):
		return 0
	case size < smallSize:
		return c.Calls
	case p.Collective:
		return 0
	}
	return callsUpTo(c.Sizes[:], profile.SizeBounds[:], smallSize)
}

// isPosted is true for PnetCDF's nonblocking calls, which a wait later joins.
func isPosted(p *digest.Path) bool {
	return strings.HasPrefix(p.Name, "ncmpi_i") || strings.HasPrefix(p.Name, "ncmpi_bput")
}

// smallTime splits the time of mixed sizes as if a call cost as much as smallSize bytes.
func smallTime(c *digest.Call) int64 {
	if small := smallCalls(c); small < c.Calls {
		return scale(c.Time, small, c.Calls+c.Bytes/smallSize)
	}
	return c.Time
}

// callsUpTo counts the calls in the slots of a histogram that end at or below a limit.
func callsUpTo(slots, bounds []int64, limit int64) (calls int64) {
	for i, bound := range bounds {
		if bound <= limit {
			calls += slots[i]
		}
	}
	return calls
}

// mostlyWithin is true if half of the calls are known to have taken at most so long.
func mostlyWithin(c *digest.Call, time int64) bool {
	return 2*callsUpTo(c.Latencies[:], profile.LatencyBounds[:], time) >= c.Calls
}
