package sites

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// gfortran gives no line to most calls that have an argument with intent(out), such as the status of HDF5's and MPI's
// subroutines. Its tables then have the line of the procedure or of an `if` around the call, or the last one of the
// loop. So for those calls the line is checked against the source.

// A statement has its text in lower case, without comments and labels.
type statement struct {
	first, last int64
	text        string
}

var (
	fixedForm      = anyOf(`(?i)\.(f|for|ftn|f77|fpp)$`)
	procedureStart = anyOf(`^[^=!'"]*\b(subroutine|function|program)\s+\w`)
	procedureEnd   = anyOf(`^end\s*(subroutine|function|program|procedure)\b`, `^(end|contains)$`)
	loopStart      = anyOf(`^(\w+\s*:\s*)?do\b`)
	loopEnd        = anyOf(`^end\s*do\b`)
	blockEnd       = anyOf(`^(end\s*(do|if|select|block|associate)|else|case|continue)`)
	anyCall        = anyOf(`\bcall\s`)
)

// readStatements gives none for a file that is gone, or was changed after the program was built.
func readStatements(name string, built time.Time) (statements []statement) {
	const mostBytes = 16 << 20
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes ||
		info.ModTime().After(built) {
		return nil
	}
	content, _ := os.ReadFile(name) // What cannot be read has no statements.
	isFixed, goesOn := fixedForm().MatchString(name), false
	for i, line := range strings.Split(strings.ToLower(string(content)), "\n") {
		line, _, _ = strings.Cut(line, "!")
		if strings.TrimSpace(line) == "" || line[0] == '#' || isFixed && (line[0] == 'c' || line[0] == '*') {
			continue
		}
		if isFixed && len(line) > 5 && line[:5] == "     " && line[5] != ' ' {
			goesOn, line = true, line[6:]
		}
		line = strings.TrimSpace(line)
		if !goesOn || statements == nil {
			statements, line = append(statements, statement{first: int64(i + 1)}), strings.TrimLeft(line, "0123456789 ")
		}
		s := &statements[len(statements)-1]
		s.last, s.text, goesOn = int64(i+1), s.text+strings.Trim(line, "&"), strings.HasSuffix(line, "&")
	}
	return statements
}

// lineOfCall returns the line that calls the binding of a C function, given the one in the tables, or 0 if in doubt.
func lineOfCall(statements []statement, line int64, function string) int64 {
	at := slices.IndexFunc(statements, func(s statement) bool { return s.first <= line && line <= s.last })
	if at < 0 {
		return 0
	}
	start, end := at, at
	for start > 0 && (!procedureStart().MatchString(statements[start].text) ||
		procedureEnd().MatchString(statements[start].text)) {
		start--
	}
	for end < len(statements)-1 && !procedureEnd().MatchString(statements[end].text) {
		end++
	}
	stem := regexp.QuoteMeta(strings.TrimRight(strings.ToLower(function), "123"))
	binding := regexp.MustCompile(`\bcall\s+` + stem + `(_f)?\s*\(`)
	calls := func(s statement) bool { return binding.MatchString(s.text) }
	// A routine such as h5ltmake_dataset_f makes calls of other names.
	if !slices.ContainsFunc(statements[start:end+1], calls) {
		binding = anyCall()
	}
	switch next := statements[min(at+1, end)].text; {
	case loopEnd().MatchString(next):
		start, end = startOfLoop(statements, start, at), at
	case calls(statements[at]) && !blockEnd().MatchString(next):
		return statements[at].first
	}
	found := slices.DeleteFunc(slices.Clone(statements[start:end+1]), func(s statement) bool { return !calls(s) })
	if len(found) != 1 {
		return 0
	}
	return found[0].first
}

// startOfLoop finds the `do` of the loop whose last statement is given, but goes no further back than a limit.
func startOfLoop(statements []statement, limit, last int) int {
	for i, depth := last, 1; i > limit; i-- {
		if loopEnd().MatchString(statements[i].text) {
			depth++
		} else if loopStart().MatchString(statements[i].text) {
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return limit
}
