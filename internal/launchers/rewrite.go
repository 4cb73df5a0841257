package launchers

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// JobMark comes before the name that iotrace gives to a launch, on the command lines of the wrapper around each rank.
const JobMark = "iotrace-job="

// markCommand does nothing in a shell, and has no space.
const markCommand = ":${IFS}"

// A Wrapper is a shell script to put before each program, which it gets after its own Args.
type Wrapper struct {
	// Job names the launch. It and the Script have no single quote.
	Job, Script string
	Args        []string
}

// Words is the wrapper's command line. A tracer finds the job's name in its first bytes.
func (w Wrapper) Words() []string {
	return append([]string{"/bin/sh", "-c", markCommand + JobMark + w.Job + ";" + w.Script}, w.Args...)
}

// wordsWithoutSpaces is for a file in which nothing can be quoted. The shell puts the script together again.
func (w Wrapper) wordsWithoutSpaces() []string {
	w.Script = "eval${IFS}'" + strings.ReplaceAll(w.Script, " ", "'${IFS}'") + "'"
	return w.Words()
}

// MarkedJob returns the job's name in the command line of a wrapper, or of the iotrace that it runs.
func MarkedJob(args []string) string {
	if len(args) < 3 {
		return ""
	}
	job, isMarked := strings.CutPrefix(strings.TrimPrefix(args[2], markCommand), JobMark)
	if !isMarked {
		return ""
	}
	job, _, _ = strings.Cut(job, ";")
	return job
}

func spelled(options []option) (words []string) {
	for _, o := range options {
		words = append(words, o.words...)
	}
	return words
}

// Wrap returns the command line with the wrapper before each program. It may put a file into folder.
func (l *Launch) Wrap(wrapper Wrapper, folder string) ([]string, error) {
	if l.Fault != nil {
		return nil, l.Fault
	}
	line := slices.Clone(l.head)
	if l.file != nil {
		args, err := l.file.wrap(wrapper, folder)
		return append(line, args...), err
	}
	if l.syntax == slurm && len(l.options("J job-name")) == 0 && Getenv(l.env, "SLURM_JOB_NAME") == "" {
		// Slurm would name the job after the wrapper.
		line = append(line, "--job-name="+filepath.Base(l.Program()))
	}
	for i, a := range l.apps {
		if i > 0 {
			line = append(line, ":")
		}
		line = append(line, spelled(a.options)...)
		switch {
		case len(a.command) == 0:
		case l.syntax == slurm && slices.ContainsFunc(a.options, func(o option) bool { return o.name == "multi-prog" }):
			copied, err := wrapMultiProgram(a.command[0], wrapper, len(a.command)-1, folder)
			if err != nil {
				return nil, err
			}
			line = slices.Concat(line, []string{copied}, a.command[1:])
		default:
			line = slices.Concat(line, wrapper.Words(), a.command)
		}
	}
	return line, nil
}

// Again returns a command line that runs another command where the ranks ran,
// and leaves alone the files that took the job's output.
func (l *Launch) Again(command []string) []string {
	line := slices.Clone(l.head)
	if has("time timeout strace", filepath.Base(line[0])) {
		line = line[len(line)-1:]
	}
	if l.syntax == slurm {
		line = append(line, "--job-name=iotrace-merge", "--output=all", "--error=all", "--kill-on-bad-exit=1")
	}
	for i, a := range l.apps {
		if i > 0 {
			line = append(line, ":")
		}
		for _, o := range a.options {
			if !has(l.syntax.ownOutput, o.name) {
				line = append(line, o.words...)
			}
		}
		if len(a.command) > 0 {
			line = append(line, command...)
		}
	}
	return line
}

// Reannounce makes the variables in which Open MPI repeats a rank's command line, for MPI_INFO_ENV, name the rank's own
// command. It does so only if they name a wrapper, which it tells by a word of the wrapper's script.
func Reannounce(env, command []string, scriptWord string) []string {
	if !strings.Contains(Getenv(env, "OMPI_ARGV"), scriptWord) {
		return env
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		return strings.HasPrefix(entry, "OMPI_COMMAND=") || strings.HasPrefix(entry, "OMPI_ARGV=")
	})
	if isVersion4 := Getenv(env, openMPIJobKey) != ""; !isVersion4 {
		// Open MPI 5 splits the arguments at their spaces, and joins them again.
		args := strings.FieldsFunc(strings.Join(command[1:], " "), func(letter rune) bool { return letter == ' ' })
		return append(env, "OMPI_COMMAND="+command[0], "OMPI_ARGV="+strings.Join(args, " "))
	}
	entries := []string{"OMPI_COMMAND=" + filepath.Base(command[0]), "OMPI_ARGV=" + strings.Join(command[1:], " ")}
	return append(env, entries[:min(len(command), 2)]...)
}

// Resolve finds a rank's program as its launcher would have, and returns the arguments that it would have got.
func (r Rank) Resolve(command, env []string) (path string, args []string) {
	isSlurm := !r.LauncherWaits && Getenv(env, "SLURM_STEP_ID") != ""
	path = Find(command[0], env)
	if isSlurm && strings.HasPrefix(command[0], ".") {
		folder, _ := os.Getwd() // Without one the program is not there either.
		path = folder + "/" + command[0]
	}
	if path != "" && isSlurm {
		return path, append([]string{path}, command[1:]...)
	}
	if path = cmp.Or(path, command[0]); !strings.Contains(path, "/") {
		path = "./" + path
	}
	return path, command
}
