package filter

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/peers"
	"iotrace/reports/internal/text"
)

// Job keeps one job, given by its ID or by its number in the summary.
func Job(p profile.Profile, name string) (profile.Profile, error) {
	ids, id := digest.JobsInOrder(p.Headers()), name
	if number, err := strconv.Atoi(name); err == nil && number >= 1 && number <= len(ids) {
		id = ids[number-1]
	} else if !slices.Contains(ids, name) {
		return nil, fmt.Errorf("no job %q among the profile's %s: give a number from the summary, "+
			"or an ID from --format json",
			name, text.Plural(len(ids), "job"))
	}
	return filtered{
		whole: p,
		note:  "only job " + name + " is shown",
		header: func(header *profile.Header) {
			header.Jobs = where(header.Jobs, func(job profile.Job) bool { return job.ID == id })
		},
		part: func(part *profile.Part) error {
			keepProcesses(part, func(process *profile.Process) bool {
				return process.Job == id && process.Rank != profile.NoRank
			})
			return nil
		},
	}, nil
}

// Ranks keeps the ranks in a list such as "0,4-7", of every job. The headers
// still list the others, which therefore do not count as missing.
func Ranks(p profile.Profile, list string) (profile.Profile, error) {
	selected, err := parseRanks(list)
	if err != nil {
		return nil, err
	}
	var present []int
	var communicates bool
	for _, header := range p.Headers() {
		communicates = communicates || slices.Contains(header.Layers, profile.LayerMPI)
		for _, job := range header.Jobs {
			present = append(present, job.Ranks...)
		}
	}
	if !slices.ContainsFunc(present, selected) {
		slices.Sort(present)
		return nil, fmt.Errorf("no rank %s in the profile: choose from %q",
			list, text.Head(text.Ranges(present), text.Columns))
	}
	// The ranks that are left out are needed to work out who the peers were.
	var resolver *peers.Resolver
	if communicates {
		if resolver, err = peers.Of(p); err != nil {
			return nil, err
		}
	}
	return filtered{
		whole: p,
		note:  "only these ranks are shown: " + list,
		part: func(part *profile.Part) error {
			keepProcesses(part, func(process *profile.Process) bool { return selected(process.Rank) })
			if resolver != nil {
				useWorldRanks(part, resolver)
			}
			return nil
		},
	}, nil
}

func parseRanks(list string) (selected func(rank int) bool, err error) {
	var ranges [][2]int
	for item := range strings.SplitSeq(list, ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(to)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("%q is not a list of ranks: write it like 0,4-7", list)
		}
		ranges = append(ranges, [2]int{first, last})
	}
	return func(rank int) bool {
		return slices.ContainsFunc(ranges, func(r [2]int) bool { return r[0] <= rank && rank <= r[1] })
	}, nil
}

func keepProcesses(part *profile.Part, keep func(*profile.Process) bool) {
	moved := make([]int32, len(part.Processes))
	kept := part.Processes[:0]
	for i := range part.Processes {
		moved[i] = -1
		if keep(&part.Processes[i]) {
			moved[i], kept = int32(len(kept)), append(kept, part.Processes[i])
		}
	}
	part.Processes = kept
	keepEvents(part, func(event *profile.Event) bool {
		event.Process = moved[event.Process]
		return event.Process >= 0
	})
}

func useWorldRanks(part *profile.Part, resolver *peers.Resolver) {
	processes := part.Processes
	for i := range processes {
		process := &processes[i]
		process.Sends = slices.Clone(process.Sends)
		for j, sends := range process.Sends {
			process.Sends[j].Group, process.Sends[j].Peer = profile.WorldGroup,
				int32(resolver.Rank(process, sends.Group, sends.Peer))
		}
	}
	keepEvents(part, func(event *profile.Event) bool {
		if process := &processes[event.Process]; event.Group != profile.UnknownGroup {
			event.Peer = int32(resolver.Rank(process, event.Group, event.Peer))
			event.Source = int32(resolver.Rank(process, event.Group, event.Source))
			event.Group = profile.WorldGroup
		}
		return true
	})
}
