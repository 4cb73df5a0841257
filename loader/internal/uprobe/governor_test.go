package uprobe

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/calibrate"
	"iotrace/symbols/catalog"
)

// governed records what a governor does, in order.
type governed struct {
	steps  []string
	budget records.Budget
}

func (g *governed) Set(variable string, value any) {
	if budget, ok := value.(records.Budget); ok {
		g.budget = budget
	}
	g.steps = append(g.steps, variable)
}

func (g *governed) IgnoreSyscalls() { g.steps = append(g.steps, "ignore") }

func (g *governed) WatchSyscalls() error {
	g.steps = append(g.steps, "watch")
	return nil
}

func (g *governed) Shed(groups map[string]bool) {
	g.steps = append(g.steps, fmt.Sprint(slices.Sorted(maps.Keys(groups))))
}

// alarmOf returns the alarm of a thread that has called some functions in turn, with a gap between any two calls.
func alarmOf(t *testing.T, gap time.Duration, names ...string) (*records.Sample, engine.Info) {
	t.Helper()
	tables, err := engine.NewTables(catalog.DefaultLayers(), nil)
	if err != nil {
		t.Fatal(err)
	}
	info := engine.Info{Functions: tables.Functions(), Clock: engine.NewClock()}
	sample := &records.Sample{Entered: records.RecentCalls, Spent: uint64(allowance)}
	sample.Sent.Time = 2 * records.RecentCalls * uint64(gap)
	for i := range sample.Recent {
		isNext := func(f catalog.Function) bool { return f.Name == names[i%len(names)] }
		sample.Recent[i] = uint16(slices.IndexFunc(info.Functions, isNext))
	}
	return sample, info
}

func TestTheGovernorShedsOnlyWhatIsFrequentAndSafe(t *testing.T) {
	rare := append(slices.Repeat([]string{"H5Dwrite"}, 63), "H5Fflush")
	for name, c := range map[string]struct {
		gap   time.Duration
		calls []string
		want  []string
	}{
		"frequent calls": {10 * time.Microsecond, []string{"H5Dwrite", "pwrite64"},
			[]string{"shed", "budget", "[(system calls) H5Dwrite]", "ignore"}},
		"a rare call":   {10 * time.Microsecond, rare, []string{"shed", "budget", "[H5Dwrite]"}},
		"slow calls":    {time.Second, []string{"H5Dwrite"}, nil},
		"MPI's handles": {10 * time.Microsecond, []string{"MPI_File_open"}, nil},
	} {
		acts := &governed{}
		g := newGovernor(acts, acts, 0.02, calibrate.Costs{Call: 4000, Syscall: 1000})
		acts.steps = nil
		if g.shed(alarmOf(t, c.gap, c.calls...)); !slices.Equal(acts.steps, c.want) {
			t.Errorf("%s: the governor did %q, want %q", name, acts.steps, c.want)
		}
	}
}

func TestSheddingEndsWhenTheThreadCanAffordASample(t *testing.T) {
	const share = 0.02
	acts := &governed{}
	g := newGovernor(acts, acts, share, calibrate.Costs{Call: 4000})
	sample, info := alarmOf(t, time.Microsecond, "H5Dwrite")
	pause := g.shed(sample, info)
	want := time.Duration(float64(sampleCost+switchCost) / share)
	if elapsed := time.Duration(engine.Now() - info.Clock.Epoch); pause > want ||
		pause < want-elapsed-time.Microsecond {
		t.Errorf("the pause is %v after %v, want %v in all", pause, elapsed, want)
	}
	acts.steps = nil
	g.resume()
	g.resume()
	// The probes must be back before the programs count again.
	if want := []string{"[]", "watch", "budget", "budget"}; !slices.Equal(acts.steps, want) {
		t.Errorf("the governor did %q, want %q", acts.steps, want)
	}
	if shedding := g.shedding.Load(); acts.budget.Turns != 2 || len(shedding.Turns) != 2 ||
		!shedding.Functions[sample.Recent[0]] {
		t.Errorf("the budget is %+v, and the shedding %+v", acts.budget, shedding)
	}
	sample.Spent = uint64(time.Hour)
	if pause := g.shed(sample, info); pause != longestShedding {
		t.Errorf("a thread that is far over its budget waits for %v", pause)
	}
}
