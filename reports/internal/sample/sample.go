// Package sample builds profiles for tests.
//
//	part := sample.NewPart("n1")
//	part.Rank(0).Call("H5Dwrite > MPI_File_write_at", "/c.h5", "/x", profile.Row{Calls: 2, Time: 1e6, Bytes: 8192})
//	p := sample.Profile(part)
package sample

import (
	"slices"
	"strings"

	"iotrace/aggregate/profile"
)

// Job is the ID of the job that Part.Rank adds to.
const Job = "job"

// A Part is a profile.Part in the making. Its fields may be set directly.
type Part struct {
	profile.Part
	processes []*Process
	events    []profile.Event
}

// A Process is a profile.Process in the making. Its fields may be set directly.
type Process struct {
	profile.Process
	part  *Part
	index int32
}

// NewPart starts the final part of a successful run of 10 s with the default layers.
func NewPart(host string) *Part {
	return &Part{Part: profile.Part{
		Header: profile.Header{
			ID: host, Final: true, Run: "run", Host: host, Command: []string{"mpirun", "./app"}, ExitStatus: new(int),
			Layers: []string{profile.LayerHDF5, profile.LayerNetCDF, profile.LayerMPIIO, profile.LayerPOSIX},
			Start:  1_700_000_000e9, Duration: 10e9,
		},
		Files:   []profile.File{{}},
		Objects: []string{""},
	}}
}

// Rank returns the first process of a rank of Job, and adds it if need be.
func (p *Part) Rank(rank int) *Process {
	for _, process := range p.processes {
		if process.Job == Job && process.Rank == rank {
			return process
		}
	}
	return p.Process(Job, rank)
}

// Process adds a process that lives as long as the part.
func (p *Part) Process(job string, rank int) *Process {
	index := len(p.processes)
	process := &Process{
		Process: profile.Process{PID: 1000 + index, Program: "app", Job: job, Rank: rank, End: p.Duration},
		part:    p, index: int32(index),
	}
	p.processes = append(p.processes, process)
	return process
}

// Path returns the index of a path such as "H5Dwrite > MPI_File_write_at".
func (p *Part) Path(path string) int32 {
	parent := int32(profile.NoPath)
	for name := range strings.SplitSeq(path, ">") {
		parent = intern(&p.Paths, profile.Path{
			Parent: parent, Function: intern(&p.Functions, Function(strings.TrimSpace(name))),
		})
	}
	return parent
}

// File returns the index of a file, which is on Lustre with blocks of 4 KiB.
func (p *Part) File(name string) int32 {
	if name == "" {
		return 0
	}
	return intern(&p.Files, profile.File{Name: name, Mount: "/", FSType: "lustre", BlockSize: 4096})
}

// Object returns the index of an object.
func (p *Part) Object(name string) int32 { return intern(&p.Objects, name) }

func intern[T comparable](table *[]T, value T) int32 {
	i := slices.Index(*table, value)
	if i < 0 {
		i, *table = len(*table), append(*table, value)
	}
	return int32(i)
}

// Call adds a row. What is left zero of Calls (then 1), SelfTime, Slowest, Last
// and the histograms is filled in as if all the calls were alike.
func (p *Process) Call(path, file, object string, row profile.Row) *Process {
	row.Path, row.File, row.Object = p.part.Path(path), p.part.File(file), p.part.Object(object)
	p.Rows = append(p.Rows, row)
	return p
}

// Event adds an event, and no row.
func (p *Process) Event(path, file, object string, event profile.Event) *Process {
	event.Process, event.Path, event.File, event.Object = p.index, p.part.Path(path), p.part.File(file),
		p.part.Object(object)
	if event.TID == 0 {
		event.TID = int32(p.PID)
	}
	p.part.events = append(p.part.events, event)
	return p
}

// Profile builds the parts.
func Profile(parts ...*Part) profile.Profile {
	built := make([]*profile.Part, len(parts))
	for i, part := range parts {
		built[i] = part.Build()
	}
	return profile.Of(built...)
}

// Build fills in the rows, and the threads and Header.Jobs where they are nil.
func (p *Part) Build() *profile.Part {
	part := p.Part
	for _, process := range p.processes {
		part.Processes = append(part.Processes, process.build())
		if p.Jobs != nil || process.Rank == profile.NoRank {
			continue
		}
		i := slices.IndexFunc(part.Jobs, func(job profile.Job) bool { return job.ID == process.Job })
		if i < 0 {
			i, part.Jobs = len(part.Jobs), append(part.Jobs, profile.Job{ID: process.Job})
		}
		intern(&part.Jobs[i].Ranks, process.Rank)
	}
	if len(p.events) > 0 {
		part.HasEvents = true
		part.Events = func(yield func(profile.Event, error) bool) {
			for _, event := range p.events {
				if !yield(event, nil) {
					return
				}
			}
		}
	}
	return &part
}
