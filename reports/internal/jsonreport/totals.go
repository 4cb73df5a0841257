package jsonreport

import (
	"math"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/text"
)

type job struct {
	Job     string `json:"job"`
	Program string `json:"program"`
	Size    *int   `json:"size"`
	Ranks   int    `json:"ranks"`
}

func jobOf(j digest.Job) job {
	return job{text.Valid(j.ID), text.Valid(j.Program), orNull(j.Size > 0, j.Size), j.Ranks}
}

type rank struct {
	who
	Host              string   `json:"host"`
	Engine            string   `json:"engine"`
	WallSeconds       float64  `json:"wall_seconds"`
	ComputeSeconds    float64  `json:"compute_seconds"`
	MPISeconds        float64  `json:"mpi_seconds"`
	IOSeconds         float64  `json:"io_seconds"`
	ComputeCPUSeconds *float64 `json:"compute_cpu_seconds"`
	ShellIOSeconds    float64  `json:"shell_io_seconds,omitzero"`
	OverheadSeconds   *float64 `json:"overhead_seconds"`
	Signal            *int     `json:"signal"`
	moved
}

func rankOf(d *digest.Digest, r *digest.Rank) rank {
	return rank{
		who: whoIs(r.Job, r.Rank), Host: text.Valid(r.Host), Engine: text.Valid(r.Engine),
		WallSeconds: text.Seconds(r.Wall), ComputeSeconds: text.Seconds(r.Compute),
		MPISeconds: text.Seconds(r.MPI), IOSeconds: text.Seconds(r.IO),
		ComputeCPUSeconds: orNull(r.ComputeCPU > 0, text.Seconds(r.ComputeCPU)),
		ShellIOSeconds:    text.Seconds(r.ShellIO),
		OverheadSeconds:   orNull(d.OverheadKnown(), text.Seconds(r.Overhead)),
		Signal:            orNull(r.Signal != 0, r.Signal), moved: movedOf(r.Traffic),
	}
}

type moved struct {
	ReadBytes        *int64 `json:"read_bytes"`
	WrittenBytes     *int64 `json:"written_bytes"`
	UnknownSizeCalls int64  `json:"unknown_size_calls"`
}

func movedOf(t digest.Traffic) moved {
	return moved{orNull(t.ReadKnown(), t.Read), orNull(t.WrittenKnown(), t.Written), t.UnknownReads + t.UnknownWrites}
}

type outside struct {
	Programs []string `json:"programs"`
	Seconds  float64  `json:"seconds"`
	moved
}

func outsideOf(o *digest.Outside) outside {
	return outside{each(o.Programs, text.Valid), text.Seconds(o.Time), movedOf(o.Traffic)}
}

type figures struct {
	Seconds float64 `json:"seconds"`
	moved
	BusySeconds     float64  `json:"busy_seconds"`
	BusyUncertainty float64  `json:"busy_uncertainty_seconds"`
	Bandwidth       *float64 `json:"bytes_per_second"`
	Estimated       bool     `json:"estimated"`
}

func figuresOf(u *digest.Usage) figures {
	bandwidth, known := u.Bandwidth()
	return figures{
		Seconds: text.Seconds(u.Time), moved: movedOf(u.Traffic), Estimated: u.Estimated,
		BusySeconds: text.Seconds(u.Busy), BusyUncertainty: text.Seconds(u.BusyDoubt),
		Bandwidth: orNull(known, math.Round(bandwidth)),
	}
}

type usage struct {
	Ranks              int     `json:"ranks"`
	SlowestRankSeconds float64 `json:"slowest_rank_seconds"`
	figures
}

func usageOf(u *digest.Usage) usage {
	return usage{u.Spread.Ranks, text.Seconds(u.Spread.Max), figuresOf(u)}
}

type group struct {
	Pattern string `json:"pattern"`
	Files   int64  `json:"files"`
	figures
}

func groupOf(g *digest.Group) group {
	return group{text.Valid(g.Name), g.Count, figuresOf(&g.Usage)}
}

type file struct {
	File        string `json:"file"`
	FoldedFiles int64  `json:"folded_files,omitzero"`
	storage
	Lustre *fileStripes `json:"lustre,omitempty"`
	usage
	evidence
}

func fileOf(d *digest.Digest, f *digest.File) file {
	return file{text.Valid(f.Name), f.FoldedFiles, storage{text.Valid(f.Mount), text.Valid(f.FSType)}, stripesOf(f),
		usageOf(&f.Usage), evidenceOf(d, &f.Usage)}
}

