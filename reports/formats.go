package reports

import (
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/darshan"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/html"
	"iotrace/reports/internal/perfetto"
	"iotrace/reports/internal/pprof"
	"iotrace/reports/internal/simgrid"
	"iotrace/reports/internal/standard"
)

// formats drives rendering and help. A new format is one row.
var formats = []Format{
	{Name: "standard", About: "the layout of the timers that people patch into HDF5", write: digested(standard.Write)},
	{Name: "html", About: "one page with charts, which works offline", write: digested(html.Write)},
	{Name: "pprof", About: "call paths for go tool pprof", Binary: true, write: exported(pprof.Write)},
	{Name: "perfetto", About: "a timeline for Perfetto; needs --events", Binary: true, write: exported(perfetto.Write)},
	{
		Name: "simgrid", About: "a trace for smpirun -replay; needs --events", Folder: true,
		write: func(w io.Writer, p profile.Profile, options Options) error {
			return simgrid.Write(w, p, options.Folder)
		},
	},
	{Name: "darshan", About: "a binary Darshan log", Binary: true, write: exported(darshan.Write)},
}

// exported adapts a format that reads the profile itself and has no options.
func exported(write func(io.Writer, profile.Profile) error) func(io.Writer, profile.Profile, Options) error {
	return func(w io.Writer, p profile.Profile, _ Options) error { return write(w, p) }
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
