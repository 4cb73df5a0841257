package tests

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

const nobodyID = 65534

// workspaceOfNobody returns a folder of the user nobody that holds a copy of iotrace.
func workspaceOfNobody(t *testing.T) harness.Workspace {
	t.Helper()
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Chmod(filepath.Dir(w.Dir), 0o755))
	harness.Check(t, os.Chown(w.Dir, nobodyID, nobodyID))
	w.Write("iotrace", w.Read(harness.Iotrace(t)))
	return w
}

// Sudo runs a command as root and names the caller in these variables.
var likeSudo = harness.Args("env", "SUDO_UID=65534", "SUDO_GID=65534", "SUDO_USER=nobody")

func TestUnderSudoTheJobAndProfileAreTheCallers(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := workspaceOfNobody(t)
	program := w.Write("variants", w.Read(harness.Serial.Compile(t, "programs/variants.c")))
	job := `grep -E '^(Uid|Gid|CapEff)' /proc/self/status; id -G; exec "$0"`
	result := w.Run(likeSudo, "./iotrace", "-o", harness.ProfileName, "--", "sh", "-c", job, program)
	harness.Equal(t, "identity", result.Stdout,
		"Uid:\t65534\t65534\t65534\t65534\nGid:\t65534\t65534\t65534\t65534\nCapEff:\t0000000000000000\n65534\n")
	harness.Equal(t, "the profile's owner", w.Run("stat", "-c", "%u:%g", harness.ProfileName).Stdout, "65534:65534\n")
	w.Report(harness.ProfileName).Calls.File(w.Path("variants.h5")).Path("H5Dwrite_chunk").Expect(t, 1, harness.Any)
}

// The rules that let nobody use sudo exist only in this test's mount namespace.
func TestRealSudoKeepsTheCallersEnvironment(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	testenv.RequireTools(t, "sudo", "setpriv")
	w := workspaceOfNobody(t)
	harness.Check(t, os.WriteFile(w.Path("sudoers"),
		[]byte("Defaults env_reset, !fqdn, !syslog\nnobody ALL=(root) NOPASSWD: ALL\n"), 0o440))
	caller := harness.Args("setpriv", "--reuid", nobodyID, "--regid", nobodyID, "--groups", 4242,
		"env", "-i", "PATH=/usr/bin:/bin", "LD_LIBRARY_PATH=/opt/lib", "OMP_NUM_THREADS=3")
	job := harness.Args("sh", "-c", "env | sort; id -u; id -G")
	got := w.Run("unshare", "--mount", "sh", "-c", `mount --bind sudoers /etc/sudoers && exec "$@"`, "sh",
		caller, "sh", "-c", `sudo "$@"; exit`, "sh", "./iotrace", "-o", harness.ProfileName, "--", job)
	harness.Equal(t, "surroundings", got.Stdout, w.Run(caller, job).Stdout)
	harness.Equal(t, "the profile's owner", w.Run("stat", "-c", "%u", harness.ProfileName).Stdout, "65534\n")
}

// withCapabilities prepares a run by nobody of an iotrace that has just the capabilities that it asks for.
func withCapabilities(t *testing.T, w harness.Workspace, job ...any) *harness.Process {
	t.Helper()
	testenv.RequireTools(t, "setcap")
	w.Run("setcap", "cap_bpf,cap_perfmon=ep", "iotrace")
	p := w.Command("./iotrace", "-o", harness.ProfileName, "--", harness.Args(job...))
	p.SysProcAttr.Credential = &syscall.Credential{Uid: nobodyID, Gid: nobodyID}
	return p
}

