package reports_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"

	"iotrace/aggregate/profile"
	"iotrace/reports"
	"iotrace/reports/internal/sample"
)

// A step is something that each rank of a made-up job does to a file.
type step func(p *sample.Process, ranks int64, file string, calls, size int64)

func transfers(calls, size int64) row {
	return row{
		Calls: calls, Bytes: calls * size, Time: calls * (4*us + size/2),
		Sequential: calls, Consecutive: calls, Aligned: calls, EndOffset: calls * size,
	}
}

// through has a call go down a path of layers, unchanged.
func through(path, object string) step {
	return func(p *sample.Process, _ int64, file string, calls, size int64) {
		names := strings.Split(path, " > ")
		for i := range names {
			p.Call(strings.Join(names[:i+1], " > "), file, object, transfers(calls, size))
		}
	}
}

// collectively has rank 0 move the data of all, with so many percent more for the gaps.
func collectively(op string, more int64) step {
	return func(p *sample.Process, ranks int64, file string, calls, size int64) {
		path, own := "MPI_File_"+op+"_at_all", transfers(calls, size*int64(p.Rank+1))
		all := transfers(calls, size*ranks*(ranks+1)/2*(100+more)/100)
		own.Time = all.Time
		if p.Call(path, file, "", own); p.Rank == 0 {
			p.Call(path+" > p"+op+"64", file, "", all)
		}
	}
}

var steps = []step{
	through("write", ""), through("read", ""),
	through("H5Dwrite > MPI_File_write_at > pwrite64", "/x"), through("H5Dread > pread64", "/y"),
	through("H5Fclose > MPI_File_write_at > pwrite64", ""), through("H5Fcreate > MPI_File_write_at > pwrite64", ""),
	collectively("write", 0), collectively("read", 0), collectively("read", 250),
	func(p *sample.Process, _ int64, file string, calls, _ int64) {
		p.Call("H5Dwrite", file, "/cached", transfers(calls, 0)).Call("H5Dread", file, "/cached", transfers(calls, 0))
	},
	func(p *sample.Process, _ int64, file string, calls, _ int64) {
		p.Call("fsync", file, "", row{Calls: calls, Time: calls * ms}).Call("fdatasync", file, "",
			row{Calls: 20, Time: 9 * ms})
	},
	func(p *sample.Process, _ int64, file string, calls, _ int64) {
		failing := row{Calls: calls, Errors: calls, Time: calls * 9 * us}
		p.Call("newfstatat", file, "", failing).Call("openat", file, "", failing)
	},
}

// randomRun makes up a job on two hosts, in a script that copies a file.
func randomRun(seed uint64) (p profile.Profile, ranks int) {
	random := rand.New(rand.NewPCG(seed, 12))
	ranks = 1 + random.IntN(5)
	parts := []*sample.Part{sample.NewPart("a"), sample.NewPart("b")}
	parts[0].Process("", profile.NoRank).Call("write", "/run/0", "", transfers(3, 1<<20))
	for _, i := range random.Perm(len(steps))[:1+random.IntN(4)] {
		name, shared := fmt.Sprint("/run/", random.IntN(3)), random.IntN(3) > 0 || i >= 6 && i <= 8
		calls, size := int64(1)<<random.IntN(13), int64(1)<<random.IntN(19)
		for rank := range ranks {
			file := name
			if !shared {
				file += fmt.Sprint(".", rank)
			}
			process := parts[rank%2].Rank(rank)
			steps[i](process, int64(ranks), file, calls, size)
			// The job computes little, so that its faults matter.
			process.End = 10 * ms
			for _, r := range process.Rows {
				process.End += r.Time
			}
		}
	}
	return sample.Profile(parts...), ranks
}

type moved struct {
	Read    int64 `json:"read_bytes"`
	Written int64 `json:"written_bytes"`
}

func (m *moved) add(other moved) { m.Read, m.Written = m.Read+other.Read, m.Written+other.Written }

// near allows for the rounding of each rank's share in collective calls.
func (m moved) near(other moved) bool {
	return max(m.Read-other.Read, other.Read-m.Read, m.Written-other.Written, other.Written-m.Written) <= 5
}

type tables struct {
	Ranks []struct {
		Wall    float64 `json:"wall_seconds"`
		IO      float64 `json:"io_seconds"`
		MPI     float64 `json:"mpi_seconds"`
		Compute float64 `json:"compute_seconds"`
		moved
	}
	Outside moved `json:"outside_ranks"`
	Files   []struct {
		File    string
		Seconds float64
		Busy    float64 `json:"busy_seconds"`
		moved
	}
	Calls []struct {
		Rank                 *int
		Path                 []string
		Layer, Operation     string
		Calls, Bytes, Errors int64
		Seconds              float64
	}
	Findings []struct {
		ID, Title, Text string
		Path            []string
		Seconds         float64
		WallShare       float64 `json:"wall_share"`
	}
}

