package html

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
)

const (
	markup     = "<img src=x onerror=alert(1)>\"'{a|b}<!--\n\x1b[31m\xff<script>"
	markupText = `<img src=x onerror=alert(1)>"'{a|b}<!--\n\x1b[31m\xff<script>`
	mib        = 1 << 20
)

// checkpoint has four ranks, of which rank 2 is slow in its system calls. In their first second they write two
// datasets of a shared file, and in the third they read an input file. Rank 0 also writes a log in small pieces.
func checkpoint() profile.Profile {
	part := sample.NewPart("n1")
	part.Layers = append(part.Layers, profile.LayerMPI)
	for rank := range 4 {
		p, kernel := part.Rank(rank), int64(100e6)
		p.End = 5e9
		if rank == 2 {
			kernel = 300e6
		}
		for i, dataset := range []string{"/density", "/velocity"} {
			row := profile.Row{Calls: 2, First: 1, Bytes: int64(i+1) * 8 * mib}
			for depth, path := range []string{
				"H5Dwrite", "H5Dwrite > MPI_File_write_at_all", "H5Dwrite > MPI_File_write_at_all > pwrite64",
			} {
				row.Time = kernel + int64(2-depth)*50e6
				p.Call(path, "/run/out/c.h5", dataset, row)
			}
		}
		p.Call("H5Fclose", "/run/out/c.h5", "", profile.Row{Time: 10e6, First: 1e9})
		p.Call("H5Fclose > H5FD_truncate=unchanged", "/run/out/c.h5", "", profile.Row{Time: 4e6, First: 1e9})
		p.Call("H5Fclose > H5FD_truncate > lseek", "/run/out/c.h5", "", profile.Row{Time: 1e6, First: 1e9})
		p.Call("read", "/run/input", "", profile.Row{Calls: 4, Time: 50e6, First: 2e9, Bytes: 4 * mib})
		p.BinWidth, p.Bins = 1<<30, []profile.Bin{
			{Time: 1 << 29, WriteTime: 1 << 28, Written: 24 * mib}, {},
			{Time: 1 << 27, ReadTime: 1 << 27, Read: 4 * mib},
		}
		p.Sends = []profile.Sends{
			{Group: profile.WorldGroup, Peer: int32((rank + 1) % 4), Messages: 2, Bytes: int64(rank+1) * mib},
		}
	}
	part.Rank(0).Call("write", "/run/log", "",
		profile.Row{Calls: 5000, Time: 140e6, First: 4e9, Bytes: 50_000, Sequential: 5000})
	return sample.Profile(part)
}

// aggregated has two ranks that are equally long in a collective read, in which rank 0 makes the system calls. That
// rank also deletes a file, and a script copies another.
func aggregated() profile.Profile {
	part := sample.NewPart("n1")
	for rank := range 2 {
		part.Rank(rank).Call("MPI_File_read_all", "/in", "", profile.Row{Time: 1e9})
	}
	part.Rank(0).Call("MPI_File_read_all > pread64", "/in", "", profile.Row{Time: 900e6})
	part.Rank(0).Call("unlink", "/old", "", profile.Row{Time: 200e6})
	part.Process("", profile.NoRank).Call("write", "/copy", "", profile.Row{Time: 50e6, Bytes: mib})
	return sample.Profile(part)
}

// columnReads reads a few time series from compressed chunks that each hold one step.
func columnReads() profile.Profile {
	part := sample.NewPart("n1")
	p := part.Rank(0)
	p.Call("H5Dread", "/c.h5", "/t", profile.Row{Calls: 4, Time: 8e9, FilterTime: 6e9, Bytes: 2000 * mib})
	p.Call("H5Dread > pread64", "/c.h5", "/t", profile.Row{Calls: 4000, Time: 1e9, Bytes: 2000 * mib})
	part.Datasets = []profile.Dataset{{
		File: "/c.h5", Object: "/t", Shape: []int64{1000, 64, 4096}, ElementSize: 4, Layout: profile.LayoutChunked,
		Chunk: []int64{1, 64, 4096}, Filters: []profile.Filter{{Name: "deflate", Level: 4}},
		StoredBytes: 500 * mib, StoredChunks: 1000, ReadSelection: []int64{1000, 1, 1},
		TypicalRead: &profile.Selection{
			Kind: profile.SelectionRegular, Elements: 1000, Start: []int64{0, 7, 1024},
			Stride: []int64{1, 1, 1}, Count: []int64{1, 1, 1}, Block: []int64{1000, 1, 1},
		},
	}}
	return sample.Profile(part)
}

