//go:build conda

package tests

import (
	"path/filepath"
	"slices"
	"testing"

	"iotrace/tests/internal/harness"
)

// The cures for HDF5 must work on its second major version too, whose defaults differ.
func TestCondaCuresOnHDF5Two(t *testing.T) {
	prefix := filepath.Join(*condaDir, "bindings")
	parallel := harness.Conda(prefix)
	parallel.Python = filepath.Join(prefix, "bin/python")
	parallel.FC = harness.Args(filepath.Join(prefix, "bin/gfortran"), parallel.CC[2:])
	parallel.HDF5 = harness.Args("-lnetcdff", "-lnetcdf", "-lhdf5_fortran", "-lmpifort", parallel.HDF5)
	serial := parallel
	serial.Launcher = nil
	// That h5py has no MPI, and these libraries are quick with a list of indexes, and with chunks beyond the cache.
	faults := slices.DeleteFunc(slices.Concat(hdf5Faults, parallelHDF5Faults, h5pyFaults, condaFaults),
		func(f fault) bool {
			return slices.Contains([]string{
				"h5py_work.py independent", "h5py_work.py index_list", "h5py_work.py index_writes",
				"h5py_chunks.py tall_chunks",
			}, f.program)
		})
	for i, f := range faults {
		// HDF5 2 rewrites the surroundings of each small piece of such a chunk, which is the larger fault.
		if f.program == "h5py_chunks.py broadcast" {
			faults[i].id, faults[i].evidence, faults[i].cure = "read-modify-write", "3,600 H5Dwrite calls", h5pyCache
			faults[i].remains = "small-transfers"
		}
		faults[i].stacks = []harness.Stack{parallel}
		if f.stacks == nil {
			faults[i].stacks[0] = serial
		}
	}
	proveCures(t, faults)
}

func TestCondaPythonsGiveSites(t *testing.T) {
	for _, version := range []string{"3.10", "3.11", "3.12", "3.13", "3.14"} {
		t.Run(version, func(t *testing.T) {
			checkPythonSites(t, filepath.Join(*condaDir, "python-"+version, "bin/python"), version == "3.14")
		})
	}
}
