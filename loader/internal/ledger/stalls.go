package ledger

import (
	"maps"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/loader/internal/adopt/running"
	"iotrace/loader/internal/engine"
	"iotrace/loader/internal/records"
	"iotrace/loader/internal/sites"
	"iotrace/symbols/catalog"
)

// A call sends its sample when it returns. For one that has not for stallTime, the site is read from the process.
const stallTime = time.Second

// A stall is a thread's outermost I/O call, which began at start.
type stall struct {
	process, start uint64
	tid            int32
}

// stalls holds the sites of the calls that were seen to last long.
type stalls struct {
	sites map[stall]profile.Site
	// looking has the result of a look that a part could not wait for.
	looking chan map[stall]profile.Site
}

// stallOf returns a nil frame if the thread is in no I/O call.
func stallOf(account *records.Account) (stall, *records.Frame) {
	for depth := 1; depth <= int(account.Depth) && depth < records.MaxDepth; depth++ {
		if frame := &account.Frames[depth]; frame.State&records.FrameInIo != 0 && frame.Start != 0 {
			return stall{account.Process, frame.Start, account.Tid}, frame
		}
	}
	return stall{}, nil
}

// locateStalls finds the sites of the long calls that are new. If it returns true, the accounts must be read again, to
// see that those calls lasted until now. It reads files, which may hang as the job does, so it waits only for a while.
func (l *Ledger) locateStalls(accounts []*records.Account) bool {
	if l.stalls.looking == nil {
		byPID, functions := l.newStalls(accounts), l.source.Info().Functions
		if len(byPID) == 0 {
			return false
		}
		looking := make(chan map[stall]profile.Site, 1)
		l.stalls.looking = looking
		go func() { looking <- sitesOfStalls(byPID, functions, l.options.AsUser) }()
	}
	select {
	case found := <-l.stalls.looking:
		l.mutex.Lock()
		defer l.mutex.Unlock()
		maps.Copy(l.stalls.sites, found)
		l.stalls.looking = nil
		return true
	case <-time.After(time.Second):
		return false
	}
}

// newStalls also forgets those that have returned.
func (l *Ledger) newStalls(accounts []*records.Account) map[int][]*records.Account {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	byPID, kept, isAlive := map[int][]*records.Account{}, map[stall]profile.Site{}, map[stall]bool{}
	for _, account := range accounts {
		key, frame := stallOf(account)
		isAlive[stall{process: account.Process, tid: account.Tid}] = true
		p := l.byKey[account.Process]
		if site, known := l.stalls.sites[key]; known {
			kept[key] = site
		} else if frame != nil && p != nil && !p.ended && time.Duration(engine.Now()-frame.Start) >= stallTime {
			byPID[p.PID] = append(byPID[p.PID], account)
		}
	}
	// The last account of a thread that was killed may be on its way.
	for key, site := range l.stalls.sites {
		if p := l.byKey[key.process]; p != nil && !p.settled && !isAlive[stall{process: key.process, tid: key.tid}] {
			kept[key] = site
		}
	}
	l.stalls.sites = kept
	return byPID
}

func sitesOfStalls(byPID map[int][]*records.Account, functions []catalog.Function,
	asUser func(func()),
) map[stall]profile.Site {
	table, numbers := sites.New(), map[stall]int32{}
	for pid, accounts := range byPID {
		process, err := running.OpenPID(pid, asUser)
		if err != nil {
			continue
		}
		for _, account := range accounts {
			key, frame := stallOf(account)
			if int(frame.Function) < len(functions) {
				called := functions[frame.Function]
				numbers[key] = table.Calling(table.AddOpenCall(process, account.Origin, frame, asUser), called.Layer,
					called.Name)
			}
		}
		process.Close()
	}
	var known []profile.Site
	asUser(func() { known = table.Sites() })
	found := map[stall]profile.Site{}
	for key, number := range numbers {
		found[key] = known[number]
	}
	return found
}
