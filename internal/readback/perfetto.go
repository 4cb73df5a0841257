package readback

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Slice is what Perfetto shows for one call.
type Slice struct {
	// Track is the name of the process, or of a track that has none.
	Track    string
	PID, TID uint64
	// Path is as in "H5Dwrite > pwrite64".
	Path            string
	Start, Duration int64
	Args            map[string]string
}

// A proto is a message whose fields hold a uint64 or []byte for each occurrence.
type proto map[protowire.Number][]any

func parse(t testing.TB, data []byte) proto {
	t.Helper()
	message := proto{}
	for len(data) > 0 {
		field, kind, tagSize := protowire.ConsumeTag(data)
		check(t, protowire.ParseError(tagSize))
		var value any
		var size int
		if kind == protowire.VarintType {
			value, size = protowire.ConsumeVarint(data[tagSize:])
		} else {
			value, size = protowire.ConsumeBytes(data[tagSize:])
		}
		check(t, protowire.ParseError(size))
		message[field], data = append(message[field], value), data[tagSize+size:]
	}
	return message
}

func first[T any](message proto, field protowire.Number) (value T) {
	if len(message[field]) > 0 {
		value = message[field][0].(T)
	}
	return value
}

// A perfettoTrace is the state of an import. The numbers in its methods are
// fields of perfetto_trace.proto.
type perfettoTrace struct {
	testing.TB
	interned  map[[2]uint64]string
	processes map[uint64]string
	tracks    map[uint64]Slice
	marks     []mark
}

type mark struct {
	Slice
	kind, track uint64
}

// Perfetto decodes a trace, and nests its slices by Perfetto's rule: events are
// sorted by time, and keep their order among equal times.
func Perfetto(t testing.TB, data []byte) []Slice {
	t.Helper()
	trace := &perfettoTrace{TB: t, interned: map[[2]uint64]string{}, processes: map[uint64]string{},
		tracks: map[uint64]Slice{}}
	for _, packet := range parse(t, data)[1] {
		trace.addPacket(parse(t, packet.([]byte)))
	}
	slices.SortStableFunc(trace.marks, func(a, b mark) int { return cmp.Compare(a.Start, b.Start) })
	const begin, end = 1, 2
	var all []Slice
	stacks := map[uint64][]int{}
	for _, m := range trace.marks {
		stack := stacks[m.track]
		if m.kind == end {
			open := &all[stack[len(stack)-1]]
			open.Duration, stacks[m.track] = m.Start-open.Start, stack[:len(stack)-1]
			continue
		}
		if len(stack) > 0 {
			m.Path = all[stack[len(stack)-1]].Path + " > " + m.Path
		}
		if m.kind == begin {
			m.Duration, stacks[m.track] = -1, append(stack, len(all))
		}
		all = append(all, m.Slice)
	}
	return all
}

func (t *perfettoTrace) addPacket(packet proto) {
	if first[uint64](packet, 10) == 0 {
		t.Fatal("a packet has no sequence")
	}
	for table, entries := range parse(t, first[[]byte](packet, 12)) {
		for _, encoded := range entries {
			entry := parse(t, encoded.([]byte))
			t.interned[[2]uint64{uint64(table), first[uint64](entry, 1)}] = string(first[[]byte](entry, 2))
		}
	}
	if track := parse(t, first[[]byte](packet, 60)); len(track) > 0 {
		process, thread := parse(t, first[[]byte](track, 3)), parse(t, first[[]byte](track, 4))
		t.processes[first[uint64](process, 1)] = string(first[[]byte](process, 6))
		pid := first[uint64](thread, 1)
		t.tracks[first[uint64](track, 1)] = Slice{
			Track: cmp.Or(string(first[[]byte](track, 2)), t.processes[pid]), PID: pid, TID: first[uint64](thread, 2),
		}
	}
	if event := parse(t, first[[]byte](packet, 11)); len(event) > 0 {
		t.addEvent(event, int64(first[uint64](packet, 8)))
	}
}

func (t *perfettoTrace) addEvent(event proto, moment int64) {
	m := mark{Slice: t.tracks[first[uint64](event, 11)], kind: first[uint64](event, 9), track: first[uint64](event, 11)}
	m.Start, m.Args = moment, map[string]string{}
	if event[10] != nil {
		m.Path = t.lookUp(2, first[uint64](event, 10))
	}
	for _, encoded := range event[4] {
		arg := parse(t, encoded.([]byte))
		value := fmt.Sprint(int64(first[uint64](arg, 4) + first[uint64](arg, 2)))
		if arg[17] != nil {
			value = t.lookUp(29, first[uint64](arg, 17))
		}
		m.Args[t.lookUp(3, first[uint64](arg, 1))] = value
	}
	t.marks = append(t.marks, m)
}

func (t *perfettoTrace) lookUp(table, id uint64) string {
	text, known := t.interned[[2]uint64{table, id}]
	if !known || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Fatalf("entry %d of table %d is undefined or no text: %q", id, table, text)
	}
	return text
}
