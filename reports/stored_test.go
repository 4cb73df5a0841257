package reports_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"testing"

	"iotrace/aggregate/profile"
	"iotrace/internal/testenv"
	"iotrace/reports"
)

// storedPart reads testdata/cases/checkpoint.c on four ranks of MPICH, as version 1 of the format holds it.
// That file is never written anew: a later format gets a file of its own.
func storedPart(t *testing.T) (*profile.Part, []profile.Event) {
	t.Helper()
	stored, err := profile.Open(testenv.Path("testdata/profiles/checkpoint-v1.iotrace"))
	if err != nil {
		t.Fatal(err)
	}
	for part, err := range stored.Parts() {
		if err != nil {
			t.Fatal(err)
		}
		var events []profile.Event
		for event, err := range part.Events {
			if err != nil {
				t.Fatal(err)
			}
			events = append(events, event)
		}
		return part, events
	}
	t.Fatal("the profile has no part")
	return nil, nil
}

// These are runs of the tutorial's program, and have the fields that were appended to version 1.
func TestStoredProfilesKeepTheirAppendedFields(t *testing.T) {
	for name, wanted := range map[string][]string{
		"heat":     {`"engine":"inprocess"`, `"line":36`, `"shape":[2048,512]`, `"asked_bytes":1048576`},
		"patterns": {`"sizes":[{"bytes":512,"calls":32768}`, `"typical_write":{`},
	} {
		stored, err := profile.Open(testenv.Path("testdata/profiles", name+"-v1.iotrace"))
		if err != nil {
			t.Fatal(err)
		}
		var report bytes.Buffer
		if err := reports.Write(&report, stored, "json", reports.Options{}); err != nil {
			t.Fatal(err)
		}
		compact := bytes.Join(bytes.Fields(report.Bytes()), nil)
		for _, want := range append(wanted, `"complete":true`) {
			if !bytes.Contains(compact, []byte(want)) {
				t.Errorf("the report of %s lacks %s", name, want)
			}
		}
	}
}

func TestAStoredProfileOpensWhole(t *testing.T) {
	part, events := storedPart(t)
	if !part.Final || len(part.Warnings) > 0 || part.Host != "node1" || len(part.Jobs) != 1 || part.Jobs[0].Size != 4 {
		t.Errorf("the header is %+v", part.Header)
	}
	var calls, writes, bytes int64
	for _, process := range part.Processes {
		for _, row := range process.Rows {
			if calls += row.Calls; part.Functions[part.Paths[row.Path].Function].Name == "H5Dwrite" {
				writes, bytes = writes+row.Calls, bytes+row.Bytes
			}
		}
	}
	if writes != 24 || bytes != 24*8192 || calls != int64(len(events)) {
		t.Errorf("%d H5Dwrite of %d bytes, and %d events for %d calls", writes, bytes, len(events), calls)
	}
	for _, format := range reports.Formats() {
		if err := reports.Write(io.Discard, profile.Of(part), format.Name,
			reports.Options{Folder: t.TempDir()}); err != nil {
			t.Error(err)
		}
	}
}

// numbersIn lists the numbers in a value by the name of their field.
func numbersIn(value reflect.Value, name string, found map[string][]reflect.Value, order *[]string) {
	switch value.Kind() {
	case reflect.Struct:
		for field, inner := range value.Fields() {
			numbersIn(inner, value.Type().Name()+"."+field.Name, found, order)
		}
	case reflect.Slice, reflect.Array:
		for i := range value.Len() {
			numbersIn(value.Index(i), name, found, order)
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		if found[name] == nil {
			*order = append(*order, name)
		}
		found[name] = append(found[name], value)
	default:
	}
}

// A checksum does not help against a faulty writer, so every format must bear any number that the reader accepts.
func TestWildNumbersNeverCrashOrSwellAReport(t *testing.T) {
	const mostAllocated = 256 << 20
	part, events := storedPart(t)
	events = events[:min(len(events), 200)]
	for i := range part.Processes {
		// The stored run has none of these.
		process := &part.Processes[i]
		process.Groups = []profile.Group{
			{ID: 7, Parent: profile.WorldGroup, Kind: profile.GroupGrid, Numbers: []int32{2, 2}},
			{ID: 8, Parent: 7, Kind: []string{profile.GroupSubgrid, profile.GroupInclude, profile.GroupExclude}[i%3],
				Numbers: []int32{1, 0}},
		}
		process.Sends = []profile.Sends{{Group: profile.WorldGroup, Messages: 1, Bytes: 8}, {Group: 7, Messages: 1},
			{Group: 8, Messages: 1}}
		process.MessageSizes, process.InFlight = []profile.Slot{{Index: 4, Count: 3}}, []profile.OpenCall{{}}
	}
	part.Events = func(yield func(profile.Event, error) bool) {
		for _, event := range events {
			if !yield(event, nil) {
				return
			}
		}
	}
	numbers, fields := map[string][]reflect.Value{}, []string{}
	numbersIn(reflect.ValueOf(part).Elem(), "", numbers, &fields)
	numbersIn(reflect.ValueOf(events), "", numbers, &fields)
	random, options := rand.New(rand.NewPCG(1, 2)), reports.Options{Folder: t.TempDir()}
	for _, field := range fields {
		for _, wild := range []int64{math.MaxInt64, math.MinInt64, 1<<24 - 1} {
			restore := overwriteSome(random, numbers[field], wild)
			var file bytes.Buffer
			err := profile.Write(&file, profile.Of(part))
			if restore(); err != nil {
				continue
			}
			damaged, err := profile.Read(bytes.NewReader(file.Bytes()), int64(file.Len()), "wild")
			// A number that the writer would not keep is known by its warning.
			if err != nil || len(damaged.Headers()[0].Warnings) > 0 {
				continue
			}
			for _, format := range reports.Formats() {
				allocated, crash := cost(func() { _ = reports.Write(io.Discard, damaged, format.Name, options) })
				if crash != nil || allocated > mostAllocated {
					t.Errorf("%s = %d as %s: %d MiB, panic %v", field, wild, format.Name, allocated>>20, crash)
				}
			}
		}
	}
}

func overwriteSome(random *rand.Rand, values []reflect.Value, wild int64) (restore func()) {
	old := map[int]int64{}
	for i, value := range values {
		if i == len(values)-1 || random.IntN(2) == 0 {
			old[i] = value.Int()
			if value.SetInt(wild); value.OverflowInt(wild) {
				value.SetInt(wild >> 32)
			}
		}
	}
	return func() {
		for i, number := range old {
			values[i].SetInt(number)
		}
	}
}

func cost(work func()) (allocated uint64, crash any) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	defer func() {
		if crash = recover(); crash != nil {
			_, file, line, _ := runtime.Caller(3)
			crash = fmt.Sprint(crash, " at ", file, ":", line)
		}
		runtime.ReadMemStats(&after)
		allocated = after.TotalAlloc - before.TotalAlloc
	}()
	work()
	return 0, nil
}
