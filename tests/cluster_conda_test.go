//go:build conda

package tests

import (
	"strings"
	"testing"

	"iotrace/tests/internal/harness"
	"iotrace/tests/internal/hosts"
)

func TestCondaLaunchersOnThreeHosts(t *testing.T) {
	cluster := hosts.New(t, *condaDir)
	for _, stack := range condaStacks(t) {
		// One HDF5 is enough for each launcher.
		if strings.HasPrefix(stack.Name, "openmpi5-hdf5-1") || strings.HasPrefix(stack.Name, "mpich4") {
			continue
		}
		t.Run(stack.Name, func(t *testing.T) {
			mpi := spreadOver(stack)
			testLauncher(t, cluster, mpi)
			t.Run("a file of programs", func(t *testing.T) {
				launcher, first := harness.Args(mpi.Launcher, "-hosts", "b", "-configfile"), "-n 1 ./show a"
				if mpi.hostList[0] == "-H" {
					launcher, first = harness.Args(mpi.Launcher, "--app"), "-H b:2 "+first
				} else if strings.HasPrefix(mpi.Name, "mvapich") {
					first += " :" // Its Hydra joins the lines.
				}
				expectSameArguments(t, newSite(t, cluster), launcher, first)
			})
		})
	}
}
