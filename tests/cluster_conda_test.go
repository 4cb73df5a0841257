//go:build conda

package tests

import (
	"path/filepath"
	"testing"

	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/hosts"
)

func TestCondaLaunchersOnThreeHosts(t *testing.T) {
	prefixes, _ := filepath.Glob(filepath.Join(*condaDir, "*-hdf5-2"))
	harness.Equal(t, "environments with HDF5 2", len(prefixes), 2)
	cluster := hosts.New(t, *condaDir)
	for _, prefix := range prefixes {
		t.Run(filepath.Base(prefix), func(t *testing.T) { testLauncher(t, cluster, spreadOver(harness.Conda(prefix))) })
	}
}
