package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/session"
	"iotrace/cmd/internal/targets"
	"iotrace/loader"
	"iotrace/reports/top"
)

const watchesRunning = "this command traces processes that are already running"

// A Selection says which running processes to trace, and for how long.
type Selection struct {
	targets.Selector
	// Duration is 0 for no limit.
	Duration time.Duration
}

func (s *Selection) isSet() bool { return len(s.PIDs) > 0 || s.Cgroup+s.Job+s.User != "" }

// find lists the processes as they are now, and keeps a user who is not root to that user's own.
func (s *Selection) find() (*targets.Finder, []targets.Process, error) {
	selector := s.Selector
	if os.Geteuid() != 0 && len(s.PIDs) == 0 {
		selector.User = cmp.Or(s.User, strconv.Itoa(os.Getuid()))
	}
	finder, err := targets.NewFinder(selector)
	if err != nil {
		return nil, nil, err
	}
	found, err := finder.Find()
	// A cgroup that exists is a place where a job can still begin.
	if err == nil && len(found) == 0 && s.Cgroup == "" && s.isSet() {
		err = errors.New("no process on this node matches: check the selector, and that the job runs here")
	}
	return finder, found, err
}

// Attach records running processes, and reports on them.
func Attach(settings Settings, selection Selection) error {
	if !selection.isSet() {
		return errors.New("nothing to attach to: give --pid, --cgroup, --job or --user")
	}
	if err := cmp.Or(RequireBPF(settings.Tracing.Engine, watchesRunning), settings.checkRecording()); err != nil {
		return err
	}
	finder, found, err := selection.find()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	recording, err := settings.newSession(settings.Output, commandOf(found), job.Caller())
	if err != nil {
		return err
	}
	defer recording.Close()
	options := settings.optionsFor(recording)
	// The processes may be anyone's, so their libraries are not read as the one who ran sudo.
	options.AsUser = nil
	t, err := settings.newBPFTracer(options)
	if err != nil {
		return err
	}
	defer t.Close()
	a, err := attach(ctx, t, finder, selection)
	if err != nil {
		return err
	}
	recording.Warnings = a.refusals
	if attached, _, _ := a.Counts(); !settings.Quiet && settings.Format == "summary" {
		fmt.Fprintf(os.Stderr,
			"iotrace: attached to the job (processes: %d). Ctrl-C ends only the recording.\n", attached)
	}
	guardAttachment(t, recording, found)
	recording.SnapshotWhile(t.Snapshot, func() { err = a.follow(ctx, true) })
	saveFault := recording.Save(t.Finish(), session.Outcome{Final: true})
	return errors.Join(err, settings.printReport(os.Stderr, recording, saveFault))
}

// commandOf names the recording after the topmost process.
func commandOf(found []targets.Process) []string {
	for _, target := range found {
		process, err := procfs.NewProc(target.PID)
		if words, _ := process.CmdLine(); err == nil && len(words) > 0 {
			return words
		}
	}
	return []string{"attach"}
}

// Top shows the I/O of running processes as it happens. With batch it prints plain tables, even to a terminal.
func Top(settings Settings, selection Selection, view top.Settings, batch bool) error {
	view.Owner = targets.Owner
	if err := cmp.Or(RequireBPF(settings.Tracing.Engine, watchesRunning), view.Check()); err != nil {
		return err
	}
	finder, _, err := selection.find()
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	t, err := settings.newBPFTracer(settings.Tracing)
	if err != nil {
		return err
	}
	defer t.Close()
	t.NeverPause()
	a, err := attach(ctx, t, finder, selection)
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	followed := make(chan error, 1)
	go func() {
		defer end()
		followed <- a.follow(ctx, len(selection.PIDs) > 0 || selection.Job != "")
	}()
	view.Next, view.Warnings = t.SnapshotAndForget, a.refusals
	if batch || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		err = top.Print(ctx, os.Stdout, view)
	} else {
		err = top.Show(ctx, view)
	}
	end()
	return errors.Join(err, <-followed)
}

// An attachment keeps a tracer attached to the selected processes.
type attachment struct {
	tracer loader.Tracing
	*targets.Follower
	selection Selection
}

// attach begins with the processes that there are, and fails if all refuse.
func attach(ctx context.Context, t loader.Tracing, finder *targets.Finder, selection Selection) (*attachment, error) {
	a := &attachment{t, targets.NewFollower(finder, t.Attach), selection}
	_, err := a.Poll(ctx)
	if attached, _, fault := a.Counts(); err == nil && attached == 0 {
		err = fault
	}
	return a, err
}

// follow returns when ctx or the node service ends, the duration is over or, if asked, all processes have ended.
func (a *attachment) follow(ctx context.Context, untilEnd bool) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	if a.selection.Duration > 0 {
		defer time.AfterFunc(a.selection.Duration, end).Stop()
	}
	if served, ok := a.tracer.(*service.Tracer); ok {
		go func() {
			<-served.Ended()
			end()
		}()
	}
	return a.Follow(ctx, untilEnd)
}

func (a *attachment) refusals() []profile.Warning {
	_, refused, fault := a.Counts()
	// Daemons such as sshd run under a user's id, but are not the user's to inspect.
	isExpected := os.Geteuid() != 0 && len(a.selection.PIDs) == 0 && errors.Is(fault, os.ErrPermission)
	if refused == 0 || isExpected {
		return nil
	}
	return []profile.Warning{profile.Incomplete("%d processes are not traced: %v.", refused, fault)}
}

// untilInterrupted ends at Ctrl-C and the like.
func untilInterrupted() (context.Context, context.CancelFunc) {
	endings := []os.Signal{unix.SIGINT, unix.SIGTERM}
	if !signal.Ignored(unix.SIGHUP) {
		endings = append(endings, unix.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), endings...)
}
