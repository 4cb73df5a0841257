package tests

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// The loader ignores section headers, so a library runs whatever they hold, and iotrace must bear that.
func TestLibrariesWithDamagedSectionsStillRun(t *testing.T) {
	const count = 60
	w := harness.NewWorkspace(t)
	job, want := pluginJob(t, w, count)
	random := rand.New(rand.NewPCG(9, 9))
	for i, name := range job[1:] {
		library := w.Read(name)
		sections := library[binary.LittleEndian.Uint64(library[40:]):]
		for range 30 {
			wild := []uint32{0, 1, 1 << 31, 1<<32 - 1, random.Uint32N(uint32(len(library)))}
			binary.LittleEndian.PutUint32(sections[4*random.IntN(len(sections)/4):], wild[random.IntN(len(wild))])
		}
		// The executable ones are read in advance too.
		if i%2 == 0 {
			job[1+i] = w.Write(fmt.Sprint("executable", i), library)
		} else {
			w.Write(fmt.Sprintf("plugin%d.so", i), library)
		}
	}
	for _, flags := range [][]string{nil, {"--region", "fill*"}} {
		trace := w.Trace(flags, "--", job)
		harness.Equal(t, "output", trace.Stdout, want)
		if calls := trace.Calls.Function("H5Fflush").Sum().Calls; calls == 0 || calls > count {
			t.Errorf("%d calls are counted of %d", calls, count)
		}
	}
}

func TestDamagedProfilesAreRefusedByName(t *testing.T) {
	w := harness.NewWorkspace(t)
	whole := w.Read(testenv.Path("testdata/profiles/checkpoint-v1.iotrace"))
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-200] ^= 1
	for cause, content := range map[string][]byte{
		"truncated": whole[:len(whole)/2], "damaged": flipped, "empty": nil,
		"not an iotrace profile": []byte("rank,seconds\n"),
	} {
		w.Write("bad.iotrace", content)
		result := w.Try(harness.Iotrace(t), "report", "bad.iotrace")
		harness.Equal(t, "status", result.Status, 125)
		harness.Contains(t, result.Stderr, "bad.iotrace", cause)
		harness.Equal(t, "lines", strings.Count(result.Stderr, "\n"), 1)
	}
	w.Run("truncate", "--size", "1T", w.Write("huge.iotrace", whole))
	harness.Contains(t, w.Try(harness.Iotrace(t), "report", "huge.iotrace").Stderr, "damaged")
}
