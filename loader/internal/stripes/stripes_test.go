package stripes

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/records"
)

const mib = 1 << 20

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = order.AppendUint32(data, value)
	}
	return data
}

func plain(targets ...uint32) []byte {
	data := words(magicV1, 1, 0, 0, 0, 0, mib, uint32(len(targets)))
	for _, target := range targets {
		data = append(data, words(0, 0, 0, 0, 0, target)...)
	}
	return data
}

// mirrored has two mirrors of the whole file, of which the first has these flags.
func mirrored(flags uint32) []byte {
	const first, size, all = compositeSize + 2*entrySize, plainSize + objectSize, 1<<32 - 1
	return slices.Concat(words(magicComposite, first+2*size, 0, 2<<16, 1, 0, 0, 0),
		words(1<<16|1, flags, 0, 0, all, all, first, size, 0, 0, 0, 0),
		words(2<<16|1, profile.FlagInit, 0, 0, all, all, first+size, size, 0, 0, 0, 0), plain(4), plain(9))
}

func TestOnlyTheOneFreshMirrorGetsTheBytes(t *testing.T) {
	for flags, want := range map[uint32]profile.Piece{
		profile.FlagInit | profile.FlagStale:  {Bytes: 10, Target: 9, HasTarget: true},
		profile.FlagInit | profile.FlagParity: {Bytes: 10, Target: 9, HasTarget: true},
		flagExtension:                         {Bytes: 10, Target: 9, HasTarget: true},
		profile.FlagInit:                      {Bytes: 10, Target: 4},
	} {
		if got := slices.Collect(parse(mirrored(flags)).Pieces(5, 10)); !slices.Equal(got, []profile.Piece{want}) {
			t.Errorf("with the flags %#x, got %+v, want %+v", flags, got, want)
		}
	}
}

func TestADamagedLayoutLosesNoByteAndInventsNone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		data := [][]byte{mirrored(profile.FlagInit), plain(1, 2, 3)}[random.IntN(2)]
		data[random.IntN(len(data))] = byte(random.Uint32())
		layout := parse(data[:len(data)-random.IntN(2)*random.IntN(len(data))])
		if layout == nil {
			continue
		}
		offset, left := int64(12345), int64(5*mib)
		for piece := range layout.Pieces(offset, left) {
			if piece.Bytes <= 0 || piece.Bytes > left || piece.Stripe > offset {
				t.Fatalf("%+v at %d of %+v", piece, offset, layout)
			}
			offset, left = offset+piece.Bytes, left-piece.Bytes
		}
	}
}

// A snapshot sees a series in its thread before it is sent, and the note can overtake the snapshot.
func TestASeriesCountsOnceHoweverOftenItIsSeen(t *testing.T) {
	table, key := New(nil), records.RowKey{Process: 1, File: 7}
	table.files[fileKey{7, 3}] = &file{asks: 1, storage: profile.File{Layout: parse(plain(5, 6))}}
	first := records.Series{Key: key, Inode: 3, Serial: 1, Began: 10, Size: mib / 2, Stride: mib / 2, BlockSize: 4096}
	second := first
	second.Serial, second.Began, second.Offset, second.Size, second.Count, second.Writes = 2, 20, mib, 9, 1, 1
	upTo := func(count uint32) records.Series {
		first.Count = count
		return first
	}
	for _, series := range []records.Series{upTo(1), upTo(3), upTo(2), upTo(6), second, upTo(6), second} {
		table.Add(series, nil)
	}
	want := []profile.Placement{{File: 7, WrittenStripes: 1, Targets: []profile.TargetBytes{
		{Target: 5, Read: 2 * mib}, {Target: 6, Read: mib, Written: 9},
	}}}
	if diff := cmp.Diff(want, table.Placements(1, func(id uint64) int32 { return int32(id) })); diff != "" {
		t.Error(diff)
	}
	// The engine took all 7 for aligned. Two threads have a row each.
	corrections, rows := table.Corrections(), []profile.Row{{Calls: 2, Aligned: 2}, {Calls: 5, Aligned: 5}}
	corrections.Apply(key, &rows[0])
	if corrections.Apply(key, &rows[1]); rows[0].Aligned+rows[1].Aligned != 4 {
		t.Errorf("got %d and %d aligned calls, want 4 in all", rows[0].Aligned, rows[1].Aligned)
	}
}

func TestAFileSystemThatDoesNotAnswerLeavesAGap(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	var status unix.Statx_t
	if err := os.WriteFile(name, nil, 0o600); err != nil || unix.Statx(0, name, 0, unix.STATX_INO, &status) != nil {
		t.Fatal(err)
	}
	answer := make(chan struct{})
	table := New(func(work func()) { <-answer; work() })
	table.Add(records.Series{Key: records.RowKey{File: 7}, Inode: status.Ino, Serial: 1, Count: 1, BlockSize: 1},
		func() Place { return Place{Names: []string{name + ".absent", name}} })
	if table.Await(time.Millisecond); !table.HasGaps() {
		t.Error("there is no gap before the answer")
	}
	close(answer)
	if table.Await(time.Minute); table.HasGaps() || table.Files()[7].BlockSize != int64(status.Blksize) {
		t.Errorf("after the answer, got %+v", table.Files())
	}
}
