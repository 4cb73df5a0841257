package bpf_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"iotrace/internal/testenv"
)

// The stack and the counters are plain C, so they are tested without a kernel, and under the sanitizers.
func TestRecordingLogic(t *testing.T) {
	testenv.RequireTools(t, "gcc")
	program := filepath.Join(t.TempDir(), "recording")
	build := exec.Command("gcc", "-Wall", "-Werror", "-Wno-unknown-pragmas", "-fsanitize=undefined", "-fno-sanitize-recover", "-fno-strict-aliasing",
		"-Itestdata", "-Irecord", "-o", program, "testdata/recording.c")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	for _, name := range []string{"trees", "jumps", "depth", "folding"} {
		t.Run(name, func(t *testing.T) {
			for seed := range 20 {
				if output, err := exec.Command(program, name, strconv.Itoa(seed)).CombinedOutput(); err != nil {
					t.Errorf("seed %d: %v: %s", seed, err, output)
				}
			}
		})
	}
}
