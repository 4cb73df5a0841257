package tests

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"iotrace/internal/readback"
	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/lustre"
)

const lustreBlock = 4 << 20

func plainLayout(stripeSize int64, count int) lustre.Layout {
	c := lustre.Component{StripeSize: stripeSize}
	for i := range count {
		c.Targets = append(c.Targets, uint32(40-3*i))
	}
	return lustre.Layout{c}
}

func mountLustre(t *testing.T, layout lustre.Layout) *lustre.FileSystem {
	options := lustre.Options{BlockSize: lustreBlock}
	if layout != nil {
		options.Layout = func(string) lustre.Layout { return layout }
	}
	return lustre.Mount(t, options)
}

func stripesCommand(t *testing.T, file, pattern string) []string {
	return harness.OpenMPI.Launch(t, 2, harness.OpenMPI.Compile(t, "findings/stripes.c", "-pthread"), file, pattern)
}

// A stripesReport is the part of the JSON that concerns Lustre.
type stripesReport struct {
	Files []struct {
		File   string
		Lustre *stripedFile
	}
	Calls []struct {
		File    string
		Path    []string
		Aligned int64 `json:"aligned_calls"`
	}
}

type stripedFile struct {
	Layout []struct {
		StripeSize int64 `json:"stripe_size"`
		Targets    []uint32
		Pool       string
	}
	Targets []struct {
		Target  *int64
		Read    int64 `json:"read_bytes"`
		Written int64 `json:"written_bytes"`
	}
	Unplaced int64 `json:"unplaced_bytes"`
}

// stripesOf returns what the report says of a file's stripes, and how many of its writes were aligned.
func stripesOf(t *testing.T, w harness.Workspace, file string, flags ...string) (stripes *stripedFile, aligned int64) {
	var report stripesReport
	harness.Check(t, json.Unmarshal([]byte(w.Render("json", flags, harness.ProfileName)), &report))
	for _, f := range report.Files {
		if f.File == file {
			stripes = f.Lustre
		}
	}
	for _, row := range report.Calls {
		if row.File == file && slices.Contains(row.Path, "pwrite64") {
			aligned += row.Aligned
		}
	}
	return stripes, aligned
}

func (f *stripedFile) expectBytes(t *testing.T, served lustre.Usage) {
	t.Helper()
	read, written := map[int64]int64{}, map[int64]int64{}
	for _, target := range f.Targets {
		index := int64(lustre.MDT)
		if target.Target != nil {
			index = *target.Target
		}
		if written[index] = target.Written; target.Read > 0 {
			read[index] = target.Read
		}
	}
	harness.Equal(t, "bytes read by target", read, served.Read)
	harness.Equal(t, "bytes written by target", written, served.Written)
	harness.Equal(t, "unplaced bytes", f.Unplaced, 0)
}

func countAligned(t *testing.T, offsets string, layout lustre.Layout) (aligned int64) {
	for word := range strings.FieldsSeq(offsets) {
		offset, unit := harness.Number[int64](t, word), int64(lustreBlock)
		if i := slices.IndexFunc(layout,
			func(c lustre.Component) bool { return c.End == 0 || offset < c.End }); i >= 0 {
			unit = layout[i].StripeSize
		}
		if offset%unit == 0 {
			aligned++
		}
	}
	return aligned
}

func TestLustresLayoutsGiveBytesByTargetAndAlignment(t *testing.T) {
	for name, layout := range map[string]lustre.Layout{
		"none":  nil,
		"plain": {{StripeSize: 192 << 10, Targets: []uint32{7, 300, 2}, Pool: "flash"}},
		"composite": {
			{End: 128 << 10, StripeSize: 128 << 10},
			{End: 3 << 20, StripeSize: 64 << 10, Targets: []uint32{5, 1}},
			{StripeSize: 1 << 20, Targets: []uint32{9, 5, 0, 4}, Pool: "disk"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, storage := harness.NewWorkspace(t), mountLustre(t, layout)
			file := storage.Path("out")
			trace := w.Trace("--events", "--", "env", "PBS_JOBID=4711.server", stripesCommand(t, file, "mixed"))
			trace.ExpectComplete(t)
			wantAligned := countAligned(t, string(w.Read("offsets")), layout)
			served := storage.Usage("out")
			if served.Asks < 1 || served.Asks > max(len(layout), 1) {
				t.Errorf("the layout was read %d times", served.Asks)
			}
			// A window is worked out from the events, and the whole run from the counters.
			for _, flags := range [][]string{nil, {"--from", "1ns"}} {
				stripes, aligned := stripesOf(t, w, file, flags...)
				harness.Equal(t, "aligned writes", aligned, wantAligned)
				if harness.Equal(t, "whether there are stripes", stripes != nil, layout != nil); stripes == nil {
					continue
				}
				stripes.expectBytes(t, served)
				harness.Equal(t, "components", len(stripes.Layout), len(layout))
				for i, c := range stripes.Layout {
					want := fmt.Sprintf("{%d %d %s}", layout[i].StripeSize, layout[i].Targets, layout[i].Pool)
					harness.Equal(t, "component", fmt.Sprint(c), want)
				}
			}
			log := readback.Darshan(t, []byte(w.Render("darshan", harness.ProfileName)))
			if harness.Equal(t, "the job's ID", log.JobID, 4711); layout != nil {
				log.Want(t, file, -1, fmt.Sprint("POSIX_ACCESS1_ACCESS=98304 LUSTRE_NUM_COMPONENTS=", len(layout)))
			}
			harness.Equal(t, "a table of targets", strings.Contains(trace.Stderr, "Lustre targets"), layout != nil)
		})
	}
}

