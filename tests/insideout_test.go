package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

func TestTheRanksOfANodeShareOnePart(t *testing.T) {
	testenv.RequireRoot(t)
	const ranks = 16
	w := harness.NewWorkspace(t)
	// The last rank starts only when all others have ended and their part is saved.
	late := fmt.Sprintf(`[ "$PMI_RANK" = %d ] && until [ "$(ls | grep -c ^ended)" = "$PMI_RANK" ]; `+
		`do sleep 0.1; done; "$@"; touch "ended-$PMI_RANK"`, ranks-1)
	result := w.Run(harness.MPICH.Launch(t, ranks, "sh", "-c", late, "sh", harness.Iotrace(t), "-o",
		harness.ProfileName, "--", "sh", "-c", writeOnce))
	harness.Contains(t, result.Stderr, "16 ranks", "Profile: "+harness.ProfileName)
	harness.Equal(t, "ranks in the part", len(w.Part().Jobs[0].Ranks), ranks)
	report := w.Report(harness.ProfileName)
	report.ExpectComplete(t)
	for rank := range ranks {
		report.Calls.Rank(rank).File(w.Path(fmt.Sprint("out-", rank))).Function("write").Expect(t, 1, 5)
	}
}

func TestJobsInOneFolderAreMixedOnlyOnRequest(t *testing.T) {
	testenv.RequireRoot(t)
	w := harness.NewWorkspace(t)
	harness.Check(t, os.Mkdir(w.Path("parts"), 0o700))
	for _, stack := range []harness.Stack{harness.OpenMPI, harness.MPICH} {
		w.Run(stack.Launch(t, 2, harness.Iotrace(t), "-q", "-o", "parts", "--", "sh", "-c", writeOnce))
	}
	harness.Contains(t, w.Try(harness.Iotrace(t), "report", "parts").Stderr, "different jobs", "--mix-jobs")
	harness.Equal(t, "ranks", len(w.Report("--mix-jobs", "parts").Ranks), 4)

	parts, _ := filepath.Glob(w.Path("parts/*"))
	harness.Check(t, os.Truncate(parts[0], 100))
	harness.Contains(t, w.Try(harness.Iotrace(t), "merge", "-o", "out", "parts").Stderr, filepath.Base(parts[0]),
		"--skip-damaged")
	w.Run(harness.Iotrace(t), "merge", "--skip-damaged", "-o", "out", "parts")
	harness.Equal(t, "ranks", len(w.Report("out").Ranks), 2)
	expectWarnings(t, w.Report("out"), filepath.Base(parts[0]))
}

func TestHydraJobsOnOnePortAreNotMixed(t *testing.T) {
	testenv.RequireRoot(t)
	testenv.RequireTools(t, "unshare", "ip")
	w := harness.NewWorkspace(t)
	// In a network namespace of their own, both launches get the range's first port.
	for range 2 {
		w.Run("unshare", "--net", "sh", "-c", `ip link set lo up && MPIEXEC_PORT_RANGE=7000:7009 exec "$@"`, "sh",
			harness.MPICH.Launch(t, 2, harness.Iotrace(t), "-q", "-o", "parts/", "--", "true"))
	}
	harness.Contains(t, w.Try(harness.Iotrace(t), "report", "parts").Stderr, "both hold rank 0", "--mix-jobs")
}
