package digest

import "iotrace/aggregate/profile"

// A Breakdown divides the time of I/O calls, summed over threads and ranks, by what it went to.
type Breakdown struct {
	// Kernel is the time in system calls, but for those on locks.
	Kernel, Locks int64
	// Ranks is the time spent waiting for other ranks, and exchanging data with them.
	Ranks int64
	// These are work in a library.
	Filters, Conversion, Selections, Formatting int64
	// Other is the rest of the libraries' time. It includes what was not measured: see Digest.MeasuresLibraryWork.
	Other int64
}

// Add adds other to b.
func (b *Breakdown) Add(other Breakdown) {
	*b = Breakdown{
		b.Kernel + other.Kernel, b.Locks + other.Locks, b.Ranks + other.Ranks, b.Filters + other.Filters,
		b.Conversion + other.Conversion, b.Selections + other.Selections, b.Formatting + other.Formatting,
		b.Other + other.Other,
	}
}

// Library is all the work in libraries.
func (b Breakdown) Library() int64 {
	return b.Filters + b.Conversion + b.Selections + b.Formatting + b.Other
}

// Total is all the time.
func (b Breakdown) Total() int64 { return b.Kernel + b.Locks + b.Ranks + b.Library() }

// Breakdown divides the call's SelfTime. It is zero for a call that is neither I/O nor inside any.
func (c *Call) Breakdown() (b Breakdown) {
	switch p := c.Path; {
	case !p.IsIO() && !p.inIO:
	case p.Layer == profile.LayerPOSIX && p.Op == profile.OpLock:
		b.Locks = c.SelfTime
	case p.Layer == profile.LayerPOSIX:
		b.Kernel = c.SelfTime
	case p.Layer == profile.LayerMPI:
		b.Ranks = c.SelfTime
	default:
		left := c.SelfTime
		take := func(time int64) int64 {
			time = min(time, left)
			left -= time
			return time
		}
		b.Filters, b.Conversion = take(c.FilterTime), take(c.ConversionTime)
		b.Selections, b.Formatting, b.Ranks = take(c.SelectionTime), take(c.FormattingTime), take(c.forRanks)
		b.Other = left
	}
	return b
}

// Breakdown divides the row's SelfTime. Its part in the call's time for other ranks is taken to be proportional.
func (r *Row) Breakdown() Breakdown {
	own := Call{Path: r.Call.Path, Counters: r.Counters}
	if r.Call.forRanks > 0 {
		own.forRanks = int64(float64(r.Call.forRanks) / float64(r.Call.SelfTime) * float64(r.SelfTime))
	}
	return own.Breakdown()
}

// Breakdown divides the time of the calls on the file or dataset.
func (u *Usage) Breakdown() (b Breakdown) {
	for _, call := range u.Calls {
		b.Add(call.Breakdown())
	}
	return b
}

// Breakdown divides the time of the calls on the group's files.
func (g *Group) Breakdown() (b Breakdown) {
	for _, file := range g.Files {
		b.Add(file.Breakdown())
	}
	return b
}

// Breakdown divides the time of the ranks' I/O calls.
func (d *Digest) Breakdown() (b Breakdown) {
	for _, call := range d.Calls {
		b.Add(call.Breakdown())
	}
	return b
}

// bookWaits finds the parts of the libraries' own time that went to other ranks.
func (d *Digest) bookWaits() {
	// What a collective MPI-IO call does beside its system calls is to exchange data and to wait.
	for _, call := range d.Calls {
		p := call.Path
		if p.Layer == profile.LayerMPIIO && call.Spread.Ranks > 1 && (p.Collective || call.mayHoldRanks()) {
			call.forRanks = call.SelfTime
		}
	}
	// HDF5 and netCDF also communicate by themselves. A wait that the calls inside do not explain was spent there.
	unexplained := map[operation]int64{}
	for _, wait := range d.Waits {
		unexplained[operation{wait.Call.Path, wait.Call.File, wait.Call.Object}] = wait.Time
	}
	eachWaitAround := func(visit func(*Call, operation)) {
		for _, call := range d.Calls {
			for p := call.Path; p != nil && len(unexplained) > 0; p = p.Parent {
				if at := (operation{p, call.File, call.Object}); unexplained[at] > 0 {
					visit(call, at)
				}
			}
		}
	}
	eachWaitAround(func(call *Call, at operation) { unexplained[at] -= call.Breakdown().Ranks })
	eachWaitAround(func(call *Call, at operation) {
		time := min(unexplained[at], call.Breakdown().Other)
		call.forRanks, unexplained[at] = call.forRanks+time, unexplained[at]-time
	})
}
