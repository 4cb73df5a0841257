// Package probes lists what would be probed in a program or library, without running it.
package probes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"text/tabwriter"

	"iotrace/aggregate/profile"
	"iotrace/cmd/internal/terminal"
	"iotrace/symbols"
	"iotrace/symbols/catalog"
)

// A listing prints the plans for a program and its libraries.
type listing struct {
	out       io.Writer
	functions []catalog.Function

	probes  int
	matches symbols.RegionMatches
}

// Print shows where the functions and regions are in a file, and in the libraries that it needs.
func Print(out io.Writer, path string, functions []catalog.Function, regions []string) error {
	l := listing{out: out, functions: functions}
	if _, err := os.Stat(path); err != nil {
		if path, _ = exec.LookPath(path); path == "" {
			return fmt.Errorf("%w; name a program or library", err)
		}
	}
	if err := checkELF(path); err != nil {
		return err
	}
	request := symbols.Request{Symbols: catalog.BySymbol(functions), Regions: regions}
	files := append([]string{path}, symbols.Dependencies(path, os.Environ())...)
	for _, file := range files {
		plan, err := symbols.ScanPath(file, request)
		if err != nil && file == path {
			return fmt.Errorf("%q: %w", path, err)
		} else if err != nil {
			plan = &symbols.Plan{Warnings: []string{err.Error()}}
		}
		if err := l.printPlan(file, plan); err != nil {
			return err
		}
	}
	fmt.Fprintf(l.out, "Files read: %d. Probes: %d.\n", len(files), l.probes)
	if slices.ContainsFunc(l.functions,
		func(f catalog.Function) bool { return f.Layer == profile.LayerPOSIX && f.Flags&catalog.FlagSilent == 0 }) {
		fmt.Fprintln(l.out, "The posix layer is traced in the kernel and needs no probe.")
	}
	return errors.Join(l.matches.Unmatched(regions)...)
}

func checkELF(path string) error {
	const magic = "\x7fELF"
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return fmt.Errorf("%w; name a readable program or library", err)
	}
	defer file.Close()
	start := make([]byte, len(magic))
	if _, err := file.ReadAt(start, 0); err != nil || string(start) != magic {
		return fmt.Errorf("%q is not an ELF program or library; for a script, name the program or module that it runs",
			path)
	}
	return nil
}

func (l *listing) printPlan(path string, plan *symbols.Plan) error {
	l.matches.Add(plan)
	if len(plan.Probes) == 0 && len(plan.Warnings) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(l.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, terminal.Printable(path))
	if plan.ABI != symbols.UnknownABI {
		fmt.Fprintln(table, "  MPI ABI:", plan.ABI)
	}
	for _, warning := range plan.Warnings {
		fmt.Fprintln(table, "  warning:", terminal.Printable(warning))
	}
	if len(plan.Probes) > 0 {
		fmt.Fprintln(table, "  LAYER\tOFFSET\tINSTRUCTION\tFUNCTION")
	}
	for _, probe := range plan.Probes {
		l.printProbe(table, probe)
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (l *listing) printProbe(table io.Writer, probe symbols.Probe) {
	l.probes++
	function, instruction, note := catalog.Region(probe.Region), "stepped", ""
	if probe.Function >= 0 {
		function = l.functions[probe.Function]
	}
	if probe.Emulated {
		instruction = "emulated"
	}
	if function.Name != probe.Symbol && "P"+function.Name != probe.Symbol {
		note = " (" + probe.Symbol + ")"
	}
	if function.Flags&catalog.FlagSilent != 0 {
		note += " [not reported]"
	}
	fmt.Fprintf(table, "  %s\t%#x\t%s\t%s\n", cmp.Or(function.Layer, "-"), probe.Offset, instruction,
		terminal.Printable(function.Name+note))
}
