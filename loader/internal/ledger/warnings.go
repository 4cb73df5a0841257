package ledger

import (
	"slices"

	"iotrace/aggregate/profile"
	"iotrace/internal/launchers"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
)

// lossTexts takes the count of each kind of loss.
var lossTexts = [records.LossKinds]string{
	records.LossNotes: "iotrace fell behind and lost %d of its records, so some names, threads or processes may " +
		"be missing.",
	records.LossProcesses: "%d processes were not traced, as too many were alive at once.",
	records.LossThreads:   "%d calls were not traced, as too many threads were alive at once.",
	records.LossDepth:     "%d calls were nested too deeply to be counted. Their time is in the calls around them.",
	records.LossReturns: "%d calls never returned (as after a longjmp). They count as failed, " +
		"and their time is too low.",
	records.LossUnfinished: "%d calls never returned and were not counted, as a signal handler jumped out of them " +
		"or their thread was cancelled.",
	records.LossTailTime: "%d calls ended in a jump to untraced code, so their time is too low.",
	records.LossNames: "%d names were too long or too deep, and are shown as " + profile.Folded +
		". The totals are exact.",
	records.LossFoldedRows: "%d calls were past the limit of rows, so their names are shown as " + profile.Folded +
		". The totals are exact. To keep more names, raise --max-rows, and ulimit -v if it is set.",
	records.LossRows: "%d calls were not counted, as there was no room for their rows. Raise --max-rows, and " +
		"ulimit -v and -l if they are set.",
	records.LossHandles: "%d handles were not followed, as too many were open, so some calls lack their names.",
	records.LossUnnamed: "%d transfers used a file or dataset that iotrace did not see being opened, so they have " +
		"no name.",
	records.LossMessages: "%d messages are missing from the message tables, which were full.",
	records.LossEvents:   "%d events were dropped, as iotrace fell behind. The totals still include those calls.",
	records.LossAsyncIo: "The job used io_uring in a way that is not measured here (%d calls). " +
		"The bpf engine measures it on Linux 6.1 and later.",
	records.LossUringOperations: "%d io_uring requests that open, rename or otherwise manage files are not measured.",
	records.LossResults: "The results of %d io_uring or Linux AIO requests were not seen, " +
		"so their bytes and times are missing.",
	records.LossLateResults: "The results of %d io_uring or Linux AIO requests were seen only at the program's " +
		"next system call, so their latency is too high.",
	records.LossSharedTags: "%d io_uring or Linux AIO requests had the same user data as another that was under way, " +
		"so their results may be swapped.",

	records.LossNarrowPrograms: "%d system calls of 32-bit programs were not traced.",
	records.LossPrivilegedExec: "%d processes ran a setuid, unreadable or otherwise privileged program, " +
		"and were not traced from there on.",
}

// warnings adds to the source's own. running names the programs that had not ended before the counters were read.
func (l *Ledger) warnings(part *profile.Part, counters *engine.Counters, running []string) []profile.Warning {
	warnings := slices.Clone(counters.Warnings)
	warn := func(format string, args ...any) { warnings = append(warnings, profile.Incomplete(format, args...)) }
	for kind, count := range counters.Losses {
		// While the job runs, some requests are always under way.
		if count > 0 && (part.Final || kind != records.LossResults) {
			warn(lossTexts[kind], count)
		}
	}
	if shed, share := l.shedFunctions(engine.Now()); len(shed) > 0 {
		warn("To bound the overhead, %s went unwatched for %.0f%% of the time. Their rows are estimates, "+
			"and their rare calls and any library loaded in that time may be missing.", engine.List(shed), 100*share)
	}
	if l.byTimeAlone {
		warn("Calls that made no reads or writes are estimated from time alone, and can be far off.")
	}
	if l.names.Missing > 0 {
		warn("Some names or call paths were lost, and are shown as %s.", profile.Folded)
	}
	for kind, count := range []int{len(l.folded), l.foldedObjects} {
		if count > 0 {
			warn("The job used more than %d %s, so the other %d are added up by folder, as %s. "+
				"The totals are exact. Raise --max-rows to keep more names.",
				l.nameLimit(), []string{"files", "datasets"}[kind], count, profile.Folded)
		}
	}
	if files := l.filesInDoubt(); len(files) > 0 {
		doubt := profile.Incomplete("A collective call on %s met the end of the file or a full disk. "+
			"The file's bytes are exact, but what each rank moved is unknown.", engine.List(files))
		if spansNodes(part) {
			doubt.Text += " Ranks on other nodes show what they asked for."
		}
		doubt.Incomplete = spansNodes(part)
		warnings = append(warnings, doubt)
	}
	if files := l.filesWithNamelessData(part); len(files) > 0 {
		warn("Some datasets in %s were used by reference or number, and their names could not be read from the file.",
			engine.List(files))
	}
	var mapped, estimated, late []string
	for i := range part.Processes {
		process := &part.Processes[i]
		if process.Rank != profile.NoRank || !launchers.IsLauncher(process.Program) {
			mapped = append(mapped, mappedFiles(part, process, false)...)
			estimated = append(estimated, mappedFiles(part, process, true)...)
		}
		if process.Rank != profile.NoRank && counters.Late[process.PID] {
			late = append(late, process.Program)
		}
	}
	if len(mapped) > 0 {
		warn("I/O through mmap is not measured, and the job mapped %s. The bpf engine estimates it on x86-64.",
			engine.List(mapped))
	}
	if len(estimated) > 0 {
		warn("The bytes that moved through mmap are estimated from page faults, for %s.", engine.List(estimated))
	}
	if len(late) > 0 {
		warn("Processes of %s joined later and were found by polling, so their first calls may be missing.",
			engine.List(late))
	}
	if part.Final && !l.info.Attached && len(running) > 0 {
		warn("Processes of %s outlived the command; their later calls are missing.", engine.List(running))
	}
	if l.options.Warnings != nil {
		warnings = append(warnings, l.options.Warnings()...)
	}
	return warnings
}

// mappedFiles names the files whose page faults were watched, or those whose faults were not.
func mappedFiles(part *profile.Part, process *profile.Process, watched bool) (files []string) {
	for row := range process.AllRows() {
		if part.Functions[part.Paths[row.Path].Function].Op == profile.OpMap && row.Calls > row.Errors &&
			watched == (row.UnknownSizes == 0) {
			files = append(files, part.Files[row.File].Name)
		}
	}
	return files
}

func (l *Ledger) filesWithNamelessData(part *profile.Part) (files []string) {
	for row := range rowsOf(part) {
		if row.Calls > row.Errors && isTransfer(l.called(row.Path)) && l.paths[row.Path].Data &&
			l.names.IsNameless(l.objects[row.Object]) {
			files = append(files, part.Files[row.File].Name)
		}
	}
	return files
}
