package ledger

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/names"
	"iotrace/loader/internal/records"
	"iotrace/symbols/catalog"
)

const (
	epoch       = 1000
	millisecond = 1000000
)

// A fakeSource gives a ledger what a test has put into it. Each process's key is its pid.
type fakeSource struct {
	*Ledger
	functions []catalog.Function
	notes     [][]byte
	rows      []engine.Entry[records.RowKey, records.Row]
	paths     []records.CallPath
	losses    [records.LossKinds]uint64
}

func newFakeSource(t *testing.T, pids ...int32) *fakeSource {
	t.Helper()
	tables, err := engine.NewTables(catalog.DefaultLayers(), nil)
	if err != nil {
		t.Fatal(err)
	}
	s := &fakeSource{functions: tables.Functions()}
	s.Ledger = New(s, engine.Options{Layers: catalog.DefaultLayers(), AsUser: func(work func()) { work() }})
	for _, pid := range pids {
		note := records.ExecNote{Head: records.ProcessNote{Kind: records.NoteExec, Pid: pid, Process: uint64(pid),
			Time: epoch}}
		copy(note.Program[:], "app")
		s.notes = append(s.notes, records.Encode(&note))
	}
	return s
}

func (s *fakeSource) Info() engine.Info {
	return engine.Info{Engine: "fake", Clock: engine.Clock{Epoch: epoch}, Functions: s.functions, SyscallCost: 7}
}

func (s *fakeSource) Notes() (notes [][]byte) {
	notes, s.notes = s.notes, nil
	return notes
}

func (s *fakeSource) Events() iter.Seq[[]records.Event] { return slices.Values([][]records.Event{}) }

func (s *fakeSource) Read() *engine.Counters {
	return &engine.Counters{Rows: slices.Chunk(s.rows, 100), Losses: s.losses}
}

func (s *fakeSource) Path(id uint64) (records.CallPath, bool) { return s.paths[id], true }

func (s *fakeSource) Forget(processes map[uint64]bool) error {
	s.rows = slices.DeleteFunc(s.rows,
		func(row engine.Entry[records.RowKey, records.Row]) bool { return processes[row.Key.Process] })
	return nil
}

func (s *fakeSource) Unseen([]engine.Progress, int64, bool) map[int][]engine.UnseenCall { return nil }

func (s *fakeSource) name(form uint32, text string) uint64 {
	if text == "" {
		return records.NameNone
	}
	id, note := names.Note(form, text)
	s.notes = append(s.notes, note)
	return id
}

// key takes a path such as "H5Dwrite/pwrite64".
func (s *fakeSource) key(pid uint64, path, file, object string) records.RowKey {
	var calls records.CallPath
	for name := range strings.SplitSeq(path, "/") {
		calls.Functions[calls.Length] = uint16(slices.IndexFunc(s.functions,
			func(f catalog.Function) bool { return f.Name == name }))
		calls.Length++
	}
	return records.RowKey{
		Process: pid, Path: uint64(indexIn(&s.paths, calls)),
		File: s.name(records.FormSyscallArgument, file), Object: s.name(records.FormObject, object),
	}
}

