//go:build conda

package tests

import (
	"path/filepath"
	"testing"

	"iotrace/tests/internal/harness"
)

// The names of open handles come from structures that differ between releases.
func TestCondaAttach(t *testing.T) {
	harness.OnlyOn(t, harness.BPF)
	prefixes, _ := filepath.Glob(filepath.Join(*condaDir, "*-hdf5-*"))
	if len(prefixes) == 0 {
		t.Fatalf("there is no environment in %q: run make test-conda", *condaDir)
	}
	for _, prefix := range prefixes {
		t.Run(filepath.Base(prefix), func(t *testing.T) { testAttachStages(t, harness.Conda(prefix)) })
	}
}
