package text

import (
	"io"
	"os"

	"golang.org/x/term"
)

// A Style colours text, or leaves it alone if it is the zero Style.
type Style struct{ Color bool }

// StyleFor gives colour only to a terminal, and never under NO_COLOR.
func StyleFor(w io.Writer) Style {
	return Style{Color: IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether w is one.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Bold is for headings.
func (s Style) Bold(text string) string { return s.paint("1", text) }

// Red is for what got worse.
func (s Style) Red(text string) string { return s.paint("31", text) }

// Green is for what got better.
func (s Style) Green(text string) string { return s.paint("32", text) }

// Yellow is for warnings.
func (s Style) Yellow(text string) string { return s.paint("33", text) }

func (s Style) paint(code, text string) string {
	if !s.Color {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}
