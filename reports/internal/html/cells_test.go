package html

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
)

func drawProfile(t *rapid.T) profile.Profile {
	part := sample.NewPart("n1")
	ranks := rapid.IntRange(1, 60).Draw(t, "ranks")
	odd := rapid.SampledFrom([]string{"", "/", "/a/", profile.Folded, "/a/" + profile.Folded})
	file := rapid.OneOf(rapid.StringMatching(`(/[ab]){1,4}`), odd)
	script := part.Process("", profile.NoRank)
	for range rapid.IntRange(1, 150).Draw(t, "rows") {
		p, name := script, file.Draw(t, "file")
		if rank := rapid.IntRange(-1, ranks-1).Draw(t, "rank"); rank >= 0 {
			p = part.Rank(rank)
		}
		amount := rapid.Int64Range(1, 1e6)
		row := profile.Row{Time: amount.Draw(t, "time"), Bytes: amount.Draw(t, "bytes")}
		if dataset := rapid.IntRange(0, 3).Draw(t, "dataset"); dataset == 0 {
			p.Call("read", name, "", row)
		} else {
			object := fmt.Sprint("/d", dataset)
			p.Call("H5Dwrite", name, object, row).Call("H5Dwrite > pwrite64", name, object, row)
		}
	}
	return sample.Profile(part)
}

// However little the page may keep, its cells add up to the figures that the other reports give.
func TestCellsAddUpAtAnyLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawProfile(t)
		d, err := digest.Of(p)
		if err != nil {
			t.Fatal(err)
		}
		most := limits{
			names: rapid.IntRange(0, 60).Draw(t, "names"), cells: rapid.IntRange(60, 300).Draw(t, "cells"),
			groups: rapid.IntRange(leastGroups, 64).Draw(t, "groups"), someGroups: 16, spareCells: 10,
		}
		g := newGrid(d, nil, most)
		cells, err := g.fill(p)
		if err != nil {
			t.Fatal(err)
		}
		// Each name can have a place for its cut files and one for its cut datasets, and so can the top.
		if len(cells) > most.cells || len(g.groups) > most.groups || len(g.names.places) > 3*most.names+2 {
			t.Fatalf("%d cells, %d groups and %d places: %+v", len(cells), len(g.groups), len(g.names.places), most)
		}
		checkRanksAndPaths(t, g, cells)
		checkPlaces(t, g, cells)
	})
}

func checkRanksAndPaths(t *rapid.T, g *grid, cells []*cell) {
	traffic, times := make([]digest.Traffic, len(g.groups)), make([]int64, len(g.calls.paths))
	for _, c := range cells {
		if c.group != none && c.onFile != nil {
			traffic[c.group].Add(c.onFile.Traffic)
		}
		if c.path != none {
			times[c.path] += c.time
		}
	}
	for i, group := range g.groups {
		var want digest.Traffic
		for _, rank := range g.Ranks[group.First:][:group.Count] {
			want.Add(rank.Traffic)
		}
		if traffic[i] != want {
			t.Fatalf("ranks %s moved %+v, want %+v", group.Name, traffic[i], want)
		}
	}
	for _, path := range g.Paths {
		if got := times[g.calls.indexOf(path)]; got != path.Time {
			t.Fatalf("%s took %d, want %d", path, got, path.Time)
		}
	}
}

// checkPlaces compares each place, with all that is beneath it, to the files that are shown there.
func checkPlaces(t *rapid.T, g *grid, cells []*cell) {
	places := g.names.places
	got, want := make([]usage, len(places)), make([]usage, len(places))
	add := func(sums []usage, place int, time int64, moved digest.Traffic) {
		for ; place != none; place = places[place].Parent {
			if places[place].Kind != datasetKind {
				sums[place].plus(time, moved)
			}
		}
	}
	for _, c := range cells {
		if c.onFile != nil {
			add(got, int(c.place), c.onFile.time, c.onFile.Traffic)
		}
	}
	for _, file := range g.Files {
		add(want, g.names.files[file.Name].place, file.Time, file.Traffic)
	}
	for i, place := range places {
		// The calls without a file name are in no file of the digest.
		if unnamed := g.names.files[""]; (unnamed == nil || unnamed.place != i) && got[i] != want[i] {
			t.Fatalf("%s has %+v, want %+v", place.Name, got[i], want[i])
		}
	}
}

func TestMatrixKeepsEveryByte(t *testing.T) {
	var sent int64
	for _, pair := range messagesOf(digestOf(t, crowd(130, "f"))).Pairs {
		sent += pair.Bytes
	}
	if want := int64(130 * (64*1000 + 100*63*64/2)); sent != want {
		t.Errorf("the matrix holds %d bytes, want %d", sent, want)
	}
}
