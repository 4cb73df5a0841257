package findings

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/reports/internal/digest"
	"iotrace/reports/internal/sample"
)

// These tests hold the rules to their thresholds. tests/findings_test.go runs them on real programs.

const ms = 1e6

// inOrder is a row of transfers that go through a file from its start.
func inOrder(calls, size, time int64) profile.Row {
	return profile.Row{
		Calls: calls, Bytes: calls * size, Time: time, Sequential: calls, Consecutive: calls, EndOffset: calls * size,
	}
}

// nested gives a row to every call of a path, on the file /f.
func nested(p *sample.Process, path, object string, row profile.Row) {
	names := strings.Split(path, " > ")
	for i := range names {
		p.Call(strings.Join(names[:i+1], " > "), "/f", object, row)
		row.CollectiveAsked, row.CollectiveRefused = 0, 0
	}
}

// find runs the rules on ranks that stand four to a host.
func find(t *testing.T, ranks int, program func(p *sample.Process)) []Finding {
	t.Helper()
	var parts []*sample.Part
	for rank := range ranks {
		if rank%4 == 0 {
			parts = append(parts, sample.NewPart(fmt.Sprint("n", rank/4)))
		}
		p := parts[rank/4].Rank(rank)
		program(p)
		// The run is short, unless its calls need longer, so that they are a real share of it.
		p.End = 100 * ms
		for _, row := range p.Rows {
			p.End += row.Time
		}
	}
	d, err := digest.Of(sample.Profile(parts...))
	if err != nil {
		t.Fatal(err)
	}
	return Find(d)
}

type scenario struct {
	ranks   int
	program func(p *sample.Process)
	// want has, for each finding in order, its ID and a piece of its text or advice.
	want []string
}

func check(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		found := find(t, s.ranks, s.program)
		if !slices.EqualFunc(found, s.want, func(f Finding, want string) bool {
			id, words, _ := strings.Cut(want, ": ")
			return f.ID == id && strings.Contains(f.Text+" "+f.Advice, words)
		}) {
			t.Errorf("%s: want %q, got %+v", name, s.want, found)
		}
	}
}

func refused(size, time int64, causes uint32) profile.Row {
	row := inOrder(1, size, time)
	row.CollectiveAsked, row.CollectiveRefused, row.RefusalCauses = 1, 1, causes
	return row
}

const independentWrite = "H5Dwrite > MPI_File_write_at > pwrite64"

func TestHealthyRuns(t *testing.T) {
	check(t, map[string]scenario{
		"no calls": {1, func(*sample.Process) {}, nil},
		"tiny":     {4, func(p *sample.Process) { nested(p, independentWrite, "/x", inOrder(6, 8, ms)) }, nil},
		"untimed": {1, func(p *sample.Process) {
			p.Call("write", "/f", "", profile.Row{Calls: 9999, Untimed: true})
		}, nil},
		"one sync of much data": {1, func(p *sample.Process) {
			p.Call("write", "/f", "", inOrder(1024, mib, 500*ms)).Call("fsync", "/f", "", profile.Row{Time: 9000 * ms})
		}, nil},
		"faults at a trivial share": {2, func(p *sample.Process) {
			nested(p, independentWrite, "/large", inOrder(100, 64*mib, 9000*ms))
			nested(p, independentWrite, "/small", refused(mib, ms, 2))
			nested(p, "H5Fclose > MPI_File_write_at > pwrite64", "", inOrder(1000, 100, 20*ms))
		}, nil},
		"an interpreter starts": {1, func(p *sample.Process) {
			p.Call("newfstatat", "/home/u/env/lib/python3.12/os", "",
				profile.Row{Calls: 3000, Errors: 3000, Time: 9 * ms})
			p.Call("read", "/home/u/tool/__pycache__/a.pyc", "", inOrder(900, 4000, 9*ms))
		}, nil},
		"small parts of large collective writes": {16, func(p *sample.Process) {
			p.Call("MPI_File_write_at_all", "/f", "", inOrder(1000, 8*kib, 500*ms))
			if p.Rank == 0 {
				p.Call("MPI_File_write_at_all > pwrite64", "/f", "", inOrder(1000, 128*kib, 400*ms))
			}
		}, nil},
		"datasets in turn": {1, func(p *sample.Process) {
			first := inOrder(200, 64*kib, 90*ms)
			first.Sequential, first.Consecutive, first.Aligned = 1, 0, 200
			nested(p, "H5Dwrite > pwrite64", "/a", first)
			nested(p, "H5Dwrite > pwrite64", "/b", inOrder(200, 64*kib, 90*ms))
		}, nil},
		"a stream with a large buffer": {1, func(p *sample.Process) {
			p.Call("fwrite", "/f", "", inOrder(1<<20, 8, 900*ms)).Call("fwrite > write", "/f", "",
				inOrder(8, mib, 9*ms))
		}, nil},
		"one rank reads the metadata for all": {4, func(p *sample.Process) {
			if p.Call("H5Fopen", "/f", "", profile.Row{Time: 90 * ms}); p.Rank == 0 {
				p.Call("H5Fopen > MPI_File_read_at", "/f", "", inOrder(5000, 512, 80*ms))
			}
		}, nil},
	})
}

