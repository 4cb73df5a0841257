package launchers

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

// readText refuses a pipe, whose content the job would then miss.
// Unlike the launchers, it forgives the byte order mark and line ends of Windows.
func readText(path string) (string, error) {
	const limit = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return "", fmt.Errorf("%q is not a readable plain file of at most 16 MiB", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	return strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n"), err
}

// A fileSyntax says how a launcher reads a file of programs. None knows of any but ASCII white space.
type fileSyntax struct {
	// word matches one word of a line, and comment where the rest of a line is ignored.
	word, comment *regexp.Regexp
	// hasColons is true if a colon starts a new program, and ignoresLines if nothing else does.
	hasColons, ignoresLines bool
	// continuation is a last word that makes the next line go on with the same program.
	continuation string
	// hasShortLines is true if a line cannot take the wrapper, and so the programs must move to the command line.
	hasShortLines bool
}

const (
	spaceSeparated = `[^ \n]+`
	whiteSeparated = `[^\s\v]+`
	wholeLine      = `^\s*#`
)

// fileSyntax follows the source of each launcher, whose releases differ.
func (l *Launch) fileSyntax() fileSyntax {
	compile := regexp.MustCompile
	if l.syntax == openMPI && isBeside(l.path, "orted") {
		// Open MPI 4: parse_appfile in orted_submit.c.
		return fileSyntax{word: compile(spaceSeparated), comment: compile(`#|//`)}
	} else if l.syntax == openMPI {
		// Open MPI 5: prte.c in PRRTE. It has no comments, and would crash on a line that is one.
		return fileSyntax{word: compile(spaceSeparated), comment: compile(wholeLine), hasColons: true,
			hasShortLines: true}
	}
	// Hydra: process_config_token in get_parameters.c, and HYDU_parse_hostfile.
	s := fileSyntax{word: compile(whiteSeparated), comment: compile(`#`), hasColons: true}
	program, _ := os.ReadFile(l.path) // It has its release as a string. The launch fails without it.
	switch {
	case isBeside(l.path, "impi_info"):
		s.word = compile(`"[^"\n]*"[^\s\v]*|` + whiteSeparated)
	case compile(`\x00(4\.2\.\d|4\.3\.0)\w*\x00`).Match(program):
		s.ignoresLines = true
	case compile(`\x00(4\.3\.[1-9]|4\.[4-9]\.\d|[5-9]\.\d\.\d)\w*\x00`).Match(program):
		s.comment, s.continuation = compile(wholeLine), `\`
	}
	return s
}

// An appFile is a file of programs. iotrace only puts the wrapper into a copy of it, and leaves splitting the
// arguments to the launcher.
type appFile struct {
	fileSyntax
	text string
	// starts holds the offsets in text at which programs begin.
	starts []int
	// options are those of the command line, without the one that names the file.
	options []option
	flag    string
}

// split gives each program's words, with its options, and their offsets in the text.
func (f *appFile) split() (apps [][]string, offsets [][]int) {
	isOpen, lineStart := false, 0
	for line := range strings.Lines(f.text) {
		words := f.word.FindAllStringIndex(strings.TrimRight(f.comment.Split(line, 2)[0], " \t\n"), -1)
		for i, at := range words {
			word := line[at[0]:at[1]]
			isLast := i == len(words)-1
			switch {
			case isLast && word == f.continuation:
				continue
			case word == ":" && f.hasColons:
				isOpen = false
				continue
			case !isOpen:
				apps, offsets = append(apps, nil), append(offsets, nil)
			}
			last := len(apps) - 1
			apps[last], offsets[last] = append(apps[last], word), append(offsets[last], lineStart+at[0])
			isOpen = !isLast || f.ignoresLines
		}
		lineStart += len(line)
	}
	return apps, offsets
}

// readAppFile takes the programs from the file that the command line names, if it does.
func (l *Launch) readAppFile() (fault error) {
	named := l.options(l.syntax.appFile)
	if len(named) == 0 {
		return nil
	}
	f := &appFile{fileSyntax: l.fileSyntax(), flag: strings.TrimSuffix(named[0].words[0], "="+named[0].value())}
	if f.text, fault = readText(named[0].value()); fault != nil {
		return fault
	}
	if len(l.apps) > 1 || len(named) > 1 || l.Program() != "" {
		return errors.New("both a file and the command line name programs")
	}
	apps, offsets := f.split()
	if len(apps) == 0 {
		return errors.New("the file of programs is empty")
	}
	f.options = slices.DeleteFunc(l.apps[0].options, func(o option) bool { return has(l.syntax.appFile, o.name) })
	l.apps = nil
	for i, words := range apps {
		a, err := l.readApp(words)
		if l.apps, fault = append(l.apps, a), cmp.Or(fault, err); len(a.command) > 0 {
			f.starts = append(f.starts, offsets[i][len(words)-len(a.command)])
		}
	}
	l.apps[0].options = slices.Concat(f.options, l.apps[0].options)
	if !f.hasShortLines {
		l.file = f
	}
	return fault
}

// wrap returns the arguments that make the launcher read a copy of the file, with the wrapper before each program.
func (f *appFile) wrap(wrapper Wrapper, folder string) (args []string, err error) {
	words := wrapper.wordsWithoutSpaces()
	if slices.ContainsFunc(words, regexp.MustCompile(`[\s\v#]|//`).MatchString) {
		return nil, errors.New("the path of iotrace has a space or a #, which a file of programs cannot hold")
	}
	copied, err := saveWithInserts(f.text, f.starts, strings.Join(words, " ")+" ", folder)
	return append(spelled(f.options), f.flag, copied), err
}

// multiProgramLine matches up to the program, as multi_prog_get_argv in Slurm's slurmstepd reads a line.
var multiProgramLine = regexp.MustCompile(`^[ \t\v\f\r]*[^#\s\v][^\s\v]*[ \t\v\f\r]+`)

// wrapMultiProgram copies the file of srun --multi-prog into a folder, with the wrapper on each line.
func wrapMultiProgram(path string, wrapper Wrapper, extraArgs int, folder string) (copied string, err error) {
	// Slurm cuts off a program's arguments at one limit, and refuses a line at the other.
	const mostWords, longestLine = 127, 16<<10 - 2
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	words := wrapper.Words()
	if slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "'\n") }) {
		return "", errors.New("the path of iotrace cannot be quoted for --multi-prog")
	}
	inserted := "'" + strings.Join(words, "' '") + "' "
	var starts []int
	isContinued, lineStart, count := false, 0, 0
	for line := range strings.Lines(text) {
		if prefix := multiProgramLine.FindString(line); !isContinued && prefix != "" && line[len(prefix):] != "\n" {
			starts, count = append(starts, lineStart+len(prefix)), len(words)+extraArgs-1
		} else if !isContinued {
			count = math.MinInt
		}
		count += len(strings.Fields(line)) // This may be too many, and is never too few.
		if count >= mostWords || count > 0 && len(line)+len(inserted) >= longestLine {
			return "", errors.New("a line for --multi-prog has no room for iotrace within Slurm's limits")
		}
		// Slurm passes over an empty line, even after a backslash.
		isContinued = strings.HasSuffix(line, "\\\n") || isContinued && line == "\n"
		lineStart += len(line)
	}
	return saveWithInserts(text, starts, inserted, folder)
}

func saveWithInserts(text string, offsets []int, inserted, folder string) (path string, err error) {
	var pieces []string
	done := 0
	for _, offset := range append(offsets, len(text)) {
		pieces, done = append(pieces, text[done:offset]), offset
	}
	file, err := os.CreateTemp(folder, "programs-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(strings.Join(pieces, inserted))
	return file.Name(), errors.Join(err, file.Close())
}
