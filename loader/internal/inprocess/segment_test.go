package inprocess

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"iotrace/bpf/native"
	"iotrace/loader/internal/records"
)

func emptySegment(t *testing.T) *segment {
	t.Helper()
	s, file, err := newSegment(false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.close(); _ = file.Close() })
	return s
}

// write is the library's write_record.
func (r *ring) write(kind uint32, record []byte) {
	whole, _ := binary.Append(nil, binary.NativeEndian, native.Block{Size: uint32(len(record)), Kind: kind})
	whole = slices.Concat(whole, record, make([]byte, -len(record)&7))
	copy(r.bytes, whole[copy(r.bytes[r.position.Head%uint64(len(r.bytes)):], whole):])
	r.position.Head += uint64(len(whole))
}

func readAll(s *segment, isGone bool) (records [][]byte) {
	for record := range s.read(&s.notes, isGone) {
		records = append(records, slices.Clone(record))
	}
	return records
}

func TestRecordsComeOutWholeAsTheRingWraps(t *testing.T) {
	s, seeded := emptySegment(t), rand.NewChaCha8([32]byte{1})
	for random := rand.New(seeded); s.notes.tail < 3*native.NotesRingBytes; {
		want := make([][]byte, 1+random.IntN(50))
		for i := range want {
			want[i] = make([]byte, 1+random.IntN(5000))
			_, _ = seeded.Read(want[i])
			s.notes.write(native.BlockRecord, want[i])
		}
		if !slices.EqualFunc(readAll(s, false), want, bytes.Equal) || s.damaged {
			t.Fatalf("the records before position %d differ", s.notes.tail)
		}
	}
}

func TestAnUnfinishedRecordHoldsUpTheRestOnlyWhileItsProcessLives(t *testing.T) {
	s := emptySegment(t)
	s.notes.write(native.BlockUnfinished, []byte("cut off"))
	s.notes.position.Head += 64 // This one's writer did not get as far as the size.
	s.notes.write(native.BlockRecord, []byte("whole"))
	if got := readAll(s, false); len(got) != 0 {
		t.Errorf("got %q from a living process", got)
	}
	if got := readAll(s, true); len(got) != 1 || string(got[0]) != "whole" {
		t.Errorf("got %q from a process that is gone", got)
	}
}

func TestRandomBytesInARingAreNoticed(t *testing.T) {
	for seed := range byte(50) {
		s, seeded := emptySegment(t), rand.NewChaCha8([32]byte{seed})
		s.notes.write(native.BlockRecord, make([]byte, 100))
		_, _ = seeded.Read([][]byte{s.notes.bytes[:8], records.Encode(s.notes.position)}[seed%2])
		if found := len(readAll(s, true)); found > 0 || !s.damaged {
			t.Errorf("seed %d: %d entries were read, and damaged is %v", seed, found, s.damaged)
		}
	}
}