func TestOneFindingForEachCause(t *testing.T) {
	check(t, map[string]scenario{
		"a fallback, and not its small independent writes": {2, func(p *sample.Process) {
			for step := range 600 {
				nested(p, independentWrite, fmt.Sprint("/", step), refused(kib, ms, 2))
			}
		}, []string{"collective-fallback: datatype conversion. The figures add up 600 objects"}},
		"two reasons, ranked by seconds": {2, func(p *sample.Process) {
			nested(p, independentWrite, "/a", refused(mib, ms, 2))
			nested(p, independentWrite, "/b", refused(mib, 5*ms, 4))
		}, []string{"collective-fallback: H5Pset_data_transform", "collective-fallback: datatype conversion"}},
		"a file for each rank": {100, func(p *sample.Process) {
			p.Call("write", fmt.Sprint("/f", p.Rank), "", inOrder(50, 80, ms))
		}, []string{"small-transfers: 5,000 small writes of 80 B on average. The figures add up 100 files"}},
		"reopening, and not the metadata that it reads": {1, func(p *sample.Process) {
			p.Call("nc_open", "/f", "", profile.Row{Calls: 20, Time: 90 * ms})
			p.Call("nc_open > H5Dopen2", "/f", "/x", profile.Row{Calls: 20, Time: 80 * ms})
			p.Call("nc_open > H5Dopen2 > pread64", "/f", "/x", inOrder(2000, 512, 70*ms))
		}, []string{"repeated-open: nc_open opened the file 20 times"}},
		"reopening, and not the one record that each opening writes": {1, func(p *sample.Process) {
			p.Call("openat", "/f", "", profile.Row{Calls: 3000, Time: 30 * ms})
			p.Call("write", "/f", "", inOrder(3000, 25, 30*ms))
		}, []string{"repeated-open: Move open and its close"}},
		"metadata under several calls": {2, func(p *sample.Process) {
			nested(p, "H5Idec_ref=H5Fclose > MPI_File_write_at", "", inOrder(1063, 100, 9*ms))
			nested(p, "H5Fcreate > MPI_File_write_at", "", inOrder(1, 96, 20*ms))
		}, []string{"metadata-writes: H5Fclose made 2,126 independent writes of 100 B on average. " +
			"The cost also covers the same fault in H5Fcreate"}},
	})
}

func TestVariants(t *testing.T) {
	check(t, map[string]scenario{
		"serial metadata": {1, func(p *sample.Process) {
			nested(p, "H5Fclose > pwrite64", "", inOrder(1000, 100, 9*ms))
		}, []string{"metadata-writes: H5Pset_fapl_core"}},
		"a large call in small pieces": {1, func(p *sample.Process) {
			p.Call("H5Dwrite", "/f", "/x", inOrder(1, mib, 9*ms)).Call("H5Dwrite > pwrite64", "/f", "/x",
				inOrder(1024, kib, 5*ms))
		}, []string{"small-transfers: H5Dwrite made 1,024 small writes"}},
		"small writes into a cache": {1, func(p *sample.Process) {
			p.Call("H5Dwrite", "/f", "/x", inOrder(3000, 0, 9*ms))
		}, []string{"small-transfers: H5Dwrite was called 3,000 times"}},
		"small among large": {1, func(p *sample.Process) {
			p.Call("write", "/f", "", inOrder(9000, 8, 90*ms)).Call("write", "/f", "", inOrder(10, 64*mib, 300*ms))
		}, []string{"small-transfers: 9,010 writes, of which 9,000 moved under 16.0 KiB"}},
		"chunks that do not fit the cache": {1, func(p *sample.Process) {
			reads := inOrder(256, mib, 80*ms)
			reads.EndOffset = 16 * mib
			p.Call("H5Dread", "/f", "/x", inOrder(16, 16*mib, 90*ms)).Call("H5Dread > pread64", "/f", "/x", reads)
		}, []string{"amplification: at least 16 times"}},
		"data sieving in a write": {1, func(p *sample.Process) {
			p.Call("MPI_File_write", "/f", "", inOrder(1, mib, 90*ms))
			p.Call("MPI_File_write > pread64", "/f", "", inOrder(16, mib, 40*ms)).Call("MPI_File_write > pwrite64",
				"/f", "", inOrder(16, mib, 40*ms))
		}, []string{"read-modify-write: romio_ds_write"}},
		"one truncation stalls": {2, func(p *sample.Process) {
			nested(p, "H5Fclose > MPI_File_set_size", "", profile.Row{Time: 2000 * ms})
		}, []string{"truncate-time: H5Fflush"}},
		"fill values": {1, func(p *sample.Process) {
			nested(p, "H5Dcreate2 > pwrite64", "/x", inOrder(128, mib, 90*ms))
			nested(p, "H5Dwrite > pwrite64", "/x", inOrder(128, mib, 90*ms))
		}, []string{"amplification: H5D_FILL_TIME_NEVER"}},
		"a slow node": {12, func(p *sample.Process) {
			p.Call("write", fmt.Sprint("/f", p.Rank), "", inOrder(100, mib, (100+int64(p.Rank/8)*5000)*ms))
		}, []string{"straggler: Rank 8 (host n2) moved 100 MiB in 5.10 s, and the median rank 100 MiB in 100 ms. " +
			"All 4 slow ranks are on that node"}},
		"a late node": {8, func(p *sample.Process) {
			for step := range 4 {
				row := inOrder(1, mib, 1001*ms)
				if row.StartSum = 1; p.Rank == 4+step {
					row.StartSum, row.Time = 1+1000*ms, ms
				}
				p.Call("MPI_File_write_at_all", fmt.Sprint("/f", step), "", row)
			}
		}, []string{"straggler: The ranks on host n1"}},
		"a failed write, however quick": {1, func(p *sample.Process) {
			p.Call("write", "/f", "", inOrder(9, 64*mib, 900*ms)).Call("write", "/g", "",
				profile.Row{Errors: 1, Time: 1000})
		}, []string{"failed-writes: 1 of 1 write call failed"}},
	})
}

