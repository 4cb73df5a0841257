package targets

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// A Follower attaches once to each process that a finder picks, now or later.
type Follower struct {
	finder *Finder
	attach func(pid int) error
	// offered holds the living processes that were given to attach, and whether that worked.
	offered map[Process]bool

	mutex    sync.Mutex
	attached int
	refused  int
	fault    error
}

// NewFollower takes over the finder.
func NewFollower(finder *Finder, attach func(pid int) error) *Follower {
	return &Follower{finder: finder, attach: attach}
}

// Poll attaches to the processes that are new, and returns how many attached ones are alive.
func (f *Follower) Poll(ctx context.Context) (alive int, err error) {
	found, err := f.finder.Find()
	if err != nil {
		return 0, err
	}
	offered := map[Process]bool{}
	for _, process := range found {
		worked, known := f.offered[process]
		if !known && ctx.Err() != nil {
			continue
		}
		if !known {
			worked = f.count(f.attach(process.PID))
		}
		if offered[process] = worked; worked {
			alive++
		}
	}
	f.offered = offered
	return alive, nil
}

func (f *Follower) count(fault error) (worked bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if fault == nil {
		f.attached++
	} else if !errors.Is(fault, os.ErrProcessDone) {
		f.refused, f.fault = f.refused+1, fault
	}
	return fault == nil
}

// Counts says how many processes were attached and how many could not be, with
// the last reason. It may be called while Follow runs.
func (f *Follower) Counts() (attached, refused int, fault error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.attached, f.refused, f.fault
}

// Follow polls until ctx ends or, with untilEnd, until there were processes and all have ended.
func (f *Follower) Follow(ctx context.Context, untilEnd bool) error {
	// On a crowded node the pause grows, so that polling takes a twentieth of a core.
	const shortestPause, longestPause, restPerWork = 100 * time.Millisecond, 2 * time.Second, 20
	for {
		start := time.Now()
		alive, err := f.Poll(ctx)
		if attached, _, _ := f.Counts(); err != nil || untilEnd && attached > 0 && alive == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(max(restPerWork*time.Since(start), shortestPause), longestPause)):
		}
	}
}
