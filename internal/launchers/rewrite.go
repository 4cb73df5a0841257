package launchers

import (
	"path/filepath"
	"slices"
)

// Wrap returns the command line with the wrapper before each program. It may put a file into folder.
func (l *Launch) Wrap(wrapper []string, folder string) ([]string, error) {
	if l.Fault != nil {
		return nil, l.Fault
	}
	line := slices.Clone(l.head)
	if l.syntax == slurm && len(l.options("J job-name")) == 0 && Getenv(l.env, "SLURM_JOB_NAME") == "" {
		// Slurm would name the job after the wrapper.
		line = append(line, "--job-name="+filepath.Base(l.Program()))
	}
	for i, a := range l.apps {
		if i > 0 {
			line = append(line, ":")
		}
		for _, o := range a.options {
			line = append(line, o.words...)
		}
		switch {
		case len(a.command) == 0:
		case l.syntax == slurm && slices.ContainsFunc(a.options, func(o option) bool { return o.name == "multi-prog" }):
			copied, err := wrapMultiProgram(a.command[0], wrapper, folder)
			if err != nil {
				return nil, err
			}
			line = slices.Concat(line, []string{copied}, a.command[1:])
		default:
			line = slices.Concat(line, wrapper, a.command)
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