type dataset struct {
	File   string `json:"file"`
	Object string `json:"object"`
	usage
	Approximate  bool            `json:"approximate_bytes"`
	AskedRead    *int64          `json:"asked_read_bytes"`
	AskedWritten *int64          `json:"asked_written_bytes"`
	Storage      *datasetStorage `json:"storage"`
	evidence
}

func datasetOf(run *digest.Digest, d *digest.Dataset) dataset {
	asked := func(op string) *int64 {
		bytes, known := d.Selected(op)
		return orNull(known, bytes)
	}
	return dataset{
		File: text.Valid(d.File), Object: text.Valid(d.Name), usage: usageOf(&d.Usage), Approximate: d.Approximate,
		AskedRead: asked(profile.OpRead), AskedWritten: asked(profile.OpWrite), Storage: storageOf(d.Storage),
		evidence: evidenceOf(run, &d.Usage),
	}
}

type wait struct {
	where
	Job            string  `json:"job"`
	LateRank       int     `json:"late_rank"`
	Seconds        float64 `json:"seconds"`
	WaitingSeconds float64 `json:"waiting_seconds"`
}

func waitOf(w digest.Wait) wait {
	return wait{
		where: whereIs(w.Call.Path, w.Call.File, w.Call.Object), Job: text.Valid(w.Late.Job), LateRank: w.Late.Rank,
		Seconds: text.Seconds(w.Call.Time), WaitingSeconds: text.Seconds(w.Time),
	}
}

type overhead struct {
	Seconds   *float64     `json:"seconds"`
	Distorted []distortion `json:"distorted"`
}

type distortion struct {
	Path            []string `json:"path"`
	Seconds         float64  `json:"seconds"`
	OverheadSeconds float64  `json:"overhead_seconds"`
}

func overheadOf(d *digest.Digest) overhead {
	o := overhead{Seconds: orNull(d.OverheadKnown(), text.Seconds(d.Total.Overhead)), Distorted: []distortion{}}
	for _, path := range d.Paths {
		if path.Distorted() {
			names := each(path.Names(), text.Valid)
			o.Distorted = append(o.Distorted,
				distortion{names, text.Seconds(path.Time), text.Seconds(path.InnerOverhead)})
		}
	}
	return o
}

type messages struct {
	SentBytes    *int64     `json:"sent_bytes"`
	MinBytes     *int64     `json:"min_bytes"`
	MaxBytes     *int64     `json:"max_bytes"`
	Messages     int64      `json:"messages"`
	UnknownSizes int64      `json:"unknown_size_messages"`
	FirstSeconds *float64   `json:"first_seconds"`
	LastSeconds  *float64   `json:"last_seconds"`
	Sizes        []sizeSlot `json:"size_histogram"`
	Pairs        []pair     `json:"pairs"`
}

type sizeSlot struct {
	MinBytes int64  `json:"min_bytes"`
	MaxBytes *int64 `json:"max_bytes"`
	Messages int64  `json:"messages"`
}

type pair struct {
	From         int    `json:"from"`
	To           *int   `json:"to"`
	Messages     int64  `json:"messages"`
	Bytes        *int64 `json:"bytes"`
	Job          string `json:"job"`
	UnknownSizes int64  `json:"unknown_size_messages,omitzero"`
}

func messagesOf(m *digest.Messages) messages {
	sized := m.Count == 0 || m.Count > m.UnknownSizes
	return messages{
		SentBytes: orNull(sized, m.Bytes), MinBytes: orNull(sized, m.Smallest), MaxBytes: orNull(sized, m.Largest),
		Messages: m.Count, UnknownSizes: m.UnknownSizes,
		FirstSeconds: orNull(m.Count > 0, text.Seconds(m.First)),
		LastSeconds:  orNull(m.Count > 0, text.Seconds(m.Last)),
		Sizes: each(m.Sizes, func(slot digest.SizeSlot) sizeSlot {
			return sizeSlot{slot.Min, orNull(slot.Max >= 0, slot.Max), slot.Count}
		}),
		Pairs: each(m.Pairs, func(p digest.Pair) pair {
			return pair{
				From: p.From.Rank, To: orNull(p.To != profile.NoRank, p.To), Job: text.Valid(p.From.Job),
				Messages: p.Messages, Bytes: orNull(p.Messages > p.UnknownSizes, p.Bytes), UnknownSizes: p.UnknownSizes,
			}
		}),
	}
}
