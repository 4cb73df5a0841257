package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// evidence is the part of the JSON that says what was asked for, how it was accessed and where the time went.
type evidence struct {
	Breakdown  breakdown `json:"time_breakdown"`
	Unmeasured string
	Files      []usage `json:"files"`
	Datasets   []usage `json:"datasets"`
	Waits      []struct {
		Seconds float64 `json:"waiting_seconds"`
	} `json:"collective_waits"`
}

type breakdown struct {
	Kernel     float64  `json:"kernel_seconds"`
	Locks      float64  `json:"lock_seconds"`
	Ranks      float64  `json:"other_ranks_seconds"`
	Filters    *float64 `json:"filter_seconds"`
	Conversion *float64 `json:"conversion_seconds"`
	Selections *float64 `json:"selection_seconds"`
	Formatting *float64 `json:"formatting_seconds"`
}

type usage struct {
	File, Object string
	AskedRead    *int64    `json:"asked_read_bytes"`
	AskedWritten *int64    `json:"asked_written_bytes"`
	Approximate  bool      `json:"approximate_bytes"`
	Breakdown    breakdown `json:"time_breakdown"`
	Access       []access
	Storage      struct {
		Read       *selection `json:"typical_read"`
		CacheBytes int64      `json:"chunk_cache_bytes"`
		CacheSlots int64      `json:"chunk_cache_slots"`
	}
}

type selection struct {
	Kind                        string
	Start, Stride, Count, Block []int64
	Elements, Pieces            int64
}

type access struct {
	Layer, Operation string
	Calls            int64
	Sizes, Strides   []struct{ Bytes, Calls int64 }
	Repeated         int64 `json:"repeated_bytes"`
	Partial          bool
}

func evidenceOf(t *testing.T, w harness.Workspace) (e evidence) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", harness.ProfileName)), &e))
	return e
}

func usageOf(t *testing.T, all []usage, file, object string) usage {
	t.Helper()
	for _, u := range all {
		if filepath.Base(u.File) == file && u.Object == object {
			return u
		}
	}
	t.Fatalf("the report lacks %s %s", file, object)
	return usage{}
}

func (u usage) access(layer, operation string) (found access) {
	for _, a := range u.Access {
		if a.Layer == layer && a.Operation == operation {
			found = a
		}
	}
	return found
}

// expectSameSeconds compares two sums of the same measurements.
func expectSameSeconds(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil || want <= 0 || math.Abs(*got-want) > 1e-6 {
		t.Errorf("%s took %v s, want %v s and more than 0", what, *cmp.Or(got, new(math.NaN())), want)
	}
}

func TestHDF5Selections(t *testing.T) {
	t.Parallel()
	checkSelections(t, harness.Serial)
}

