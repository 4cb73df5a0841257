package run

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/loader"
)

// A recorder gives one node's part.
type recorder interface {
	Snapshot() *profile.Part
	Finish() *profile.Part
	Close() error
}

// A tracer runs in this process or, for a user without privilege, in the node service.
type tracer interface {
	recorder
	Prepare(command, env []string) error
	FollowChildren(pid int) error
	Attach(pid int) error
	NeverPause()
	Glance() *profile.Part
}

func (s *Settings) newTracer(options loader.Options) (tracer, error) {
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		return loader.New(options)
	}
	served, err := service.Dial(service.Socket(s.Socket), options)
	if errors.Is(err, service.ErrAbsent) {
		err = fmt.Errorf("%w, so %w", err, unprivileged)
	}
	return served, err
}

// An idle recorder gives a part with no process, for a node that needs no tracer or can have none.
type idle struct{ profile.Header }

func newIdle(layers []string) *idle {
	host, _ := os.Hostname() // A host without a name still gives its part.
	return &idle{profile.Header{ID: rand.Text(), Host: host, Layers: layers, Start: time.Now().UnixNano()}}
}

// newUntraced returns a recorder whose part says why some processes were not traced.
func newUntraced(layers []string, what string, cause error) *idle {
	r := newIdle(layers)
	reason := strings.Join(strings.Fields(cause.Error()), " ")
	r.Warnings = []profile.Warning{{Text: fmt.Sprintf("%s on %s were not traced: %s", what, r.Host, reason), Incomplete: true}}
	return r
}

func (r *idle) Snapshot() *profile.Part {
	r.Sequence++
	r.Duration = max(time.Now().UnixNano()-r.Start, 0)
	return &profile.Part{Header: r.Header, Files: []profile.File{{}}, Objects: []string{""}}
}

func (r *idle) Finish() *profile.Part { return r.Snapshot() }

func (*idle) Close() error { return nil }