// call adds a row of one call, which thread tid made from one millisecond to another.
func (s *fakeSource) call(key records.RowKey, tid, start, end, bytes uint64) *records.Row {
	start, end = epoch+start*millisecond, epoch+end*millisecond
	s.rows = append(s.rows, engine.Entry[records.RowKey, records.Row]{Key: key, Value: records.Row{
		Calls: 1, Time: end - start, SelfTime: end - start, First: start, Last: end, Bytes: bytes, Asked: bytes,
		Interval: records.Interval{Start: start, Busy: end - start, Tid: tid},
	}})
	return &s.rows[len(s.rows)-1].Value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// busyTimes gives the milliseconds of a process, under "", and of each of its files and objects.
func busyTimes(part *profile.Part, process *profile.Process) map[string]int64 {
	times := map[string]int64{"": process.Busy.Total() / millisecond}
	for _, use := range process.Uses {
		times[part.Files[use.File].Name+part.Objects[use.Object]] += use.Busy.Total() / millisecond
	}
	return times
}

func TestRowsWithOneKeyAddUpAndOutlastTheirProcess(t *testing.T) {
	s := newFakeSource(t, 1)
	key := s.key(1, "write", "/out", "")
	s.call(key, 1, 1, 2, 100).Sizes[0] = 1
	s.call(key, 2, 5, 8, 50).RefusalCauses = 4
	s.notes = append(s.notes,
		records.Encode(&records.ProcessNote{Kind: records.NoteExit, Process: 1, Time: epoch + 9*millisecond}))
	want := []profile.Row{{
		File: 1, Calls: 2, Time: 4 * millisecond, SelfTime: 4 * millisecond, First: millisecond, Last: 8 * millisecond,
		Bytes: 150, Asked: 150, Sizes: [10]int64{1}, RefusalCauses: 4, Overhead: 14,
	}}
	expect(t, "rows of the snapshot", s.Part(false).Processes[0].Rows, want)
	expect(t, "rows that the source still holds", len(s.rows), 0)
	expect(t, "rows of the final part", s.Part(true).Processes[0].Rows, want)
}

func TestBusyTimeCountsEachMomentOnce(t *testing.T) {
	s := newFakeSource(t, 1)
	write := s.key(1, "H5Dwrite", "/a", "/x")
	s.notes = append(s.notes, records.Encode(&records.IntervalNote{
		Kind: records.NoteInterval, Key: write, End: epoch + 2*millisecond,
		Interval: records.Interval{Start: epoch + millisecond, Busy: millisecond, Tid: 1},
	}))
	s.call(write, 1, 10, 20, 8)
	s.call(s.key(1, "H5Dwrite/pwrite64", "/a", "/x"), 1, 11, 13, 4)
	s.call(s.key(1, "H5Dwrite/pwrite64", "/source", ""), 1, 14, 17, 4)
	s.call(s.key(1, "write", "/a", ""), 2, 15, 30, 1)
	s.call(s.key(1, "write", "/b", ""), 3, 28, 40, 1)
	part := s.Part(true)
	expect(t, "busy times", busyTimes(part, &part.Processes[0]),
		map[string]int64{"": 31, "/a": 21, "/a/x": 11, "/source": 3, "/b": 12})
}

func TestIntervalsStayBoundedAndKeepTheirTotal(t *testing.T) {
	const calls = 20000
	s := newFakeSource(t, 1)
	key := s.key(1, "write", "/a", "")
	for i := range uint64(calls) {
		start := epoch + 3*i*millisecond
		s.notes = append(s.notes, records.Encode(&records.IntervalNote{
			Kind: records.NoteInterval, Key: key, End: start + millisecond,
			Interval: records.Interval{Start: start, Busy: millisecond},
		}))
	}
	// The row was read before its last interval was sent.
	s.call(key, 0, 3*(calls-1), 3*(calls-1)+1, 1)
	part := s.Part(true)
	expect(t, "busy times", busyTimes(part, &part.Processes[0]), map[string]int64{"": calls, "/a": calls})
	expect(t, "intervals", len(part.Processes[0].Busy), profile.MaxIntervals)
}

func TestHiddenCallsLeaveNoTime(t *testing.T) {
	s := newFakeSource(t, 1)
	s.call(s.key(1, "read", "/etc/localtime", ""), 1, 1, 3, 100)
	s.call(s.key(1, "read", "/input", ""), 1, 4, 5, 10)
	account := records.Account{Kind: records.NoteThread, Tid: 1, Process: 1, IoTime: 3 * millisecond, BinShift: 30}
	account.Bins[0] = records.Bin{Time: 3 * millisecond, ReadTime: 3 * millisecond, Read: 110}
	s.notes = append(s.notes, records.Encode(&account))
	for _, final := range []bool{false, true} {
		process := s.Part(final).Processes[0]
		expect(t, "threads", process.Threads, []profile.Thread{{TID: 1, IOTime: millisecond}})
		expect(t, "bins", process.Bins, []profile.Bin{{Time: millisecond, ReadTime: millisecond, Read: 10}})
		expect(t, "busy time and rows", []int64{process.Busy.Total(), int64(len(process.Rows))},
			[]int64{millisecond, 1})
	}
}

func TestBytesThatOthersMovedAreUnknown(t *testing.T) {
	s := newFakeSource(t, 1, 2)
	cut := s.call(s.key(1, "MPI_File_read_at_all", "/short", ""), 1, 1, 2, 0)
	cut.CutShort, cut.UnknownSizes = 1, 1
	s.call(s.key(2, "MPI_File_read_at_all", "/short", ""), 2, 1, 2, 500)
	s.call(s.key(2, "MPI_File_read_at_all", "/long", ""), 2, 3, 4, 500)
	s.call(s.key(2, "H5Dwrite", "/h", "/compact"), 2, 5, 6, 0)
	s.call(s.key(2, "H5Dwrite", "/h", "/cached"), 2, 7, 8, 0)
	s.call(s.key(2, "H5Fflush/pwrite64", "/h", "/cached"), 2, 9, 10, 64).Written = 64
	part := s.Part(true)
	var got [][2]int64
	for _, row := range part.Processes[1].Rows {
		got = append(got, [2]int64{row.Bytes, row.UnknownSizes})
	}
	expect(t, "bytes and unknown sizes", got, [][2]int64{{0, 1}, {500, 0}, {0, 1}, {0, 0}, {64, 0}})
	if len(part.Warnings) == 0 || !strings.Contains(part.Warnings[0].Text, "/short") {
		t.Errorf("the warnings are %v", part.Warnings)
	}
}

func TestNamesPastTheLimitFoldByFolder(t *testing.T) {
	s := newFakeSource(t, 1)
	files := s.nameLimit() + 1000
	for i := range files {
		s.call(s.key(1, "write", fmt.Sprint("/many/", i), ""), 1, 1, 2, 1)
	}
	s.call(s.key(1, "write", "/many/large", ""), 1, 1, 2, 1<<30)
	part := s.Part(true)
	bytes, folded := map[string]int64{}, int64(0)
	for row := range part.Processes[0].AllRows() {
		file := part.Files[row.File]
		bytes[strings.TrimRight(file.Name, "0123456789")] += row.Bytes
		folded += file.FoldedFiles
	}
	expect(t, "bytes", bytes,
		map[string]int64{"/many/": int64(files) - folded, "/many/(other)": folded, "/many/large": 1 << 30})
	if folded < 1000 || !part.Warnings[0].Incomplete || len(part.Processes[0].Rows) > profile.UnpackedRows+1 {
		t.Errorf("%d files are folded, %d rows unpacked, and the warnings are %v", folded, len(part.Processes[0].Rows),
			part.Warnings)
	}
}

func TestEveryLossHasAWarning(t *testing.T) {
	for kind := range records.LossKinds {
		s := newFakeSource(t)
		s.losses[kind] = 123
		if got := s.Part(true).Warnings; len(got) != 1 || !got[0].Incomplete || !strings.Contains(got[0].Text, "123") ||
			strings.Contains(got[0].Text, "%!") {
			t.Errorf("loss %d gives the warnings %v", kind, got)
		}
	}
}

func TestEachPartHasTheCallersWarningsOfThatMoment(t *testing.T) {
	s, refused := newFakeSource(t), 0
	s.options.Warnings = func() []profile.Warning { return []profile.Warning{profile.Incomplete("%d", refused)} }
	for refused = range 2 {
		got, want := s.Part(refused == 1).Warnings, []profile.Warning{profile.Incomplete("%d", refused)}
		if !slices.Equal(got, want) {
			t.Errorf("got the warnings %v, want %v", got, want)
		}
	}
}
