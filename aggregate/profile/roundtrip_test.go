package profile

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// fill sets every field beneath value, each to another number or text.
func fill(t testing.TB, value reflect.Value, serial *int64) {
	*serial++
	switch kind := value.Kind(); {
	case value.CanInt():
		value.SetInt(*serial)
	case value.CanUint():
		value.SetUint(uint64(*serial))
	case kind == reflect.Bool:
		value.SetBool(true)
	case kind == reflect.String:
		value.SetString(fmt.Sprintf("\x00\xff\x1b[2J\"\n%d\x00", *serial))
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(t, value.Elem(), serial)
	case value.Type() == reflect.TypeFor[PackedRows]():
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fallthrough
	case kind == reflect.Array:
		for i := range value.Len() {
			fill(t, value.Index(i), serial)
		}
	case kind == reflect.Struct:
		for _, field := range value.Fields() {
			fill(t, field, serial)
		}
	case value.Type() != reflect.TypeFor[iter.Seq2[Event, error]]():
		t.Fatalf("teach fill and the coder about %v", value.Type())
	}
}

// fullPart has a value in every field of the model.
func fullPart(t testing.TB) *Part {
	var (
		part   Part
		events []Event
		serial int64
	)
	fill(t, reflect.ValueOf(&part).Elem(), &serial)
	fill(t, reflect.ValueOf(&events).Elem(), &serial)
	part.Processes[0].FirstBin, part.Processes[1].FirstBin = 0, 0
	part.Files[0].Name, part.Objects[0] = "", ""
	part.Paths[0].Parent, part.Paths[0].Function, part.Paths[1].Parent, part.Paths[1].Function = NoPath, 1, 0, 0
	for i := range 2 {
		for _, process := range part.Processes {
			row, open := &process.Rows[i], &process.InFlight[i]
			row.Path, row.File, row.Object = 1, int32(i), int32(1-i)
			process.Uses[i].File, process.Uses[i].Object = int32(i), int32(1-i)
			process.Patterns[i].File, process.Patterns[i].Object = int32(i), int32(1-i)
			process.Placements[i].File = int32(i)
			site := &process.SiteTimes[i]
			site.Path, site.File, site.Object, site.Site = 1, int32(i), int32(1-i), int32(i)
			open.Path, open.File, open.Object = 1, int32(i), int32(1-i)
		}
		events[i].Process, events[i].Path, events[i].File, events[i].Object = 1, 1, int32(i), int32(1-i)
	}
	part.Events = sequenceOf(events)
	return &part
}

func sequenceOf(events []Event) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
}

// A loadedPart can be compared.
type loadedPart struct {
	Part
	AllEvents []Event
}

func tryLoad(p Profile) ([]loadedPart, error) {
	var parts []loadedPart
	for part, err := range p.Parts() {
		if err != nil {
			return nil, err
		}
		loaded := loadedPart{Part: *part}
		if loaded.Events = nil; part.Events != nil {
			for event, err := range part.Events {
				if err != nil {
					return nil, err
				}
				loaded.AllEvents = append(loaded.AllEvents, event)
			}
		}
		parts = append(parts, loaded)
	}
	return parts, nil
}

func load(t testing.TB, p Profile) []loadedPart {
	t.Helper()
	parts, err := tryLoad(p)
	must(t, err)
	return parts
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encoded(t testing.TB, parts ...*Part) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, Write(&file, Of(parts...)))
	return file.Bytes()
}

func tryDecode(data []byte) ([]loadedPart, error) {
	p, err := Read(bytes.NewReader(data), int64(len(data)), "sample")
	if err != nil {
		return nil, err
	}
	return tryLoad(p)
}

func decoded(t testing.TB, data []byte) []loadedPart {
	t.Helper()
	parts, err := tryDecode(data)
	must(t, err)
	return parts
}

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if reflect.DeepEqual(want, got) {
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func TestEveryFieldSurvives(t *testing.T) {
	parts := []*Part{fullPart(t), {}, fullPart(t)}
	same(t, load(t, Of(parts...)), decoded(t, encoded(t, parts...)))
}

func TestRepetitivePartsAreNoBombs(t *testing.T) {
	part := fullPart(t)
	part.Processes[0].Rows = make([]Row, 20_000)
	part.Command = make([]string, 100_000)
	part.Events = sequenceOf(make([]Event, 100_000))
	same(t, load(t, Of(part)), decoded(t, encoded(t, part)))
}

func TestImpossibleValuesBecomeAWarning(t *testing.T) {
	part := fullPart(t)
	part.Processes[0].Rows[0].SelfTime = -5
	part.Processes[1].Rank = 1 << 40
	part.Duration = -1
	got := decoded(t, encoded(t, part))[0]
	same(t, 0, got.Processes[0].Rows[0].SelfTime)
	same(t, NoRank, got.Processes[1].Rank)
	want := Warning{Text: "3 impossible values, such as negative counts, were not saved.", Incomplete: true}
	same(t, append(slices.Clone(part.Warnings), want), got.Warnings)
}

func TestAddKnowsEveryCounter(t *testing.T) {
	row := fullPart(t).Processes[0].Rows[0]
	sum := Row{Path: row.Path, File: row.File, Object: row.Object}
	sum.Add(&row)
	if diff := cmp.Diff(row, sum); diff != "" {
		t.Errorf("Row.Add leaves out a field:\n%s", diff)
	}
}

func TestPackingChangesNoByteOfTheFile(t *testing.T) {
	plain, packed := fullPart(t), fullPart(t)
	for i := range 2 * UnpackedRows {
		row := Row{Path: 1, Calls: int64(i), Bytes: int64(i) << 20}
		plain.Processes[1].Rows = append(plain.Processes[1].Rows, row)
		packed.Processes[1].Packed.Add(&row)
	}
	plain.Processes[1].Bins, packed.Processes[1].FirstBin = append(make([]Bin, 9), plain.Processes[1].Bins...), 9
	var want, got bytes.Buffer
	if err := errors.Join(Write(&want, Of(plain)), Write(&got, Of(packed))); err != nil ||
		!bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("the files differ, or could not be written: %v", err)
	}
	set := Set{Packs: true}
	if err := set.Add(bytes.NewReader(got.Bytes()), int64(got.Len()), "packed"); err != nil {
		t.Fatal(err)
	}
	for part, err := range set.Parts() {
		if err != nil || len(part.Processes[1].Packed) == 0 {
			t.Fatalf("no rows stayed packed: %v", err)
		}
		if part.Processes[1].Unpack(); !slices.Equal(part.Processes[1].Rows, plain.Processes[1].Rows) {
			t.Error("the rows have changed")
		}
	}
}
