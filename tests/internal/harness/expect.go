package harness

import (
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
)

// Equal reports how got differs from want.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Near reports an amount that is more than 5% from the expected one.
func Near(t testing.TB, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.05*want {
		t.Errorf("%s is %.4f, want %.4f to within 5%%", what, got, want)
	}
}

// Contains reports each of the parts that the text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// Any stands for a number that Expect does not check.
const Any = -1

// Expect checks that the rows add up to so many calls and bytes.
func (rows Rows) Expect(t testing.TB, calls, bytes int64) {
	t.Helper()
	if sum := rows.Sum(); calls != Any && sum.Calls != calls || bytes != Any && sum.Bytes != bytes {
		t.Errorf("got %d calls and %d bytes, want %d and %d, in:\n%s", sum.Calls, sum.Bytes, calls, bytes, rows)
	}
}

func (rows Rows) String() string {
	var text strings.Builder
	for _, r := range rows[:min(len(rows), 20)] {
		rank := "none"
		if r.Rank != nil {
			rank = fmt.Sprint(*r.Rank)
		}
		fmt.Fprintf(&text, "rank %s %s %q %q %+v\n", rank, r.JoinedPath(), r.File, r.Object, r.Total)
	}
	return text.String()
}

// ExpectComplete checks that the report claims to have missed nothing.
func (r Report) ExpectComplete(t testing.TB) {
	t.Helper()
	if !r.Complete {
		t.Errorf("the report is incomplete: %q", r.Warnings)
	}
}

// Ledger returns the words of each line that a program noted through testdata/programs/ledger.h.
func (w Workspace) Ledger() [][]string {
	w.t.Helper()
	var lines [][]string
	for line := range strings.Lines(string(w.Read("ledger"))) {
		lines = append(lines, strings.Fields(line))
	}
	return lines
}

// Number parses a word of a program's output.
func Number[T int | int64 | float64](t testing.TB, word string) T {
	t.Helper()
	var number T
	_, err := fmt.Sscan(word, &number)
	Check(t, err)
	return number
}

// Read returns the content of a file. A relative name is in the workspace.
func (w Workspace) Read(name string) []byte {
	w.t.Helper()
	if !strings.HasPrefix(name, "/") {
		name = w.Path(name)
	}
	content, err := os.ReadFile(name)
	Check(w.t, err)
	return content
}

// Write makes an executable file in the workspace, and returns its absolute name.
func (w Workspace) Write(name string, content []byte) string {
	w.t.Helper()
	Check(w.t, os.WriteFile(w.Path(name), content, 0o755))
	return w.Path(name)
}

// Part returns the one part of the profile that Trace wrote, for what the JSON report does not promise.
func (w Workspace) Part() *profile.Part {
	w.t.Helper()
	stored, err := profile.Open(w.Path(ProfileName))
	Check(w.t, err)
	Equal(w.t, "number of parts", len(stored.Headers()), 1)
	for part, err := range stored.Parts() {
		Check(w.t, err)
		return part
	}
	w.t.FailNow()
	return nil
}
