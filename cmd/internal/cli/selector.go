package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/targets"
	"iotrace/loader"
)

// fewProcesses is the most that get probes of their own by default, as each such process slows the others' calls.
const fewProcesses = 16

// selectorFlags are shared by the commands that watch running processes.
type selectorFlags struct {
	targets.Selector
	duration seconds
}

func addSelectorFlags(command *cobra.Command) *selectorFlags {
	f, flags := &selectorFlags{}, command.Flags()
	flags.SortFlags = false
	flags.IntSliceVarP(&f.PIDs, "pid", "p", nil, "the process `PID` and its descendants (repeatable)")
	flags.StringVar(&f.Cgroup, "cgroup", "", "the processes in the cgroup `PATH` or below it")
	flags.StringVarP(&f.Job, "job", "j", "", "the processes of the Slurm job `ID`, such as 123, 123.0 or 123_4")
	flags.StringVarP(&f.User, "user", "u", "", "the processes of the user `NAME`")
	flags.Var(&f.duration, "duration", "end after `T`, such as 10s or 5m")
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %s: name the processes with --pid, --cgroup, --job or --user", printable(args[0]))
		}
		// An unset shell variable must not widen the choice.
		for _, name := range []string{"cgroup", "job", "user"} {
			if flag := flags.Lookup(name); flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s is empty: give it a value", name)
			}
		}
		return nil
	}
	return f
}

func (f *selectorFlags) isSet() bool { return len(f.PIDs) > 0 || f.Cgroup+f.Job+f.User != "" }

// seconds is a duration that may lack its unit.
type seconds struct{ time.Duration }

func (s *seconds) Type() string { return "duration" }

func (s *seconds) Set(text string) (err error) {
	if s.Duration, err = time.ParseDuration(text); err != nil {
		s.Duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || s.Duration <= 0 {
		return errors.New("give a time above zero, such as 10s or 5m")
	}
	return nil
}

// find lists the processes as they are now, and keeps a user who is not root to that user's own.
func (f *selectorFlags) find() (*targets.Finder, []targets.Process, error) {
	selector := f.Selector
	if os.Geteuid() != 0 && len(f.PIDs) == 0 {
		selector.User = cmp.Or(f.User, strconv.Itoa(os.Getuid()))
	}
	finder, err := targets.NewFinder(selector)
	if err != nil {
		return nil, nil, err
	}
	found, err := finder.Find()
	// A cgroup that exists is a place where a job can still begin.
	if err == nil && len(found) == 0 && f.Cgroup == "" && f.isSet() {
		err = errors.New("no process on this node matches: check the selector, and that the job runs here")
	}
	return finder, found, err
}

// A watch is a tracer that is attached to the chosen processes.
type watch struct {
	commandTracer
	*targets.Follower
	flags *selectorFlags
}

func (f *selectorFlags) newWatch(finder *targets.Finder, options loader.Options) (*watch, error) {
	tracer, err := newTracer(options)
	if err != nil {
		return nil, err
	}
	return &watch{tracer, targets.NewFollower(finder, tracer.Attach), f}, nil
}

// begin attaches to the processes that there are, and fails if all refuse.
func (w *watch) begin(ctx context.Context) error {
	_, err := w.Poll(ctx)
	if attached, _, fault := w.Counts(); err == nil && attached == 0 {
		return fault
	}
	return err
}

// run follows the processes until ctx or the node service ends, the duration is over or, if asked, they have all ended.
func (w *watch) run(ctx context.Context, untilEnd bool) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	if w.flags.duration.Duration > 0 {
		defer time.AfterFunc(w.flags.duration.Duration, end).Stop()
	}
	if served, ok := w.commandTracer.(*service.Tracer); ok {
		go func() {
			<-served.Ended()
			end()
		}()
	}
	return w.Follow(ctx, untilEnd)
}

func (w *watch) Snapshot() *profile.Part { return w.withRefusals(w.commandTracer.Snapshot()) }
func (w *watch) Glance() *profile.Part   { return w.withRefusals(w.commandTracer.Glance()) }
func (w *watch) Finish() *profile.Part   { return w.withRefusals(w.commandTracer.Finish()) }

func (w *watch) withRefusals(part *profile.Part) *profile.Part {
	_, refused, fault := w.Counts()
	// Daemons such as sshd run under a user's id, but are not the user's to inspect.
	isExpected := os.Geteuid() != 0 && len(w.flags.PIDs) == 0 && errors.Is(fault, os.ErrPermission)
	if refused > 0 && !isExpected {
		part.Warnings = append(part.Warnings, profile.Warning{Text: fmt.Sprintf("%d processes are not traced: %v.", refused, fault), Incomplete: true})
	}
	return part
}

// untilInterrupted ends at Ctrl-C and the like.
func untilInterrupted() (context.Context, context.CancelFunc) {
	endings := []os.Signal{unix.SIGINT, unix.SIGTERM}
	if !signal.Ignored(unix.SIGHUP) {
		endings = append(endings, unix.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), endings...)
}
