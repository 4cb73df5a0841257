package reports_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
	"iotrace/reports"
	"iotrace/reports/internal/sample"
)

func selected(t *testing.T, p profile.Profile, s reports.Selection) profile.Profile {
	t.Helper()
	p, err := reports.Select(p, s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestSelectCalls(t *testing.T) {
	p := sample.Profile(checkpoint()...)
	before := render(t, p, "json")
	for _, c := range []struct {
		selection   reports.Selection
		rows, ranks int
	}{
		{reports.Selection{}, 69, 4},
		{reports.Selection{Ranks: "0,2-9"}, 51, 3},
		{reports.Selection{Job: "1"}, 68, 4},
		{reports.Selection{Files: []string{"input.txt"}}, 4, 4},
		{reports.Selection{Files: []string{"run/*.txt", "*.dat"}}, 5, 4},
		{reports.Selection{Files: []string{"/scratch/"}}, 53, 4},
		{reports.Selection{Layers: []string{"posix"}}, 13, 4},
		{reports.Selection{Ranks: "3", Files: []string{"*.h5"}, Layers: []string{"posix", "hdf5"}}, 6, 1},
	} {
		d := decode(t, selected(t, p, c.selection))
		if len(d.Calls) != c.rows || len(d.Ranks) != c.ranks || !d.Complete {
			t.Errorf("%+v: got %d rows of %d ranks, complete %t; want %d of %d",
				c.selection, len(d.Calls), len(d.Ranks), d.Complete, c.rows, c.ranks)
		}
	}
	if render(t, p, "json") != before {
		t.Error("selecting changed the profile")
	}
}

func TestPeersOutliveTheRanksLeftOut(t *testing.T) {
	d := decode(t, selected(t, sample.Profile(checkpoint()...), reports.Selection{Ranks: "2"}))
	if got := fmt.Sprint(d.Messages.Pairs); got != "[{2 1 9}]" {
		t.Errorf("got the pairs %s, want 9 messages from 2 to 1", got)
	}
}

func TestSelectJob(t *testing.T) {
	for _, name := range []string{"2", "serial"} {
		d := decode(t, selected(t, sample.Profile(troubled()...), reports.Selection{Job: name}))
		if len(d.Ranks) != 1 || d.Ranks[0].Job != "serial" || len(d.Calls) != 1 {
			t.Errorf("job %s: got %+v", name, d)
		}
	}
}

// ticking writes for 0.5 s and then sends at each full second, on a host that started 2 s late.
func ticking() profile.Profile {
	early, late := sample.NewPart("a"), sample.NewPart("b")
	late.Start += 2000 * ms
	for rank, part := range []*sample.Part{early, late} {
		p := part.Rank(rank)
		for second := range int64(8) {
			start := second * 1000 * ms
			p.Event("H5Dwrite > pwrite64", "/f", "/x", profile.Event{
				Start: start, Duration: 400 * ms, SelfTime: 400 * ms, Bytes: 4096, Offset: second * 4096,
			})
			p.Event("H5Dwrite", "/f", "/x", profile.Event{
				Start: start, Duration: 500 * ms, SelfTime: 100 * ms, Bytes: 4096, Offset: -1,
			})
			p.Event("MPI_Send", "", "", profile.Event{
				Start: start + 600*ms, Bytes: 8, Group: profile.WorldGroup, Peer: int32(1 - rank),
			})
		}
	}
	return sample.Profile(early, late)
}

func TestWindow(t *testing.T) {
	p := selected(t, ticking(), reports.Selection{From: 1250 * time.Millisecond, To: 4250 * time.Millisecond})
	d := decode(t, p)
	var got []string
	for _, call := range d.Calls {
		got = append(got, fmt.Sprint(*call.Rank, call.Path, call.Calls, *call.Bytes))
	}
	for _, rank := range d.Ranks {
		got = append(got, fmt.Sprint("split ", rank.Wall, rank.IO, rank.Compute))
	}
	got = append(got, fmt.Sprint(d.Messages.Pairs))
	want := []string{
		"0 [H5Dwrite] 3 12288", "0 [H5Dwrite pwrite64] 3 12288", "0 [MPI_Send] 3 24",
		"1 [H5Dwrite] 3 12288", "1 [H5Dwrite pwrite64] 3 12288", "1 [MPI_Send] 2 16",
		"split 3 1.5 1.5", "split 2.25 1.25 1", "[{0 1 3} {1 0 2}]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if report := render(t, p, "json"); strings.Count(report,
		`"sequential_calls":3,"consecutive_calls":3,"aligned_calls":3`) != 2 {
		t.Errorf("the access pattern was not rebuilt:\n%s", report)
	}
}

func TestSelectEvents(t *testing.T) {
	var starts []int64
	p := selected(t, ticking(), reports.Selection{Ranks: "1", Layers: []string{"hdf5"}, From: 8 * time.Second})
	for part, err := range p.Parts() {
		if err != nil {
			t.Fatal(err)
		}
		for event, err := range part.Events {
			if err != nil {
				t.Fatal(err)
			}
			starts = append(starts, event.Start+int64(part.Processes[event.Process].Rank))
		}
	}
	if want := []int64{6000*ms + 1, 7000*ms + 1}; !slices.Equal(starts, want) {
		t.Errorf("got %v, want %v", starts, want)
	}
}

func TestSelectionErrors(t *testing.T) {
	for want, selection := range map[string]reports.Selection{
		"like 0,4-7":         {Ranks: "3-1"},
		`"-1" is not a list`: {Ranks: "-1"},
		`choose from "0-3"`:  {Ranks: "9"},
		"profile's 1 job":    {Job: "2"},
		`matches "["`:        {Files: []string{"*.h5", "["}},
		"unknown layer":      {Layers: []string{"hdf"}},
		"was not traced":     {Layers: []string{"stdio"}},
		"with --events":      {From: time.Second},
	} {
		if _, err := reports.Select(sample.Profile(checkpoint()...), selection); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", selection, err, want)
		}
	}
	for want, selection := range map[string]reports.Selection{"is empty": {From: 2, To: 1},
		"ended after 12.0 s": {From: time.Hour}} {
		if _, err := reports.Select(ticking(), selection); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", selection, err, want)
		}
	}
}
