package cluster

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"iotrace/cmd/internal/terminal"
	"iotrace/internal/launchers"
)

// RankCommand is the subcommand of iotrace that stands before each rank.
const RankCommand = "rank"

// undoVariable takes to iotrace what the wrapper's shell changed in the environment.
const undoVariable = "IOTRACE_UNDO"

// wrapper returns the words to put before a program. They run `iotrace rank
// iotrace-job=JOB SETTINGS PROGRAM...` on a node where a bare `iotrace rank`
// succeeds, and elsewhere the program alone, unless tracing is required.
func wrapper(iotrace, job, settings string, isRequired bool) launchers.Wrapper {
	untraced := `shift; unset UNDO; command -v "$1" >/dev/null || exec ./"$@"; exec "$@"`
	if isRequired {
		untraced = `echo "iotrace: $0 does not run on $(uname -n); install it there, or drop --require-all" >&2; ` +
			`exit 125`
	}
	script := `if UNDO=$(exec "$0" RANK 2>/dev/null); then export UNDO; exec "$0" RANK MARK "$@"; fi; ` + untraced
	script = strings.NewReplacer("UNDO", undoVariable, "RANK", RankCommand,
		"MARK", launchers.JobMark+job).Replace(script)
	return launchers.Wrapper{Job: job, Script: script, Args: []string{iotrace, settings}}
}

// An undo leads from the environment that a shell passes on back to the one that it got.
type undo struct {
	Unset []string
	Set   [][]byte
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// Undo is what a bare `iotrace rank` prints. A shell sets some variables, and
// dash drops those whose names it dislikes, such as bash's exported functions.
func Undo(original, passedOn []string) string {
	u := undo{Unset: []string{undoVariable, "_", "SHLVL"}}
	for _, entry := range passedOn {
		if !slices.Contains(original, entry) {
			u.Unset = append(u.Unset, nameOf(entry))
		}
	}
	for _, entry := range original {
		if !slices.Contains(passedOn, entry) || slices.Contains(u.Unset, nameOf(entry)) {
			u.Set = append(u.Set, []byte(entry))
		}
	}
	text, _ := json.Marshal(u) // These types always encode.
	// The kernel would refuse to start iotrace with a variable of 128 KiB.
	if len(text) > 120<<10 {
		return "{}"
	}
	return string(text)
}

// Unwrap returns the environment that the launcher would have given to the command without the wrapper.
func Unwrap(env, command []string) ([]string, error) {
	var u undo
	if err := json.Unmarshal([]byte(launchers.Getenv(env, undoVariable)), &u); err != nil {
		return nil, errors.Join(terminal.ErrOwnUse, err)
	}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		return nameOf(entry) == undoVariable || slices.Contains(u.Unset, nameOf(entry))
	})
	for _, entry := range u.Set {
		env = append(env, string(entry))
	}
	return launchers.Reannounce(env, command, undoVariable), nil
}
