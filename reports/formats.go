package reports

import (
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/standard"
)

// formats drives rendering and help. A new format is one row.
var formats = []Format{
	{Name: "standard", About: "the layout of the timers that people patch into HDF5", write: digested(standard.Write)},
}

// digested adapts a format that needs only the job-level aggregates.
func digested(write func(io.Writer, *digest.Digest) error) func(io.Writer, profile.Profile, Options) error {
	return func(w io.Writer, p profile.Profile, _ Options) error {
		d, err := digest.Of(p)
		if err != nil {
			return err
		}
		return write(w, d)
	}
}
