package libmpi

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ebitengine/purego"

	"iotrace/internal/launchers"
)

const remedy = "load the launcher's MPI module, or name its library with --libmpi"

var (
	openMPINames  = []string{"libmpi.so.40", "libmpi.so.20"}
	mpichNames    = []string{"libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12", "libmpi_gnu.so.12", "libmpi.so.0"}
	standardNames = []string{"libmpi_abi.so.1", "libmpi_abi.so.0", "libmpi_abi.so"}
)

func load(path string) (library uintptr, loaded string, err error) {
	candidates := []string{path}
	if path == "" {
		candidates = slices.Concat(besideLauncher(libraryNames()), libraryNames())
	}
	for _, candidate := range candidates {
		// Open MPI's plug-ins look up their symbols in the global scope.
		if library, err = purego.Dlopen(candidate, purego.RTLD_LAZY|purego.RTLD_GLOBAL); err == nil {
			return library, candidate, nil
		}
	}
	if path == "" {
		return 0, "", fmt.Errorf("none of %s can be loaded; %s", strings.Join(libraryNames(), ", "), remedy)
	}
	return 0, "", fmt.Errorf("cannot load MPI: %w; %s", err, remedy)
}

// libraryNames lists the libraries that can talk to the launcher, likeliest first.
func libraryNames() []string {
	switch abis := launchers.ABIs(os.Environ()); {
	case slices.Contains(abis, launchers.OpenMPI):
		return slices.Concat(openMPINames, standardNames)
	case slices.Contains(abis, launchers.MPICH):
		return slices.Concat(mpichNames, standardNames, openMPINames)
	default:
		return slices.Concat(openMPINames, mpichNames, standardNames)
	}
}

// besideLauncher gives the names in the installation of the parent process,
// which need not be on the library path: MPI programs find it by their RPATH.
func besideLauncher(names []string) []string {
	launcher, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", os.Getppid()))
	prefix := filepath.Dir(filepath.Dir(launcher))
	// The system's own folders must not come before LD_LIBRARY_PATH.
	if err != nil || prefix == "/usr" || prefix == "/" {
		return nil
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(prefix, "lib", name), filepath.Join(prefix, "lib64", name))
	}
	return paths
}

// launchedWithOthers is true if the launcher says that it started several ranks.
func launchedWithOthers() bool {
	self, _ := launchers.Self(os.Environ())
	return max(self.Size, self.LocalSize) > 1
}
