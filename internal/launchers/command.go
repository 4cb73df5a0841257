package launchers

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Launch is a launcher's command line.
type Launch struct {
	*launcher
	// head ends with the launcher, and path is where that is.
	head []string
	path string
	apps []app
	env  []string
	// file, if set, is where the launcher reads the programs.
	file *appFile
	// Fault, if set, says why the ranks cannot be wrapped.
	Fault error
}

// An app is what stands between the colons of a command line.
type app struct {
	options []option
	command []string
}

// Parse returns nil unless the command is a launcher, with or without a prefix such as time.
func Parse(command, env []string) *Launch {
	at := slices.IndexFunc(command, func(word string) bool { return slices.Contains(Commands(), filepath.Base(word)) })
	if at < 0 || at > 0 && !has(prefixes, filepath.Base(command[0])) {
		return nil
	}
	l := &Launch{head: command[:at+1], env: slices.Concat(env, command[:at])}
	if l.path = Find(command[at], l.env); l.path == "" {
		return nil
	}
	l.launcher = identify(filepath.Base(command[at]), l.path)
	if l.Fault = l.read(command[at+1:]); l.Fault == nil {
		l.Fault = l.readAppFile()
	}
	if l.Fault == nil && l.Program() == "" {
		return nil // It only prints its help or version.
	}
	l.Fault = cmp.Or(l.obstacle(), l.Fault)
	return l
}

// obstacle is a setting under which a wrapper would change the job, or be of no use.
func (l *Launch) obstacle() error {
	if moving := l.options(l.syntax.movesProgram); len(moving) > 0 {
		return fmt.Errorf("%s would apply to iotrace, and not to the program", moving[0].words[0])
	}
	if name := l.syntax.movingVariable; name != "" && Getenv(l.env, name) != "" {
		return fmt.Errorf("%s would apply to iotrace, and not to the program", name)
	}
	if detaching := l.options(l.syntax.detaches); len(detaching) > 0 {
		return fmt.Errorf("%s returns before the ranks have ended", detaching[0].words[0])
	}
	return nil
}

// Name is the launcher's, as a user would type it.
func (l *Launch) Name() string { return filepath.Base(l.head[len(l.head)-1]) }

// OnlyPrints is true for the arguments with which a launcher prints its help or version, and starts nothing.
func OnlyPrints(args []string) bool {
	isQuery := func(arg string) bool { return has("h help usage V version info", strings.TrimLeft(arg, "-")) }
	return len(args) == 0 || slices.ContainsFunc(args, isQuery)
}

func (l *Launch) read(words []string) (fault error) {
	for {
		end := slices.Index(words, ":")
		if end < 0 {
			end = len(words)
		}
		a, err := l.readApp(words[:end])
		l.apps, fault = append(l.apps, a), cmp.Or(fault, err)
		if end == len(words) {
			return fault
		}
		words = words[end+1:]
	}
}

// readApp takes the word after an unknown option for its value, unless it is a program. It fails if that is ambiguous.
func (l *Launch) readApp(words []string) (a app, err error) {
	isOption := func() bool { return len(words) > 0 && len(words[0]) > 1 && words[0][0] == '-' }
	isProgram := func(word string) bool { return FindRankProgram(word, l.env) != "" }
	doubt, mayBeValue := "", false
	for isOption() {
		if words[0] == "--" {
			a.options, words = append(a.options, option{words: words[:1]}), words[1:]
			doubt = ""
			break
		}
		o := l.syntax.readOption(words)
		all := words
		words = words[len(o.words):]
		if !o.isSure && len(words) > 0 && !isOption() {
			doubt = o.words[0]
			if mayBeValue = isProgram(words[0]); !mayBeValue {
				o.words, words = all[:2], words[1:]
			}
		}
		a.options = append(a.options, o)
	}
	a.command = words
	if doubt != "" &&
		(len(words) == 0 || !isProgram(words[0]) || mayBeValue && slices.ContainsFunc(words[1:], isProgram)) {
		err = fmt.Errorf("it is unclear whether %q takes a value", doubt)
	}
	return a, err
}

func (l *Launch) options(names string) (found []option) {
	for _, a := range l.apps {
		for _, o := range a.options {
			if has(names, o.name) {
				found = append(found, o)
			}
		}
	}
	return found
}

// Program is the first that the launcher starts, if that is known.
func (l *Launch) Program() string {
	for _, a := range l.apps {
		if len(a.command) > 0 {
			return a.command[0]
		}
	}
	return ""
}

// Size is the number of ranks, or 0 if the command line leaves that to the launcher.
func (l *Launch) Size() (size int) {
	for _, a := range l.apps {
		var count uint64
		for _, o := range a.options {
			if has(l.syntax.count, o.name) {
				count, _ = strconv.ParseUint(o.value(), 10, 23) // The launcher refuses a bad one.
			}
		}
		if size += int(count); count == 0 && len(a.command) > 0 || size >= 1<<23-1 {
			return 0
		}
	}
	return size
}

// Find returns the executable file that a name stands for, or nothing.
func Find(name string, env []string) string {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		candidates = nil
		for _, folder := range filepath.SplitList(Getenv(env, "PATH")) {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path
		}
	}
	return ""
}

// FindRankProgram is Find for a launcher, which also looks in the working folder.
func FindRankProgram(name string, env []string) string {
	if path := Find(name, env); path != "" || strings.Contains(name, "/") {
		return path
	}
	return Find("./"+name, nil)
}

// Getenv returns the last value of a variable in env.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
