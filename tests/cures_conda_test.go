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
	parallel := harness.Conda(filepath.Join(*condaDir, "mpich5-hdf5-2"))
	serial := parallel
	serial.Launcher, serial.Python = nil, filepath.Join(*condaDir, "python-3.14/bin/python")
	faults := slices.Concat(hdf5Faults, parallelHDF5Faults, h5pyFaults, []fault{
		{
			program: "parallel_hdf5.c converting", stacks: mpich, id: "collective-fallback",
			evidence: "selection I/O could not be used", cure: `H5Pset_selection_io.*\)`,
			waste: callsOf("MPI_File_write_at"), share: 0.2,
		},
		{
			program: "h5py_chunks.py filling", id: "amplification", evidence: "The dataset has 40.0 MiB",
			cure: `fill_time="never"`, waste: bytesMoved, share: 0.55,
		},
	})
	// That Python has no MPI, and its libraries are quick with a list of indexes and with chunks beyond the cache.
	faults = slices.DeleteFunc(faults, func(f fault) bool {
		return slices.Contains([]string{
			"h5py_work.py independent", "h5py_work.py index_list", "h5py_chunks.py tall_chunks",
		}, f.program)
	})
	for i, f := range faults {
		// HDF5 2 rewrites the surroundings of each small piece of such a chunk, which is the larger fault.
		if f.program == "h5py_chunks.py broadcast" {
			faults[i].id, faults[i].evidence, faults[i].cure = "read-modify-write", "3,600 H5Dwrite calls", h5pyFile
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
