package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"iotrace/reports/internal/text"
)

const keys = "q quit  ↑↓ Tab move  Enter narrow  Esc back  s sort  1-4 one table  p pause"

// View styles with package ansi. Merely linking lipgloss would make every start of iotrace in tmux run `tmux info`.
func (s *screen) View() tea.View {
	lines := []string{"iotrace top: measuring the first interval"}
	if s.current.length > 0 {
		lines[0] = s.current.title()
	}
	if s.paused {
		lines[0] += ", paused"
	}
	if count := len(s.current.warnings); count > 0 {
		lines[0] += ", " + text.Plural(count, "warning") + " (w)"
	}
	for _, f := range s.filters {
		prefix := "only " + tableNames[f.table] + " "
		lines = append(lines, prefix+text.Tail(f.label, max(s.width-len(prefix), 1)))
	}
	room := max(s.height-len(lines)-1, 0)
	body := s.tables(room)
	if s.showsWarnings {
		body = nil
		for _, warning := range s.current.warnings {
			body = append(body, strings.Split(ansi.Wrap("- "+text.Safe(warning), s.width, ""), "\n")...)
		}
	}
	lines = append(append(lines, append(body, make([]string, room)...)[:room]...), keys)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, s.width, "")
	}
	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen = true
	return view
}

func (s *screen) tables(room int) (lines []string) {
	fitted := newLayout(s.width, s.sortBy)
	for t, height := range s.heights(room) {
		t, rows := table(t), s.rows[t]
		if s.zoomed && t != s.focus {
			continue
		}
		title, first := fitted.heading(t), 0
		if t == s.focus {
			first = max(s.cursor()+1-height, 0)
		}
		if height < len(rows) {
			title += fmt.Sprintf(" %d-%d of %d", first+1, first+height, len(rows))
		}
		lines = append(lines, ansi.Style{}.Bold().Underline(true).Styled(title))
		for i := first; i < first+height; i++ {
			line := fitted.line(t, &rows[i], s.current.length)
			if t == s.focus && i == s.cursor() {
				line = ansi.Style{}.Reverse(true).Styled(line + strings.Repeat(" ", max(s.width-text.Width(line), 0)))
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// heights deals the lines below the headings out to the tables, one at a time.
func (s *screen) heights(room int) (heights [tableCount]int) {
	if s.zoomed {
		heights[s.focus] = min(max(room-1, 0), len(s.rows[s.focus]))
		return heights
	}
	left := room - int(tableCount)
	for range room {
		for t := range tableCount {
			if left > 0 && heights[t] < len(s.rows[t]) {
				heights[t]++
				left--
			}
		}
	}
	return heights
}
