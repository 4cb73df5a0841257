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
	Calls     int64   `json:"calls"`
	Seconds   float64 `json:"seconds"`
	Bytes     int64   `json:"bytes"`
	Estimated bool    `json:"estimated"`
}

// WriteJSON writes every row of the comparison.
func (d *Diff) WriteJSON(w io.Writer) error {
	none := []findings.Finding{}
	doc := document{
		FormatVersion: 1, Warnings: d.warnings(), Total: entryOf(d.total), Paths: []entry{}, Files: []entry{},
		Came: append(none, d.came...), Went: append(none, d.went...), Stayed: append(none, d.stayed...),
	}
	for _, c := range d.paths {
		e := entryOf(c)
		for _, name := range c.name() {
			e.Path = append(e.Path, text.Valid(name))
		}
		doc.Paths = append(doc.Paths, e)
	}
	for _, c := range d.files {
		e := entryOf(c)
		e.File = text.Valid(c.name()[0])
		if c.before.name != nil && c.before.name[0] != c.name()[0] {
			e.FileBefore = text.Valid(c.before.name[0])
		}
		doc.Files = append(doc.Files, e)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

func entryOf(c change) entry {
	amountsOf := func(s side) amounts { return amounts{s.calls, text.Seconds(s.time), s.bytes, s.estimated} }
	return entry{Before: amountsOf(c.before), After: amountsOf(c.after), ChangeSeconds: text.Seconds(c.growth())}
}
