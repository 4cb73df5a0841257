package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/session"
	"iotrace/loader"
)

// A commandTracer runs in this process or, for a user without privilege, in the node service.
type commandTracer interface {
	session.Tracer
	Prepare(command, env []string) error
	FollowChildren(pid int) error
	Attach(pid int) error
	NeverPause()
	Glance() *profile.Part
	Close() error
}

var socketFlag string

func addSocketFlag(flags *pflag.FlagSet) {
	flags.StringVar(&socketFlag, "socket", "", "the node service's socket is at `PATH` (default: $"+service.SocketVariable+" or "+service.DefaultSocket+")")
}

// checkTracer says what is missing for tracing, before anything starts.
func checkTracer() error {
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		return nil
	}
	return withRemedies(service.Check(service.Socket(socketFlag)), unprivileged)
}

func newTracer(options loader.Options) (commandTracer, error) {
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		return loader.New(options)
	}
	tracer, err := service.Dial(service.Socket(socketFlag), options)
	return tracer, withRemedies(err, unprivileged)
}

func withRemedies(fault, unprivileged error) error {
	if errors.Is(fault, service.ErrAbsent) {
		return fmt.Errorf("%w, so %w", fault, unprivileged)
	}
	return fault
}
