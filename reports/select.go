package reports

import (
	"time"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/filter"
)

// A Selection names a part of a run. Fields that are zero select everything.
type Selection struct {
	// Job is a job's ID, or its number in the summary.
	Job string
	// Ranks is a list such as "0,4-7".
	Ranks string
	// Files holds names, folders and globs.
	Files  []string
	Layers []string
	// From and To count from the start of the run. They need a profile with events.
	From, To time.Duration
}

// Select returns the selected part of p, with a warning that says what is shown.
// A selection that names something the profile lacks is an error.
func Select(p profile.Profile, s Selection) (profile.Profile, error) {
	var err error
	if s.Job != "" {
		p, err = filter.Job(p, s.Job)
	}
	if err == nil && s.Ranks != "" {
		p, err = filter.Ranks(p, s.Ranks)
	}
	if err == nil && (s.From != 0 || s.To != 0) {
		p, err = filter.Window(p, int64(s.From), int64(s.To))
	}
	if err == nil && len(s.Files) > 0 {
		p, err = filter.Files(p, s.Files)
	}
	if err == nil && len(s.Layers) > 0 {
		p, err = filter.Layers(p, s.Layers)
	}
	return p, err
}
