package launchers

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// ScriptSpreads is true if the command is a script that seems to start ranks on
// other nodes. It errs on the side of leaving a script alone.
func ScriptSpreads(command, env []string) bool {
	text := scriptText(command, env)
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) }
	commands := func(isRemote bool) string {
		names := column(func(l *launcher) string {
			return listIf(l.syntax != nil && l.isRemote == isRemote, l.commands)
		})
		return `\b(` + strings.Join(names, "|") + `)\b`
	}
	srun, mpirun := commands(true), commands(false)
	switch {
	case text == "":
		return false
	// A script that asks where its launcher is installed must get the true answer.
	case matches("(\\$\\(|`) *(which|command -v|type -[pP]) +(" + srun + "|" + mpirun + ")"):
		return false
	}
	return isAllocated(env) || matches(srun) || matches(mpirun) && Getenv(env, "SLURM_JOB_ID") != "" ||
		matches(mpirun) &&
			matches(`[\s"'=(]--?(H|hosts?|hostfile|machinefile|rankfile|app|configfile)\b|HOST_FILE|_hostfile`) ||
		matches(mpirun+`[^\n;&|]* -f `)
}

// scriptText is the arguments and the script of an interpreter, without the lines of comment.
func scriptText(command, env []string) string {
	at := 0
	isScript := func(word string) bool { return strings.HasPrefix(textOf(Find(word, env)), "#!") }
	if has(prefixes, filepath.Base(command[0])) {
		at = slices.IndexFunc(command, func(word string) bool {
			return has(interpreters, filepath.Base(word)) || isScript(word)
		})
	}
	if at < 0 {
		return ""
	}
	text := textOf(Find(command[at], env))
	if has(interpreters, filepath.Base(command[at])) {
		script := slices.IndexFunc(command[at+1:], func(word string) bool { return !strings.HasPrefix(word, "-") })
		text = textOf(command[at+1+script])
	} else if text == "" {
		return ""
	}
	text = strings.Join(command[at+1:], " ") + "\n" + strings.ReplaceAll(text, "\\\n", " ")
	return regexp.MustCompile(`(?m)^\s*#.*`).ReplaceAllString(text, "")
}

// textOf is empty for a program in binary form.
func textOf(path string) string {
	if text, err := readText(path); err == nil && !strings.Contains(text, "\x00") {
		return text
	}
	return ""
}
