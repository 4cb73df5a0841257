// Package synthetic makes up the parts of a large job, for tests and benchmarks.
// No number in them was measured.
package synthetic

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"

	"iotrace/aggregate/profile"
)

// A Job is a profile whose parts are made when they are asked for. The same Job
// always gives the same parts.
type Job struct {
	Nodes, RanksPerNode, RowsPerRank int
	// EventsPerRank are unrelated to the rows.
	EventsPerRank int
	// Run tells the parts of one Job from those of another.
	Run string
}

const duration = 600e9

var (
	functions = []profile.Function{
		{Name: "H5Dwrite", Family: "H5Dwrite", Layer: profile.LayerHDF5, Op: profile.OpWrite},
		{Name: "MPI_File_write_at_all", Family: "MPI_File_write_at_all", Layer: profile.LayerMPIIO, Op: profile.OpWrite,
			Collective: true},
		{Name: "pwrite64", Family: "pwrite64", Layer: profile.LayerPOSIX, Op: profile.OpWrite},
		{Name: "H5Dread", Family: "H5Dread", Layer: profile.LayerHDF5, Op: profile.OpRead},
		{Name: "MPI_File_read_at", Family: "MPI_File_read_at", Layer: profile.LayerMPIIO, Op: profile.OpRead},
	}
	paths = []profile.Path{
		{Parent: profile.NoPath, Function: 0}, {Parent: 0, Function: 1}, {Parent: 1, Function: 2},
		{Parent: profile.NoPath, Function: 3}, {Parent: 3, Function: 4},
	}
)

// Headers implements profile.Profile.
func (j Job) Headers() []profile.Header {
	headers := make([]profile.Header, j.Nodes)
	for node := range headers {
		headers[node] = j.header(node)
	}
	return headers
}

// Parts implements profile.Profile.
func (j Job) Parts() iter.Seq2[*profile.Part, error] {
	return func(yield func(*profile.Part, error) bool) {
		for node := range j.Nodes {
			if !yield(j.Part(node), nil) {
				return
			}
		}
	}
}

// Save writes one file for each node to folder.
func (j Job) Save(folder string) error {
	for node := range j.Nodes {
		part := j.Part(node)
		if err := profile.Save(filepath.Join(folder, part.ID+profile.Extension), profile.Of(part)); err != nil {
			return err
		}
	}
	return nil
}

func (j Job) header(node int) profile.Header {
	job := profile.Job{ID: "synthetic" + j.Run, Size: j.Nodes * j.RanksPerNode}
	for i := range j.RanksPerNode {
		job.Ranks = append(job.Ranks, node*j.RanksPerNode+i)
	}
	host := fmt.Sprintf("node%05d", node)
	return profile.Header{
		ID: job.ID + "-" + host, Final: true, Run: job.ID, Host: host,
		Command: []string{"synthetic"}, ExitStatus: new(0), Method: "synthetic",
		Layers: []string{profile.LayerHDF5, profile.LayerMPIIO, profile.LayerPOSIX},
		Start:  1.7e18, Duration: duration, Jobs: []profile.Job{job}, HasEvents: j.EventsPerRank > 0,
	}
}

// Part returns the part of one node.
func (j Job) Part(node int) *profile.Part {
	part := &profile.Part{
		Header: j.header(node), Functions: functions, Paths: paths, Objects: []string{""},
		Files: []profile.File{{},
			{Name: "/synthetic/checkpoint.h5", Mount: "/synthetic", FSType: "lustre", BlockSize: 1 << 20}},
	}
	for i := 0; i < j.RowsPerRank; i += len(paths) {
		part.Objects = append(part.Objects, fmt.Sprintf("/step%d", i/len(paths)))
	}
	random := rand.New(rand.NewPCG(1, uint64(node)))
	for i, rank := range part.Jobs[0].Ranks {
		process := profile.Process{
			PID: 1000 + i, Program: "synthetic", Job: part.Jobs[0].ID, Rank: rank, End: duration,
			Threads: []profile.Thread{{TID: 1000 + i}}, Rows: make([]profile.Row, j.RowsPerRank),
		}
		process.Threads[0].IOTime = fillRows(process.Rows, random)
		part.Processes = append(part.Processes, process)
	}
	if part.HasEvents {
		part.Events = j.events
	}
	return part
}

// fillRows goes from the inside out, so that each time includes those within it.
func fillRows(rows []profile.Row, random *rand.Rand) (outermostTime int64) {
	var inside int64
	for i := range slices.Backward(rows) {
		path, self, first := i%len(paths), 1e6+random.Int64N(1e7), random.Int64N(duration/2)
		calls := int64(8 + i/len(paths))
		rows[i] = profile.Row{
			Path: int32(path), File: 1, Object: int32(1 + i/len(paths)),
			Calls: calls, Time: self + inside, SelfTime: self, Slowest: (self + inside) / 4,
			First: first, Last: first + self + inside, Bytes: calls << 20,
		}
		row := &rows[i]
		row.Sizes[4], row.Latencies[3], row.Latencies[4] = calls, calls-1, 1
		if functions[path].Collective {
			row.StartSum = calls * first
		}
		if inside = row.Time; paths[path].Parent == profile.NoPath {
			outermostTime, inside = outermostTime+inside, 0
		}
	}
	return outermostTime
}

func (j Job) events(yield func(profile.Event, error) bool) {
	random := rand.New(rand.NewPCG(2, 0))
	for i := range int64(j.EventsPerRank) {
		for process := range int32(j.RanksPerNode) {
			took := 1000 + random.Int64N(4000)
			event := profile.Event{
				Process: process, TID: 1000 + process, File: 1, Start: i*10_000 + random.Int64N(4000),
				Duration: took, SelfTime: took, Bytes: 4096, Offset: i * 4096,
				Peer: profile.NoRank, Tag: -1, Source: profile.NoRank,
			}
			if !yield(event, nil) {
				return
			}
		}
	}
}
