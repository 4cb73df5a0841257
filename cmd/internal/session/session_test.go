package session

import (
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
)

func twoRanks() *profile.Part {
	part := &profile.Part{
		Header:    profile.Header{ID: "part", Jobs: []profile.Job{{ID: "job", Size: 2, Ranks: []int{0, 1}}}},
		Functions: []profile.Function{{Name: "write"}}, Paths: []profile.Path{{Parent: profile.NoPath}},
		Files: []profile.File{{}}, Objects: []string{""},
	}
	for rank := range 2 {
		part.Processes = append(part.Processes,
			profile.Process{Job: "job", Rank: rank, Rows: []profile.Row{{Calls: 1}}})
	}
	return part
}

func TestSaveAddsTheOutcomeAndLeavesTheTracersPartAlone(t *testing.T) {
	s, err := New(Settings{Output: t.TempDir(), Command: []string{"app"}, Run: "run"})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	seen := twoRanks()
	outcome := Outcome{
		Final: true, Warnings: []profile.Warning{profile.Incomplete("lost")},
		Elsewhere: map[Rank]bool{{"job", 0}: true},
	}
	if err := s.Save(seen, outcome); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(seen, twoRanks()) {
		t.Errorf("saving changed the tracer's part to %+v", seen)
	}
	saved, err := profile.Open(s.Path)
	if err != nil {
		t.Fatal(err)
	}
	var got []any
	for part, err := range saved.Parts() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, part.Run, part.Final, part.Warnings, part.Jobs[0].Ranks)
		for _, process := range part.Processes {
			got = append(got, process.Rank, len(process.Rows))
		}
	}
	if diff := cmp.Diff([]any{"run", true, outcome.Warnings, []int{1}, profile.NoRank, 0, 1, 1}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheRunEndsWithTheWaitOrItsLastProcess(t *testing.T) {
	const hour = int64(time.Hour)
	for lastEnd, want := range map[int64]int64{hour / 2: hour, 2 * hour: 2 * hour, 3 * hour: 3 * hour} {
		s, err := New(Settings{Output: t.TempDir(), Command: []string{"app"}})
		if err != nil {
			t.Fatal(err)
		}
		s.SnapshotWhile(nil, func() {})
		seen := twoRanks()
		seen.Start, seen.Duration, seen.Processes[1].End = s.ended.UnixNano()-hour, 3*hour, lastEnd
		if got := s.stored(*seen, Outcome{Final: true}).Duration; got < want || got > want+1 {
			t.Errorf("with a process that ended at %d, the run took %d, want %d", lastEnd, got, want)
		}
		s.Close()
	}
}
