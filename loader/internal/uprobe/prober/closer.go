package prober

import (
	"sync"
	"time"

	"iotrace/loader/internal/uprobe/attach"
)

// A closer closes links in the background, as each waits for a grace period of the kernel.
type closer struct {
	// slow is true if the kernel closes links one after another.
	slow    bool
	closing sync.WaitGroup

	mutex   sync.Mutex
	waiting attach.Links
	timer   *time.Timer
}

// closeNow removes the probes at once, and does not wait for the grace period.
func (c *closer) closeNow(links attach.Links) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(links) > 0 {
		c.closing.Go(func() { _ = links.Close() }) // Closing a link cannot fail.
	}
}

// closeSoon is for the links of a process that has ended. If the whole job is ending, takeAll comes first, and
// the user need not wait for them.
func (c *closer) closeSoon(links attach.Links) {
	const delay = 200 * time.Millisecond
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.waiting = append(c.waiting, links...); c.timer == nil {
		c.timer = time.AfterFunc(delay, c.closeWaiting)
	}
}

func (c *closer) closeWaiting() {
	for batch := c.next(); len(batch) > 0; batch = c.next() {
		_ = batch.Close() // Closing a link cannot fail.
		c.closing.Done()
	}
}

// next takes few slow links at a time, which lets new probes in between.
func (c *closer) next() (batch attach.Links) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	size := min(len(c.waiting), 64)
	if c.slow {
		size = min(size, 2)
	}
	if batch, c.waiting = c.waiting[:size], c.waiting[size:]; size == 0 {
		c.timer = nil
	} else {
		c.closing.Add(1)
	}
	return batch
}

// takeAll returns the links that are still open, once the others are closed.
func (c *closer) takeAll() (links attach.Links) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	links, c.waiting = c.waiting, nil
	c.closing.Wait()
	return links
}
