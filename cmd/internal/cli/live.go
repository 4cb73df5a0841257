package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"iotrace/cmd/internal/run"
	"iotrace/reports/top"
	"iotrace/symbols/catalog"
)

func newAttachCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "attach {--pid PID | --cgroup PATH | --job ID | --user NAME} [flags]",
		Short: "Trace a job that is already running",
		Long: `Trace running processes until --duration, Ctrl-C or their end, and leave them
running. The report, which also says where a hung job waits, goes to stderr and
the profile to a file. A process must match all the flags that you give.`,
		Example: `  iotrace attach --pid "$(pgrep -o mpirun)" --duration 10s
  iotrace attach --job 4711 --layers hdf5,mpiio,posix,mpi -o stuck.iotrace`,
	}
	selection, settings := addSelectorFlags(command), addTraceFlags(command)
	command.RunE = func(*cobra.Command, []string) error {
		return run.Attach(*settings, *selection)
	}
	return command
}

func newTopCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "top [flags]",
		Short: "Watch I/O live, by job, rank, file and call path",
		Long: `Show what running processes read and write, and which calls they wait in. Without
a selector root sees the whole node, and others their own processes. Into a pipe
or file it prints plain tables.`,
		Example: `  iotrace top --job 4711
  iotrace top --by file --sort write --interval 10s --iterations 6 > minute.txt`,
	}
	var (
		settings run.Settings
		batch    bool
	)
	selection, view, flags := addSelectorFlags(command), top.Settings{Interval: time.Second}, command.Flags()
	flags.VarP((*seconds)(&view.Interval), "interval", "d", "refresh every `T`")
	flags.IntVarP(&view.Iterations, "iterations", "n", 0, "end after `N` refreshes")
	flags.BoolVarP(&batch, "batch", "b", false, "print plain tables, even to a terminal")
	flags.StringVar(&view.By, "by", "", "show only the `TABLE` job, rank, file or path")
	flags.StringVar(&view.Sort, "sort", "time",
		"sort by the `COLUMN` time, read, write, calls, errors, total, waiting or name")
	flags.IntVar(&view.Rows, "rows", 10, "print up to `N` rows of each plain table, or with 0 all")
	flags.StringSliceVar(&settings.Tracing.Layers, "layers", catalog.DefaultLayers(),
		"trace a `LIST` of "+strings.Join(catalog.Layers(), ","))
	addProbeFlags(flags, &settings)
	addSocketFlag(flags, &settings.Socket)
	addEngineFlag(flags, &settings.Tracing.Engine)
	command.RunE = func(*cobra.Command, []string) error {
		return run.Top(settings, *selection, view, batch)
	}
	return command
}
