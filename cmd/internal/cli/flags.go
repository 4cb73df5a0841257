package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"iotrace/cmd/internal/run"
	"iotrace/cmd/internal/service"
	"iotrace/cmd/internal/terminal"
	"iotrace/symbols/catalog"
)

// addTraceFlags adds the flags of the commands that record a profile.
func addTraceFlags(command *cobra.Command) *run.Settings {
	s, flags := &run.Settings{Version: version}, command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&s.Output, "output", "o", "",
		"save the profile as `PATH`, or in that folder (default: a fresh *.iotrace name)")
	flags.StringVar(&s.Format, "format", "summary",
		"print the report in the format `F` at the end; see iotrace report --help")
	flags.BoolVarP(&s.Quiet, "quiet", "q", false, "print nothing but errors")
	addEngineFlag(flags, &s.Tracing.Engine)
	acceptSpelling(flags, "layer", "layers")
	flags.StringSliceVar(&s.Tracing.Layers, "layers", nil, "trace a `LIST` of "+strings.Join(catalog.Layers(), ",")+
		" (default "+strings.Join(catalog.DefaultLayers(), ",")+", and in process also stdio)")
	flags.StringArrayVar(&s.Tracing.Regions, "region", nil,
		"show the I/O inside your functions that match `SYMBOL` (repeatable)")
	flags.BoolVar(&s.Events, "events", false, "record every call, for timelines")
	flags.Int64Var(&s.Tracing.MessageSlotBytes, "bytes-per-slot", 0, "count MPI messages by size, in bins of `N` bytes")
	flags.BoolVar(&s.Tracing.AllFiles, "all-files", false, "keep sockets, pipes, /proc and the runtime's own files")
	flags.Var((*share)(&s.Tracing.MaxOverhead), "max-overhead",
		"bpf only: bound the slowdown to `PERCENT` by estimating the most frequent calls")
	flags.DurationVar(&s.SnapshotEvery, "snapshot-every", 10*time.Second,
		"save the profile so far every `T`, or with 0 never")
	flags.Uint32Var(&s.Tracing.MaxRows, "max-rows", 0,
		"keep `N` rows of counters on a node; raise it if names show as (other) (default 1048576)")
	addProbeFlags(flags, s)
	addSocketFlag(flags, &s.Socket)
	return s
}

// acceptSpelling takes the name that another command has for the same flag.
func acceptSpelling(flags *pflag.FlagSet, other, own string) {
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == other {
			name = own
		}
		return pflag.NormalizedName(name)
	})
}

// addEngineFlag hides the flag, as only the command that starts a job has a choice.
func addEngineFlag(flags *pflag.FlagSet, engine *string) {
	flags.StringVar(engine, "engine", "", "trace with `ENGINE`: bpf, inprocess, or auto for bpf where that is allowed "+
		"(default: $"+run.EngineVariable+" or auto)")
	flags.Lookup("engine").Hidden = true
}

func addProbeFlags(flags *pflag.FlagSet, s *run.Settings) {
	flags.BoolVar(&s.Tracing.Isolate, "isolate", true,
		"bpf only: leave other programs alone; =false is faster, for a node that the job owns")
	flags.StringVar(&s.Tracing.Method, "attach-method", "auto",
		"bpf only: set probes by the `METHOD` multi, perf or perf-nocookie")
	flags.Bool("safe-returns", true, "has no effect, as no return address is ever changed")
	flags.Lookup("safe-returns").Hidden = true
}

func addSocketFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "socket", "",
		"the node service's socket is at `PATH` (default: $"+service.SocketVariable+" or "+service.DefaultSocket+")")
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

// addSelectorFlags adds the flags of the commands that watch running processes.
func addSelectorFlags(command *cobra.Command) *run.Selection {
	f, flags := &run.Selection{}, command.Flags()
	flags.SortFlags = false
	flags.IntSliceVarP(&f.PIDs, "pid", "p", nil, "the process `PID` and its descendants (repeatable)")
	flags.StringVar(&f.Cgroup, "cgroup", "", "the processes in the cgroup `PATH` or below it")
	flags.StringVarP(&f.Job, "job", "j", "", "the processes of the Slurm job `ID`, such as 123, 123.0 or 123_4")
	flags.StringVarP(&f.User, "user", "u", "", "the processes of the user `NAME`")
	flags.Var((*seconds)(&f.Duration), "duration", "end after `T`, such as 10s or 5m (default: at Ctrl-C)")
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %s: name the processes with --pid, --cgroup, --job or --user",
				terminal.Printable(args[0]))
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

// seconds is a duration that may lack its unit.
type seconds time.Duration

func (s *seconds) Set(text string) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		duration, err = time.ParseDuration(text + "s")
	}
	if err != nil || duration <= 0 {
		return errors.New("give a time above zero, such as 10s or 5m")
	}
	*s = seconds(duration)
	return nil
}

// String is 0 where there is no default, which the help then leaves out.
func (s *seconds) String() string {
	if *s == 0 {
		return "0"
	}
	return time.Duration(*s).String()
}

func (*seconds) Type() string { return "duration" }
