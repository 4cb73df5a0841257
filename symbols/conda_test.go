//go:build conda

package symbols

import (
	"flag"
	"path/filepath"
	"slices"
	"testing"

	"iotrace/internal/testenv"
)

var condaRoot = flag.String("conda", "", "the `folder` that scripts/conda-environments.sh filled")

func TestCondaReleases(t *testing.T) {
	testenv.Require(t, *condaRoot != "", "-conda is not given: run make test-conda")
	for path, abi := range map[string]ABI{
		"openmpi5-hdf5-2/lib/libmpi.so":   OpenMPI,
		"mpich4-hdf5-1.14/lib/libmpi.so":  MPICH,
		"mpich5-hdf5-2/lib/libmpi.so":     MPICH,
		"mpich5-hdf5-2/lib/libmpi_abi.so": StandardABI,
		"mpich4-hdf5-1.14/lib/libhdf5.so": UnknownABI,
		"mpich5-hdf5-2/lib/libhdf5.so":    UnknownABI,
	} {
		t.Run(path, func(t *testing.T) {
			path, request := filepath.Join(*condaRoot, path), everything(t)
			plan, example := mustScan(t, path, request), "PMPI_File_write_at"
			if abi == UnknownABI {
				example = "H5FD_truncate"
			}
			if plan.ABI != abi || len(plan.Warnings) > 0 || !slices.Contains(probed(plan), example) {
				t.Errorf("ABI %v, warnings %q, %d probes", plan.ABI, plan.Warnings, len(plan.Probes))
			}
			if folder := filepath.Dir(path); abi == MPICH {
				checkDatatypePool(t, "gcc", path, "-I"+folder+"/../include", path, "-Wl,-rpath,"+folder)
			}
		})
	}
}
