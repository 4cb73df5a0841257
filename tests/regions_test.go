package tests

import (
	"fmt"
	"testing"

	"iotrace/tests/internal/harness"
)

func compileSimulation(t *testing.T) string {
	t.Helper()
	return harness.Serial.Compile(t, "programs/simulation.cpp", "-lhdf5_serial_cpp")
}

// The program fails unless it catches each of its exceptions.
func TestCXXRegionsAndExceptions(t *testing.T) {
	w := harness.NewWorkspace(t)
	trace := w.Trace("--region", "model::Grid::save", "--region", "model::*::valid*", "--", compileSimulation(t))
	rows := trace.Calls.Rank(0)
	rows.Path("model::Grid::save*").Expect(t, 4, harness.Any)
	for step := range 4 {
		rows.File(w.Path("grid.h5")).Object(fmt.Sprint("/step", step)).Path("model::Grid::save*/H5Dwrite").Expect(t, 1,
			160000)
	}
	trace.ExpectComplete(t)
	rows.Path("model::Grid::validate*").Expect(t, 4, 0)
	rows.Within("model::Grid::validate*").Expect(t, 0, 0)
	harness.Equal(t, "failed opens", rows.File(w.Path("missing.h5")).Path("H5Fopen").Sum().Errors, 1)
}

func TestARegionWithoutAMatchListsNearNames(t *testing.T) {
	result := harness.NewWorkspace(t).Tracer("--region", "model::Grid::safe", "--", compileSimulation(t)).Start().Wait()
	harness.Equal(t, "status", result.Status, 125)
	harness.Contains(t, result.Stderr, "model::Grid::safe", "model::Grid::save")
}
