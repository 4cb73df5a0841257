package diff

import (
	"encoding/json"
	"io"

	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/text"
)

// Every field name in this file is a promise to users.
type document struct {
	FormatVersion int                `json:"format_version"`
	Warnings      []string           `json:"warnings"`
	Total         entry              `json:"total"`
	Paths         []entry            `json:"paths"`
	Files         []entry            `json:"files"`
	Came          []findings.Finding `json:"findings_came"`
	Went          []findings.Finding `json:"findings_went"`
	Stayed        []findings.Finding `json:"findings_stayed"`
}

type entry struct {
	Path []string `json:"path,omitempty"`
	File string   `json:"file,omitempty"`
	// FileBefore is set where the earlier run's file had another name.
	FileBefore    string  `json:"file_before,omitempty"`
	Before        amounts `json:"before"`
	After         amounts `json:"after"`
	ChangeSeconds float64 `json:"change_seconds"`
}

type amounts struct {
	Calls       int64   `json:"calls"`
	Seconds     float64 `json:"seconds"`
	Bytes       *int64  `json:"bytes"`
	Estimated   bool    `json:"estimated"`
	SomeUnknown bool    `json:"some_sizes_unknown"`
}

// WriteJSON writes every row of the comparison.
func (d *Diff) WriteJSON(w io.Writer) error {
	none := []findings.Finding{}
	doc := document{
		FormatVersion: 1, Warnings: d.Warnings(), Total: entryOf(d.Total), Paths: []entry{}, Files: []entry{},
		Came: append(none, d.Came...), Went: append(none, d.Went...), Stayed: append(none, d.Stayed...),
	}
	for _, c := range d.Paths {
		e := entryOf(c)
		for _, name := range c.Name() {
			e.Path = append(e.Path, text.Valid(name))
		}
		doc.Paths = append(doc.Paths, e)
	}
	for _, c := range d.Files {
		e := entryOf(c)
		e.File = text.Valid(c.Name()[0])
		if c.Before.Name != nil && c.Before.Name[0] != c.Name()[0] {
			e.FileBefore = text.Valid(c.Before.Name[0])
		}
		doc.Files = append(doc.Files, e)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

func entryOf(c Change) entry {
	return entry{Before: amountsOf(c.Before), After: amountsOf(c.After), ChangeSeconds: text.Seconds(c.Growth())}
}

func amountsOf(s Side) amounts {
	a := amounts{Calls: s.Calls, Seconds: text.Seconds(s.Time), Estimated: s.Estimated, SomeUnknown: s.SomeUnknown}
	if s.Bytes > 0 || !s.SomeUnknown {
		a.Bytes = &s.Bytes
	}
	return a
}
