package perfetto_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
	"iotrace/internal/readback"
	"iotrace/reports/internal/perfetto"
	"iotrace/reports/internal/sample"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// export returns the ranks' slices, and the notes apart.
func export(t testing.TB, parts ...*sample.Part) (calls []readback.Slice, notes string) {
	t.Helper()
	var out bytes.Buffer
	if err := perfetto.Write(&out, sample.Profile(parts...)); err != nil {
		t.Fatal(err)
	}
	for _, slice := range readback.Perfetto(t, out.Bytes()) {
		if slice.PID == 0 {
			notes += slice.Track + ": " + slice.Path + "\n"
		} else {
			calls = append(calls, slice)
		}
	}
	return calls, notes
}

func TestSlicesOfTwoHostsShareAClock(t *testing.T) {
	one, two := sample.NewPart("n1"), sample.NewPart("n2")
	two.Start, two.ClockOffset, two.ClockUncertainty = two.Start+5000, -4900, 30e3
	two.Warnings = []profile.Warning{{Text: "3 events were dropped", Incomplete: true}}
	one.Rank(0).
		Event("H5Dwrite > pwrite64", "/a\n\xff", "/x", profile.Event{Start: 20, Duration: 5, Bytes: 64, Offset: 0}).
		Event("H5Dwrite", "/a\n\xff", "/x", profile.Event{
			Start: 10, Duration: 30, Bytes: -1, Offset: -1, Failed: true,
		}).
		Event("read", "/b", "", profile.Event{TID: 7, Start: 30, Duration: 99, Offset: -1})
	one.Process("", profile.NoRank).Event("read", "/launcher", "", profile.Event{Duration: 1})
	two.Rank(1).
		Event("MPI_Sendrecv", "", "", profile.Event{
			Start: 1, Duration: 2, Bytes: 8, Group: profile.SelfGroup, Source: profile.NullPeer, Tag: 4,
		}).
		Event("MPI_Send", "", "", profile.Event{
			Start: 5, Duration: 2, Bytes: 8, Peer: 3, Source: profile.NoRank, Tag: -1,
		})
	two.Rank(1).End, two.Rank(1).InFlight = 50, []profile.OpenCall{{TID: 1000, Path: two.Path("MPI_Recv"), Start: 10}}

	calls, notes := export(t, one, two)
	type args = map[string]string
	const otherPID = 1<<22 + 4
	slice := func(track string, pid, tid uint64, path string, start, duration int64, a args) readback.Slice {
		return readback.Slice{
			Track: track, PID: pid, TID: tid, Path: path, Start: one.Start + start, Duration: duration, Args: a,
		}
	}
	want := []readback.Slice{
		slice("app", 1001, 1001, "read", 0, 1, args{"file": "/launcher", "bytes": "0", "offset": "0"}),
		slice("rank 0", 1000, 1000, "H5Dwrite", 10, 30, args{"file": `/a\n\xff`, "object": "/x", "failed": "1"}),
		slice("rank 0", 1000, 1000, "H5Dwrite > pwrite64",
			20, 5, args{"file": `/a\n\xff`, "object": "/x", "bytes": "64", "offset": "0"}),
		slice("rank 0", 1000, 7, "read", 30, 99, args{"file": "/b", "bytes": "0"}),
		slice("rank 1", otherPID, otherPID, "MPI_Sendrecv",
			101, 2, args{"bytes": "8", "peer": "1", "source": "MPI_PROC_NULL", "tag": "4"}),
		slice("rank 1", otherPID, otherPID, "MPI_Send", 105, 2, args{"bytes": "8", "peer_in_communicator": "3"}),
		slice("rank 1", otherPID, otherPID, "MPI_Recv", 110, 40, args{"unfinished": "1"}),
	}
	if diff := cmp.Diff(want, calls); diff != "" {
		t.Error(diff)
	}
	for _, note := range []string{"iotrace (incomplete)", "within 30.0 µs", "Incomplete: 3 events were dropped"} {
		if !strings.Contains(notes, note) {
			t.Errorf("the notes lack %q:\n%s", note, notes)
		}
	}
}

func TestCallsNestThoughTheyShareANanosecond(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		part := sample.NewPart("n1")
		var clock int64
		var want []string
		var call func(path string, depth int)
		call = func(path string, depth int) {
			start := clock
			for i := range rapid.IntRange(0, 3-depth).Draw(r, "inner calls") {
				clock += rapid.Int64Range(0, 1).Draw(r, "gap")
				call(fmt.Sprintf("%s > f%d", path, i), depth+1)
			}
			clock = max(start+1, clock+rapid.Int64Range(0, 1).Draw(r, "tail"))
			part.Rank(0).Event(path, "", "", profile.Event{Start: start, Duration: clock - start})
			want = append(want, fmt.Sprint(path, start, clock-start))
		}
		call("a", 0)
		call("b", 0)
		calls, _ := export(t, part)
		var got []string
		for _, slice := range calls {
			got = append(got, fmt.Sprint(slice.Path, slice.Start-part.Start, slice.Duration))
		}
		slices.Sort(want)
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			r.Fatal(diff)
		}
	})
}

func TestEventsAreNeeded(t *testing.T) {
	with, without := sample.NewPart("n1"), sample.NewPart("n2")
	if err := perfetto.Write(io.Discard, sample.Profile(without)); err == nil ||
		!strings.Contains(err.Error(), "--events") {
		t.Errorf("got %v", err)
	}
	with.Rank(0).Event("read", "/a", "", profile.Event{})
	if calls, notes := export(t, with, without); len(calls) != 1 ||
		!strings.Contains(notes, "from n2, have only totals") {
		t.Errorf("calls %v, notes %s", calls, notes)
	}
}

func BenchmarkFiveMillionEvents(b *testing.B) {
	builder := sample.NewPart("n1")
	builder.Rank(0).Event("H5Dwrite > pwrite64", "/scratch/c.h5", "/x", profile.Event{})
	part := builder.Build()
	part.Events = func(yield func(profile.Event, error) bool) {
		for i := range int64(2_500_000) {
			inner := profile.Event{
				Path: 1, File: 1, Object: 1, Start: i*1000 + 10, Duration: 500, Bytes: 4096, Offset: i * 4096,
			}
			outer := profile.Event{File: 1, Object: 1, Start: i * 1000, Duration: 900, Bytes: 4096, Offset: -1}
			if !yield(inner, nil) || !yield(outer, nil) {
				return
			}
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := perfetto.Write(io.Discard, profile.Of(part)); err != nil {
			b.Fatal(err)
		}
	}
}
