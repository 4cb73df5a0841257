// Package tests drives the built binary on real programs. It runs once for each engine: see the flag -engine.
package tests

import (
	"flag"
	"os"
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
)

// ownTests holds, for each engine, parts of the names of the tests that concern only that engine. All others run on both.
var ownTests = map[string]string{
	harness.InProcess: "InProcess",
	harness.BPF: "Attach Service Top Doctor Packages OlderKernels BothEngines Hold Guardian Probe Bystander Bound " +
		"Sudo FileCapabilities KillingTheTracer Overwrite",
}

func TestMain(m *testing.M) {
	flag.Parse()
	for engine, parts := range ownTests {
		if engine != *harness.Engine && flag.Lookup("test.skip").Value.String() == "" {
			_ = flag.Set("test.skip", strings.Join(strings.Fields(parts), "|")) // Any text will do.
		}
	}
	os.Exit(harness.Main(m))
}
