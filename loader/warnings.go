package loader

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/prober"
	"iotrace/loader/internal/records"
)

// lossTexts takes the count of each kind of loss.
var lossTexts = [records.LossKinds]string{
	records.LossNotes:     "%d notes on names, threads and processes were dropped, as the tracer fell behind.",
	records.LossProcesses: "%d processes were not traced, as too many were alive at once.",
	records.LossThreads:   "%d calls were not traced, as too many threads were alive at once.",
	records.LossDepth:     "%d calls were nested too deeply to be counted; their time is in the calls around them.",
	records.LossReturns:   "%d calls never returned (as after a longjmp); they count as failed, and their time is too low.",
	records.LossTailTime:  "%d calls ended in a jump to untraced code, so their time is too low.",
	records.LossNames:     "%d names were too long or too deep, and stand as " + profile.Folded + "; the totals are exact.",
	records.LossFoldedRows: "%d calls were past the limit of rows, so their names are folded into " + profile.Folded +
		"; the totals are exact. Raise --max-rows.",
	records.LossRows:           "%d calls were not counted, as the table of rows was full. Raise --max-rows.",
	records.LossHandles:        "%d handles were not followed, as too many were open; some calls lack their names.",
	records.LossUnnamed:        "%d transfers used a handle whose opening was not seen, and lack its name.",
	records.LossMessages:       "%d messages are missing from the message tables, which were full.",
	records.LossEvents:         "%d events were dropped, as the tracer fell behind; the totals still include those calls.",
	records.LossAsyncIo:        "The job used io_uring or Linux AIO (%d calls); the I/O that these carry is not measured.",
	records.LossNarrowPrograms: "%d system calls of 32-bit programs were not traced.",
	records.LossPrivilegedExec: "%d processes ran a setuid, unreadable or otherwise privileged program, and were not traced from there on.",
}

func incomplete(format string, args ...any) profile.Warning {
	return profile.Warning{Text: fmt.Sprintf(format, args...), Incomplete: true}
}

func (t *Tracer) lossWarnings(readFault error) (warnings []profile.Warning) {
	losses, err := t.kernel.Losses()
	for _, fault := range []error{readFault, err, t.governorFault} {
		if fault != nil {
			warnings = append(warnings, incomplete("Some counters could not be read: %v.", fault))
		}
	}
	for kind, count := range losses {
		if count > 0 {
			warnings = append(warnings, incomplete(lossTexts[kind], count))
		}
	}
	if skipped := t.kernel.SkippedRuns(); skipped > 0 {
		warnings = append(warnings, incomplete("The kernel skipped the tracer %d times, so calls may be missing.", skipped))
	}
	if shed, share := t.ledger.Shed(monotonic()); len(shed) > 0 {
		warnings = append(warnings, incomplete("To bound the overhead, %s went unwatched for %.0f%% of the time. Their rows are estimates, "+
			"and their rare calls and any library loaded in that time may be missing.", some(shed), 100*share))
	}
	if t.ledger.ByTimeAlone {
		warnings = append(warnings, incomplete("Calls that made no reads or writes are estimated from time alone, and can be far off."))
	}
	if t.ledger.Names.Missing > 0 {
		warnings = append(warnings, incomplete("Some names or call paths were lost, and stand as %s.", profile.Folded))
	}
	return warnings
}

func partWarnings(part *profile.Part, probed prober.Status) (warnings []profile.Warning) {
	var mapped []string
	var suspect *profile.Process
	for i := range part.Processes {
		process := &part.Processes[i]
		if process.Rank == profile.NoRank {
			continue
		}
		for r := range process.Rows {
			if row := &process.Rows[r]; part.Functions[part.Paths[row.Path].Function].Op == profile.OpMap && row.Calls > row.Errors {
				mapped = append(mapped, part.Files[row.File].Name)
			}
		}
		if probed.ChangesReturns && diedInsideLibrary(part, process) {
			suspect = process
		}
	}
	if len(mapped) > 0 {
		warnings = append(warnings, incomplete("I/O through mmap is not measured, and the job mapped %s.", some(mapped)))
	}
	if suspect != nil {
		warnings = append(warnings, profile.Warning{Text: fmt.Sprintf(
			"Rank %d died of %s inside a traced call. If it lives without iotrace, an exception or coroutine met a return probe: use --safe-returns.",
			suspect.Rank, unix.SignalName(unix.Signal(suspect.Signal)))})
	}
	return warnings
}

// diedInsideLibrary looks for the ways in which a changed return address kills.
func diedInsideLibrary(part *profile.Part, process *profile.Process) bool {
	inLibrary := func(call profile.OpenCall) bool {
		return part.Functions[part.Paths[call.Path].Function].Layer != profile.LayerPOSIX
	}
	fatal := []unix.Signal{unix.SIGABRT, unix.SIGILL, unix.SIGSEGV, unix.SIGSYS}
	return slices.Contains(fatal, unix.Signal(process.Signal)) && slices.ContainsFunc(process.InFlight, inLibrary)
}

func outlivedWarning(programs []string) profile.Warning {
	return incomplete("Processes of %s outlived the command; their later calls are missing.", some(programs))
}

func some(names []string) string {
	const shown = 3
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
