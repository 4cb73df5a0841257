package run

import (
	"cmp"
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

// EngineVariable gives the engine where the flag does not.
const EngineVariable = "IOTRACE_ENGINE"

const engineAuto = "auto"

// RequireBPF refuses any other engine for a command that needs that one.
func RequireBPF(engine, reason string) error {
	switch engine {
	case "", engineAuto, loader.EngineBPF:
		return nil
	case loader.EngineInProcess:
		return fmt.Errorf("%s, which only the bpf engine can do; leave out --engine %s", reason, engine)
	}
	return fmt.Errorf("the engine %q is unknown; use auto, bpf or inprocess", engine)
}

// bpfFlag says which flag, if any, needs that engine.
func (s *Settings) bpfFlag() string {
	switch {
	case s.Tracing.MaxOverhead > 0:
		return "--max-overhead switches probes off and on"
	case s.Tracing.Method != "" && s.Tracing.Method != "auto":
		return "--attach-method chooses how to set uprobes"
	}
	return ""
}

// settleEngine reads the variable where the user typed the command, as other nodes may not get it.
func (s *Settings) settleEngine() error {
	options := &s.Tracing
	if need := s.bpfFlag(); need != "" {
		defer func() { options.Engine = loader.EngineBPF }()
		return RequireBPF(options.Engine, need)
	}
	options.Engine = cmp.Or(options.Engine, os.Getenv(EngineVariable), engineAuto)
	if options.Engine == loader.EngineInProcess {
		return nil
	}
	return RequireBPF(options.Engine, "")
}

// newTracer resolves auto for this node: BPF by this process's own privilege, else through the service, and where
// neither works the in-process engine.
func (s *Settings) newTracer(options loader.Options) (loader.Tracing, error) {
	choice := options.Engine
	if choice != loader.EngineInProcess {
		t, err := s.newBPFTracer(options)
		if need := s.bpfFlag(); need != "" && errors.Is(err, service.ErrAbsent) {
			return nil, fmt.Errorf("%s; leave it out to trace without privilege. As it is, %w", need, err)
		} else if err == nil || choice != engineAuto {
			return t, err
		}
	}
	options.Engine = loader.EngineInProcess
	return startTracer(options)
}

func (s *Settings) newBPFTracer(options loader.Options) (loader.Tracing, error) {
	options.Engine = loader.EngineBPF
	unprivileged := loader.CheckPrivilege()
	if unprivileged == nil {
		return startTracer(options)
	}
	served, err := service.Dial(service.Socket(s.Socket), options)
	if errors.Is(err, service.ErrAbsent) {
		err = fmt.Errorf("%w, so %w", err, unprivileged)
	}
	return served, err
}

// An idle recorder gives a part with no process, for a node that needs no tracer or can have none.
type idle struct{ profile.Part }

func newIdle(layers []string) *idle { return &idle{*loader.EmptyPart(layers)} }

// newUntraced returns a recorder whose part says why some processes were not traced.
func newUntraced(layers []string, what string, cause error) *idle {
	r := newIdle(layers)
	reason := strings.Join(strings.Fields(cause.Error()), " ")
	r.Warnings = []profile.Warning{profile.Incomplete("%s on %s were not traced: %s", what, r.Host, reason)}
	return r
}

func (r *idle) Snapshot() *profile.Part {
	r.Duration = max(time.Now().UnixNano()-r.Start, 0)
	return new(r.Part)
}

func (r *idle) Finish() *profile.Part { return r.Snapshot() }

func (*idle) Close() error { return nil }
