package cli

import (
	"iotrace/cmd/internal/session"
	"iotrace/loader"
)

// A commandTracer records a command that this process starts.
type commandTracer interface {
	session.Tracer
	Prepare(command, env []string) error
	FollowChildren(pid int) error
	Close() error
}

// checkTracer says what is missing for tracing, before anything starts.
func checkTracer() error { return loader.CheckPrivilege() }

func newTracer(options loader.Options) (commandTracer, error) { return loader.New(options) }
