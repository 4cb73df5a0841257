package reports

import (
	"io"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/csvreport"
	"iotrace/reports/internal/darshan"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/html"
	"iotrace/reports/internal/jsonreport"
	"iotrace/reports/internal/messages"
	"iotrace/reports/internal/perfetto"
	"iotrace/reports/internal/phases"
	"iotrace/reports/internal/pprof"
	"iotrace/reports/internal/simgrid"
	"iotrace/reports/internal/standard"
	"iotrace/reports/internal/summary"
)

// formats drives rendering and help. A new format is one row.
var formats = []Format{
	{Name: "summary", About: "one screen: where the time went, and what to change", write: digested(summary.Write)},
	{Name: "standard", About: "the layout of the timers that people patch into HDF5", write: digested(standard.Write)},
	{Name: "json", About: "every row, total and finding, for scripts", write: streamed(jsonreport.Write)},
	{Name: "csv", About: "a line for each process, call path, file and object", write: streamed(csvreport.Write)},
	{Name: "phases", About: "start-up, MPI_Init, regions, MPI_Finalize and exit", write: streamed(phases.Write)},
	{Name: "messages", About: "MPI calls, message sizes and who sent to whom", write: digested(messages.Write)},
	{Name: "html", About: "one page with charts, which works offline", write: streamed(html.Write)},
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
func exported(write func(io.Writer, profile.Profile) error) writeFunc {
	return func(w io.Writer, p profile.Profile, _ Options) error { return write(w, p) }
}

type writeFunc = func(io.Writer, profile.Profile, Options) error

// digested adapts a format that needs only the job-level aggregates.
func digested(write func(io.Writer, *digest.Digest) error) writeFunc {
	return streamed(func(w io.Writer, _ profile.Profile, d *digest.Digest) error { return write(w, d) })
}

// streamed adapts a format that reads the parts again once it has the aggregates.
func streamed(write func(io.Writer, profile.Profile, *digest.Digest) error) writeFunc {
	return func(w io.Writer, p profile.Profile, _ Options) error {
		d, err := digest.Of(p)
		if err != nil {
			return err
		}
		return write(w, p, d)
	}
}
