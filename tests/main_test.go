// Package tests drives the built binary on real programs.
package tests

import (
	"os"
	"testing"

	"iotrace/tests/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
