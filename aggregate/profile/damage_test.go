package profile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"testing"

	"iotrace/aggregate/internal/frame"
)

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func payload[T any](fields func(*coder, *T), value *T) []byte {
	var c coder
	fields(&c, value)
	return c.data
}

func compressed(t testing.TB, kind frame.Kind, data []byte) frame.Frame {
	t.Helper()
	f, err := frame.Compress(kind, data, 0)
	must(t, err)
	return f
}

// fileOf has good checksums, whatever is in the frames.
func fileOf(t testing.TB, frames ...frame.Frame) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, writeFile(&frame.Writer{}, &file, func(w *frame.Writer) error { return addFrames(w, frames...) }))
	return file.Bytes()
}

func partOf(t testing.TB, events, body, header []byte) []byte {
	t.Helper()
	return fileOf(t, compressed(t, frame.Events, events), compressed(t, frame.Body, body),
		compressed(t, frame.Header, header))
}

func TestEveryTruncationIsRefused(t *testing.T) {
	file := encoded(t, fullPart(t), fullPart(t))
	for size := 1; size < len(file); size++ {
		_, err := Read(bytes.NewReader(file[:size]), int64(size), "sample")
		refused(t, err, `"sample"`, "truncated")
	}
}

func TestEveryFlippedByteIsRefused(t *testing.T) {
	file := encoded(t, fullPart(t))
	for i := range file {
		file[i] ^= 1 << (i % 8)
		_, err := tryDecode(file)
		refused(t, err, `"sample"`)
		if p, err := Read(bytes.NewReader(file), int64(len(file)), "sample"); err == nil {
			refused(t, Write(&bytes.Buffer{}, p), `"sample"`, "checksum")
		}
		file[i] ^= 1 << (i % 8)
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	one, two := encoded(t, fullPart(t)), encoded(t, fullPart(t), fullPart(t))
	partSize := len(two) - len(one)
	newer := slices.Clone(one)
	newer[8]++
	for cause, file := range map[string][]byte{
		"empty":              nil,
		"not an iotrace":     []byte(`{"format_version": 1, "command": []}`),
		"upgrade iotrace":    newer,
		"no frame at":        slices.Concat(one, one),
		"missing or out of":  slices.Delete(slices.Clone(two), frame.PreambleSize, frame.PreambleSize+partSize),
		"part has no header": fileOf(t, compressed(t, frame.Body, nil)),
		"part has no body":   fileOf(t, compressed(t, frame.Header, nil)),
		"revises no part":    fileOf(t, frame.Frame{Kind: frame.Revise}),
	} {
		_, err := tryDecode(file)
		refused(t, err, `"sample"`, cause)
	}
}

func TestInconsistentPartsAreNeitherWrittenNorRead(t *testing.T) {
	for name, spoil := range map[string]func(*Part){
		"row's path":       func(p *Part) { p.Processes[1].Rows[1].Path = NoPath },
		"row's file":       func(p *Part) { p.Processes[1].Rows[1].File = 2 },
		"row's object":     func(p *Part) { p.Processes[1].Rows[1].Object = 2 },
		"call in flight":   func(p *Part) { p.Processes[0].InFlight[0].Path = 2 },
		"function":         func(p *Part) { p.Paths[1].Function = 2 },
		"own parent":       func(p *Part) { p.Paths[1].Parent = 1 },
		"negative parent":  func(p *Part) { p.Paths[1].Parent = -2 },
		"named first file": func(p *Part) { p.Files[0].Name = "x" },
		"bin width":        func(p *Part) { p.Processes[0].BinWidth = 0 },
		"event's process":  func(p *Part) { p.Processes = nil },
		"depth": func(p *Part) {
			for i := range int32(maxDepth) {
				p.Paths = append(p.Paths, Path{Parent: i + 1})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			part := fullPart(t)
			part.Warnings = nil
			spoil(part)
			refused(t, Write(&bytes.Buffer{}, Of(part)), "report this as a bug")
			_, err := tryDecode(partOf(t, payload(eventFields, &Event{}), payload(bodyFields, part),
				payload(headerFields, &part.Header)))
			refused(t, err, `"sample"`, "damaged")
		})
	}
}

func TestImpossibleNumbersAreRefused(t *testing.T) {
	for cause, c := range map[string]*coder{
		"negative":     newDecoder(append([]byte{13, 0, 0, 0}, binary.AppendUvarint(nil, 1<<63)...), 0),
		"out of range": newDecoder(append([]byte{6}, binary.AppendVarint(nil, 1<<40)...), 0),
		"has no end":   newDecoder([]byte{1, 0x80, 0}, 0),
		"runs past":    newDecoder([]byte{9, 0}, 0),
	} {
		rowFields(c, new(Row))
		refused(t, c.err, cause)
	}
}

func TestBombsAreRefusedInLittleMemory(t *testing.T) {
	header := compressed(t, frame.Header, payload(headerFields, &Header{}))

	// This has far more in it than its head admits.
	liar := compressed(t, frame.Body, make([]byte, 64<<20))
	liar.Size = 1000

	// A million empty processes take a byte each in the file, and hundreds in memory.
	var c coder
	mark := c.begin()
	c.data = append(binary.AppendUvarint(append(c.data, 0, 0, 0, 0), 1e6), make([]byte, 1e6)...)
	c.finish(mark)

	boaster := fileOf(t, compressed(t, frame.Body, nil), header)
	head := boaster[frame.PreambleSize:]
	binary.LittleEndian.PutUint32(head[5:], 1<<30)
	binary.LittleEndian.PutUint32(head[13:], crc32.Checksum(head[:13], crc32.MakeTable(crc32.Castagnoli)))

	for i, file := range [][]byte{fileOf(t, liar, header), fileOf(t, compressed(t, frame.Body, c.data), header),
		boaster} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := tryDecode(file)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, frame.ErrDamaged) || used > 8<<20 {
			t.Errorf("bomb %d: allocated %d bytes, and got the error %v", i, used, err)
		}
	}
}

func TestNewFieldsAndFramesArePassedOverAndKept(t *testing.T) {
	longer := payload(func(c *coder, p *Part) {
		defer c.finish(c.begin())
		list(c, &p.Functions, func(c *coder, f *Function) {
			defer c.finish(c.begin())
			for _, field := range []string{f.Name, "", "", ""} {
				text(c, &field)
			}
			flag(c, &f.Collective)
			text(c, new("a field of the future"))
		})
	}, &Part{Functions: []Function{{Name: "a"}, {Name: "b", Collective: true}}})
	file := fileOf(t, compressed(t, frame.Body, longer), compressed(t, '?', []byte("news")),
		compressed(t, frame.Header, nil))
	same(t, []loadedPart{{Part: Part{Functions: []Function{{Name: "a"}, {Name: "b", Collective: true}}}}},
		decoded(t, file))

	p, err := Read(bytes.NewReader(file), int64(len(file)), "sample")
	must(t, err)
	var copied bytes.Buffer
	must(t, Write(&copied, p))
	same(t, file, copied.Bytes())
}
