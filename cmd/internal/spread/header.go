package spread

import (
	"crypto/rand"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
)

// StampClock notes the kernel's bound on its distance from UTC, if something keeps
// the clock. The clock of a part without ranks does not matter.
func StampClock(part *profile.Part) {
	var clock unix.Timex
	if !slices.ContainsFunc(part.Jobs, func(job profile.Job) bool { return len(job.Ranks) > 0 }) {
		part.ClockUncertainty = 0
	} else if state, err := unix.Adjtimex(&clock); err == nil && state != unix.TIME_ERROR {
		part.ClockUncertainty = clock.Maxerror * int64(time.Microsecond)
	}
}

// An Idle tracer gives a part with no process, for a node that needs or has no tracer.
type Idle struct{ profile.Header }

// NewIdle starts the part's clock.
func NewIdle(layers []string) *Idle {
	host, _ := os.Hostname() // A host without a name still has its say.
	return &Idle{profile.Header{ID: rand.Text(), Host: host, UID: os.Getuid(), Layers: layers, Start: time.Now().UnixNano()}}
}

// Snapshot returns the part so far.
func (t *Idle) Snapshot() *profile.Part {
	t.Sequence++
	t.Duration = max(time.Now().UnixNano()-t.Start, 0)
	part := &profile.Part{Header: t.Header, Files: []profile.File{{}}, Objects: []string{""}}
	part.Jobs, part.Warnings = slices.Clone(t.Jobs), slices.Clone(t.Warnings)
	return part
}

// Finish returns the final part.
func (t *Idle) Finish() *profile.Part {
	part := t.Snapshot()
	part.Final = true
	return part
}
