package uprobe

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/uprobe/calibrate"
	"iotrace/loader/internal/uprobe/prober"
	"iotrace/symbols/catalog"
)

const (
	// aim leaves room for what the calibration misses, such as colder caches.
	aim = 0.7
	// allowance keeps short jobs exact.
	allowance = 20 * time.Millisecond
	// A thread spends sampleCost between two periods of shedding. Setting and removing the probes costs it switchCost.
	sampleCost, switchCost = 2 * time.Millisecond, 1500 * time.Microsecond
	longestShedding        = 2 * time.Second
)

// governedKernel and governedProber are what a governor acts on.
type (
	governedKernel interface {
		Set(variable string, value any)
		IgnoreSyscalls()
		WatchSyscalls() error
	}
	governedProber interface{ Shed(groups map[string]bool) }
)

// A governor keeps the overhead within Options.MaxOverhead by shedding the most frequent probes for a while.
type governor struct {
	kernel   governedKernel
	prober   governedProber
	share    float64
	alarms   chan records.Sample
	shedding atomic.Pointer[engine.Shedding]

	// mutex guards the rest.
	mutex  sync.Mutex
	budget records.Budget
	groups map[string]bool
	fault  error
}

func newGovernor(k governedKernel, p governedProber, share float64, costs calibrate.Costs) *governor {
	g := &governor{
		kernel: k, prober: p, share: share, alarms: make(chan records.Sample, 1), groups: map[string]bool{},
		budget: records.Budget{CallCost: uint64(costs.Call), SyscallCost: uint64(costs.Syscall),
			Credit: int64(allowance)},
	}
	g.shedding.Store(&engine.Shedding{})
	k.Set("budget", g.budget)
	return g
}

func (g *governor) setCallCost(cost int64) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.budget.CallCost != uint64(cost) {
		g.budget.CallCost = uint64(cost)
		g.kernel.Set("budget", g.budget)
	}
}

// alarm never blocks. Where several threads raise one at once, the first stands for all.
func (g *governor) alarm(sample records.Sample) {
	select {
	case g.alarms <- sample:
	default:
	}
}

func (g *governor) run(info func() engine.Info, done <-chan struct{}) {
	for {
		select {
		case <-done:
			return
		case sample := <-g.alarms:
			select {
			case <-done:
				return
			case <-time.After(g.shed(&sample, info())):
				g.resume()
			}
		}
	}
}

// shed detaches what is hot, and returns the time until the thread can afford another sample.
func (g *governor) shed(sample *records.Sample, info engine.Info) time.Duration {
	const whileNothingIsHot = 10 * time.Millisecond
	g.mutex.Lock()
	defer g.mutex.Unlock()
	functions, epoch := info.Functions, info.Clock.Epoch
	g.findHot(sample, functions)
	if len(g.groups) == 0 {
		return whileNothingIsHot
	}

	var shed [records.MaxFunctions]uint8
	numbers := map[uint16]bool{}
	for number := range functions {
		if g.groups[prober.ShedGroup(&functions[number])] {
			shed[number], numbers[uint16(number)] = 1, true
		}
	}
	g.budget.Credit -= int64(switchCost)
	// The programs pass the calls over before the probes go, so that no call is seen in part.
	g.kernel.Set("shed", &shed)
	g.turn(numbers)
	g.prober.Shed(g.groups)
	if g.groups[prober.Syscalls] {
		g.kernel.IgnoreSyscalls()
	}
	owed := float64(int64(sample.Spent) + int64(sampleCost) - g.budget.Credit)
	return min(time.Duration(owed/g.share)-time.Duration(engine.Now()-epoch), longestShedding)
}

// findHot adds the groups that alone take a fifth of the budget.
func (g *governor) findHot(sample *records.Sample, functions []catalog.Function) {
	const fewestCalls, hotShare = 8, 0.2
	calls, costs := map[string]int{}, map[string]uint64{}
	for _, number := range sample.Recent[:min(sample.Entered, records.RecentCalls)] {
		if int(number) >= len(functions) {
			continue
		}
		group, cost := prober.ShedGroup(&functions[number]), g.budget.CallCost
		if group == prober.Syscalls {
			cost = g.budget.SyscallCost
		}
		calls[group], costs[group] = calls[group]+1, costs[group]+cost
	}
	// The ring holds one lap's calls, and the two timed laps hold up to twice as many.
	timed := min(sample.Entered, records.RecentCalls+(sample.Entered-1)%records.RecentCalls+1)
	lap := float64(sample.Sent.Time-sample.LapBefore) * float64(min(sample.Entered,
		records.RecentCalls)) / float64(max(timed, 1))
	for group, cost := range costs {
		if group != "" && calls[group] >= fewestCalls && float64(cost) > hotShare*g.share*lap {
			g.groups[group] = true
		}
	}
}

// resume attaches what was shed, and listens for alarms again.
func (g *governor) resume() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	select {
	case <-g.alarms:
	default:
	}
	if g.budget.Turns%2 == 0 {
		g.kernel.Set("budget", g.budget)
		return
	}
	g.prober.Shed(nil)
	g.fault = cmp.Or(g.kernel.WatchSyscalls(), g.fault)
	g.turn(g.shedding.Load().Functions)
}

// turn begins or ends a period of shedding.
func (g *governor) turn(shed map[uint16]bool) {
	g.shedding.Store(&engine.Shedding{Turns: append(g.shedding.Load().Turns, engine.Now()), Functions: shed})
	g.budget.Turns++
	g.kernel.Set("budget", g.budget)
}

func (g *governor) lastFault() error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.fault
}
