package aggregate

import (
	"fmt"
	"io"
	"time"
)

const (
	progressDelay    = time.Second
	progressInterval = 200 * time.Millisecond
	eraseLine        = "\r\x1b[K"
)

// A progress is a counter on one line of a terminal. Quick work shows none.
type progress struct {
	terminal io.Writer
	next     time.Time
	shown    bool
}

func newProgress(terminal io.Writer) *progress {
	return &progress{terminal: terminal, next: time.Now().Add(progressDelay)}
}

func (p *progress) of(what string) func(done, total int) {
	if p.terminal == nil {
		return nil
	}
	return func(done, total int) { p.show(what, done, total) }
}

func (p *progress) show(what string, done, total int) {
	if done == total {
		p.clear()
	} else if now := time.Now(); p.terminal != nil && now.After(p.next) {
		// The cursor goes back, so that an error message overwrites the counter.
		fmt.Fprintf(p.terminal, "%s%d of %d %s\r", eraseLine, done, total, what)
		p.next, p.shown = now.Add(progressInterval), true
	}
}

func (p *progress) clear() {
	if p.shown {
		fmt.Fprint(p.terminal, eraseLine)
		p.shown = false
	}
}
