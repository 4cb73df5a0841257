package tests

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// A fault is a program of testdata/findings that has one finding, which its advice removes.
type fault struct {
	// program is a source file and its argument, as in "hdf5.c filling". One without an argument writes the file "out".
	program string
	// stacks run it, on two ranks if they have a launcher. The default is Serial.
	stacks []harness.Stack
	// evidence is worked out from the source. cure is a pattern for the part of the advice that is applied.
	id, evidence, cure string
	// also is a pattern for more of the advice, which the program follows whenever it is given a cure.
	also string
	// The cure must leave at most a share of the waste.
	waste func(harness.Trace) float64
	share float64
	costs harness.Costs
	traits
	// remains is a finding that the cure leaves, or uncovers.
	remains string
}

type traits int

const (
	// reads marks a program that must first make its input.
	reads traits = 1 << iota
	// inProcess marks a fault whose evidence only that engine records, or whose language only that one is sure to
	// learn from so short a run.
	inProcess
	// slow ones run with -long.
	slow
	oneRank
	// sited marks a fault whose calls are sure to be sampled in process.
	sited
	// streams marks a fault that shows only in the layer stdio.
	streams
)

// A trial is one fault on one stack.
type trial struct {
	fault
	t     testing.TB
	stack harness.Stack
	w     harness.Workspace
}

var (
	isSetting = regexp.MustCompile(`^(OMPI|HDF5)\w+=\w+$`)
	isFlag    = regexp.MustCompile(`^N(C|F90)_[A-Z0-9]+$`)
)

// command applies a cure as it was printed. It is a tool's command line, a setting, code that takes the place of the
// program's CURE or FLAG, or else a change that the program makes when it is given any.
func (tr trial) command(cure string) []string {
	tr.t.Helper()
	source, argument, _ := strings.Cut(tr.program, " ")
	if argument == "" {
		argument = "out"
	}
	command := tr.build(source, cure)
	if cure == "" && tr.traits&reads != 0 {
		tr.w.Run(command, "make", argument)
	}
	if command = append(command, argument); cure != "" {
		command = append(command, cure)
	}
	if isSetting.MatchString(cure) {
		command = harness.Args("env", cure, command)
	}
	if tr.stack.Launcher != nil {
		command = tr.stack.Launch(tr.t, map[bool]int{true: 1, false: 2}[tr.traits&oneRank != 0], command)
	}
	if extension := filepath.Ext(cure); strings.Contains(cure, " old.") {
		harness.Check(tr.t, os.Rename(tr.w.Path("in"+extension), tr.w.Path("old"+extension)))
		tr.w.Run("sh", "-c", cure)
		harness.Check(tr.t, os.Rename(tr.w.Path("new"+extension), tr.w.Path("in"+extension)))
	}
	tr.removeOutputs()
	return command
}

// removeOutputs lets each run start alike, as the libraries do more for a file that exists.
func (tr trial) removeOutputs() {
	outputs, _ := filepath.Glob(tr.w.Path("out*"))
	for _, output := range outputs {
		harness.Check(tr.t, os.RemoveAll(output))
	}
}

func (tr trial) build(source, cure string) []string {
	if filepath.Ext(source) == ".py" {
		return harness.Args(cmp.Or(tr.stack.Python, debianPython), "-B", testenv.Path("testdata/findings", source))
	}
	stack, flags := tr.stack, harness.Args("-g")
	if !isSetting.MatchString(cure) && strings.ContainsAny(cure, "(=") {
		flags = append(flags, "-DCURE="+cure)
	}
	if isFlag.MatchString(cure) {
		flags = append(flags, "-DFLAG="+cure)
	}
	if filepath.Ext(source) == ".F90" {
		flags = append(flags, "-ffree-line-length-none", "-Wno-surprising")
	} else {
		flags = append(flags, "-Wno-unused-result")
	}
	// A stack with a Python of its own is a conda environment, and names all its libraries.
	if stack.Python != "" {
		return harness.Args(stack.Compile(tr.t, "findings/"+source, flags...))
	}
	switch source {
	case "pnetcdf.F90":
		flags = harness.Args(flags, "-I/usr/lib/x86_64-linux-gnu/fortran/gfortran-mod-15", harness.PnetCDF)
	case "netcdf.c":
		stack, flags = harness.OpenMPI, harness.Args(flags, harness.NetCDF)
	case "parallel_netcdf.c":
		flags = harness.Args(flags, harness.NetCDF, harness.PnetCDF)
	case "netcdf.F90":
		flags = harness.Args(flags, "-I/usr/include", "-lnetcdff")
	case "parallel.F90":
		flags = harness.Args(flags, "-lhdf5_"+strings.TrimSuffix(stack.Name, "-romio")+"_fortran")
	case "hdf5.F90":
		flags = harness.Args(flags, "-lhdf5_serial_fortran", "-Wno-unused-dummy-argument")
	}
	return harness.Args(stack.Compile(tr.t, "findings/"+source, flags...))
}

