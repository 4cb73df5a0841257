package top

import (
	"cmp"
	"context"
	"errors"
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
)

// Show fills the terminal until the user quits or ctx ends.
func Show(ctx context.Context, s Settings) error {
	ctx, end := context.WithCancel(ctx)
	// Left to itself, the library would run tmux to ask about colours, of which none are used.
	program := tea.NewProgram(newScreen(s), tea.WithColorProfile(colorprofile.ASCII), tea.WithoutSignalHandler(),
		tea.WithFPS(20))
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		s.watch(ctx, func(current *sample) bool {
			program.Send(current)
			return true
		})
		program.Quit()
	}()
	_, err := program.Run()
	end()
	<-watched
	if err != nil {
		return errors.Join(err, errors.New("use --batch for plain output"))
	}
	return nil
}

// A screen is the state of the terminal view.
type screen struct {
	current       *sample
	width, height int
	sortBy        string
	// focus is the table that the keys act on, and the only one shown if zoomed.
	focus                         table
	zoomed, paused, showsWarnings bool
	filters                       []filter
	// selected is the name of the row under the cursor, which follows it as the order changes.
	selected string
	rows     [tableCount][]row
}

func newScreen(s Settings) *screen {
	return &screen{
		current: &sample{}, sortBy: s.Sort, focus: table(max(slices.Index(tableNames[:], s.By), 0)), zoomed: s.By != "",
	}
}

func (s *screen) Init() tea.Cmd { return nil }

func (s *screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	switch message := message.(type) {
	case *sample:
		if !s.paused {
			s.current = message
		}
	case tea.WindowSizeMsg:
		s.width, s.height = message.Width, message.Height
	case tea.KeyPressMsg:
		switch key := message.String(); key {
		case "q", "ctrl+c":
			return s, tea.Quit
		case "ctrl+z":
			return s, tea.Suspend
		default:
			s.press(key)
		}
	default:
		return s, nil
	}
	for t := range tableCount {
		s.rows[t] = s.current.rows(t, s.filters, s.sortBy)
	}
	return s, nil
}

func (s *screen) press(key string) {
	if step, moves := map[string]int{
		"up": -1, "k": -1, "down": 1, "j": 1, "pgup": -s.height / 2, "pgdown": s.height / 2,
		"home": -len(s.rows[s.focus]), "end": len(s.rows[s.focus]),
	}[key]; moves && len(s.rows[s.focus]) > 0 {
		s.selected = s.rows[s.focus][min(max(s.cursor()+step, 0), len(s.rows[s.focus])-1)].name
	}
	if step, sorts := map[string]int{"s": 1, "right": 1, ">": 1, "left": -1, "<": -1}[key]; sorts {
		names := sortNames()
		s.sortBy = names[(slices.Index(names, s.sortBy)+step+len(names))%len(names)]
	}
	switch key {
	case "tab":
		s.focus, s.selected = (s.focus+1)%tableCount, ""
	case "shift+tab":
		s.focus, s.selected = (s.focus+tableCount-1)%tableCount, ""
	case "1", "2", "3", "4":
		s.focus, s.selected, s.zoomed = table(key[0]-'1'), "", true
	case "0":
		s.zoomed = false
	case "enter":
		s.drillDown()
	case "esc", "backspace":
		s.goBack()
	case "space", "p":
		s.paused = !s.paused
	case "w":
		s.showsWarnings = !s.showsWarnings
	}
}

func (s *screen) cursor() int {
	return max(slices.IndexFunc(s.rows[s.focus], func(r row) bool { return r.name == s.selected }), 0)
}

// drillDown narrows all tables to the row under the cursor, and goes on to the next table.
func (s *screen) drillDown() {
	if len(s.rows[s.focus]) == 0 {
		return
	}
	if r := s.rows[s.focus][s.cursor()]; !slices.ContainsFunc(s.filters,
		func(f filter) bool { return f.table == s.focus }) {
		s.filters = append(s.filters, filter{s.focus, r.name, cmp.Or(r.label, r.name)})
	}
	s.focus, s.selected = (s.focus+1)%tableCount, ""
}

func (s *screen) goBack() {
	switch last := len(s.filters) - 1; {
	case s.showsWarnings:
		s.showsWarnings = false
	case last >= 0:
		s.focus, s.selected, s.filters = s.filters[last].table, s.filters[last].name, s.filters[:last]
	default:
		s.zoomed = false
	}
}