// crowd has ranks that each write a file of their own in small pieces and a shared one, and send to many others.
// The rank with a third of their number takes longest.
func crowd(ranks int, name string) profile.Profile {
	var parts []*sample.Part
	for rank := range ranks {
		if rank%50 == 0 {
			part := sample.NewPart(fmt.Sprint(name, rank/50))
			part.Command, part.Layers = []string{"app", name}, append(part.Layers, profile.LayerMPI)
			part.Warnings = []profile.Warning{{Text: name + " is not probed", Incomplete: true}}
			parts = append(parts, part)
		}
		p := parts[len(parts)-1].Rank(rank)
		file, time := fmt.Sprint("/", name, "/", name, rank), int64(1e9+rank*1e4)
		if rank == ranks/3 {
			time = 3e9
		}
		p.Call("@"+strings.ReplaceAll(name, ">", ""), "", "", profile.Row{Time: 4e9, First: 1})
		p.Call("H5Dwrite", file, name, profile.Row{Calls: 1000, Time: time, Bytes: int64(64e3 - rank)})
		p.Call("H5Dwrite > pwrite64", file, name,
			profile.Row{Calls: 1000, Time: time / 4, Bytes: int64(64e3 - rank), Sequential: 1000})
		for i := range 12 {
			p.Call("H5Dread", "/shared.h5", fmt.Sprint("/step", i), profile.Row{Time: int64(1e6 + rank), Bytes: mib})
		}
		p.BinWidth = 1 << 27
		for bin := range 74 {
			time := int64(1+(rank/200+bin)%7) << 24
			p.Bins = append(p.Bins, profile.Bin{Time: time, WriteTime: time / 2, Written: 800})
		}
		for step := range min(ranks, 64) {
			peer := int32((rank + step*(ranks/64+1)) % ranks)
			p.Sends = append(p.Sends,
				profile.Sends{Group: profile.WorldGroup, Peer: peer, Messages: 1, Bytes: int64(1000 + 100*step)})
		}
	}
	return sample.Profile(parts...)
}

// manyFiles has one rank that makes a folder, and in it files of which the Nth takes N µs and has N bytes.
func manyFiles(count int) profile.Profile {
	part := sample.NewPart("n1")
	p := part.Rank(0).Call("mkdir", "/scratch/run/tree", "", profile.Row{Time: 1e6})
	p.Call("openat", "/etc/hosts", "", profile.Row{Time: 2e6})
	// Building a sample takes a time that grows with the square of its rows, so these come afterwards.
	write, built := part.Path("write"), part.Build()
	rank := &built.Processes[0]
	for n := int64(1); n <= int64(count); n++ {
		rank.Rows = append(rank.Rows, profile.Row{
			Path: write, File: int32(len(built.Files)), Calls: 1, Time: n * 1000, SelfTime: n * 1000, Bytes: n,
		})
		built.Files = append(built.Files, profile.File{Name: fmt.Sprint("/scratch/run/tree/file.", n)})
	}
	return profile.Of(built)
}

// killed has two ranks that were killed in a collective write, and one that never came to it.
func killed() profile.Profile {
	part := sample.NewPart("n1")
	part.ExitStatus = new(137)
	for rank := range 3 {
		p := part.Rank(rank)
		if p.Signal = 9; rank != 1 {
			p.InFlight = []profile.OpenCall{
				{TID: p.PID, Path: part.Path("MPI_File_write_all"), File: part.File("/out"), Start: 50e6},
			}
			p.Call("MPI_File_write_all > pwrite64", "/out", "", profile.Row{Time: 1e6, First: 60e6, Bytes: mib})
		}
	}
	return sample.Profile(part)
}

func digestOf(t testing.TB, p profile.Profile) *digest.Digest {
	t.Helper()
	d, err := digest.Of(p)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func render(t testing.TB, p profile.Profile, most limits) []byte {
	t.Helper()
	var page bytes.Buffer
	if err := write(&page, p, digestOf(t, p), most); err != nil {
		t.Fatal(err)
	}
	if !utf8.Valid(page.Bytes()) {
		t.Error("the page is not valid UTF-8")
	}
	return page.Bytes()
}
