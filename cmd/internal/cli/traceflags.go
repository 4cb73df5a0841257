package cli

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/job"
	"iotrace/cmd/internal/session"
	"iotrace/loader"
	"iotrace/reports"
	"iotrace/symbols/catalog"
)

// traceFlags are shared by the commands that record a profile.
type traceFlags struct {
	output, format string
	quiet, events  bool
	snapshotEvery  time.Duration
	options        loader.Options
}

func addTraceFlags(command *cobra.Command) *traceFlags {
	f, flags := &traceFlags{}, command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "save the profile as `PATH`, or in that folder (default: a fresh *.iotrace name)")
	flags.StringVar(&f.format, "format", "summary", "print the format `F` at the end; see iotrace report --help")
	flags.BoolVarP(&f.quiet, "quiet", "q", false, "print nothing but errors")
	flags.StringSliceVar(&f.options.Layers, "layers", catalog.DefaultLayers(), "trace a `LIST` of "+strings.Join(catalog.Layers(), ","))
	flags.StringArrayVar(&f.options.Regions, "region", nil, "make the functions that match `SYMBOL` a context (repeatable)")
	flags.BoolVar(&f.events, "events", false, "record every call, for timelines")
	flags.Int64Var(&f.options.MessageSlotBytes, "bytes-per-slot", 0, "count message sizes in linear slots of `N` bytes")
	flags.BoolVar(&f.options.AllFiles, "all-files", false, "keep sockets, pipes, /proc and the runtime's own files")
	flags.BoolVar(&f.options.Isolate, "isolate", false, "set no breakpoint in any other process")
	flags.Var((*share)(&f.options.MaxOverhead), "max-overhead", "bound the slowdown to `PERCENT` by estimating the most frequent calls")
	flags.BoolVar(&f.options.SafeReturns, "safe-returns", false, "never change a return address; slower, and safe for every program")
	flags.DurationVar(&f.snapshotEvery, "snapshot-every", 10*time.Second, "save the profile so far every `T`, or with 0 never")
	flags.Uint32Var(&f.options.MaxRows, "max-rows", 0, "fold names into one row past `N` rows on a node (default 1048576)")
	flags.StringVar(&f.options.Method, "attach-method", "auto", "force the `METHOD` session, multi, perf or perf-nocookie")
	addSocketFlag(flags)
	return f
}

// A share is typed as a percentage. Without the sign, 0.02 could mean either.
type share float64

func (s *share) Set(text string) error {
	number, signed := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil || !(percent >= 0 && percent <= 100) || !signed && percent > 0 && percent < 1 {
		return errors.New("give a percentage, such as 2%")
	}
	*s = share(percent / 100)
	return nil
}

func (s *share) String() string {
	if *s == 0 {
		return ""
	}
	return fmt.Sprintf("%.6g%%", float64(*s)*100)
}

func (*share) Type() string { return "percent" }

// check refuses bad flags before anything starts.
func (f *traceFlags) check() error {
	if _, err := catalog.Select(f.options.Layers); err != nil {
		return err
	}
	if f.options.MessageSlotBytes < 0 || f.snapshotEvery < 0 {
		return errors.New("--bytes-per-slot and --snapshot-every cannot be negative")
	}
	return reports.Check(os.Stderr, f.format, reports.Options{})
}

// newSession checks the output, and returns the options with which a tracer serves the session.
func (f *traceFlags) newSession(command []string, user *job.User) (*session.Session, loader.Options, error) {
	s, err := session.New(session.Settings{
		Output: f.output, Command: command, Run: rand.Text(), Version: version, User: user, SnapshotEvery: f.snapshotEvery,
	})
	options := f.options
	options.AsUser = user.Do
	if f.events {
		options.OnEvent = s.AddEvent
	}
	return s, options, err
}

// print shows the report, even if the profile could not be saved.
func (f *traceFlags) print(s *session.Session, saveFault error) error {
	if saveFault != nil {
		saveFault = fmt.Errorf("the profile could not be saved: %w", saveFault)
	}
	moved := saveFault == nil && s.Path != s.Planned
	var err error
	if !f.quiet || saveFault != nil {
		err = reports.Write(os.Stderr, s.Profile(), f.format, reports.Options{})
	}
	switch {
	case moved:
		fmt.Fprintf(os.Stderr, "iotrace: %s could not be written, so the profile is %s\n", printable(s.Planned), printable(s.Path))
	case saveFault == nil && !f.quiet && f.format == "summary":
		fmt.Fprintln(os.Stderr, "Profile:", printable(s.Path))
	}
	return errors.Join(saveFault, err)
}