func checkSelections(t *testing.T, stack harness.Stack) {
	const element, repeats = 4, 10
	w := harness.NewWorkspace(t)
	trace := w.Trace("--", stack.Compile(t, "programs/selections.c"))
	trace.ExpectComplete(t)
	e, ones, inProcess := evidenceOf(t, w), []int64{1, 1}, *harness.Engine == harness.InProcess
	for object, want := range map[string]*selection{
		"/box":       {"regular", []int64{3, 4}, ones, ones, []int64{5, 5}, 25, 1},
		"/strided":   {"regular", []int64{1, 2}, []int64{4, 5}, []int64{6, 7}, []int64{2, 3}, 6 * 7 * 2 * 3, 6 * 7},
		"/irregular": {"irregular", []int64{1, 1}, ones, ones, []int64{22, 32}, 16 + 16 - 4 + 9, 4},
		"/points":    {"points", []int64{2, 1}, ones, ones, []int64{29, 9}, 3, 3},
		"/packed":    {"regular", []int64{0, 0}, ones, ones, []int64{40, 50}, 40 * 50, 1},
	} {
		dataset, asked := usageOf(t, e.Datasets, "selections.h5", object), new(repeats*element*want.Elements)
		harness.Equal(t, object+"'s written selection", dataset.AskedWritten, new(int64(40*50*element)))
		if b := dataset.Breakdown; inProcess {
			harness.Equal(t, object+" is filtered, and converted", []bool{*b.Filters > 0, *b.Conversion > 0},
				[]bool{object == "/packed", object == "/points"})
		} else {
			harness.Equal(t, object+"'s unknown work", []*float64{b.Filters, b.Conversion}, []*float64{nil, nil})
			if asked = nil; want.Kind != "regular" {
				want = &selection{Kind: want.Kind, Elements: want.Elements}
			}
			if want.Kind == "points" {
				want.Pieces = want.Elements
			}
		}
		harness.Equal(t, object+"'s typical read", dataset.Storage.Read, want)
		harness.Equal(t, object+"'s read selections", dataset.AskedRead, asked)
	}
	storage := usageOf(t, e.Datasets, "selections.h5", "/strided").Storage
	harness.Equal(t, "the cache", []int64{storage.CacheBytes, storage.CacheSlots}, []int64{3 << 20, 1009})
	harness.Equal(t, "the other engine is advised", strings.Contains(e.Unmeasured, "--engine inprocess"), !inProcess)
	if inProcess {
		trace.Calls.Path("H5Sselect_hyperslab").Expect(t, 2, 0)
		expectSameSeconds(t, "building selections", e.Breakdown.Selections,
			trace.Calls.Path("H5Sselect_*").Sum().Seconds)
	}
}

func TestSelectionsAndCacheInPython(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Trace("--", debianPython, "-c", `import h5py
with h5py.File("a.h5", "w", rdcc_nbytes=5 << 20, rdcc_nslots=211) as file:
    data = file.create_dataset("data", (20, 30), "f8", chunks=(5, 5))
    data[2:12, 4] = range(10)
    data[3:15:4, 10:20]
with h5py.File("swmr.h5", "w", libver="latest") as file:
    datasets = [file.create_dataset(kind, (10,), kind, chunks=(5,)) for kind in ("i1", "i2", "i8")]
    file.swmr_mode = True
    for dataset in datasets:
        dataset[:] = range(10)`)
	datasets := evidenceOf(t, w).Datasets
	data := usageOf(t, datasets, "a.h5", "/data")
	harness.Equal(t, "the cache", []int64{data.Storage.CacheBytes, data.Storage.CacheSlots}, []int64{5 << 20, 211})
	harness.Equal(t, "the read", data.Storage.Read,
		&selection{"regular", []int64{3, 10}, []int64{4, 1}, []int64{3, 1}, []int64{1, 10}, 30, 3})
	if *harness.Engine == harness.InProcess {
		harness.Equal(t, "the bytes", []*int64{data.AskedWritten, data.AskedRead},
			[]*int64{new(int64(80)), new(int64(240))})
		// HDF5 has opened these anew, behind the same identifiers.
		for object, bytes := range map[string]int64{"/i1": 10, "/i2": 20, "/i8": 80} {
			harness.Equal(t, object+"'s bytes", usageOf(t, datasets, "swmr.h5", object).AskedWritten, &bytes)
		}
	}
}

