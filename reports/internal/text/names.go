package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// Columns is the width that all terminal output fits.
const Columns = 80

// cells measures alike in every locale, so that a report depends on its profile alone.
var cells = &runewidth.Condition{StrictEmojiNeutral: true}

// Safe spells out what a terminal would act on or hide: control codes,
// direction marks and invalid UTF-8 become escapes such as \n and \xff.
func Safe(name string) string { return escape(name, strconv.IsGraphic) }

// Valid spells out invalid UTF-8 alone, so that different names stay different.
func Valid(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return escape(name, func(rune) bool { return true })
}

func escape(name string, keep func(rune) bool) string {
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, name[0])
		case keep(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
		name = name[size:]
	}
	return out.String()
}

// Width is the number of columns that safe text takes.
func Width(s string) int { return cells.StringWidth(s) }

// Tail makes a name safe and fits it into width by dropping its start, which
// says least about a file.
func Tail(name string, width int) string {
	name = Safe(name)
	if excess := Width(name) - width; excess > 0 {
		return cells.TruncateLeft(name, excess+1, "…")
	}
	return name
}

// Head makes a name safe and fits it into width by dropping its end.
func Head(name string, width int) string { return cells.Truncate(Safe(name), width, "…") }

// Middle makes a command safe and fits it into width by dropping its middle,
// where a launcher's options stand.
func Middle(command string, width int) string {
	if command = Safe(command); Width(command) <= width {
		return command
	}
	first, _, _ := strings.Cut(command, " ")
	head := Tail(first, width/2) + " "
	tail := Tail(command, width-Width(head)-1)
	if _, whole, found := strings.Cut(tail, " "); found && Width(whole) > Width(tail)/2 {
		return head + "… " + whole
	}
	return head + tail
}

// Wrap makes a paragraph safe and breaks it into lines that end in a newline.
// The first line begins with prefix, and the others with as many spaces.
func Wrap(prefix, paragraph string) string {
	room := max(Columns-Width(prefix), Columns/4)
	var lines []string
	for _, word := range words(Safe(paragraph)) {
		if last := len(lines) - 1; last >= 0 && Width(lines[last])+1+Width(word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, strings.Split(cells.Wrap(word, room), "\n")...)
		}
	}
	return prefix + strings.Join(lines, "\n"+strings.Repeat(" ", Width(prefix))) + "\n"
}

// words splits a paragraph, and keeps a unit with its number.
func words(paragraph string) []string {
	var words []string
	for word := range strings.FieldsSeq(paragraph) {
		unit := strings.TrimRight(word, ".,;:)")
		if last := len(words) - 1; last >= 0 && (slices.Contains(timeUnits, unit) || slices.Contains(sizeUnits, unit)) {
			words[last] += " " + word
		} else {
			words = append(words, word)
		}
	}
	return words
}

// Command writes a command line with quotes around the words that need them.
func Command(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$&|;<>()*?`") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return strings.Join(quoted, " ")
}
