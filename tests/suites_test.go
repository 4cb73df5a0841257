package tests

import (
	"regexp"
	"slices"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// Debian's h5py comes with its own tests.
func TestH5pysOwnSuiteEndsAsAlone(t *testing.T) {
	requireLong(t)
	testenv.RequireTools(t, "/usr/bin/python3")
	job := harness.Args("/usr/bin/python3", "-c",
		`import h5py, pytest, os; pytest.main(["-v", "-p", "no:cacheprovider", `+
			`os.path.dirname(h5py._hl.__path__[0]) + "/tests"])`)
	outcome := regexp.MustCompile(`(?m)^\S*?([^/\s]+::.*) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)`)
	outcomes := func(output string) (all []string) {
		for _, match := range outcome.FindAllStringSubmatch(output, -1) {
			all = append(all, match[1]+" "+match[2])
		}
		return slices.Sorted(slices.Values(all))
	}
	w := harness.NewWorkspace(t)
	alone := w.Command(job)
	if *harness.Engine == harness.InProcess {
		w.AsOrdinaryUser(alone)
	}
	want, trace := outcomes(alone.Start().Succeed().Stdout), harness.NewWorkspace(t).Trace("--", job)
	harness.Equal(t, "outcomes", outcomes(trace.Stdout), want)
	if writes := trace.Calls.Function("H5Dwrite").Sum().Calls; len(want) < 500 || writes < 500 {
		t.Errorf("%d tests ran and made %d writes, want hundreds of each", len(want), writes)
	}
	t.Logf("%d tests, and the warnings %q", len(want), trace.Warnings)
}
