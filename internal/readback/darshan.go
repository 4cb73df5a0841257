// Package readback reads iotrace's exports for tests, as their consumers do. It
// shares no code with the writers.
package readback

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// A DarshanLog is a decoded log.
type DarshanLog struct {
	Ranks, JobID int64
	Metadata     string
	// Trailer is the command, and a line for each mount.
	Trailer string
	// Partial lists the modules that are marked as lacking data.
	Partial  []string
	Counters map[Counter]float64
	IDs      map[string]uint64
}

// A Counter is one value of the record of a file or dataset, such as POSIX_WRITES.
type Counter struct {
	Record string
	Rank   int64
	Name   string
}

var order = binary.LittleEndian

// Darshan decodes a log. If darshan-parser is on PATH, it must read the same.
func Darshan(t testing.TB, data []byte) DarshanLog {
	t.Helper()
	const partialAt, namesAt, modulesAt, versionsAt, headerSize, metadataAt, trailerAt = 24, 32, 48, 1072, 1328, 56,
		1080
	if string(data[:8]) != "3.41\x00\x00\x00\x00" || order.Uint64(data[8:]) != 6567223 || data[16] != 0 {
		t.Fatalf("not a zlib log of format 3.41: %q", data[:24])
	}
	region := func(at int) []byte {
		offset := order.Uint64(data[at:])
		return inflate(t, data[offset:offset+order.Uint64(data[at+8:])])
	}
	job := inflate(t, data[headerSize:order.Uint64(data[namesAt:])])
	metadata, _, ended := strings.Cut(string(job[metadataAt:trailerAt]), "\x00")
	if len(job) >= 4096 || !ended {
		t.Fatalf("the job's strings have no room for their ends: %q", job)
	}
	log := DarshanLog{
		Ranks: int64(order.Uint64(job[40:])), JobID: int64(order.Uint64(job[48:])),
		Metadata: metadata, Trailer: string(job[trailerAt:]),
		Counters: map[Counter]float64{}, IDs: map[string]uint64{},
	}
	names := map[uint64]string{}
	for rest := region(namesAt); len(rest) > 0; {
		id := order.Uint64(rest)
		name, after, _ := bytes.Cut(rest[8:], []byte{0})
		names[id], log.IDs[string(name)], rest = string(name), id, after
	}
	for _, l := range layouts {
		if order.Uint64(data[partialAt:])>>l.id&1 == 1 {
			log.Partial = append(log.Partial, l.module)
		}
		records := region(modulesAt + 16*l.id)
		if version := order.Uint32(data[versionsAt+4*l.id:]); len(records) > 0 && version != l.version {
			t.Fatalf("%s has version %d", l.module, version)
		}
		for ; len(records) > 0; records = records[16+8*len(l.fields):] {
			for i, field := range l.fields {
				bits := order.Uint64(records[16+8*i:])
				value := float64(int64(bits))
				if strings.HasPrefix(field, "F_") {
					value = math.Float64frombits(bits)
				} else if field == "FILE_REC_ID" {
					value = float64(bits)
				}
				log.Counters[Counter{names[order.Uint64(records)], int64(order.Uint64(records[8:])),
					l.module + "_" + field}] = value
			}
		}
	}
	const lustreID = 8
	log.readLustre(region(modulesAt+16*lustreID), names)
	if parser, err := exec.LookPath("darshan-parser"); err == nil {
		log.compareWith(t, parser, data)
	}
	return log
}

// readLustre takes the numbers that darshan-parser prints as such.
func (log DarshanLog) readLustre(records []byte, names map[uint64]string) {
	next := func() (value int64) {
		value, records = int64(order.Uint64(records)), records[8:]
		return value
	}
	for len(records) > 0 {
		name, rank, components := names[uint64(next())], next(), next()
		set := func(value int64, counter ...any) {
			log.Counters[Counter{name, rank, "LUSTRE_" + fmt.Sprint(counter...)}] = float64(value)
		}
		set(components, "NUM_COMPONENTS")
		set(next(), "NUM_STRIPES")
		var stripes []int64
		for c := range components {
			for field := range strings.FieldsSeq("STRIPE_SIZE STRIPE_COUNT - - EXT_START EXT_END MIRROR_ID - -") {
				value := next()
				if field == "STRIPE_COUNT" {
					stripes = append(stripes, value)
				}
				if field != "-" {
					set(value, "COMP", c+1, "_", field)
				}
			}
		}
		for c, count := range stripes {
			for stripe := range count {
				set(next(), "COMP", c+1, "_OST_ID_", stripe)
			}
		}
	}
}

// Want checks counters of one record, given as in "POSIX_OPENS=2 POSIX_DUPS=-1".
func (log DarshanLog) Want(t testing.TB, record string, rank int64, counters string) {
	t.Helper()
	for counter := range strings.FieldsSeq(counters) {
		name, number, _ := strings.Cut(counter, "=")
		want, err := strconv.ParseFloat(number, 64)
		check(t, err)
		if got, ok := log.Counters[Counter{record, rank, name}]; !ok || math.Abs(got-want) > 1e-9 {
			t.Errorf("%s of %q, rank %d, is %v (present: %v), want %v", name, record, rank, got, ok, want)
		}
	}
}

func (log DarshanLog) compareWith(t testing.TB, parser string, data []byte) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.darshan")
	check(t, os.WriteFile(path, data, 0o600))
	output, err := exec.Command(parser, "--all", "--show-incomplete", path).Output()
	check(t, err)
	count := 0
	for line := range strings.Lines(string(output)) {
		columns := strings.Split(line, "\t")
		if len(columns) != 8 || strings.HasPrefix(line, "#") {
			continue
		}
		rank, _ := strconv.ParseInt(columns[1], 10, 64)
		value, err := strconv.ParseFloat(columns[4], 64)
		if err != nil || strings.HasSuffix(columns[3], "_FLAGS") {
			continue
		}
		if ours, ok := log.Counters[Counter{columns[5], rank, columns[3]}]; !ok || math.Abs(ours-value) > 1e-6 {
			t.Errorf("decoded %v (present: %v), but darshan-parser says %s", ours, ok, line)
		}
		count++
	}
	if count != len(log.Counters) {
		t.Errorf("decoded %d counters, but darshan-parser shows %d", len(log.Counters), count)
	}
}

func inflate(t testing.TB, compressed []byte) []byte {
	t.Helper()
	if len(compressed) == 0 {
		return nil
	}
	reader, err := zlib.NewReader(bytes.NewReader(compressed))
	check(t, err)
	data, err := io.ReadAll(reader)
	check(t, err)
	return data
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
