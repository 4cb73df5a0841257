package aggregate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"iotrace/internal/synthetic"
)

// A channelWorld never buffers, which is the least that MPI_Send promises.
type channelWorld struct {
	rank, size int
	links      []chan []byte
}

func (w channelWorld) Rank() int { return w.rank }
func (w channelWorld) Size() int { return w.size }

func (w channelWorld) Send(to int, data []byte) error {
	if len(data) > messageSize {
		panic("the message is too long")
	}
	w.links[w.rank*w.size+to] <- slices.Clone(data)
	return nil
}

func (w channelWorld) Receive(from int, data []byte) error {
	copy(data, <-w.links[from*w.size+w.rank])
	return nil
}

// runAll runs one reduction on each rank, and returns the error that all must share.
func runAll(t failer, reductions []Reduction) error {
	t.Helper()
	size := len(reductions)
	links, errs := make([]chan []byte, size*size), make([]error, size)
	for i := range links {
		links[i] = make(chan []byte)
	}
	var ranks sync.WaitGroup
	for rank, reduction := range reductions {
		ranks.Go(func() { errs[rank] = reduction.Run(channelWorld{rank, size, links}) })
	}
	ranks.Wait()
	for _, err := range errs {
		if fmt.Sprint(err) != fmt.Sprint(errs[0]) {
			t.Fatalf("the ranks disagree: %v", errs)
		}
	}
	return errs[0]
}

func onePerRank(files []string, like Reduction) []Reduction {
	var reductions []Reduction
	for _, file := range files {
		like.Paths = []string{file}
		reductions = append(reductions, like)
	}
	return reductions
}

func checkLeft(t *testing.T, folder string, want ...string) {
	t.Helper()
	left, err := profileFiles(folder)
	must(t, err)
	if !slices.Equal(left, want) {
		t.Errorf("the folder holds %v, want %v", left, want)
	}
}

func checkSaved(t *testing.T, path string, want []byte) {
	t.Helper()
	got, err := os.ReadFile(path)
	must(t, err)
	if !bytes.Equal(got, want) {
		t.Error("the saved profile is not that of the file merge")
	}
}

func TestFailedReductionEndsEveryRankAndRemovesNothing(t *testing.T) {
	for rank := range smallJob.Nodes {
		folder, files := savedJob(t, smallJob)
		spoil(t, files[rank])
		like := Reduction{Output: filepath.Join(folder, "out.iotrace"), Remove: true}
		refused(t, runAll(t, onePerRank(files, like)), files[rank], fmt.Sprintf("(rank %d)", rank), "damaged")
		checkLeft(t, folder, files...)

		like.SkipDamaged = true
		want := bytesOf(t, merged(t, like.Options, folder))
		must(t, runAll(t, onePerRank(files, like)))
		checkSaved(t, like.Output, want)
		checkLeft(t, folder, like.Output, files[rank])
	}
}

func TestReductionWithNowhereToWrite(t *testing.T) {
	folder, files := savedJob(t, smallJob)
	absent := filepath.Join(folder, "absent")
	refused(t, runAll(t, onePerRank(files, Reduction{Output: absent + "/out", Remove: true})), "cannot write")
	t.Setenv("TMPDIR", absent)
	refused(t, runAll(t, onePerRank(files, Reduction{Output: absent, Remove: true})), "(rank 2)", "TMPDIR")
	checkLeft(t, folder, files...)
}

func TestRemoveSparesTheOutputOnASharedDisk(t *testing.T) {
	// Each part takes more than one message.
	job := synthetic.Job{Nodes: 2, RanksPerNode: 400, RowsPerRank: 200}
	folder, files := savedJob(t, job)
	must(t, runAll(t, onePerRank([]string{folder, folder, folder}, Reduction{Output: files[1], Remove: true})))
	checkLeft(t, folder, files[1])
	checkSaved(t, files[1], bytesOf(t, job))
}