func tablesOf(t *testing.T, p profile.Profile, s reports.Selection) (d tables) {
	t.Helper()
	if err := json.Unmarshal([]byte(render(t, selected(t, p, s), "json")), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func (d *tables) inFiles() (sum moved, seconds float64) {
	for _, file := range d.Files {
		sum.add(file.moved)
		seconds += file.Seconds
	}
	return sum, seconds
}

func eachRandomRun(t *testing.T, check func(t *testing.T, p profile.Profile, ranks int)) {
	t.Helper()
	for seed := range uint64(150) {
		p, ranks := randomRun(seed)
		if check(t, p, ranks); t.Failed() {
			t.Fatalf("with seed %d:\n%s", seed, render(t, p, "summary"))
		}
	}
}

func TestTablesAgreeWithEachOther(t *testing.T) {
	eachRandomRun(t, func(t *testing.T, p profile.Profile, _ int) {
		d := tablesOf(t, p, reports.Selection{})
		var inKernel moved
		var outermost float64
		for _, call := range d.Calls {
			if call.Layer == profile.LayerPOSIX {
				inKernel.add(map[string]moved{"read": {Read: call.Bytes},
					"write": {Written: call.Bytes}}[call.Operation])
			}
			if len(call.Path) == 1 {
				outermost += call.Seconds
			}
		}
		inRanks := d.Outside
		for i, rank := range d.Ranks {
			inRanks.add(rank.moved)
			alone := tablesOf(t, p, reports.Selection{Ranks: strconv.Itoa(i)})
			if inFiles, _ := alone.inFiles(); alone.Ranks[0] != rank || !inFiles.near(rank.moved) {
				t.Errorf("rank %d is %+v among all, and %+v with files of %+v alone", i, rank, alone.Ranks[0], inFiles)
			}
			if math.Abs(rank.IO+rank.MPI+rank.Compute-rank.Wall) > 1e-9 {
				t.Errorf("the time of rank %d does not add up: %+v", i, rank)
			}
		}
		inFiles, seconds := d.inFiles()
		if inFiles != inKernel || !inRanks.near(inKernel) || math.Abs(seconds-outermost) > 1e-9 {
			t.Errorf("system calls %+v, files %+v, ranks %+v; %g s in calls, %g s in files",
				inKernel, inFiles, inRanks, outermost, seconds)
		}
		for _, file := range d.Files {
			if alone := tablesOf(t, p, reports.Selection{Files: []string{file.File}}); alone.Files[0] != file ||
				file.Busy > file.Seconds {
				t.Errorf("%+v among all, and %+v alone", file, alone.Files[0])
			}
		}
		if got := bytesInPprof(t, p); !(moved{Read: got}).near(moved{Read: inKernel.Read + inKernel.Written}) {
			t.Errorf("pprof has %d bytes, and the system calls %+v", got, inKernel)
		}
	})
}

func bytesInPprof(t *testing.T, p profile.Profile) (bytes int64) {
	t.Helper()
	parsed, err := pprof.Parse(strings.NewReader(render(t, p, "pprof")))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range parsed.Sample {
		bytes += s.Value[2]
	}
	return bytes
}

// counts match the ways in which a finding says how often a function was called, or made a transfer.
var counts = []*regexp.Regexp{
	regexp.MustCompile(`(?P<count>[\d,]+) (?P<function>\w+) calls?\b`),
	regexp.MustCompile(`(?P<function>\w+) was called (?P<count>[\d,]+)`),
	regexp.MustCompile(`made (?P<count>[\d,]+) \w* ?(read|write)(?P<function>)`),
}

// sumsOf lists what any choice among the rows of a function, each over all ranks, adds up to.
func (d *tables) sumsOf(function string) []int64 {
	byRow := map[string]int64{}
	for _, call := range d.Calls {
		if call.Rank != nil && call.Path[len(call.Path)-1] == function {
			byRow[fmt.Sprint(call.Path, call.Calls)] += call.Calls
		}
	}
	sums := []int64{0}
	for _, calls := range byRow {
		for _, sum := range sums {
			sums = append(sums, sum+calls)
		}
	}
	return sums
}

func TestAFindingsFiguresAreThoseOfTheRows(t *testing.T) {
	checked := map[string]int{}
	eachRandomRun(t, func(t *testing.T, p profile.Profile, _ int) {
		d := tablesOf(t, p, reports.Selection{})
		var inCalls float64
		for _, call := range d.Calls {
			if call.Rank != nil && len(call.Path) == 1 {
				inCalls += call.Seconds
			}
		}
		for _, f := range d.Findings {
			if f.Seconds <= 0 || f.Seconds > inCalls+1e-9 || f.WallShare <= 0 || f.WallShare > 1 {
				t.Errorf("the calls took %g s, and the finding says %+v", inCalls, f)
			}
			for _, pattern := range counts {
				match := pattern.FindStringSubmatch(f.Text)
				if match == nil {
					continue
				}
				function := match[pattern.SubexpIndex("function")]
				if function == "" {
					function = f.Path[len(f.Path)-1]
				}
				count, _ := strconv.ParseInt(strings.ReplaceAll(match[pattern.SubexpIndex("count")], ",", ""), 10, 64)
				if checked[f.ID]++; !slices.Contains(d.sumsOf(function), count) {
					t.Errorf("no rows of %s add up to %d: %s", function, count, f.Text)
				}
			}
		}
	})
	if len(checked) < 5 {
		t.Errorf("the runs have too few kinds of findings: %v", checked)
	}
}

func TestASelectionCreatesNoFinding(t *testing.T) {
	eachRandomRun(t, func(t *testing.T, p profile.Profile, ranks int) {
		whole, found := tablesOf(t, p, reports.Selection{}), map[string]bool{}
		for _, f := range whole.Findings {
			found[f.Title] = true
		}
		for _, s := range []reports.Selection{
			{Ranks: "0"}, {Ranks: strconv.Itoa(ranks - 1)}, {Files: []string{whole.Files[len(whole.Files)-1].File}},
			{Layers: []string{"posix"}}, {Layers: []string{"hdf5", "mpiio"}},
			{Ranks: "0", Layers: []string{"mpiio", "posix"}},
		} {
			for _, f := range tablesOf(t, p, s).Findings {
				if !found[f.Title] {
					t.Errorf("only %+v has the finding %+v", s, f)
				}
			}
		}
	})
}
