package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"iotrace/internal/testenv"
	"iotrace/tests/internal/harness"
)

// buildImage packs programs and all that they need. The libraries lie elsewhere than on the host, and one of the
// programs has musl for its C library.
func buildImage(t *testing.T) string {
	t.Helper()
	testenv.RequireTools(t, "mksquashfs", "squashfuse")
	w := harness.NewWorkspace(t)
	for _, folder := range []string{"bin", "dev", "lib", "lib64", "proc", "shared", "tmp", "work"} {
		harness.Check(t, os.MkdirAll(w.Path("root/"+folder), 0o755))
	}
	program := harness.Serial.Compile(t, "programs/contained.c")
	w.Run("cp", "--dereference", regexp.MustCompile(`/\S+`).FindAllString(w.Run("ldd", program).Stdout, -1), "root/lib")
	w.Run("sh", "-c", "cp root/lib/ld-linux* root/lib64 && cp /lib/ld-musl* root/lib")
	w.Run("cp", program, "root/bin/contained")
	w.Run("cp", withCompiler("musl", "musl-gcc").Compile(t, "programs/contained.c", "-DWITHOUT_HDF5"),
		"root/bin/on-musl")
	w.Run("mksquashfs", "root", "image", "-quiet", "-no-progress", "-noD", "-noF", "-all-root")
	return w.Path("image")
}

// inContainer gives each rank its own user, mount and PID namespaces.
func inContainer(kind, image string) []string {
	return harness.Args("unshare", "--user", "--map-root-user", "--mount", "--pid", "--fork",
		testenv.Path("testdata/programs/container.sh"), kind, image)
}

func expectContained(t *testing.T, report harness.Report) {
	t.Helper()
	report.ExpectComplete(t)
	harness.Equal(t, "ranks", len(report.Ranks), 2)
	for rank, name := range []string{"0", "1"} {
		rows := report.Calls.Rank(rank)
		rows.File("/work/"+name+".h5").Object("/values").Path("H5Dwrite").Expect(t, 3, 3<<17)
		rows.File("/work/"+name+".txt").Function("write").Expect(t, 1, 5)
	}
}

// Only root may open /dev/fuse on some machines, so both engines run as root here. The containers have no privilege.
func TestRanksInContainers(t *testing.T) {
	testenv.RequireRoot(t)
	image, iotrace := buildImage(t), harness.Iotrace(t)
	tracer := harness.Args("env", "--unset=SUDO_UID", iotrace, "-q", "-o", harness.ProfileName)
	for _, kind := range []string{"fuse-for-all", "overlay"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t)
			w.Run("mkdir", "scratch")
			w.Run(tracer, "--layers", "hdf5,posix", "--",
				harness.MPICH.Launch(t, 2, inContainer(kind, image), "/bin/contained"))
			expectContained(t, w.Report(harness.ProfileName))
		})
	}
	if *harness.Engine != harness.InProcess {
		return
	}
	// Open MPI tells each rank that the other is on its node, though they cannot share a tracer.
	t.Run("iotrace inside", func(t *testing.T) {
		t.Parallel()
		w := harness.NewWorkspace(t)
		w.Run("mkdir", "scratch")
		w.Run("env", "SHARED="+filepath.Dir(iotrace), harness.OpenMPI.Launch(t, 2, inContainer("fuse", image),
			"/shared/iotrace", "-q", "-o", harness.ProfileName, "--layers", "hdf5,posix", "--", "/bin/contained"))
		expectContained(t, w.Report(harness.ProfileName))
	})
}
