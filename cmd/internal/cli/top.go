package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"iotrace/cmd/internal/targets"
	"iotrace/loader"
	"iotrace/reports/top"
	"iotrace/symbols/catalog"
)

type topFlags struct {
	view     top.Settings
	options  loader.Options
	interval seconds
	batch    bool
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
	selector, f, flags := addSelectorFlags(command), &topFlags{interval: seconds{time.Second}}, command.Flags()
	flags.VarP(&f.interval, "interval", "d", "refresh every `T`")
	flags.IntVarP(&f.view.Iterations, "iterations", "n", 0, "end after `N` refreshes")
	flags.BoolVarP(&f.batch, "batch", "b", false, "print plain tables, even to a terminal")
	flags.StringVar(&f.view.By, "by", "", "show only the `TABLE` job, rank, file or path")
	flags.StringVar(&f.view.Sort, "sort", "time", "sort by the `COLUMN` time, read, write, calls, errors, total, waiting or name")
	flags.IntVar(&f.view.Rows, "rows", 10, "print up to `N` rows of each plain table, or with 0 all")
	flags.StringSliceVar(&f.options.Layers, "layers", catalog.DefaultLayers(), "trace a `LIST` of "+strings.Join(catalog.Layers(), ","))
	flags.BoolVar(&f.options.Isolate, "isolate", false, "set no breakpoint in any other process (default: with a few processes of --pid)")
	flags.BoolVar(&f.options.SafeReturns, "safe-returns", true, "never change a return address")
	flags.StringVar(&f.options.Method, "attach-method", "auto", "force the `METHOD` session, multi, perf or perf-nocookie")
	addSocketFlag(flags)
	command.RunE = func(*cobra.Command, []string) error { return runTop(selector, f, flags.Changed("isolate")) }
	return command
}

func runTop(selector *selectorFlags, f *topFlags, choseIsolation bool) error {
	f.view.Interval, f.view.Owner = f.interval.Duration, targets.Owner
	if err := errors.Join(f.view.Check(), checkTracer()); err != nil {
		return err
	}
	finder, found, err := selector.find()
	if err != nil {
		return err
	}
	// Nothing is ever paused here, so probes of its own would come late for each new process.
	if !choseIsolation {
		f.options.Isolate = len(selector.PIDs) > 0 && len(found) <= fewProcesses
	}
	ctx, stop := untilInterrupted()
	defer stop()
	w, err := selector.newWatch(finder, f.options)
	if err != nil {
		return err
	}
	defer w.Close()
	w.NeverPause()
	if err := w.begin(ctx); err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	followed := make(chan error, 1)
	go func() {
		defer end()
		followed <- w.run(ctx, len(selector.PIDs) > 0 || selector.Job != "")
	}()
	f.view.Next = w.Glance
	if f.batch || !term.IsTerminal(int(os.Stdout.Fd())) || os.Getenv("TERM") == "dumb" {
		err = top.Print(ctx, os.Stdout, f.view)
	} else {
		err = top.Show(ctx, f.view)
	}
	end()
	return errors.Join(err, <-followed)
}
