package html

import (
	"encoding/json"
	"io"
	"slices"
	"strings"

	"iotrace/reports/internal/diff"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/page"
	"iotrace/reports/internal/text"
)

// A table of the comparison has the maxChanges largest changes.
const maxChanges = 20_000

// A comparison is what assets/diff.html is filled with.
type comparison struct {
	*diff.Diff
	// Facts has a row for each figure: its name, and its value in both runs.
	Facts              [][3]string
	CutPaths, CutFiles int
}

type change struct {
	Name       string    `json:"name"`
	NameBefore string    `json:"nameBefore,omitempty"`
	Percent    string    `json:"percent"`
	Before     diff.Side `json:"before"`
	After      diff.Side `json:"after"`
}

// WriteDiff renders a page with two runs side by side.
func WriteDiff(w io.Writer, d *diff.Diff) error {
	c := comparison{
		Diff: d, CutPaths: max(len(d.Paths)-maxChanges, 0), CutFiles: max(len(d.Files)-maxChanges, 0),
	}
	before, after := sideFacts(d.Before, d.Total.Before), sideFacts(d.After, d.Total.After)
	for i, fact := range before {
		c.Facts = append(c.Facts, [3]string{fact.Name, fact.Value, after[i].Value})
	}
	return document{
		layout: "diff.html", scripts: []string{"common.js", "table.js", "chart.js", "timeline.js", "diff.js"},
		writeData: func(w io.Writer) error {
			return json.NewEncoder(w).Encode(map[string]any{
				"paths": changesOf(d.Paths), "files": changesOf(d.Files),
				"timelines": []timeline{timelineOf(d.Before), timelineOf(d.After)},
			})
		},
		Title: "two runs of " + command(d.After), Body: c,
	}.write(w)
}

func sideFacts(d *digest.Digest, total diff.Side) []fact {
	return slices.Concat([]fact{{"Command", command(d)}, {"Started", started(d)}}, factsOf(d), []fact{
		{"Time in I/O calls", page.Mark(total.Estimated, text.Duration(total.Time))},
		{"I/O calls", page.Mark(total.Estimated, text.Count(total.Calls))},
	})
}

func changesOf(all []diff.Change) []change {
	changes := []change{}
	for _, c := range all[:min(len(all), maxChanges)] {
		shown := change{
			Name: name(strings.Join(c.Name(), " > ")), Percent: c.Percent(),
			Before: c.Before, After: c.After,
		}
		if c.Before.Name != nil && !slices.Equal(c.Before.Name, c.Name()) {
			shown.NameBefore = name(strings.Join(c.Before.Name, " > "))
		}
		changes = append(changes, shown)
	}
	return changes
}
