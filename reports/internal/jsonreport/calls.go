package jsonreport

import (
	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/findings"
	"iotrace/reports/internal/rows"
	"iotrace/reports/internal/text"
)

// who names a rank. Both fields are null for a launcher.
type who struct {
	Rank *int    `json:"rank"`
	Job  *string `json:"job"`
}

func whoIs(job string, rank int) who {
	return who{orNull(rank != profile.NoRank, rank), orNull(rank != profile.NoRank, text.Valid(job))}
}

type where struct {
	Path   []string `json:"path"`
	File   string   `json:"file"`
	Object string   `json:"object"`
}

func whereIs(path *digest.Path, file, object string) where {
	return where{each(path.Names(), text.Valid), text.Valid(file), text.Valid(object)}
}

type storage struct {
	Mount  string `json:"mount"`
	FSType string `json:"fs_type"`
}

type call struct {
	who
	where
	Calls            int64   `json:"calls"`
	Seconds          float64 `json:"seconds"`
	SelfSeconds      float64 `json:"self_seconds"`
	Bytes            *int64  `json:"bytes"`
	AskedBytes       *int64  `json:"asked_bytes"`
	Errors           int64   `json:"errors"`
	UnknownSizeCalls int64   `json:"unknown_size_calls"`
	Estimated        bool    `json:"estimated"`
	Untimed          bool    `json:"untimed"`

	PID       int    `json:"pid"`
	Layer     string `json:"layer"`
	Family    string `json:"family"`
	Operation string `json:"operation"`
	storage
	SlowestSeconds   float64 `json:"slowest_seconds"`
	FirstSeconds     float64 `json:"first_seconds"`
	LastSeconds      float64 `json:"last_seconds"`
	SizeHistogram    []int64 `json:"size_histogram"`
	LatencyHistogram []int64 `json:"latency_histogram"`
	work
	*offsets
	*collective
}

type offsets struct {
	Sequential  int64 `json:"sequential_calls"`
	Consecutive int64 `json:"consecutive_calls"`
	Aligned     int64 `json:"aligned_calls"`
}

type collective struct {
	Asked   int64    `json:"collective_asked"`
	Refused int64    `json:"collective_refused"`
	Reasons []string `json:"refusal_reasons"`
}

func callOf(process rows.Process, row *rows.Row) call {
	asked, askedKnown := row.AskedBytes()
	c := call{
		who: whoIs(process.Job, process.Rank), where: where{row.Path, row.File.Name, row.Object},
		Calls: row.Calls, Seconds: text.Seconds(row.Time), SelfSeconds: text.Seconds(row.SelfTime),
		Bytes: orNull(row.BytesKnown(), row.Bytes), Errors: row.Errors, UnknownSizeCalls: row.UnknownSizes,
		AskedBytes: orNull(askedKnown, asked), work: workOf(&row.Row),
		Estimated: row.Estimated, Untimed: row.Untimed,
		PID: process.PID, Layer: row.Function.Layer, Family: row.Function.Family, Operation: row.Function.Op,
		storage:        storage{row.File.Mount, row.File.FSType},
		SlowestSeconds: text.Seconds(row.Slowest), FirstSeconds: text.Seconds(row.First),
		LastSeconds:   text.Seconds(row.Last),
		SizeHistogram: row.Sizes[:], LatencyHistogram: row.Latencies[:],
		offsets: orNull(row.HasOffsets(), offsets{row.Sequential, row.Consecutive, row.Aligned}),
	}
	if row.CollectiveAsked > 0 {
		c.collective = &collective{row.CollectiveAsked, row.CollectiveRefused, digest.Refusals(row.RefusalCauses)}
	}
	return c
}

type process struct {
	who
	Host         string  `json:"host"`
	PID          int     `json:"pid"`
	Program      string  `json:"program"`
	Helper       bool    `json:"helper"`
	StartSeconds float64 `json:"start_seconds"`
	EndSeconds   float64 `json:"end_seconds"`
	BinSeconds   float64 `json:"bin_seconds"`
	Bins         []bin   `json:"bins"`
}

type bin struct {
	StartSeconds float64 `json:"start_seconds"`
	IOSeconds    float64 `json:"io_seconds"`
	ReadBytes    int64   `json:"read_bytes"`
	WrittenBytes int64   `json:"written_bytes"`
}

func processOf(p rows.Process) process {
	bins := []bin{}
	for i, b := range p.Bins {
		if b != (profile.Bin{}) {
			start := int64(int(p.FirstBin)+i)*p.BinWidth + p.Shift
			bins = append(bins, bin{text.Seconds(start), text.Seconds(b.Time), b.Read, b.Written})
		}
	}
	return process{
		who: whoIs(p.Job, p.Rank), Host: p.Host, PID: p.PID, Program: text.Valid(p.Program), Helper: p.Helper,
		StartSeconds: text.Seconds(p.Start + p.Shift), EndSeconds: text.Seconds(p.End + p.Shift),
		BinSeconds: text.Seconds(p.BinWidth), Bins: bins,
	}
}

type inFlight struct {
	who
	where
	PID        int                `json:"pid"`
	TID        int                `json:"tid"`
	AgeSeconds float64            `json:"age_seconds"`
	Site       *findings.SiteJSON `json:"site"`
}

func inFlightOf(open digest.InFlight) inFlight {
	return inFlight{
		who: whoIs(open.Rank.Job, open.Rank.Rank), where: whereIs(open.Path, open.File, open.Object),
		PID: open.PID, TID: open.TID, AgeSeconds: text.Seconds(open.Age), Site: findings.JSONOf(open.Site),
	}
}