func TestNetCDFSelections(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Trace("--", harness.OpenMPI.Compile(t, "programs/variables.c", harness.NetCDF...))
	e := evidenceOf(t, w)
	for _, file := range []string{"classic.nc", "hdf5.nc"} {
		field, grid := usageOf(t, e.Datasets, file, "/field"), usageOf(t, e.Datasets, file, "/grid")
		var got []int64
		for _, asked := range []*int64{field.AskedWritten, field.AskedRead, grid.AskedWritten, grid.AskedRead} {
			if asked != nil {
				got = append(got, *asked)
			}
		}
		harness.Equal(t, file+"'s bytes", got, []int64{5 * 30 * 40 * 4, 2 * 7 * 9 * 4, 30 * 40 * 2, 3 * 2})
		harness.Equal(t, file+"'s read", field.Storage.Read,
			&selection{"regular", []int64{1, 2, 3}, []int64{3, 4, 1}, []int64{2, 7, 1}, []int64{1, 1, 9}, 126, 14})
		harness.Equal(t, file+"'s moved bytes are approximate", field.Approximate, file == "classic.nc")

		swapped := "swapped-" + file
		// The file no longer tells what "b" was. In process, HDF5 has told what it selected.
		var known *int64
		if file == "hdf5.nc" && *harness.Engine == harness.InProcess {
			known = new(int64(30 * 40 * 4))
		}
		harness.Equal(t, swapped+"'s bytes under a lost name", usageOf(t, e.Datasets, swapped, "/b").AskedWritten,
			known)
		harness.Equal(t, swapped+"'s bytes under a new name", usageOf(t, e.Datasets, swapped, "/last").AskedRead,
			new(int64(30*40*4)))
	}
	// A file that was made twice tells only of its second variables.
	for name, want := range map[string]*int64{
		"longer.nc/part": new(int64(2 * 3 * 5 * 4)), "longer.nc/whole": nil,
		"wider.nc/part": nil, "deeper.nc/part": nil,
	} {
		file, variable, _ := strings.Cut(name, "/")
		harness.Equal(t, name, usageOf(t, e.Datasets, file, "/"+variable).AskedWritten, want)
	}
}

func TestAFileThatWasReplacedTellsNothingOfEarlierCalls(t *testing.T) {
	testenv.RequireTools(t, "ncgen")
	reader := harness.Serial.Compile(t, "programs/first_variable.c", "-lnetcdf")
	for name, c := range map[string]struct {
		script, object string
		asked          *int64
	}{
		"staged":      {`cp a.nc in.nc; $0 in.nc`, "/a", new(int64(2 * 10))},
		"moved after": {`$0 a.nc; mv a.nc in.nc`, "/a", new(int64(2 * 10))},
		"copied over": {`cp a.nc in.nc; $0 in.nc; cp b.nc in.nc`, "(variable 0)", nil},
		"moved over":  {`mv a.nc in.nc; $0 in.nc; mv b.nc in.nc`, "(variable 0)", nil},
		"made anew":   {`cp a.nc in.nc; $0 in.nc; ncgen -o in.nc b.cdl`, "(variable 0)", nil},
		"linked over": {`cp a.nc in.nc; $0 in.nc; ln -sf b.nc in.nc`, "(variable 0)", nil},
		"hard link":   {`ln a.nc in.nc; $0 in.nc shared; rm in.nc; ln b.nc in.nc`, "/shared", nil},
		"folder": {`mkdir A B; mv a.nc A/in.nc; mv b.nc B/in.nc
$0 A/in.nc; rm -r A; mv B A`, "(variable 0)", nil},
		"by name": {`cp a.nc in.nc; $0 in.nc shared; cp b.nc in.nc`, "/shared", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			for file, kind := range map[string]string{"a": "short", "b": "double"} {
				w.Write(file+".cdl", fmt.Appendf(nil,
					"netcdf %s { dimensions: x = 10; variables: %s %[1]s(x), shared(x); }", file, kind))
				w.Run("ncgen", "-o", file+".nc", file+".cdl")
			}
			w.Trace("--", "sh", "-ec", c.script, reader)
			harness.Equal(t, "the bytes", usageOf(t, evidenceOf(t, w).Datasets, "in.nc", c.object).AskedRead, c.asked)
		})
	}
}

