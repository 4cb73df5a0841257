package simgrid_test

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/internal/readback"
	"iotrace/internal/testenv"
	"iotrace/reports/internal/sample"
	"iotrace/reports/internal/simgrid"
)

// A call is an event in the world, unless it names another group.
type call struct {
	path string
	profile.Event
}

func message(path string, peer, tag int32, bytes int64, request uint64) call {
	return call{path, profile.Event{Peer: peer, Tag: tag, Bytes: bytes, Request: request}}
}

func wait(path string, request uint64) call { return message(path, profile.NoRank, -1, -1, request) }

// job makes each rank's calls one after another. A call without times starts at
// its index in milliseconds, and ends when all are long over.
func job(ranks ...[]call) *sample.Part {
	part := sample.NewPart("n1")
	part.Layers = append(part.Layers, profile.LayerMPI)
	for rank, calls := range ranks {
		process := part.Rank(rank)
		for i, c := range calls {
			if c.Duration == 0 {
				c.Start, c.Duration = int64(i)*1e6, 1e9
			}
			if c.Group == profile.UnknownGroup {
				c.Group = profile.WorldGroup
			}
			process.Event(c.path, "", "", c.Event)
		}
	}
	return part
}

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

type result struct {
	scripts [][]string
	notes   string
	seconds float64
}

func replay(t failer, folder string, part *sample.Part) result {
	t.Helper()
	var notes strings.Builder
	if err := simgrid.Write(&notes, sample.Profile(part), folder); err != nil {
		t.Fatalf("%v", err)
	}
	scripts, err := readback.Scripts(folder)
	if err != nil {
		t.Fatalf("%v", err)
	}
	seconds, err := readback.Replay(folder, len(scripts))
	if err != nil {
		t.Fatalf("%v\n%q", err, scripts)
	}
	return result{scripts, notes.String(), seconds}
}

// communication joins a script's actions other than its first, its last and those that pass time.
func communication(script []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(script[1:len(script)-1]), func(line string) bool {
		return strings.HasPrefix(line, "compute") || strings.HasPrefix(line, "sleep")
	}), "; ")
}

const (
	anyone = profile.NoRank
	large  = 100_000
)

var translations = []struct {
	name  string
	ranks [][]call
	// want is rank 0's communication, and note a part of the notes, or empty for no sleep at all.
	want, note string
}{
	{
		"a wildcard leaves the message that a later receive names",
		[][]call{
			{message("MPI_Recv", anyone, -1, 99, 0), message("MPI_Recv", 1, 5, 99, 0)},
			{message("MPI_Send", 0, 5, 10, 0)}, {message("MPI_Send", 0, 6, 20, 0)},
		},
		"recv 2 6 20 6; recv 1 5 10 6", "",
	},
	{
		"an exchange meets a plain send and receive",
		[][]call{
			{{"MPI_Sendrecv", profile.Event{Peer: 1, Source: 1, Tag: 3, Bytes: large}}},
			{message("MPI_Recv", 0, 3, large, 0), message("MPI_Send", 0, 4, 8, 0)},
		},
		"irecv 1 4 8 6; send 1 3 100000 6; wait 1 0 4", "",
	},
	{
		"the null process is no peer",
		[][]call{{message("MPI_Send", profile.NullPeer, 0, 8, 0), message("MPI_Irecv", profile.NullPeer, 0, 8, 1),
			wait("MPI_Wait", 1)}},
		"", "",
	},
	{
		"Waitall leaves a request to its MPI_Wait",
		[][]call{
			{message("MPI_Irecv", 1, 1, 8, 11), message("MPI_Irecv", 1, 2, 8, 12), wait("MPI_Waitall", 0),
				message("MPI_Send", 1, 0, 8, 0), wait("MPI_Wait", 11)},
			{message("MPI_Send", 0, 2, 8, 0), message("MPI_Recv", 0, 0, 8, 0), message("MPI_Send", 0, 1, 8, 0)},
		},
		"irecv 1 1 8 6; irecv 1 2 8 6; wait 1 0 2; send 1 0 8 6; wait 1 0 1", "",
	},
	{
		"Waitany takes the messages in their order",
		[][]call{
			{message("MPI_Irecv", 1, 1, 8, 11), message("MPI_Irecv", 1, 2, 8, 12), wait("MPI_Waitany", 0),
				wait("MPI_Waitany", 0)},
			{wait("MPI_Barrier > MPI_Wait", 0), wait("MPI_Barrier > MPI_Wait", 0), message("MPI_Send", 0, 2, 8, 0),
				message("MPI_Send", 0, 1, 8, 0)},
		},
		"irecv 1 1 8 6; irecv 1 2 8 6; wait 1 0 2; wait 1 0 1", "",
	},
	{
		"a handle that is used again was waited for",
		[][]call{
			{message("MPI_Irecv", 1, 1, 8, 11), message("MPI_Irecv", 1, 2, 8, 11)},
			{message("MPI_Send", 0, 1, 8, 0), message("MPI_Send", 0, 2, 8, 0)},
		},
		"irecv 1 1 8 6; wait 1 0 1; irecv 1 2 8 6; waitall", "",
	},
	{
		"sends that only a large buffer kept from deadlock",
		[][]call{
			{message("MPI_Send", 1, 0, large, 0), message("MPI_Recv", 1, 0, large, 0)},
			{message("MPI_Send", 0, 0, large, 0), message("MPI_Recv", 0, 0, large, 0)},
		},
		"isend 1 0 100000 6; recv 1 0 100000 6; waitall", "would deadlock",
	},
	{
		"a message of more bytes than an int holds",
		[][]call{{message("MPI_Send_c=MPI_Send", 1, 0, 1<<32, 0)}, {message("MPI_Recv", 0, 0, -1, 0)}},
		"send 1 0 536870912 0", "",
	},
	{
		"a dropped receive",
		[][]call{{message("MPI_Send", 1, 0, large, 0), wait("MPI_Barrier", 0)}, {wait("MPI_Barrier", 0)}},
		"barrier", "other end is not in the trace",
	},
	{
		"a dropped collective",
		[][]call{{message("MPI_Bcast", 0, -1, 8, 0), wait("MPI_Barrier", 0)},
			{{"MPI_Barrier", profile.Event{Start: 1e6, Duration: 1e9}}}},
		"barrier", "not all ranks' traces",
	},
	{
		"a collective of some ranks",
		[][]call{{{"MPI_Barrier", profile.Event{Group: profile.SelfGroup}}},
			{{"MPI_Barrier", profile.Event{Group: profile.SelfGroup}}}},
		"", "not on all ranks",
	},
	{
		"a gather with the root's share in place",
		[][]call{{message("MPI_Gatherv", 1, -1, 24, 0)}, {message("MPI_Gatherv", 1, -1, -1, 0)}},
		"gatherv 24 24 0 1 6 6", "",
	},
}

