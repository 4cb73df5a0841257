//go:build conda

package tests

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"iotrace/tests/internal/harness"
)

var condaDir = flag.String("conda", "", "the folder that scripts/conda-environments.sh filled")

// condaStacks returns the environments' stacks, by their folders.
func condaStacks(t *testing.T) map[string]harness.Stack {
	t.Helper()
	prefixes, _ := filepath.Glob(filepath.Join(*condaDir, "*-hdf5-*"))
	if len(prefixes) == 0 {
		t.Fatalf("there is no environment in %q: run make test-conda", *condaDir)
	}
	stacks := map[string]harness.Stack{}
	for _, prefix := range prefixes {
		stacks[prefix] = harness.Conda(prefix)
	}
	// Intel MPI has MPICH's ABI, and so takes the headers and the HDF5 that were made for that.
	intel, root := stacks[filepath.Join(*condaDir, "mpich4-hdf5-1.14")], filepath.Join(*condaDir, "intel-mpi")
	lib := filepath.Join(root, "lib")
	intel.Name, intel.CC = "intel-mpi", harness.Args(intel.CC[0], "-L"+lib, "-Wl,-rpath,"+lib, intel.CC[1:])
	intel.Launcher = harness.Args("env", "I_MPI_ROOT="+root, "FI_PROVIDER_PATH="+lib, "FI_PROVIDER=tcp",
		"LD_LIBRARY_PATH="+lib, "PATH="+root+"/bin:"+os.Getenv("PATH"), "mpirun")
	stacks[root] = intel
	return stacks
}

func TestCondaReleases(t *testing.T) {
	for prefix, stack := range condaStacks(t) {
		for name, check := range map[string]func(*testing.T, harness.Stack){
			"checkpoint": func(t *testing.T, stack harness.Stack) { checkCheckpoint(t, stack, "multi") },
			"forms":      checkMPIFileForms,
			"datatypes":  checkDatatypeSizes,
			"failures":   checkMishaps,
			"names":      checkNames,
			"short":      checkShortTransfers,
			"indirect":   checkIndirectDatasets,
			"messages":   checkMessages,
			"selections": checkSelections,
			"storage":    checkStorage,
			"times":      checkTimes,
			"variants":   checkNewerVariants,
		} {
			t.Run(stack.Name+"/"+name, func(t *testing.T) { check(t, stack) })
		}
		if _, err := os.Stat(filepath.Join(prefix, "include", "mpi_abi.h")); err == nil {
			standard := stack
			standard.Name, standard.CC, standard.HDF5 = stack.Name+"-abi", harness.Args(stack.CC, "-DMPI_ABI"),
				harness.Args("-lmpi_abi")
			t.Run(standard.Name+"/datatypes", func(t *testing.T) { checkDatatypeSizes(t, standard) })
			t.Run(standard.Name+"/messages", func(t *testing.T) { checkMessages(t, standard) })
		}
	}
}

func checkNewerVariants(t *testing.T, stack harness.Stack) {
	rows := traceVariants(t, stack)
	rows.Object("(several datasets)").Path("H5Dwrite_multi").Expect(t, 1, 200000)
	rows.Object("/async").Path("H5Dwrite_async").Expect(t, 1, 100000)
}
