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

// readHeaders fills in what needs no rows, and returns how many parts list each rank.
func (f *folder) readHeaders(headers []profile.Header) map[RankID]int {
	// The earliest part is the launcher's, which saw the user's own command.
	headers = slices.SortedFunc(slices.Values(headers), func(a, b profile.Header) int {
		return cmp.Or(cmp.Compare(a.Start+a.ClockOffset, b.Start+b.ClockOffset), cmp.Compare(a.ID, b.ID))
	})
	f.Start = Origin(headers)
	listed := map[RankID]int{}
	hosts, unfinished := map[string]bool{}, map[string]bool{}
	var cut []int
	for i := range headers {
		header := &headers[i]
		f.addHeader(header)
		hosts[header.Host] = true
		if !header.Final {
			unfinished[header.Host] = true
		}
		for _, job := range header.Jobs {
			f.sizes[job.ID] = max(f.sizes[job.ID], job.Size)
			for _, rank := range job.Ranks {
				listed[RankID{job.ID, rank}]++
			}
			if !header.Final {
				cut = append(cut, job.Ranks...)
			}
		}
	}
	if len(hosts) < 2 {
		f.ClockUncertainty = 0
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
		f.incomplete("the recording on %s is a snapshot: the job was still running, or its tracer was killed", where)
	}
	return listed
}

func (f *folder) addHeader(header *profile.Header) {
	if len(f.Command) == 0 {
		f.Command = header.Command
	}
	if header.ExitStatus != nil && (f.ExitStatus == nil || *f.ExitStatus == 0) {
		f.ExitStatus = header.ExitStatus
	}
	for _, layer := range header.Layers {
		if !f.Traced(layer) {
			f.Layers = append(f.Layers, layer)
		}
	}
	f.Duration = max(f.Duration, Shift(header, f.Start)+header.Duration)
	if header.ClockUncertainty < 0 || f.ClockUncertainty < 0 {
		f.ClockUncertainty = -1
	} else {
		f.ClockUncertainty = max(f.ClockUncertainty, header.ClockUncertainty)
	}
	f.CallCost = max(f.CallCost, header.CallCost)
	f.SyscallCost = max(f.SyscallCost, header.SyscallCost)
	f.HasEvents = f.HasEvents || header.HasEvents
	for _, warning := range header.Warnings {
		f.warn(warning)
	}
}

func (f *folder) warn(warning profile.Warning) {
	if i, seen := f.warned[warning.Text]; seen {
		f.Warnings[i].Incomplete = f.Warnings[i].Incomplete || warning.Incomplete
		return
	}
	f.warned[warning.Text] = len(f.Warnings)
	f.Warnings = append(f.Warnings, warning)
}

func (f *folder) incomplete(format string, args ...any) {
	f.warn(profile.Warning{Text: fmt.Sprintf(format, args...), Incomplete: true})
}

// warnOfMissingRanks walks the ranks that are there, since a size may be huge.
func (f *folder) warnOfMissingRanks(present []RankID) {
	for _, job := range slices.Sorted(maps.Keys(f.sizes)) {
		size, next, count := f.sizes[job], 0, 0
		var gaps []string
		skipTo := func(rank int) {
			if rank > next {
				gaps = append(gaps, text.Range(next, rank-1))
				count += rank - next
			}
			next = rank + 1
		}
		i, _ := slices.BinarySearchFunc(present, RankID{Job: job}, RankID.Compare)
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
		if len(f.sizes) > 1 {
			which = "in job " + job + ", " + which
		}
		f.incomplete("%s missing (%s of %s): a node was not traced, died or lacked privilege, or its part was not given",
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