func TestAccessPatterns(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Trace("--", harness.Serial.Compile(t, "programs/accesses.c", "-pthread"))
	files := evidenceOf(t, w).Files
	// Each has the calls, the sizes, the strides, the repeated bytes and whether it is partial.
	for name, want := range map[string]string{
		"records write":     "200 [{500 100} {12 100}] [{12 100} {500 99}] 0 false",
		"records read":      "300 [{10 300}] [{512 297} {-50688 2}] 2000 false",
		"overlapping write": "100 [{512 100}] [{-256 99}] 25344 false",
	} {
		file, operation, _ := strings.Cut(name, " ")
		a := usageOf(t, files, file, "").access("posix", operation)
		harness.Equal(t, name, fmt.Sprint(a.Calls, a.Sizes, a.Strides, a.Repeated, " ", a.Partial), want)
	}
	threads := usageOf(t, files, "threads", "").access("posix", "write")
	harness.Equal(t, "the threads' sizes and repeats", fmt.Sprint(threads.Sizes, threads.Repeated), "[{512 301}] 0")

	const moved, distinct, span = 2 * 20000, 2 * 51, 2 * 101
	scattered := usageOf(t, files, "scattered", "").access("posix", "read")
	harness.Equal(t, "the scattered sizes", fmt.Sprint(scattered.Sizes), "[{2 20000}]")
	if got := scattered.Repeated; got < moved-span || got > moved-distinct ||
		got < moved-distinct && !scattered.Partial {
		t.Errorf("the scattered reads repeat %d bytes (partial: %v), want %d", got, scattered.Partial, moved-distinct)
	}
}

func TestTimeInLocksAndForOtherRanks(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Trace("--", harness.MPICH.Launch(t, 2, harness.MPICH.Compile(t, "findings/straggler.c"), "out.h5"))
	e := evidenceOf(t, w)
	if len(e.Waits) == 0 || e.Breakdown.Ranks < 0.9*e.Waits[0].Seconds {
		t.Errorf("other ranks took %v s, which is less than the waits %v", e.Breakdown.Ranks, e.Waits)
	}
	sizes := usageOf(t, e.Datasets, "out.h5", "/field").access("mpiio", "write").Sizes
	harness.Equal(t, "the sizes in MPI-IO", fmt.Sprint(sizes), "[{65536 2}]")

	trace := w.Trace("--layers", "posix", "--", "flock", "lock", "sync", "lock")
	b, locks := evidenceOf(t, w).Breakdown, trace.Calls.Function("flock").Sum().Seconds
	expectSameSeconds(t, "locks", &b.Locks, locks)
	expectSameSeconds(t, "the kernel", &b.Kernel, trace.Calls.Sum().Seconds-locks)
}

func TestFormattingIsNoComputeInProcess(t *testing.T) {
	harness.OnlyOn(t, harness.InProcess)
	t.Parallel()
	const lines = 2000
	for source, want := range map[string]map[string]int64{
		"formats.f90": {
			"text.dat _gfortran_st_write": lines, "text.dat _gfortran_transfer_*_write": 3 * lines,
			"text.dat _gfortran_st_read_done": lines, "fort.17 _gfortran_st_write_done": lines,
			"stdout _gfortran_transfer_integer_write": lines, "binary.dat _gfortran*": 0, " _gfortran*": 0,
		},
		"formats.cpp": {
			"text.dat ostream::operator<<": lines, "text.dat ostream::flush": lines, "stdout printf": lines,
			"text.dat istream::operator>>": lines, "stdout ostream::operator<<": lines, " ostream*": 0,
		},
	} {
		w := harness.NewWorkspace(t)
		trace := w.Trace("--", "sh", "-c", `exec "$0" >stdout`, harness.Serial.Compile(t, "programs/"+source))
		trace.ExpectComplete(t)
		for name, calls := range want {
			file, function, _ := strings.Cut(name, " ")
			if file != "" {
				file = w.Path(file)
			}
			harness.Equal(t, name, trace.Calls.File(file).Path(function).Sum().Calls, calls)
		}
		formatting := trace.Calls.Where(func(r harness.Row) bool {
			return strings.Contains(r.Function(), "_gfortran") || strings.Contains(r.Function(), "operator") ||
				strings.Contains(r.Function(), "printf")
		})
		expectSameSeconds(t, "formatting", evidenceOf(t, w).Breakdown.Formatting, formatting.Sum().SelfSeconds)
		harness.Contains(t, trace.Stderr, "Of the time in I/O calls")
	}
}
