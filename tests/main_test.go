// Package tests drives the built binary on real programs. It runs once for each engine: see the flag -engine.
// A test that concerns only one engine says so with harness.OnlyOn.
package tests

import (
	"flag"
	"os"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestMain(m *testing.M) {
	flag.Parse()
	os.Exit(harness.Main(m))
}
