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

func TestCondaReleases(t *testing.T) {
	prefixes, _ := filepath.Glob(filepath.Join(*condaDir, "*-hdf5-*"))
	if len(prefixes) == 0 {
		t.Fatalf("there is no environment in %q: run make test-conda", *condaDir)
	}
	for _, prefix := range prefixes {
		stack := harness.Conda(prefix)
		for name, check := range map[string]func(*testing.T, harness.Stack){
			"checkpoint": func(t *testing.T, stack harness.Stack) { checkCheckpoint(t, stack, "multi") },
			"forms":      checkMPIFileForms,
			"datatypes":  checkDatatypeSizes,
			"failures":   checkMishaps,
			"names":      checkNames,
			"messages":   checkMessages,
			"times":      checkTimes,
			"variants":   checkNewerVariants,
		} {
			t.Run(stack.Name+"/"+name, func(t *testing.T) { check(t, stack) })
		}
		if _, err := os.Stat(filepath.Join(prefix, "lib", "libmpi_abi.so")); err == nil {
			standard := stack
			standard.Name, standard.CC, standard.HDF5 = stack.Name+"-abi", harness.Args(stack.CC, "-DMPI_ABI"), harness.Args("-lmpi_abi")
			t.Run(standard.Name+"/datatypes", func(t *testing.T) { checkDatatypeSizes(t, standard) })
			t.Run(standard.Name+"/messages", func(t *testing.T) { checkMessages(t, standard) })
		}
	}
}

func checkNewerVariants(t *testing.T, stack harness.Stack) {
	rows := traceVariants(t, stack)
	rows.Path("H5Dwrite_multi").Expect(t, 1, 200000)
	rows.Object("/async").Path("H5Dwrite_async").Expect(t, 1, 100000)
}