func TestFileCapabilitiesSufficeAndStayWithIotrace(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	w := workspaceOfNobody(t)
	w.Write("variants", w.Read(harness.Serial.Compile(t, "programs/variants.c")))
	w.Write("job", []byte("#!/bin/sh\ngrep -E '^Cap(Eff|Prm|Amb)' /proc/self/status; echo $LD_LIBRARY_PATH "+
		"$GOTRACEBACK; ./variants"))
	tracer := withCapabilities(t, w, "./job")
	tracer.Env = append(tracer.Env, "LD_LIBRARY_PATH=/opt/lib")
	const none = ":\t0000000000000000\n"
	harness.Equal(t, "output", tracer.Start().Succeed().Stdout, "CapPrm"+none+"CapEff"+none+"CapAmb"+none+"/opt/lib\n")
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	report.Calls.File(w.Path("variants.h5")).Path("H5Dwrite_chunk").Expect(t, 1, harness.Any)
}

// Without CAP_KILL, iotrace could stop such a process and never continue it.
func TestAProcessOfAnotherUserIsNotHeld(t *testing.T) {
	w := workspaceOfNobody(t)
	other := w.Write("other_user", w.Read(harness.Serial.Compile(t, "safety/other_user.c")))
	harness.Check(t, os.Chown(other, nobodyID-1, nobodyID))
	harness.Check(t, os.Chmod(other, os.ModeSetuid|0o050))
	tracer := withCapabilities(t, w, other, "/usr/bin/env", "-C", "/", "sh", "-c", "date -u -d @0 +%Y")
	harness.Equal(t, "output", tracer.Start().Succeed().Stdout, "1970\n")
}

func TestWithoutPrivilegeOnlyBPFIsRefused(t *testing.T) {
	w := workspaceOfNobody(t)
	try := func(args ...any) harness.Result {
		return w.Try(asNobody, "env", "--unset=IOTRACE_ENGINE", "IOTRACE_SOCKET=absent", "./iotrace",
			harness.Args(args...))
	}
	expectRefusal(t, w, try("--engine", "bpf", "--", "touch", "started"), "CAP_BPF", "sudo")
	expectRefusal(t, w, try("--attach-method", "multi", "--", "touch", "started"), "CAP_BPF")
	expectRefusal(t, w, try("--engine", "inprocess", "--max-overhead", "2%", "--", "touch", "started"),
		"only the bpf engine")
	expectRefusal(t, w, try("--engine", "ptrace", "--", "touch", "started"), "auto, bpf or inprocess")
	for _, command := range []string{"attach --pid 1", "top", "serve"} {
		expectRefusal(t, w, try(strings.Fields(command), "--engine", "inprocess"), "only the bpf engine")
	}
	harness.Contains(t,
		try("-o", harness.ProfileName, "--format", "json", "--", "sh", "-c", "printf 12345 >out").Stderr, `"inprocess"`)
	w.Report(harness.ProfileName).Calls.File(w.Path("out")).Function("write").Expect(t, 1, 5)
}

func TestBadRequestsAreRefusedBeforeTheJobStarts(t *testing.T) {
	for name, test := range map[string]struct {
		flags []string
		named string
	}{
		"output in a missing folder": {[]string{"-o", "absent/run.iotrace"}, "absent"},
		"output beneath a file":      {[]string{"-o", "/dev/null/run.iotrace"}, "/dev/null"},
		"unknown layer":              {[]string{"--layers", "hdf5,hdf6"}, "hdf6"},
		"unknown format":             {[]string{"--format", "yaml"}, "summary"},
		"unknown attach method":      {[]string{"--engine", "bpf", "--attach-method", "glue"}, "multi"},
	} {
		t.Run(name, func(t *testing.T) {
			if slices.Contains(test.flags, harness.BPF) {
				harness.OnlyOn(t, harness.BPF)
			}
			w := harness.NewWorkspace(t)
			expectRefusal(t, w, w.Tracer(test.flags, "--", "touch", "started").Start().Wait(), test.named)
		})
	}
}

func expectRefusal(t *testing.T, w harness.Workspace, result harness.Result, named ...string) {
	t.Helper()
	harness.Equal(t, "status", result.Status, 125)
	harness.Contains(t, result.Stderr, named...)
	if _, err := os.Stat(w.Path("started")); err == nil {
		t.Error("the job was started")
	}
}
