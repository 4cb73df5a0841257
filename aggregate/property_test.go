package aggregate

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"testing"

	"pgregory.net/rapid"

	"iotrace/aggregate/profile"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// drawSnapshots gives snapshots in any order and with repeats, and the merged
// file that the latest of each node make.
func drawSnapshots(t *rapid.T) (files [][]byte, want []byte) {
	latest := make([]*profile.Part, smallJob.Nodes)
	for range rapid.IntRange(1, 12).Draw(t, "snapshots") {
		node := rapid.IntRange(0, smallJob.Nodes-1).Draw(t, "node")
		part := smallJob.Part(node)
		part.Sequence = rapid.IntRange(0, 2).Draw(t, "sequence")
		part.Final = part.Sequence == 2
		part.Processes[0].Rows[0].Calls += int64(part.Sequence)
		if latest[node] == nil || latest[node].Sequence < part.Sequence {
			latest[node] = part
		}
		files = append(files, bytesOf(t, profile.Of(part)))
	}
	var parts []*profile.Part
	for _, part := range latest {
		if part != nil {
			parts = append(parts, part)
		}
	}
	return files, bytesOf(t, profile.Of(parts...))
}

func writeInto(t *rapid.T, folder string, data []byte) string {
	file, err := os.CreateTemp(folder, "*.iotrace")
	must(t, err)
	must(t, file.Close())
	must(t, os.WriteFile(file.Name(), data, 0o600))
	return file.Name()
}

func TestAnyOrderAndGroupingGivesTheSameBytes(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		files, want := drawSnapshots(t)
		var paths []string
		for _, data := range files {
			paths = append(paths, writeInto(t, folder, data))
		}
		for range rapid.IntRange(0, 5).Draw(t, "merges") {
			paths = rapid.Permutation(paths).Draw(t, "order")
			group := rapid.IntRange(1, len(paths)).Draw(t, "group")
			result := writeInto(t, folder, bytesOf(t, merged(t, Options{}, paths[:group]...)))
			paths = append(paths[rapid.IntRange(0, group).Draw(t, "not given again"):], result)
		}
		if !bytes.Equal(want, bytesOf(t, merged(t, Options{}, paths...))) {
			t.Fatalf("the merge is not the latest snapshots")
		}
	})
}

func TestAnyTreeGivesTheSameBytes(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		files, want := drawSnapshots(t)
		out := writeInto(t, root, nil)
		reductions := make([]Reduction, rapid.IntRange(1, 9).Draw(t, "ranks"))
		for rank := range reductions {
			reductions[rank] = Reduction{Paths: []string{fmt.Sprintf("%s-%d", out, rank)}, Output: out}
		}
		for _, data := range files {
			folder := rapid.SampledFrom(reductions).Draw(t, "rank").Paths[0]
			must(t, os.MkdirAll(folder, 0o700))
			writeInto(t, folder, data)
		}
		must(t, runAll(t, reductions))
		got, err := os.ReadFile(out)
		must(t, err)
		if !bytes.Equal(want, got) {
			t.Fatalf("the merge is not the latest snapshots")
		}
	})
}
