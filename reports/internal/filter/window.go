package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/export"
	"iotrace/reports/internal/text"
)

// Window keeps the calls that began from one moment of the run until before
// another, or until the end if that is 0. A call counts whole, so that
// neighbouring windows add up. Only the time split is cut at the edges.
func Window(p profile.Profile, from, to int64) (profile.Profile, error) {
	headers := p.Headers()
	origin := digest.Origin(headers)
	var end int64
	for i := range headers {
		if !headers[i].HasEvents && len(headers[i].Jobs) > 0 {
			return nil, errors.New("a time window needs each call, and this profile has only totals: " +
				"trace again with --events")
		}
		end = max(end, digest.Shift(&headers[i], origin)+headers[i].Duration)
	}
	switch {
	case from < 0 || to != 0 && to <= from:
		return nil, errors.New("the time window is empty: give a --to that is later than --from")
	case from > end:
		return nil, fmt.Errorf("the run ended after %s: give an earlier --from", text.Duration(end))
	case to == 0 || to > end:
		to = end + 1
	}
	caveats, err := windowCaveats(p)
	if err != nil {
		return nil, err
	}
	return filtered{
		whole:  p,
		header: func(header *profile.Header) { header.Warnings = append(header.Warnings, caveats...) },
		note: fmt.Sprintf("only the calls that began from %s to %s into the run are shown",
			text.Duration(from), text.Duration(to)),
		part: func(part *profile.Part) error {
			shift := digest.Shift(&part.Header, origin)
			return window{from - shift, to - shift}.cut(part)
		},
	}, nil
}

// windowCaveats warns of persistent sends, since the event of their start does not say where they go.
func windowCaveats(p profile.Profile) ([]profile.Warning, error) {
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		for i := range part.Processes {
			for row := range part.Processes[i].AllRows() {
				family := part.Functions[part.Paths[row.Path].Function].Family
				if strings.HasPrefix(family, "MPI_Start") && (row.Bytes > 0 || row.UnknownSizes > 0) {
					const lack = "in a time window, the message tables lack the sends of MPI_Start and MPI_Startall"
					return []profile.Warning{{Incomplete: true, Text: lack}}, nil
				}
			}
		}
	}
	return nil, nil
}

// A window is in the moments of one part.
type window struct{ from, to int64 }

func (w window) holds(moment int64) bool { return w.from <= moment && moment < w.to }

func (w window) clamp(moment int64) int64 { return min(max(moment, w.from), w.to) }

func (w window) clampSpan(span profile.Span) profile.Span {
	if span == (profile.Span{}) {
		return span
	}
	return profile.Span{Start: w.clamp(span.Start), End: w.clamp(span.End)}
}

func (w window) cut(part *profile.Part) error {
	rebuilt := make([]*rebuilder, len(part.Processes))
	outermost := export.Outermost(part)
	for i := range part.Processes {
		rebuilt[i] = newRebuilder(part, &part.Processes[i])
	}
	if part.Events != nil {
		inner := newInnerTimes(part)
		for event, err := range part.Events {
			if err != nil {
				return err
			}
			if part.Functions[part.Paths[event.Path].Function].IsCall() {
				event.SelfTime = inner.selfTime(&event)
			}
			rebuilt[event.Process].add(&event, w, outermost[event.Path])
		}
	}
	for i := range part.Processes {
		process := &part.Processes[i]
		rebuilt[i].replace(process)
		w.cutProcess(process)
	}
	keepEvents(part, func(event *profile.Event) bool { return w.holds(event.Start) })
	return nil
}

func (w window) cutProcess(process *profile.Process) {
	if process.End > w.to || process.End < w.from {
		process.InFlight, process.Signal = nil, 0
	}
	process.Start, process.End = w.clamp(process.Start), w.clamp(process.End)
	process.Init, process.Finalize = w.clampSpan(process.Init), w.clampSpan(process.Finalize)
	// Events do not hold CPU time.
	process.CPUTime = 0
	process.Bins = slices.Clone(process.Bins)
	for i := range process.Bins {
		start := int64(int(process.FirstBin)+i) * process.BinWidth
		if start >= w.to || start+process.BinWidth <= w.from {
			process.Bins[i] = profile.Bin{}
		}
	}
}

// innerTimes adds up the calls inside each open call. A row's self time includes
// the hidden calls on the MPI runtime's own files, and an event's does not.
type innerTimes struct {
	depths []int
	// ended holds, for each thread and depth, the time of the calls whose caller is yet to come.
	ended map[[2]int32]*[]int64
}

func newInnerTimes(part *profile.Part) *innerTimes {
	return &innerTimes{depths: export.Depths(part), ended: map[[2]int32]*[]int64{}}
}

// selfTime must be given every event, in order.
func (t *innerTimes) selfTime(event *profile.Event) int64 {
	depth, ended := t.depths[event.Path], entry(t.ended, [2]int32{event.Process, event.TID})
	for len(*ended) <= depth+1 {
		*ended = append(*ended, 0)
	}
	inner := (*ended)[depth+1]
	*ended = (*ended)[:depth+1]
	(*ended)[depth] += event.Duration
	return max(event.SelfTime, event.Duration-inner)
}