func TestTranslation(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	for _, test := range translations {
		t.Run(test.name, func(t *testing.T) {
			got := replay(t, t.TempDir(), job(test.ranks...))
			if actions := communication(got.scripts[0]); actions != test.want {
				t.Errorf("got %s, want %s", actions, test.want)
			}
			if notes := strings.Join(strings.Fields(got.notes), " "); !strings.Contains(notes, test.note) ||
				test.note == "" && strings.Contains(notes, "sleep") {
				t.Errorf("want the note %q in:\n%s", test.note, got.notes)
			}
		})
	}
}

func TestIOSleepsAndTheRestComputes(t *testing.T) {
	testenv.RequireTools(t, "smpirun")
	part := job([]call{
		{"@step > H5Dwrite > MPI_Allreduce", profile.Event{Start: 3e9, Duration: 1e9}},
		{"@step > H5Dwrite", profile.Event{Start: 2e9, Duration: 3e9}},
		{"@step", profile.Event{Start: 1e9, Duration: 5e9}},
	})
	part.Rank(0).Init, part.Rank(0).Finalize = profile.Span{End: 1e9}, profile.Span{Start: 8e9, End: 9e9}
	part.Process("", profile.NoRank).Event("read", "", "", profile.Event{Start: 2e9, Duration: 1e9})
	part.Process("other", 0).End = 1
	part.Warnings = []profile.Warning{{Text: "events were\x1b dropped", Incomplete: true}}
	got := replay(t, t.TempDir()+"/a folder", part)
	if want := []string{"init", "compute 4000000000", "sleep 3.000000000",
		"finalize"}; !slices.Equal(got.scripts[0], want) || math.Abs(got.seconds-7) > 1e-3 {
		t.Errorf("%q took %v s", got.scripts, got.seconds)
	}
	for _, note := range []string{`Incomplete: events were\x1b dropped`, "largest job", "sleep: I/O",
		"H5Dwrite 1 call 3.00 s"} {
		if !strings.Contains(strings.Join(strings.Fields(got.notes), " "), note) {
			t.Errorf("want %q in:\n%s", note, got.notes)
		}
	}
}

func TestErrorsNameTheRemedy(t *testing.T) {
	events := job([]call{wait("MPI_Barrier", 0)})
	for want, err := range map[string]error{
		"--events":          simgrid.Write(io.Discard, sample.Profile(sample.NewPart("n1")), t.TempDir()),
		"without a newline": simgrid.Write(io.Discard, sample.Profile(events), t.TempDir()+"/a\nb"),
		"give -o a folder":  simgrid.Write(io.Discard, sample.Profile(events), "simgrid_test.go"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkFiveMillionMessageCalls(b *testing.B) {
	part := job([]call{message("MPI_Send", 1, 0, 8, 0)}, []call{message("MPI_Recv", 0, 0, 8, 0)}).Build()
	const messages = 2_500_000
	part.Events = func(yield func(profile.Event, error) bool) {
		for i := range int32(2 * messages) {
			event := profile.Event{
				Process: i % 2, Path: i % 2, Peer: 1 - i%2, Start: int64(i) * 1000, Duration: 500, Bytes: 8,
				Group: profile.WorldGroup,
			}
			if !yield(event, nil) {
				return
			}
		}
	}
	for b.Loop() {
		if err := simgrid.Write(io.Discard, profile.Of(part), b.TempDir()); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOnlyAnEarlierExportIsReplaced(t *testing.T) {
	folder, p := t.TempDir(), sample.Profile(job([]call{message("MPI_Send", 0, 1, 8, 0)}))
	for range 2 {
		if err := simgrid.Write(io.Discard, p, filepath.Join(folder, "again")); err != nil {
			t.Fatal(err)
		}
	}
	own := filepath.Join(folder, "notes.txt")
	_ = os.WriteFile(own, []byte("mine"), 0o600)
	err := simgrid.Write(io.Discard, p, folder)
	if kept, _ := os.ReadFile(own); err == nil || string(kept) != "mine" {
		t.Errorf("got %v, and the file holds %q", err, kept)
	}
}