func TestTriviaAreNoFindings(t *testing.T) {
	check(t, map[string]scenario{
		"a millisecond of stderr": {1, func(p *sample.Process) {
			p.Call("write", "/log", "", inOrder(900, 20, 1.5*ms))
		}, nil},
		"folders that exist": {1, func(p *sample.Process) {
			p.Call("mkdir", "/out", "", profile.Row{Calls: 5000, Errors: 4999, Time: 20 * ms})
		}, nil},
		"a copy that falls back on writing": {1, func(p *sample.Process) {
			p.Call("copy_file_range=write", "/f", "", profile.Row{Errors: 1}).Call("write", "/f", "",
				inOrder(9, mib, ms))
		}, nil},
		"a sliver of a long computation": {1, func(p *sample.Process) {
			p.Call("write", "/f", "", inOrder(9000, 20, 20*ms)).Call("@solve", "", "", profile.Row{Time: 60_000 * ms})
		}, nil},
	})
}

func TestAdviceFitsTheEvidence(t *testing.T) {
	scattered := func(calls, size int64) profile.Row {
		row := inOrder(calls, size, 50*ms)
		row.Sequential, row.Consecutive, row.EndOffset = calls/2, 0, 1<<30
		return row
	}
	check(t, map[string]scenario{
		"files of one write each are not told to buffer": {1, func(p *sample.Process) {
			for i := range 600 {
				name := fmt.Sprintf("/out/%d.dat", i)
				p.Call("openat", name, "", profile.Row{Time: 20e3}).Call("write", name, "", inOrder(1, 80, 20e3))
			}
		}, []string{"many-small-files: 600 files, and moved 80 B for each on average. They are /out/*.dat"}},
		"a library's own order is not the user's to sort": {1, func(p *sample.Process) {
			p.Call("H5Dread", "/f", "/x", inOrder(2, 500*kib, 60*ms)).Call("H5Dread > pread64", "/f", "/x",
				scattered(1000, kib))
		}, []string{"small-transfers: H5Pset_chunk_cache(dapl, 10007, 16UL << 20, 0.75)"}},
		"a contiguous dataset has no chunk cache": {1, func(p *sample.Process) {
			p.Call("H5Dwrite", "/f", "/x", inOrder(1, 25*mib, 120*ms))
			p.Call("H5Dwrite > pread64", "/f", "/x", inOrder(200, 64*kib, 50*ms))
			p.Call("H5Dwrite > pwrite64", "/f", "/x", inOrder(200, 64*kib, 50*ms))
		}, []string{"read-modify-write: Collect whole rows"}},
		"each function has its own count": {1, func(p *sample.Process) {
			p.Call("H5Dwrite", "/f", "/x", inOrder(50_000, 0, 90*ms)).Call("H5Dread", "/f", "/x",
				inOrder(50_000, 0, 80*ms))
		}, []string{"small-transfers: H5Dwrite was called 50,000 times"}},
		"a write that is cut short": {1, func(p *sample.Process) {
			p.Call("MPI_File_write", "/f", "", profile.Row{Time: ms, Bytes: mib, Asked: 64 * mib})
		}, []string{"failed-writes: wrote only 1.00 MiB of 64.0 MiB"}},
	})
}

