package launchers

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// readText refuses a pipe, whose content the job would then miss.
func readText(path string) (string, error) {
	const limit = 16 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return "", fmt.Errorf("%q is no readable plain file of at most 16 MiB", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

// linesOf gives the words of each line that is more than a comment.
func linesOf(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, words)
		}
	}
	return lines
}

// readAppFile moves the programs of a file onto the command line, where the wrapper can be quoted.
func (l *Launch) readAppFile() error {
	named := l.options(l.syntax.appFile)
	if len(named) == 0 {
		return nil
	}
	text, err := readText(named[0].value())
	if err != nil {
		return err
	}
	// Open MPI reads // as a comment, and a command line's options for one program would change their meaning.
	if len(l.apps) > 1 || l.Program() != "" || strings.ContainsAny(text, `"'\`) ||
		l.syntax == openMPI && (strings.Contains(text, "//") || len(l.options("c n np H host hostfile machinefile wd wdir x")) > 0) {
		return errors.New("the file of programs cannot be moved onto the command line")
	}
	var words []string
	for _, o := range l.apps[0].options {
		if !has(l.syntax.appFile, o.name) {
			words = append(words, o.words...)
		}
	}
	for _, line := range linesOf(text) {
		if words = append(words, line...); line[len(line)-1] != ":" {
			words = append(words, ":")
		}
	}
	if len(linesOf(text)) == 0 {
		return errors.New("the file of programs is empty")
	}
	l.apps = nil
	return l.read(words[:len(words)-1])
}

// wrapMultiProgram copies the file of srun --multi-prog into a folder, with the wrapper on each line.
func wrapMultiProgram(path string, wrapper []string, folder string) (copied string, err error) {
	text, err := readText(path)
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(wrapper, func(word string) bool { return strings.ContainsAny(word, "'\\%\n") }) {
		return "", errors.New("the path of iotrace cannot be quoted for --multi-prog")
	}
	var wrapped strings.Builder
	isContinued := false
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && words[0][0] != '#' && !isContinued {
			line = words[0] + " '" + strings.Join(wrapper, "' '") + "'" + strings.TrimPrefix(strings.TrimLeft(line, " \t"), words[0])
		}
		wrapped.WriteString(line)
		isContinued = strings.HasSuffix(line, "\\\n")
	}
	file, err := os.CreateTemp(folder, "multi-prog-")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(wrapped.String())
	return file.Name(), errors.Join(err, file.Close())
}
