package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/text"
)

// Origin is the earliest start of any part, in Unix nanoseconds on the common clock.
func Origin(headers []profile.Header) int64 {
	var origin int64
	for i := range headers {
		if start := headers[i].Start + headers[i].ClockOffset; i == 0 || start < origin {
			origin = start
		}
	}
	return origin
}

// Shift is what turns a part's moments into moments since origin.
func Shift(header *profile.Header, origin int64) int64 {
	return header.Start + header.ClockOffset - origin
}

// EngineBPF is the engine of all parts that name none.
const EngineBPF = "bpf"

// EngineOf names the engine that recorded a part.
func EngineOf(header *profile.Header) string { return cmp.Or(header.Engine, EngineBPF) }

// readHeaders fills in what needs no rows, and returns how many parts list each rank.
func (b *builder) readHeaders(headers []profile.Header) map[RankID]int {
	// The earliest part is the launcher's, which saw the user's own command.
	headers = slices.SortedFunc(slices.Values(headers), func(x, y profile.Header) int {
		return cmp.Or(cmp.Compare(x.Start+x.ClockOffset, y.Start+y.ClockOffset), cmp.Compare(x.ID, y.ID))
	})
	b.Start = Origin(headers)
	listed := map[RankID]int{}
	hosts, unfinished := map[string]bool{}, map[string]bool{}
	var cut []int
	for i := range headers {
		header := &headers[i]
		b.addHeader(header)
		hosts[header.Host] = true
		if !header.Final {
			unfinished[header.Host] = true
		}
		for _, job := range header.Jobs {
			b.sizes[job.ID] = max(b.sizes[job.ID], job.Size)
			for _, rank := range job.Ranks {
				listed[RankID{job.ID, rank}]++
			}
			if !header.Final {
				cut = append(cut, job.Ranks...)
			}
		}
	}
	if len(hosts) < 2 {
		b.ClockUncertainty = 0
	}
	if len(unfinished) > 0 {
		where := some(slices.Sorted(maps.Keys(unfinished)))
		if slices.Sort(cut); len(cut) > 0 && len(unfinished) < len(hosts) {
			noun := "ranks"
			if len(cut) == 1 {
				noun = "rank"
			}
			where += fmt.Sprintf(" (%s %s)", noun, text.Ranges(cut))
		}
		b.incomplete("the recording on %s is a snapshot: the job was still running, or its tracer was killed", where)
	}
	return listed
}

func (b *builder) addHeader(header *profile.Header) {
	if len(b.Command) == 0 {
		b.Command = header.Command
	}
	if header.ExitStatus != nil && (b.ExitStatus == nil || *b.ExitStatus == 0) {
		b.ExitStatus = header.ExitStatus
	}
	for _, layer := range header.Layers {
		if !b.Traced(layer) {
			b.Layers = append(b.Layers, layer)
		}
	}
	b.Duration = max(b.Duration, Shift(header, b.Start)+header.Duration)
	if header.ClockUncertainty < 0 || b.ClockUncertainty < 0 {
		b.ClockUncertainty = -1
	} else {
		b.ClockUncertainty = max(b.ClockUncertainty, header.ClockUncertainty)
	}
	b.calibrated = b.calibrated || header.CallCost > 0 || header.SyscallCost > 0
	// A part without ranks may be a launcher's, which traced nothing.
	hasRanks := slices.ContainsFunc(header.Jobs, func(job profile.Job) bool { return len(job.Ranks) > 0 })
	if engine := EngineOf(header); hasRanks && !slices.Contains(b.Engines, engine) {
		b.Engines = append(b.Engines, engine)
	}
	if header.MPIIO != "" && !slices.Contains(b.MPIIO, header.MPIIO) {
		b.MPIIO = append(b.MPIIO, header.MPIIO)
	}
	b.HasEvents = b.HasEvents || header.HasEvents
	for _, warning := range header.Warnings {
		b.warn(warning)
	}
}

func (b *builder) warn(warning profile.Warning) {
	if i, seen := b.warned[warning.Text]; seen {
		b.Warnings[i].Incomplete = b.Warnings[i].Incomplete || warning.Incomplete
		return
	}
	b.warned[warning.Text] = len(b.Warnings)
	b.Warnings = append(b.Warnings, warning)
}

func (b *builder) incomplete(format string, args ...any) {
	b.warn(profile.Incomplete(format, args...))
}

// warnOfMissingRanks looks for gaps between the ranks that are present, since a job's size may be huge.
func (b *builder) warnOfMissingRanks(present []RankID) {
	for _, job := range slices.Sorted(maps.Keys(b.sizes)) {
		size, next, count := b.sizes[job], 0, 0
		var gaps []string
		skipTo := func(rank int) {
			if rank > next {
				gaps = append(gaps, text.Range(next, rank-1))
				count += rank - next
			}
			next = rank + 1
		}
		i, _ := slices.BinarySearchFunc(present, RankID{Job: job}, b.order.compare)
		for ; i < len(present) && present[i].Job == job && present[i].Rank < size; i++ {
			skipTo(present[i].Rank)
		}
		if skipTo(size); count == 0 {
			continue
		}
		which := "rank " + gaps[0] + " is"
		if count > 1 {
			which = "ranks " + strings.Join(gaps, ",") + " are"
		}
		if len(b.sizes) > 1 {
			which = "in job " + job + ", " + which
		}
		b.incomplete("%s missing (%s of %s): a node was not traced or went down, or its profile was not given",
			which, text.Count(count), text.Count(size))
	}
}

// some names the first few of a list.
func some(names []string) string {
	const few = 5
	if len(names) > few {
		return fmt.Sprintf("%s and %s more", strings.Join(names[:few], ", "), text.Count(len(names)-few))
	}
	return strings.Join(names, ", ")
}
