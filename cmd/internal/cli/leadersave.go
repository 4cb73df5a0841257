package cli

import (
	"fmt"
	"slices"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/node"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/spread"
	"iotrace/reports"
)

func (r *nodeRecorder) Record(wait func() node.Pause) (answer node.Answer) {
	if r.session == nil {
		wait()
		return answer
	}
	var pause node.Pause
	var tracer session.Tracer = r.idle
	if r.fault == nil {
		tracer = amended{r.tracer, spread.StampClock}
	}
	fault := r.session.Record(pausing{tracer, &pause}, func() *int {
		if pause = wait(); r.Plan != nil {
			return nil // The launcher's status is the one that counts.
		}
		return pause.Status
	})
	if pause.IsFinal && r.Plan == nil {
		answer.Text = r.farewell(pause, fault)
	}
	return answer
}

// pausing finishes its tracer only when no rank can come any more.
type pausing struct {
	session.Tracer
	pause *node.Pause
}

func (p pausing) Finish() *profile.Part {
	if p.pause.HasAll {
		return p.Tracer.Finish()
	}
	part := p.Snapshot()
	isRunning := func(process profile.Process) bool { return process.End >= part.Duration }
	if part.Final = p.pause.IsFinal; part.Final && slices.ContainsFunc(part.Processes, isRunning) {
		part.Warnings = append(part.Warnings, profile.Warning{Text: "Processes outlived their ranks; their later calls are missing.", Incomplete: true})
	}
	return part
}

// farewell is the report if this node had the whole job, and else rank 0's node says how to get it.
func (r *nodeRecorder) farewell(pause node.Pause, fault error) string {
	var text strings.Builder
	isWholeJob := r.Seat.OnNode > 0 && r.Seat.OnNode == r.Seat.Size
	switch {
	case fault != nil:
		fmt.Fprintln(&text, "iotrace: this node's part could not be saved:", fault)
	case r.session.Path != r.session.Planned:
		fmt.Fprintf(&text, "iotrace: %s could not be written, so this node's part is %s\n", printable(r.session.Planned), printable(r.session.Path))
	case r.flags.quiet || r.fault != nil:
	case isWholeJob && pause.HasAll:
		if err := reports.Write(&text, r.session.Profile(), r.flags.format, reports.Options{}); err != nil {
			fmt.Fprintln(&text, "iotrace:", err)
		} else if r.flags.format == "summary" {
			fmt.Fprintln(&text, "Profile:", printable(r.session.Path))
		}
	case !isWholeJob && r.hasFirst && !r.hasTold:
		r.hasTold = true
		fmt.Fprintln(&text, "iotrace: for the report, run iotrace report", printable(r.flags.output))
	}
	return text.String()
}
