package tests

import (
	"regexp"
	"strings"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// expectDiagnosis checks the exit status, and looks for lines in which any run of blanks counts as one.
func expectDiagnosis(t *testing.T, result harness.Result, status int, lines ...string) {
	t.Helper()
	harness.Equal(t, "status", result.Status, status)
	harness.Equal(t, "whether a line says FAIL", strings.Contains(result.Stdout, "FAIL  "), status != 0)
	harness.Contains(t, regexp.MustCompile(" +").ReplaceAllString(result.Stdout, " "), lines...)
}

func doctorWithoutService(w harness.Workspace, iotrace string) []string {
	return harness.Args(iotrace, "doctor", "--socket", w.Path("absent"))
}

func TestDoctorTriesEveryMethod(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	expectDiagnosis(t, w.Try(doctorWithoutService(w, harness.Iotrace(t))), 0,
		"ok BTF", "ok privilege", "counted 100 of 100 calls (the default)",
		"ok attach perf counted 100 of 100 calls", "ok attach perf-nocookie counted 100 of 100 calls",
		"no service", "systemctl enable", "libhdf5_openmpi.so", "(MPICH)",
		"ok engine inprocess counted 100 of 100 calls", "takes bpf", "Ready")
}

var asNobody = harness.Args("setpriv", "--reuid", nobodyID, "--regid", nobodyID, "--clear-groups")

func TestDoctorGivesRemedies(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := workspaceOfNobody(t)
	testenv.RequireTools(t, "setpriv", "unshare")
	doctor := doctorWithoutService(w, "./iotrace")
	expectDiagnosis(t, w.Try(asNobody, doctor, "true"), 0,
		"no privilege", "no service", "systemctl enable", "ok engine inprocess counted 100 of 100 calls", "takes "+
			"inprocess", "Ready")
	expectDiagnosis(t, w.Try("unshare", "--map-root-user", doctor, "true"), 0, "warn attach", "user namespace",
		"takes inprocess")
	expectDiagnosis(t, w.Try("unshare", "--mount", "sh", "-c", `mount -t tmpfs tmpfs /sys/kernel/btf && exec "$@"`,
		"sh", doctor, "true"), 0,
		"no BTF", "CONFIG_DEBUG_INFO_BTF", "takes inprocess")
	expectDiagnosis(t, w.Try(asNobody, "env", "TMPDIR=/absent", doctor, "true"), 1, "FAIL engine inprocess",
		"set TMPDIR")
}

func TestDoctorTriesTheServiceAndReadsPrograms(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	n := newServedNode(t)
	diagnose := func(programs ...string) harness.Result {
		return n.alice.command(n.iotrace, "doctor", programs).Start().Wait()
	}
	program := n.install(harness.MPICH.Compile(t, checkpointSource))
	stripped := n.install(harness.Serial.Compile(t, "programs/variants.c",
		harness.Args(harness.StaticHDF5("serial"), "-s")...))
	expectDiagnosis(t, diagnose(program, stripped, "true", n.iotrace), 0, "is statically linked",
		"no privilege", "ok service "+n.socket+" counted 100 of 100 calls",
		"libhdf5_mpich.so", "(MPICH)", "warn library "+stripped, "true starts without HDF5")

	unlinked := n.Write("unlinked",
		[]byte(strings.ReplaceAll(string(n.Read(program)), "libhdf5_mpich", "libhdf5_other")))
	script := n.Write("script\x1b[2J", []byte("#!/bin/sh\n"))
	expectDiagnosis(t, diagnose(unlinked, script, n.Dir, "absent"), 1,
		"needs libhdf5_other.so", "LD_LIBRARY_PATH", `script\x1b[2J is not an ELF program`, n.Dir+" is not a regular "+
			"file", "absent: no such file")
}