func TestUnexplainedTimeIsLocated(t *testing.T) {
	for time, want := range map[int64]string{
		1900 * ms: "",
		8000 * ms: "I/O takes 80% of the wall time. No rule found a fault in it, " +
			"so if that is too much, the cause is " +
			"unknown. The largest part, 100%, went to H5Dread, above all on /f. " +
			"System calls took 10% of that. The rest " +
			"is work in the library. With --engine inprocess, iotrace times filters, conversion and selections.",
	} {
		part := sample.NewPart("n")
		part.Rank(0).Call("H5Dread", "/f", "/x", inOrder(9, mib, time)).Call("H5Dread > pread64", "/f", "/x",
			inOrder(9, mib, time/10))
		d, err := digest.Of(sample.Profile(part))
		if err != nil {
			t.Fatal(err)
		}
		if got := Unexplained(d, Find(d)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCallsInFlightAreLocated(t *testing.T) {
	for inner, want := range map[string]string{
		"flock": "The longest was H5Fopen on /held, for 9.00 s. It was waiting for a lock",
		"pread64": "The longest was H5Fopen on /held, for 9.00 s. It had been in pread64 for 9.00 s. The cause is " +
			"unknown.",
	} {
		part := sample.NewPart("n")
		// The calls that returned have a finding, which must not pass for the whole story.
		p := part.Rank(0).Call("write", "/f", "", inOrder(9000, 20, 500*ms))
		for _, path := range []string{"H5Fopen", "H5Fopen > " + inner} {
			p.InFlight = append(p.InFlight, profile.OpenCall{
				TID: p.PID, Path: part.Path(path), File: part.File("/held"), Start: 1000 * ms,
			})
		}
		d, err := digest.Of(sample.Profile(part))
		if err != nil {
			t.Fatal(err)
		}
		if got := Unexplained(d, Find(d)); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAHungCallNamesTheRankThatItWaitsFor(t *testing.T) {
	for path, want := range map[string]string{
		"H5Dwrite":              "It was probably waiting for rank 1 (in no traced call).",
		"MPI_File_write_at_all": "It was probably waiting for rank 1 (in no traced call).",
		"pwrite64":              "The cause is unknown.",
	} {
		part := sample.NewPart("n")
		for rank := range 3 {
			if p := part.Rank(rank).Call("MPI_File_open", "/f", "", inOrder(1, 0, ms)); rank != 1 {
				p.InFlight = []profile.OpenCall{{TID: p.PID, Path: part.Path(path), File: part.File("/f")}}
			}
		}
		d, err := digest.Of(sample.Profile(part))
		if err != nil {
			t.Fatal(err)
		}
		if got := Unexplained(d, Find(d)); !strings.HasSuffix(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func TestALibrarysWorkIsAFindingOnlyIfItIsLong(t *testing.T) {
	converting := func(selected, time int64) func(*sample.Process) {
		return func(p *sample.Process) {
			p.Call("H5Dread", "/f", "/x", profile.Row{
				Time: time, ConversionTime: time * 9 / 10, Bytes: selected, Selected: selected, Selections: 1,
			})
		}
	}
	printing := func(time int64) func(*sample.Process) {
		return func(p *sample.Process) {
			p.Call("fprintf", "/f", "", profile.Row{Calls: 100_000, Time: time, FormattingTime: time, Bytes: mib})
		}
	}
	check(t, map[string]scenario{
		"a slow conversion":     {1, converting(8*mib, 200*ms), []string{"conversion-time: H5Dget_type"}},
		"a compiled conversion": {1, converting(800*mib, 200*ms), nil},
		"a short conversion":    {1, converting(mib, 20*ms), nil},
		"much text":             {1, printing(200 * ms), []string{"formatted-io: fwrite"}},
		"a log":                 {1, printing(20 * ms), nil},
	})
}

func TestTheSiteTellsTheLanguage(t *testing.T) {
	for site, want := range map[profile.Site]language{
		{File: "/src/io.c", Function: "save_", Line: 1}:      inC,
		{File: "/src/io.cc", Function: "save", Line: 1}:      inCpp,
		{File: "/src/io.F90", Function: "save", Line: 1}:     inFortran,
		{File: "/src/run.py", Function: "save", Line: 1}:     inPython,
		{File: "/bin/app", Function: "__output_MOD_save"}:    inFortran,
		{File: "/bin/app", Function: "MAIN__"}:               inFortran,
		{File: "/bin/app", Function: "save_"}:                inFortran,
		{File: "/bin/app", Function: "model::Output::write"}: inCpp,
		{File: "/bin/app", Function: "save"}:                 inC,
	} {
		if got := languageOf(digest.Site(site)); got != want {
			t.Errorf("%v is in language %d, want %d", site, got, want)
		}
	}
}
