package bpf_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"iotrace/internal/testenv"
)

// The recording logic is plain C, so it is tested without a kernel, and under the sanitizers.
func TestRecordingLogic(t *testing.T) {
	testenv.RequireTools(t, "gcc")
	for _, name := range []string{"names", "stack", "transfers"} {
		t.Run(name, func(t *testing.T) {
			program := filepath.Join(t.TempDir(), name)
			build := exec.Command("gcc", "-Wall", "-Werror", "-Wno-unknown-pragmas", "-fsanitize=undefined",
				"-fno-sanitize-recover", "-fno-strict-aliasing", "-Itestdata", "-Irecord", "-o", program,
				"testdata/"+name+".c")
			if output, err := build.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, output)
			}
			for seed := range 10 {
				if output, err := exec.Command(program, strconv.Itoa(seed)).CombinedOutput(); err != nil {
					t.Fatalf("seed %d: %v: %s", seed, err, output)
				}
			}
		})
	}
}
