// Package testenv lets tests say what they need from the machine.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Require skips the test with the reason unless ok. With CI=true it fails the
// test instead, so that a green run means that everything ran.
func Require(t testing.TB, ok bool, format string, args ...any) {
	t.Helper()
	if ok {
		return
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// RequireTools requires programs, given by path or by a name on PATH.
func RequireTools(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		Require(t, err == nil, "%s is not installed: run make setup", tool)
	}
}

// RequireRoot requires the privilege to load BPF programs and make namespaces.
func RequireRoot(t testing.TB) {
	t.Helper()
	Require(t, os.Geteuid() == 0, "this test needs root, which make test gets from a sudo that asks for no password")
}

// Path returns the absolute name of a file in the repository.
func Path(elements ...string) string {
	_, source, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(source), "..", "..", filepath.Join(elements...))
}
