package aggregate

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"iotrace/aggregate/profile"
)

// driftDivisor allows two free-running clocks to part by 100 µs a second.
const driftDivisor = 10_000

// A barrier is a job's MPI_Init or MPI_Finalize. No rank leaves it before all
// have entered, so there is a moment at which all of them are inside.
type barrier struct {
	job   string
	isEnd bool
}

// bounds hold a moment or an offset, in nanoseconds.
type bounds struct{ low, high int64 }

func (b bounds) meet(other bounds) (common bounds, ok bool) {
	common = bounds{max(b.low, other.low), min(b.high, other.high)}
	return common, common.low <= common.high
}

// alignClocks leaves alone hosts that know their own error, as under NTP.
// Otherwise it reads the profile once, to compare their clocks at the barriers.
func alignClocks(p profile.Profile) (profile.Profile, error) {
	headers := p.Headers()
	ranked := slices.DeleteFunc(slices.Clone(headers), func(h profile.Header) bool { return !hasRanks(h) })
	if !slices.ContainsFunc(ranked, func(h profile.Header) bool { return h.ClockUncertainty < 0 }) ||
		!slices.ContainsFunc(ranked, func(h profile.Header) bool { return h.Host != ranked[0].Host }) ||
		headers[0].Run != headers[len(headers)-1].Run {
		return p, nil
	}
	barriers, drift, err := readBarriers(p)
	if err != nil {
		return nil, err
	}
	offsets := offsetsFrom(barriers, drift)
	for i := range headers {
		h := &headers[i]
		offset, known := offsets[h.Host]
		switch {
		case known:
			// A clock that may be right is left as it is.
			if h.ClockOffset = 0; offset.low > 0 || offset.high < 0 {
				h.ClockOffset = offset.low + (offset.high-offset.low)/2
			}
			h.ClockUncertainty = max(offset.high-h.ClockOffset, h.ClockOffset-offset.low)
		case hasRanks(*h):
			h.ClockUncertainty = -1
		}
	}
	return aligned{p, headers}, nil
}

func hasRanks(h profile.Header) bool {
	return slices.ContainsFunc(h.Jobs, func(job profile.Job) bool { return len(job.Ranks) > 0 })
}

// readBarriers bounds each barrier's moment on each host's clock.
func readBarriers(p profile.Profile) (barriers map[barrier]map[string]bounds, drift int64, err error) {
	barriers = map[barrier]map[string]bounds{}
	for part, err := range p.Parts() {
		if err != nil {
			return nil, 0, err
		}
		drift = max(drift, part.Duration/driftDivisor)
		for i := range part.Processes {
			process := &part.Processes[i]
			spans := map[barrier]profile.Span{{process.Job, false}: process.Init, {process.Job, true}: process.Finalize}
			for m, span := range spans {
				if span.End == 0 || process.Rank == profile.NoRank {
					continue
				}
				if barriers[m] == nil {
					barriers[m] = map[string]bounds{}
				}
				inside := bounds{part.Start + span.Start, part.Start + span.End}
				if earlier, seen := barriers[m][part.Host]; seen {
					inside, _ = inside.meet(earlier)
				}
				barriers[m][part.Host] = inside
			}
		}
	}
	// Ranks of one host that were never inside together show that this MPI does not wait there.
	maps.DeleteFunc(barriers, func(_ barrier, hosts map[string]bounds) bool {
		return len(hosts) < 2 || slices.ContainsFunc(slices.Collect(maps.Values(hosts)), func(b bounds) bool {
			return b.low > b.high
		})
	})
	return barriers, drift, nil
}

// offsetsFrom bounds what takes each host's clock to that of the first, through the jobs that hosts share.
func offsetsFrom(barriers map[barrier]map[string]bounds, drift int64) map[string]bounds {
	order := slices.SortedFunc(maps.Keys(barriers), func(a, b barrier) int {
		return cmp.Or(cmp.Compare(a.job, b.job), map[bool]int{false: -1, true: 1}[a.isEnd])
	})
	offsets := map[string]bounds{}
	for known := -1; known < len(offsets); {
		known = len(offsets)
		for _, m := range order {
			hosts := slices.Sorted(maps.Keys(barriers[m]))
			if len(offsets) == 0 {
				offsets[hosts[0]] = bounds{}
			}
			at := slices.IndexFunc(hosts, func(host string) bool { _, ok := offsets[host]; return ok })
			if at < 0 {
				continue
			}
			anchor, there := offsets[hosts[at]], barriers[m][hosts[at]]
			for _, host := range slices.Delete(hosts, at, at+1) {
				here := barriers[m][host]
				offset := bounds{
					anchor.low + there.low - here.high - drift,
					anchor.high + there.high - here.low + drift,
				}
				if earlier, seen := offsets[host]; !seen {
					offsets[host] = offset
				} else if common, ok := offset.meet(earlier); ok {
					offsets[host] = common
				} else {
					// The clock was set in between, so either may hold.
					offsets[host] = bounds{min(offset.low, earlier.low), max(offset.high, earlier.high)}
				}
			}
		}
	}
	return offsets
}

// aligned is a profile with other headers.
type aligned struct {
	stored  profile.Profile
	headers []profile.Header
}

func (a aligned) Headers() []profile.Header { return slices.Clone(a.headers) }

func (a aligned) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		i := 0
		for part, err := range a.stored.Parts() {
			if err == nil {
				part.Header = a.headers[i]
			}
			if i++; !yield(part, err) {
				return
			}
		}
	}
}
