package text

import (
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"
)

// A Table has a column of names and then columns of figures. Its first row is
// the heading. Columns without any figure are left out.
type Table struct {
	// Fit shortens a name to the room that the figures leave. Nil means Head.
	Fit  func(name string, width int) string
	rows [][]string
}

// Add appends a row.
func (t *Table) Add(name string, figures ...string) {
	row := []string{name}
	for _, figure := range figures {
		row = append(row, Safe(figure))
	}
	t.rows = append(t.rows, row)
}

// Render lays the table out within Columns.
func (t *Table) Render(style Style) string {
	widths := t.widths()
	if len(widths) == 0 {
		return ""
	}
	gap := 2
	if widths[0] > room(widths, gap) {
		gap = 1
	}
	widths[0] = min(widths[0], max(room(widths, gap), 8))
	fit := t.Fit
	if fit == nil {
		fit = Head
	}
	var out strings.Builder
	for i, row := range t.rows {
		line := cells.FillRight(fit(row[0], widths[0]), widths[0])
		for column, figure := range row[1:] {
			if width := widths[column+1]; width > 0 {
				line += cells.FillLeft(figure, width+gap)
			}
		}
		if line = strings.TrimRight(line, " "); i == 0 {
			line = style.Bold(line)
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Fits reports whether Render has room for the whole of every name.
func (t *Table) Fits() bool {
	widths := t.widths()
	return len(widths) == 0 || widths[0] <= room(widths, 1)
}

func (t *Table) widths() []int {
	var widths []int
	// The heading comes last, and widens only the columns that are in use.
	for i, row := range slices.Backward(t.rows) {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			if i > 0 || column == 0 || widths[column] > 0 {
				widths[column] = max(widths[column], Width(Safe(cell)))
			}
		}
	}
	return widths
}

// room is the width that the figures leave for names.
func room(widths []int, gap int) int {
	left := Columns
	for _, width := range widths[1:] {
		if width > 0 {
			left -= width + gap
		}
	}
	return left
}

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