// find checks the one finding of the faulty run, and returns its cure.
func (tr trial) find(report harness.Report) string {
	tr.t.Helper()
	at := slices.IndexFunc(report.Findings, func(f harness.Finding) bool { return f.ID == tr.id })
	if at < 0 {
		tr.t.Fatalf("no %s is among the findings:\n%s", tr.id, tr.w.Render("summary", harness.SteadyName))
	}
	found := report.Findings[at]
	cure := regexp.MustCompile(tr.cure).FindString(found.Advice)
	for _, pattern := range []string{tr.cure, tr.also} {
		expectPrinted(tr.t, pattern, found.Advice)
	}
	if cure == "" || !strings.Contains(found.Text, tr.evidence) || !strings.HasPrefix(found.File, tr.w.Dir) ||
		found.Seconds <= 0 {
		tr.t.Fatalf("want %q and %q, got %+v", tr.evidence, tr.cure, found)
	}
	if *harness.Engine == harness.InProcess && strings.Contains(found.Advice, "with Open MPI's ompio") {
		tr.t.Errorf("the advice names both MPI-IO libraries: %s", found.Advice)
	}
	source, _, _ := strings.Cut(tr.program, " ")
	if site := found.Site; site == nil && tr.traits&sited != 0 && *harness.Engine == harness.InProcess ||
		site != nil && !slices.Contains([]string{source, "workload.h"}, filepath.Base(site.File)) &&
			(filepath.Ext(source) != ".F90" || site.Line != 0) {
		tr.t.Errorf("the site is %+v, want one in %s", site, source)
	}
	return cure
}

func (tr trial) prove() {
	var layers []string
	if tr.traits&streams != 0 {
		layers = harness.Args("--layers", "stdio,posix")
	}
	run := func(command []string) harness.Result { return tr.w.Tracer(layers, "--", command).Start().Succeed() }
	before := harness.Trace{Result: run(tr.command("")), Report: tr.w.Steady(tr.costs)}
	cure := tr.find(before.Report)
	expectFindings(tr.t, before.Report, tr.id)
	after := harness.Trace{Result: run(tr.command(cure))}
	// CPU times are those of one machine, but their ratio holds on any. The cured program gets that share of the work.
	if tr.costs.Work > 0 {
		tr.costs.Work = time.Duration(float64(tr.costs.Work) * cpuSeconds(after) / cpuSeconds(before))
	}
	after.Report = tr.w.Steady(tr.costs)
	expectFindings(tr.t, after.Report, strings.Fields(tr.remains)...)
	if was, is := tr.waste(before), tr.waste(after); was <= 0 || is > tr.share*was {
		tr.t.Errorf("with %q, the waste went from %g to %g", cure, was, is)
	}
}

func (f fault) each(visit func(name string, stack harness.Stack)) {
	stacks := f.stacks
	if stacks == nil {
		stacks = []harness.Stack{harness.Serial}
	}
	for _, stack := range stacks {
		if f.traits&inProcess == 0 || *harness.Engine == harness.InProcess {
			visit(f.program+"/"+stack.Name, stack)
		}
	}
}

func proveCures(t *testing.T, faults []fault) {
	for _, f := range faults {
		f.each(func(name string, stack harness.Stack) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				trial{f, t, stack, harness.NewWorkspace(t)}.prove()
			})
		})
	}
}

// quickAndSlow divides the faults between make test and make test-long. With BPF, where a trace takes longer, the
// quick ones are the first of each finding.
func quickAndSlow() (quick, rest []fault) {
	seen := map[string]bool{}
	for _, f := range allFaults() {
		if f.traits&slow != 0 || *harness.Engine == harness.BPF && (seen[f.id] || f.traits&inProcess != 0) {
			rest = append(rest, f)
			continue
		}
		quick, seen[f.id] = append(quick, f), true
	}
	return quick, rest
}

func TestCuresWorkAsPrinted(t *testing.T) {
	quick, _ := quickAndSlow()
	proveCures(t, quick)
}

func TestMoreCuresWorkAsPrinted(t *testing.T) {
	requireLong(t)
	_, rest := quickAndSlow()
	proveCures(t, rest)
}
