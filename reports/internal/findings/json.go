package findings

import (
	"encoding/json"

	"iotrace/reports/internal/text"
)

// MarshalJSON gives the form that the JSON of a report and of a diff share.
func (f Finding) MarshalJSON() ([]byte, error) {
	path := make([]string, len(f.Path))
	for i, name := range f.Path {
		path[i] = text.Valid(name)
	}
	return json.Marshal(struct {
		ID        string   `json:"id"`
		Title     string   `json:"title"`
		File      string   `json:"file"`
		Object    string   `json:"object"`
		Path      []string `json:"path"`
		Seconds   float64  `json:"seconds"`
		Estimated bool     `json:"estimated"`
		Text      string   `json:"text"`
		Advice    string   `json:"advice"`
	}{f.ID, f.Title, text.Valid(f.File), text.Valid(f.Object), path, text.Seconds(f.Time), f.Estimated, text.Valid(f.Text), text.Valid(f.Advice)})
}
