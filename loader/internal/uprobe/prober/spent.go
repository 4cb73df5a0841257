package prober

import (
	"sync"

	"iotrace/loader/internal/uprobe/attach"
)

// spentLinks are the perf links of processes that have ended. The kernel closes them one after another, for
// seconds in all. Taking few at a time lets new probes in between, and leaves the rest to be handed over.
type spentLinks struct {
	mutex   sync.Mutex
	waiting attach.Links
	closing bool
}

// discard closes the links of a process that has ended.
func (p *Prober) discard(links attach.Links) {
	if !p.Kernel.Attacher.Method.IsSlowToDetach() {
		p.detaching.Go(func() { p.Guardian.Discard(links) })
		return
	}
	s := &p.spent
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.waiting = append(s.waiting, links...); s.closing {
		return
	}
	s.closing = true
	p.detaching.Go(func() {
		for batch := s.next(); len(batch) > 0; batch = s.next() {
			_ = batch.Close() // Closing a link cannot fail.
		}
	})
}

func (s *spentLinks) next() (batch attach.Links) {
	const atOnce = 4
	s.mutex.Lock()
	defer s.mutex.Unlock()
	size := min(atOnce, len(s.waiting))
	batch, s.waiting, s.closing = s.waiting[:size], s.waiting[size:], size > 0
	return batch
}

func (s *spentLinks) takeAll() (links attach.Links) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	links, s.waiting = s.waiting, nil
	return links
}