// A file that is made anew gets other targets. Each one lives until the test has seen its layout being read.
func TestLustreFilesThatAreReplacedAndRemoved(t *testing.T) {
	const script = `
import os, sys
for size in 3 << 20, 1 << 20:
    with open(sys.argv[1], "wb", buffering=0) as f:
        f.write(bytes(size))
    sys.stdin.readline()
    os.remove(sys.argv[1])
f = os.open(sys.argv[1] + ".gone", os.O_CREAT | os.O_WRONLY)
os.remove(sys.argv[1] + ".gone")
os.write(f, bytes(1000))
`
	var made int
	w := harness.NewWorkspace(t)
	storage := lustre.Mount(t, lustre.Options{BlockSize: lustreBlock, Layout: func(string) lustre.Layout {
		made++
		return lustre.Layout{{StripeSize: 1 << 20, Targets: []uint32{uint32(made), 100}}}
	}})
	tracer := w.Tracer("--", debianPython, "-c", script, storage.Path("out"))
	input, err := tracer.StdinPipe()
	harness.Check(t, err)
	tracer.Start()
	for asks := 1; asks <= 2; asks++ {
		eventually(t, "the layout to be read", func() bool { return storage.Usage("out").Asks >= asks })
		_, err = fmt.Fprintln(input)
		harness.Check(t, err)
	}
	harness.Contains(t, tracer.Succeed().Stderr, "The targets of 1,000 B are unknown")
	stripes, _ := stripesOf(t, w, storage.Path("out"))
	stripes.expectBytes(t, storage.Usage("out"))
}

// Opening the library empties its cache here, after the tracer has read it.
func TestProbesAreSetInALibraryOnLustre(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w, storage := harness.NewWorkspace(t), lustre.Mount(t, lustre.Options{BlockSize: lustreBlock, Cached: true})
	program := harness.Serial.Compile(t, "findings/repeated_open.c")
	library := regexp.MustCompile(`(libhdf5\S*) => (\S+)`).FindStringSubmatch(w.Run("ldd", program).Stdout)
	w.Run("cp", library[2], storage.Path(library[1]))
	tracer := w.Tracer("--", program, "out")
	tracer.Env = append(tracer.Env, "LD_LIBRARY_PATH="+storage.Dir)
	tracer.Start().Succeed()
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	report.Calls.Path("H5Fopen").Expect(t, 100, harness.Any)
}

// On this storage every operation takes long, so the measured times follow from the counts by a wide margin.
func TestFindingsOnSlowStorage(t *testing.T) {
	serial, parallel := harness.Serial, harness.OpenMPI
	for _, workload := range []struct {
		program, id string
		stack       harness.Stack
	}{
		{"small_transfers", "small-transfers", serial}, {"random_access", "random-access", serial},
		{"misaligned_access", "misaligned-access", serial}, {"sync_time", "sync-time", serial},
		{"repeated_open", "repeated-open", serial}, {"lock_wait", "lock-wait", serial},
		{"many_small_files", "many-small-files", serial}, {"failed_writes", "failed-writes", serial},
		{"truncate_time", "truncate-time", parallel}, {"independent_io", "independent-io", parallel},
		{"single_rank_io", "single-rank-io", parallel}, {"metadata_reads", "metadata-reads", parallel},
		{"straggler", "straggler", parallel}, {"overloaded_rank", "straggler", parallel},
	} {
		for _, latency := range []time.Duration{200 * time.Microsecond, 2 * time.Millisecond} {
			t.Run(fmt.Sprint(workload.program, "/", latency), func(t *testing.T) {
				requireLong(t)
				t.Parallel()
				command := harness.Args(workload.stack.Compile(t, "findings/"+workload.program+".c"))
				if workload.stack.Launcher != nil {
					command = workload.stack.Launch(t, 2, command)
				}
				trace := func(cured ...string) harness.Report {
					storage := lustre.Mount(t, lustre.Options{BlockSize: 4096, Latency: latency})
					return harness.NewWorkspace(t).Trace("--", command, storage.Path("out"), cured).Report
				}
				expectFindings(t, trace(), workload.id)
				expectFindings(t, trace("cured"))
			})
		}
	}
}
