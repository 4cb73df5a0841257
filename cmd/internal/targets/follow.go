package targets

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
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

// NewFollower takes over the finder. It calls attach from several goroutines at once.
func NewFollower(finder *Finder, attach func(pid int) error) *Follower {
	return &Follower{finder: finder, attach: attach}
}

// Poll attaches to the processes that are new, unless ctx has ended, and returns how many attached ones are alive.
func (f *Follower) Poll(ctx context.Context) (alive int, err error) {
	found, err := f.finder.Find()
	if err != nil {
		return 0, err
	}
	// Siblings are attached side by side, so that the ranks of a job are counted from nearly the same moment.
	const atOnce = 16
	var generation errgroup.Group
	generation.SetLimit(atOnce)
	worked := make([]bool, len(found))
	for i, process := range found {
		if i > 0 && f.finder.picked[process] != f.finder.picked[found[i-1]] {
			_ = generation.Wait() // Faults are counted instead.
		}
		var known bool
		if worked[i], known = f.offered[process]; !known && ctx.Err() == nil {
			generation.Go(func() error {
				worked[i] = f.count(f.attach(process.PID))
				return nil
			})
		}
	}
	_ = generation.Wait()
	f.offered = map[Process]bool{}
	for i, process := range found {
		if f.offered[process] = worked[i]; worked[i] {
			alive++
		}
	}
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
