package digest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/sample"
)

type row = profile.Row

func of(t *testing.T, parts ...*sample.Part) *Digest {
	t.Helper()
	d, err := Of(sample.Profile(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func during(start, end int64) profile.Intervals {
	return profile.Intervals{{Start: start, End: end, Busy: end - start}}
}

func TestARankOfSeveralProcesses(t *testing.T) {
	part := sample.NewPart("n")
	wrapper, app, helper := part.Process("j", 0), part.Process("j", 0), part.Process("j", 0)
	wrapper.Start, wrapper.End, wrapper.Threads = 100, 200, []profile.Thread{{TID: 1, IOTime: 10, ComputeCPU: 5}}
	app.PID, app.Start, app.End = wrapper.PID, 200, 1100
	app.Threads = []profile.Thread{{TID: 1, IOTime: 290, MPITime: 200, ComputeCPU: 50}, {TID: 2, IOTime: 400}}
	helper.Helper, helper.End, helper.Signal = true, 5000, 15
	helper.Call("write", "/f", "", row{Time: 4000, Bytes: 7})
	// The two threads overlap for 190, and the helper writes for the rank's last 100 and beyond.
	part.Revision, wrapper.Busy, app.Busy, helper.Busy = 1, during(100, 110), during(200, 700), during(1000, 5000)
	d := of(t, part)
	equal(t, "split", d.Ranks[0].Split, Split{
		Wall: 1000, IO: 610, MPI: 200, Compute: 190, ComputeCPU: 55, Traffic: Traffic{Writes: 1, Written: 7},
	})
	equal(t, "signal", d.Ranks[0].Signal, 0)
}

func TestAScriptsProgramsAddUp(t *testing.T) {
	part := sample.NewPart("n")
	for i, program := range []string{"cp", "dd", "date"} {
		p := part.Process("j", 0)
		p.Program, p.Start, p.End = program, int64(i)*1000, int64(i+1)*1000
		p.Call("write", "/f", "", row{Time: []int64{100, 500, 1}[i]})
	}
	d := of(t, part)
	equal(t, "I/O", d.Ranks[0].IO, 601)
	equal(t, "program", d.Jobs[0].Program, "dd")
}

func TestAnOpenCallIsNoCompute(t *testing.T) {
	part := sample.NewPart("n")
	p := part.Rank(0)
	p.End, p.Threads = 1000, []profile.Thread{{TID: 1, IOTime: 50}}
	for i, path := range []string{"@save", "@save > H5Dwrite", "@save > H5Dwrite > MPI_Allreduce"} {
		p.InFlight = append(p.InFlight, profile.OpenCall{TID: 1, Path: part.Path(path), Start: int64(i+1) * 100})
	}
	equal(t, "split", of(t, part).Ranks[0].Split, Split{Wall: 1000, IO: 850, Compute: 150})
}

func TestSpreadCountsEachRankOnce(t *testing.T) {
	a, b := sample.NewPart("a"), sample.NewPart("b")
	a.Rank(0).Call("write", "/f", "", row{Time: 10}).Call("write", "/g", "", row{Time: 20})
	a.Rank(1).Call("write", "/f", "", row{Time: 25})
	b.Rank(1).Call("write", "/f", "", row{Time: 25})
	b.Process("other", 0).Call("write", "/f", "", row{Time: 7})
	b.Process("", profile.NoRank).Call("write", "/f", "", row{Time: 1000})
	d := of(t, a, b)
	s := d.Paths[0].Spread
	equal(t, "ranks, min, mean, max", []int64{int64(s.Ranks), s.Min, s.Mean(), s.Max}, []int64{3, 7, 29, 50})
	equal(t, "slowest", d.RankName(s.MaxRank.RankID), "1:1")
	equal(t, "min with an idle rank", s.Over(4).Min, 0)
	equal(t, "time on /f",
		[]int64{d.Files[0].Time, d.Files[0].Spread.Sum, d.Files[0].Spread.Max}, []int64{1067, 67, 50})
}

func TestBytesCountOnce(t *testing.T) {
	part := sample.NewPart("n")
	for rank := range 2 {
		part.Rank(rank).
			Call("H5Dwrite", "/f", "/x", row{Time: 100, Bytes: 50}).
			Call("H5Dwrite > MPI_File_write_at_all", "/f", "/x", row{Time: 90, Bytes: 50})
	}
	part.Rank(0).
		Call("H5Dwrite > MPI_File_write_at_all > pwrite64", "/f", "/x", row{Time: 80, Bytes: 100}).
		Call("MPI_File_iwrite_at", "/async", "", row{Time: 1, Bytes: 8}).
		Call("pwrite64", "/async", "", row{Time: 5, Bytes: 8}).
		Call("H5Dread", "/linking", "", row{Time: 4}).
		Call("H5Dread > pread64", "/external", "", row{Time: 3, Bytes: 2})
	d := of(t, part)
	got := map[string][3]int64{}
	for _, file := range d.Files {
		got[file.Name] = [3]int64{file.Read, file.Written, file.Time}
	}
	equal(t, "read, written, time", got,
		map[string][3]int64{"/f": {0, 100, 200}, "/async": {0, 8, 6}, "/linking": {0, 0, 4}, "/external": {2, 0, 3}})
	equal(t, "dataset", d.Datasets[0].Written, 100)
	equal(t, "job", d.Total.Written, 108)
	equal(t, "ranks", []int64{d.Ranks[0].Written, d.Ranks[1].Written}, []int64{58, 50})
}

func TestWaitingForALateRank(t *testing.T) {
	waits := func(lateCalls int64) []Wait {
		a, b := sample.NewPart("a"), sample.NewPart("b")
		// On the common clock b starts 50 later, so its rank is 300 late in each call. The sums wrap.
		b.Start, b.ClockOffset = a.Start+80, -30
		sum := int64(math.MaxInt64 - 100)
		for rank := range 2 {
			a.Rank(rank).Call("ncmpi_put_vara_all", "/f", "", row{Calls: 2, Time: 1100, StartSum: sum}).
				Call("ncmpi_put_vara_all > MPI_File_write_at_all", "/f", "", row{Calls: 2, Time: 1000, StartSum: sum})
		}
		b.Rank(2).Call("ncmpi_put_vara_all", "/f", "", row{Calls: lateCalls, Time: 500, StartSum: sum + 500}).
			Call("ncmpi_put_vara_all > MPI_File_write_at_all", "/f", "", row{
				Calls: lateCalls, Time: 400, StartSum: sum + 500,
			})
		return of(t, a, b).Waits
	}
	if got := waits(2); len(got) != 1 || got[0].Time != 1200 || got[0].Late.Rank != 2 ||
		got[0].Call.Path.Parent != nil {
		t.Errorf("got %+v, want one outermost wait of 1200 for rank 2", got)
	}
	equal(t, "waits with unequal calls", len(waits(3)), 0)
}

func TestCompleteness(t *testing.T) {
	for want, spoil := range map[string]func(*sample.Part){
		"dropped": func(p *sample.Part) {
			p.Warnings = []profile.Warning{{Text: "dropped", Incomplete: true}}
		},
		"is a snapshot": func(p *sample.Part) { p.Final = false },
		"write are estimated": func(p *sample.Part) {
			p.Rank(1).Call("write", "", "", row{Estimated: true})
		},
		"not timed": func(p *sample.Part) {
			p.Rank(1).Call("write", "", "", row{Untimed: true})
		},
		"ranks 0,2-4 are missing (4 of 5)": func(p *sample.Part) {
			p.Jobs = []profile.Job{{ID: sample.Job, Size: 5, Ranks: []int{1}}}
		},
		"receiver of 2 messages is unknown": func(p *sample.Part) {
			p.Rank(1).Sends = []profile.Sends{{Messages: 1, Group: 77}}
		},
	} {
		parts := []*sample.Part{sample.NewPart("a"), sample.NewPart("a")}
		for _, part := range parts {
			part.Rank(1)
			spoil(part)
		}
		if d := of(t, parts...); d.Complete || len(d.Warnings) != 1 || !strings.Contains(d.Warnings[0].Text, want) {
			t.Errorf("got complete %t and %v, want one warning with %q", d.Complete, d.Warnings, want)
		}
	}
	part := sample.NewPart("a")
	part.Warnings = []profile.Warning{{Text: "a mere note"}}
	equal(t, "complete with a note", of(t, part).Complete, true)
}

func TestTimelineLosesNothing(t *testing.T) {
	part := sample.NewPart("n")
	for rank := range 600 {
		p := part.Rank(rank)
		p.BinWidth, p.Bins = 1<<(24+rank%10), []profile.Bin{{}, {Time: 1001, Read: 7, Written: 1 << 40}}
	}
	timeline := of(t, part).Timeline
	sum := func(bins []profile.Bin) (total profile.Bin) {
		for _, bin := range bins {
			total = profile.Bin{
				Time: total.Time + bin.Time, Read: total.Read + bin.Read, Written: total.Written + bin.Written,
			}
		}
		return total
	}
	equal(t, "all ranks", sum(timeline.Bins), profile.Bin{Time: 600 * 1001, Read: 600 * 7, Written: 600 << 40})
	equal(t, "bands", len(timeline.Bands), 200)
	equal(t, "last band", sum(timeline.Bands[199].Bins), profile.Bin{Time: 3 * 1001, Read: 3 * 7, Written: 3 << 40})
}

func TestMessageSlots(t *testing.T) {
	got := [][2]int64{slotBounds(0, 0), slotBounds(1, 0), slotBounds(10, 0), slotBounds(3, 100),
		slotBounds(profile.LastLinearSlot, 100)}
	equal(t, "bounds", got, [][2]int64{{0, 0}, {1, 1}, {512, 1023}, {300, 399}, {999900, -1}})
}

func TestNamesFoldPastTheLimit(t *testing.T) {
	a, b := sample.NewPart("a"), sample.NewPart("b")
	a.Rank(0).Call("write", "/old", "", row{Time: 9, Bytes: 1})
	b.Rank(1).Call("write", "/old", "", row{Time: 9, Bytes: 2}).
		Call("write", "/d/new1", "", row{Bytes: 4}).Call("write", "/d/new2", "", row{Bytes: 8}).Call("write", "/d/slow",
		"", row{Time: 5})
	builder := newBuilder(sample.Profile(a, b).Headers())
	builder.names.limit = 2
	builder.addPart(a.Build())
	builder.addPart(b.Build())
	d := builder.finish()
	got := map[string][2]int64{}
	for _, file := range d.Files {
		got[file.Name] = [2]int64{file.Count(), file.Written}
	}
	equal(t, "files and bytes", got, map[string][2]int64{"/old": {1, 3}, "/d/slow": {1, 0}, "/d/(other)": {2, 12}})
	err := d.EachRow(sample.Profile(a, b), func(r *Row) {
		if !slices.Contains(d.Calls, r.Call) {
			t.Errorf("a second pass finds the new call %+v", r.Call)
		}
	})
	equal(t, "a second pass", err, nil)
	equal(t, "said so", slices.ContainsFunc(d.Warnings, func(w profile.Warning) bool {
		return strings.Contains(w.Text, profile.Folded)
	}), true)
}

func TestBytesAreWhatMovedOrUnknown(t *testing.T) {
	part := sample.NewPart("n")
	part.Rank(0).
		Call("MPI_File_read_at_all", "/short", "", row{Bytes: 4 << 20}).
		Call("MPI_File_read_at_all > pread64", "/short", "", row{Calls: 2, Bytes: 1000}).
		Call("ncmpi_iput_vara=ncmpi_put", "/posted", "/a", row{}).
		Call("ncmpi_wait_all > pwrite64", "/posted", "", row{Bytes: 64}).
		Call("H5Dread", "/virtual", "/v", row{Bytes: 9}).
		Call("H5Dread > pread64", "/source", "/v", row{Bytes: 9})
	d := of(t, part)
	got := map[string]Traffic{}
	for _, file := range d.Files {
		got[file.Name] = file.Traffic
	}
	for _, dataset := range d.Datasets {
		got[dataset.File+":"+dataset.Name] = dataset.Traffic
	}
	equal(t, "traffic", got, map[string]Traffic{
		"/short": {Reads: 2, Read: 1000}, "/posted": {Writes: 1, Written: 64},
		"/posted:/a": {Writes: 1, UnknownWrites: 1},
		"/virtual":   {}, "/virtual:/v": {Reads: 1, Read: 9}, "/source": {Reads: 1, Read: 9},
	})
}

func TestBusyIsTheWallTimeOfAnyCall(t *testing.T) {
	for name, c := range map[string]struct{ step, want int64 }{"in step": {0, 1000}, "in turn": {2000, 8000},
		"overlapping": {500, 4500}} {
		for revision := range 2 {
			var parts []*sample.Part
			for rank := range int64(8) {
				part := sample.NewPart(fmt.Sprint("n", rank))
				part.Start, part.Revision = part.Start+rank*c.step, revision
				p := part.Rank(int(rank)).Call("write", "/f", "", row{Calls: 10, First: 10, Time: 1000, Bytes: 1000})
				p.Uses, parts = []profile.Use{{File: part.File("/f"), Busy: during(10, 1010)}}, append(parts, part)
			}
			equal(t, fmt.Sprint(name, ", revision ", revision), of(t, parts...).Files[0].Busy, c.want)
		}
	}
}

func TestOnlyACrashOfAScriptsProgramIsASignal(t *testing.T) {
	for signal, want := range map[int]int{11: 11, 13: 0, 15: 0} {
		part := sample.NewPart("n")
		part.Process("j", 0).Signal = signal
		equal(t, "alone", of(t, part).Ranks[0].Signal, signal)
		part.Process("j", 0)
		equal(t, "in a script", of(t, part).Ranks[0].Signal, want)
	}
}

func TestGroups(t *testing.T) {
	part := sample.NewPart("n")
	p := part.Rank(0).Call("write", "/run/checkpoint.h5", "", row{Bytes: 1 << 30}).Call("read", "/run/input.txt",
		"", row{})
	for i := range 40 {
		for _, name := range []string{"/run/data/c%d/s%d.npy", "/run/step_%[2]d.h5", "/run/meta/file.%d.%d",
			"/usr/lib/python3/m%d/%d.py"} {
			p.Call("read", fmt.Sprintf(name, i%4, i), "", row{Bytes: 100})
		}
	}
	got := map[string]int{}
	for _, group := range of(t, part).Groups() {
		got[group.Name] = len(group.Files)
	}
	equal(t, "groups", got, map[string]int{
		"/run/checkpoint.h5": 1, "/run/input.txt": 1, "/run/data/*/*.npy": 40, "/run/step_*.h5": 40,
		"/run/meta/file.*": 40, Software: 40,
	})
}

func TestJobsAreNumberedAsTheyStarted(t *testing.T) {
	part := sample.NewPart("n1")
	for _, job := range []string{"a-second", "b-first"} {
		part.Process(job, 0).Call("write", "/"+job, "", profile.Row{Time: 1e6})
	}
	built := part.Build()
	built.Jobs[0].Start = 5e9
	d, err := Of(profile.Of(built))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "order", JobsInOrder([]profile.Header{built.Header})[0], "b-first")
	equal(t, "first rank", d.Ranks[0].Job, "b-first")
	equal(t, "name", d.RankName(d.Rank(RankID{"a-second", 0}).RankID), "2:0")
	equal(t, "second band", d.Timeline.Bands[1].First.Job, "a-second")
}
