package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"iotrace/aggregate/profile"
	"iotrace/internal/launchers"
)

func unseen(format string, args ...any) []profile.Warning {
	return []profile.Warning{profile.Incomplete(format, args...)}
}

// UnseenOfCommand warns of ranks that a command started out of its tracer's sight, where iotrace rewrote no launch.
func UnseenOfCommand(part *profile.Part, command, env []string, hasFailed bool) []profile.Warning {
	if warnings := unseenLaunches(part, nil); warnings != nil {
		return warnings
	}
	program := neverRan(part, command, env)
	// The engine may have said why, as for a static program.
	isExplained := func(w profile.Warning) bool {
		return w.Incomplete && strings.Contains(w.Text, filepath.Base(program))
	}
	if program != "" && !slices.ContainsFunc(part.Warnings, isExplained) {
		launcher := filepath.Base(command[0])
		if hasFailed {
			return unseen("%s did not run where iotrace could see it, and %s failed: see its own message. "+
				"Any ranks that it started elsewhere were not traced.", program, launcher)
		}
		return unseen("%s did not run where iotrace could see it. If %s started it elsewhere, "+
			"its ranks were not traced; to trace them, run %s.", program, launcher, launchers.Usage(launcher))
	}
	return nil
}

// UnseenOfRanks warns of what ranks started, for a tracer that follows those ranks and not their launcher.
func UnseenOfRanks(part *profile.Part) []profile.Warning {
	isSpawn := func(path int32) bool {
		return strings.HasPrefix(part.Functions[part.Paths[path].Function].Name, "MPI_Comm_spawn")
	}
	for i := range part.Processes {
		process := &part.Processes[i]
		if slices.ContainsFunc(process.Rows, func(row profile.Row) bool { return isSpawn(row.Path) }) ||
			slices.ContainsFunc(process.InFlight, func(call profile.OpenCall) bool { return isSpawn(call.Path) }) {
			return append(unseenLaunches(part, nil), unseen("The job called MPI_Comm_spawn, and the ranks that it "+
				"spawned are not in this profile. To trace them, have it spawn iotrace -o DIR -- PROGRAM.")...)
		}
	}
	return unseenLaunches(part, nil)
}

// unseenLaunches looks for a program that leaves the node, apart from the launches that are on record.
func unseenLaunches(part *profile.Part, records []record) []profile.Warning {
	accounted := map[int]bool{}
	for _, r := range records {
		if accounted[r.PID] = true; r.PID == os.Getpid() {
			return nil // The command is that launch.
		}
	}
	parents := map[int]int{}
	for i := range part.Processes {
		parents[part.Processes[i].PID] = part.Processes[i].Parent
	}
	var programs []string
	for i := range part.Processes {
		// A pid can be used twice, and so seem to be its own ancestor.
		const deepest = 64
		pid := part.Processes[i].PID
		for depth := 0; pid != 0 && !accounted[pid] && depth < deepest; depth++ {
			pid = parents[pid]
		}
		if !accounted[pid] {
			programs = append(programs, part.Processes[i].Program)
		}
	}
	program, usage := launchers.LeftTheNode(programs)
	if program == "" {
		return nil
	}
	return unseen("%s started processes where iotrace could not see them, so any ranks among them were not traced. "+
		"To trace them, run %s.", program, usage)
}

// neverRan finds the sign of a launcher that iotrace does not know: an argument that is an MPI program, or follows a
// number of ranks, and that no traced process ran, or opened as cp would.
func neverRan(part *profile.Part, command, env []string) string {
	const mostWords, nameLength = 64, 15
	if slices.ContainsFunc(part.Processes, func(p profile.Process) bool { return p.Init != profile.Span{} }) {
		return ""
	}
	hasCount := false
	for i, word := range command[1:min(len(command), mostWords)] {
		if _, err := strconv.Atoi(word); err == nil {
			hasCount = hasCount || slices.Contains([]string{"-n", "-np", "--np", "--ntasks"}, command[i])
		}
		path, name := launchers.Find(word, env), filepath.Base(word)
		if path == "" {
			continue
		}
		ran := func(p profile.Process) bool { return p.Program == name[:min(len(name), nameLength)] }
		if slices.ContainsFunc(part.Processes, ran) {
			hasCount = false // The rest are that program's arguments.
		} else if (launchers.IsLauncher(filepath.Base(command[0])) || !wasOpened(part, path)) &&
			(hasCount || mpiLibraryOf(path, env) != "") {
			return word
		}
	}
	return ""
}

func wasOpened(part *profile.Part, path string) bool {
	path, _ = filepath.Abs(path) // Without a working folder no name matches.
	path, _ = filepath.EvalSymlinks(path)
	return slices.ContainsFunc(part.Processes, func(p profile.Process) bool {
		for row := range p.AllRows() {
			if part.Files[row.File].Name == path && part.Functions[part.Paths[row.Path].Function].Op == profile.OpOpen {
				return true
			}
		}
		return false
	})
}
