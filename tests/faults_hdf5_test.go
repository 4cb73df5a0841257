package tests

import "iotrace/tests/internal/harness"

var hdf5Faults = []fault{
	{
		program: "repeated_open.c", id: "repeated-open",
		evidence: "H5Fopen opened the file 100 times", cure: "keep the handle",
		waste: callsOf("H5Fopen"), share: 0,
	},
	{
		program: "restarts.c hdf5", id: "repeated-open", traits: slow,
		evidence: "H5Fcreate opened the file 100 times", cure: "at fewer of the steps",
		waste: callsOf("H5Fcreate"), share: 0.1,
	},
	{
		program: "restarts.c stream", id: "repeated-open", traits: inProcess,
		evidence: "fopen opened the file 100 times", cure: "at fewer of the steps",
		waste: callsOf("fopen"), share: 0.1,
	},
	{
		program: "lock_failure.c", id: "lock-failure", traits: sited,
		evidence: "H5Fopen failed at the file's lock", cure: `HDF5_USE\w+=\w+`,
		waste: failuresOf("H5Fopen"), share: 0,
	},
	{
		program: "hdf5.c rereading", id: "amplification",
		evidence: "32 H5Dread calls read 12", cure: `H5Pset_chunk_cache\(.*\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "hdf5.c rewriting", id: "read-modify-write",
		evidence: "16 H5Dwrite calls read 60.0 MiB", cure: `H5Pset_chunk_cache\(.*\)`,
		waste: bytesMoved, share: 0.1,
	},
	{
		program: "hdf5.c empty_chunks", id: "empty-chunks",
		evidence: "16x10 values (160 B)", cure: `hsize_t chunk.*\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "hdf5.c filling", id: "amplification",
		evidence: "H5Dcreate2 wrote 128 MiB of fill values", cure: `H5Pset_fill.*\)`,
		waste: bytesMoved, share: 0.51,
	},
	{
		program: "hdf5.c attributes", id: "many-attributes",
		evidence: "6,000 H5Awrite calls", cure: `H5Pset_libver.*?\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Awrite", 240),
	},
	{
		program: "hdf5.c listing", id: "slow-listing", traits: reads,
		evidence: "4,000 H5Gget_objname_by_idx calls", cure: "H5Literate",
		waste: cpuSeconds, share: 0.5, costs: works("H5Gget_objname_by_idx", 400),
	},
	{
		program: "hdf5.c selecting", id: "costly-selection", traits: inProcess | slow,
		evidence: "5,999 H5Sselect_hyperslab calls", cure: "H5Sselect_elements",
		waste: cpuSeconds, share: 0.5, costs: works("H5Sselect_*", 500),
	},
	{
		program: "hdf5.c converting", id: "conversion-time", traits: inProcess | slow,
		evidence: "1 H5Dwrite call spent", cure: "H5Dget_type",
		also:  "in the type that they have",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 50),
	},
	{
		program: "hdf5.c high_level", id: "compression-time", traits: slow,
		evidence: "deflate at level 9", cure: `H5Pset_deflate\(.*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Fclose", 500),
	},
	{
		program: "hdf5.c many_groups", id: "metadata-writes", traits: slow,
		evidence: "small writes", cure: `H5Pset_fapl_core\(.*true\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "hdf5.c visiting", id: "metadata-reads", traits: reads | slow,
		evidence: "small reads", cure: `H5Pset_fapl_core\(.*false\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "lock_failure.c", id: "lock-failure", traits: slow,
		evidence: "H5Fopen failed at the file's lock", cure: "close it there", waste: failuresOf("H5Fopen"), share: 0,
	},
	{
		program: "hdf5.c scratch", id: "read-modify-write", traits: slow,
		evidence: "16 H5Dwrite calls read", cure: "Write whole chunks", waste: bytesMoved, share: 0.1,
	},
	{
		program: "hdf5.c misaligned", id: "misaligned-access", traits: slow,
		evidence: "512 writes of 96.0 KiB", cure: `H5Pset_alignment\(.*\)`, also: "let the data start",
		waste: misalignedWrites, share: 0.05,
	},
	{
		program: "hdf5.c resizing", id: "truncate-time", traits: slow,
		evidence: "39 ftruncate calls", cure: "before the first H5Fflush", waste: callsOf("ftruncate"), share: 0.05,
	},
	{
		program: "hdf5.c noise", id: "compression-time", traits: slow,
		evidence: "turns 4.00 MiB into", cure: "leave out H5Pset_deflate",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 500),
	},
}

var parallelHDF5Faults = []fault{
	{
		program: "straggler.c", stacks: bothMPIs, id: "straggler", evidence: "Rank 1 (host ", cure: "Even out",
		waste: secondsIn("H5Dwrite"), share: 0.9, costs: harness.Costs{Forced: "H5Dwrite"},
	},
	{
		program: "metadata_reads.c", stacks: bothMPIs, id: "metadata-reads",
		evidence: "Each of 2 ranks", cure: `H5Pset_all.*?\)`, waste: callsOf("MPI_File_read_at"), share: 0.55,
	},
	{
		program: "parallel.F90 independent", stacks: mpich, id: "independent-io", traits: slow | inProcess,
		evidence: "512 independent writes of 128 KiB", cure: `call h5pset_dxpl.*\)`, waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel.F90 metadata_writes", stacks: ompio, id: "metadata-writes", traits: slow | inProcess,
		evidence: "H5Fclose made", cure: `call h5pset_coll.*\)`, waste: callsOf("MPI_File_write_at"), share: 0.05,
	},
	{
		program: "parallel.F90 metadata_reads", stacks: ompio, id: "metadata-reads", traits: slow | inProcess | reads,
		evidence: "Each of 2 ranks", cure: `call h5pset_all.*?\)`, waste: callsOf("MPI_File_read_at"), share: 0.55,
	},
	{
		program: "parallel_hdf5.c filling", stacks: mpich, id: "amplification",
		evidence: "64.0 MiB of fill values", cure: `H5Pset_fill.*\)`, waste: bytesMoved, share: 0.51,
	},
	{
		program: "parallel_hdf5.c shared_chunks", stacks: mpich, id: "chunk-shape", traits: inProcess,
		evidence: "compressed chunks of 16x65536 values", cure: `hsize_t chunk.*\)`, waste: bytesMoved, share: 0.2,
	},
	{
		program: "parallel_hdf5.c flushing", stacks: mpich, id: "sync-time", traits: slow,
		evidence: "MPI_File_sync calls took", cure: "only where the data must survive",
		waste: callsOf("MPI_File_sync"), share: 0.05,
	},
	{
		program: "parallel_hdf5.c independent", stacks: mpich, id: "independent-io", traits: slow,
		evidence: "512 independent writes of 128 KiB", cure: `H5Pset_dxpl.*\)`,
		also: "and transfer collectively", waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel_hdf5.c transforming", stacks: mpich, id: "collective-fallback", traits: slow,
		evidence: "a data transform", cure: "drop H5Pset_data_transform",
		waste: callsOf("MPI_File_write_at"), share: 0.2,
	},
	{
		program: "parallel_hdf5.c shared_chunks", stacks: mpich, id: "chunk-shape", traits: slow,
		evidence: "compressed chunks of 16x65536", cure: "the shape of what one call", waste: bytesMoved, share: 0.2,
	},
	{
		program: "parallel_hdf5.c many_groups", stacks: ompio, id: "metadata-writes", traits: slow,
		evidence: "H5Fclose made", cure: `H5Pset_coll.*\)`, waste: callsOf("MPI_File_write_at"), share: 0.05,
	},
	{
		program: "refusals.c converting", stacks: mpich, id: "collective-fallback", traits: slow,
		evidence: "datatype conversion", cure: "Give the buffer the datatype",
		waste: independentWrites, share: 0,
	},
	{
		program: "refusals.c plain_types", stacks: mpich, id: "collective-fallback", traits: slow,
		evidence: "MPI datatypes are turned off", cure: "Unset HDF5_MPI_OPT_TYPES",
		waste: independentWrites, share: 0,
	},
	{
		program: "refusals.c null_space", stacks: mpich, id: "collective-fallback", traits: slow,
		evidence: "neither simple nor scalar", cure: "H5Sselect_none", waste: independentWrites, share: 0,
	},
	{
		program: "refusals.c external", stacks: mpich, id: "collective-fallback", traits: slow,
		evidence: "neither contiguous nor chunked", cure: "leave out H5Pset_external",
		waste: independentWrites, share: 0,
	},
	{
		program: "refusals.c funnel", stacks: mpich, id: "single-rank-io", traits: slow,
		evidence: "Rank 0, one of 2", cure: "Open the file on all ranks", waste: largestDatasetPart, share: 0.55,
	},
}

var h5pyFaults = []fault{
	{
		program: "h5py_chunks.py images", id: "amplification", traits: reads,
		evidence: "about 12 times", cure: h5pyCache, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py first_images", id: "amplification", traits: reads | slow,
		evidence: "about 12 times", cure: h5pyCache, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py few_slots", id: "amplification", traits: reads | slow,
		evidence: "16.0 MiB, in 7 slots", cure: h5pyCache, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py same_values", id: "amplification", traits: reads | inProcess | slow,
		evidence: "at least 7 times", cure: "keep them in memory", waste: bytesMoved, share: 0.13,
	},
	{
		program: "h5py_chunks.py tall_chunks", id: "small-transfers", traits: reads,
		evidence: "small reads of 40 B", cure: h5pyCache, waste: transfersMade, share: 0.01,
	},
	{
		program: "h5py_chunks.py two_sizes", id: "amplification", traits: reads,
		evidence: "add up 2 objects", cure: h5pyCache, waste: bytesMoved, share: 0.2,
	},
	{
		program: "h5py_chunks.py reopening", id: "dropped-cache", traits: reads,
		evidence: "opened 200 times", cure: `dataset = file\[name\]`,
		also: "the dataset once", waste: bytesMoved, share: 0.02,
	},
	{
		program: "h5py_chunks.py appending", id: "dropped-cache",
		evidence: "opened 200 times", cure: "the dataset once", waste: bytesMoved, share: 0.02,
	},
	{
		program: "h5py_chunks.py samples", id: "amplification", traits: reads | slow,
		evidence: "about 32 times", cure: h5pyCache, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py mixed_lengths", id: "empty-chunks", traits: slow,
		evidence: "20 values (160 B)", cure: `chunks=(%s|\(.*\))`, waste: bytesMoved, share: 0.4,
	},
	{
		program: "h5py_chunks.py tiny_chunks", id: "small-transfers", traits: reads,
		evidence: "chunks of 2x4 values (64 B)", cure: h5repack, waste: transfersMade, share: 0.01,
	},
	{
		program: "h5py_chunks.py series", id: "chunk-shape", traits: reads | inProcess,
		evidence: "selected 100x1x1 values (400 B)", cure: h5repack, waste: bytesMoved, share: 0.02,
	},
	{
		program: "h5py_chunks.py column", id: "chunk-shape", traits: reads | inProcess | slow,
		evidence: "selected 2000x1 values", cure: h5repack, waste: bytesMoved, share: 0.02,
	},
	{
		program: "h5py_chunks.py columns", id: "amplification",
		evidence: "10 H5Dread calls", cure: "Read whole rows", waste: bytesMoved, share: 0.4,
	},
	{
		program: "h5py_chunks.py rewriting", id: "read-modify-write",
		evidence: "16x131072 values (2.00 MiB before compression)", cure: h5pyCache, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py empty_chunks", id: "empty-chunks",
		evidence: "10x3 values (240 B)", cure: `chunks=(%s|\(.*\))`, waste: bytesMoved, share: 0.01,
	},
	{
		program: "h5py_chunks.py broadcast", id: "small-transfers",
		evidence: "3,600 small writes", cure: `dataset\[\.\.\.\] = numpy.*\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "h5py_chunks.py high_level", id: "compression-time",
		evidence: "deflate at level 9", cure: `compression_opts=\d`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Idec_ref", 500),
	},
	{
		program: "h5py_chunks.py noise", id: "compression-time",
		evidence: "turns 8.00 MiB into 8.00 MiB", cure: "compression=None",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 500),
	},
	{
		program: "h5py_chunks.py unpacking", id: "compression-time", traits: reads | slow,
		evidence: "turns 16.0 MiB into", cure: `h5repack -f .* new\.h5`,
		waste: cpuSeconds, share: 0.7, costs: works("H5Dread", 1200),
	},
	{
		program: "h5py_work.py index_list", id: "costly-selection", traits: reads | inProcess,
		evidence: "H5Sselect_hyperslab calls", cure: `dataset\[:\]\[index\]`,
		also:  "Read the whole range, and pick",
		waste: cpuSeconds, share: 0.2, costs: works("H5Sselect_*", 500),
	},
	{
		program: "h5py_work.py index_list", id: "costly-selection", traits: reads | inProcess | slow,
		evidence: "pieces", cure: `numpy\.concatenate.*\)`,
		waste: cpuSeconds, share: 0.2, costs: works("H5Sselect_*", 500),
	},
	{
		program: "h5py_work.py index_writes", id: "costly-selection", traits: reads | inProcess,
		evidence: "H5Sselect_hyperslab calls", cure: `values = .* = values`,
		waste: cpuSeconds, share: 0.2, costs: works("H5Sselect_*", 500),
	},
	{
		program: "h5py_work.py index_writes", id: "costly-selection", traits: reads | inProcess | slow,
		evidence: "H5Sselect_hyperslab calls", cure: `for i in range\(0, len\(index\), 500\): .*\]`,
		waste: cpuSeconds, share: 0.2, costs: works("H5Sselect_*", 500),
	},
	{
		program: "h5py_work.py every_other_row", id: "strided-access", traits: reads | inProcess,
		evidence: "1 H5Dread call", cure: `dataset\[:\]\[index\]`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Dread", 200),
	},
	{
		program: "h5py_work.py converting_reads", id: "conversion-time", traits: reads | inProcess,
		evidence: "1 H5Dread call spent", cure: `array = .*\)`,
		waste: cpuSeconds, share: 0.3, costs: works("H5Dread", 100),
	},
	{
		program: "h5py_work.py converting_writes", id: "conversion-time", traits: inProcess | slow,
		evidence: "1 H5Dwrite call spent", cure: `dataset\[index\] = array.*\)`,
		waste: cpuSeconds, share: 0.3, costs: works("H5Dwrite", 100),
	},
	{
		program: "h5py_work.py members", id: "read-modify-write", traits: slow,
		evidence: "8 H5Dwrite calls read", cure: "whole records", waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_work.py strings", id: "conversion-time", traits: inProcess | slow,
		evidence: "1 H5Dwrite call spent", cure: `array\.astype\("S"\)`,
		also:  "the values a fixed length",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 300),
	},
	{
		program: "h5py_work.py attributes", id: "many-attributes", traits: slow,
		evidence: "15,000 H5Awrite calls", cure: `h5py\.File\(name, mode, libver.*?\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Awrite", 600),
	},
	{
		program: "h5py_work.py many_groups", id: "metadata-writes", traits: slow,
		evidence: "small writes", cure: h5pyInCore, waste: transfersMade, share: 0.05,
	},
	{
		program: "h5py_work.py visiting", id: "metadata-reads", traits: reads | slow,
		evidence: "small reads", cure: h5pyInCore, waste: transfersMade, share: 0.05,
	},
	{
		program: "h5py_work.py independent", stacks: ompio, id: "independent-io", traits: slow,
		evidence: "512 independent writes of 64.0 KiB", cure: `with dataset\.collective`,
		waste: callsOf("MPI_File_write_at"), share: 0.9,
	},
	{
		program: "h5py_chunks.py column_writes", id: "read-modify-write", traits: slow,
		evidence: "20 H5Dwrite calls read", cure: "Collect whole rows", waste: bytesMoved, share: 0.05,
	},
	{
		program: "h5py_chunks.py column_writes", id: "read-modify-write", traits: slow,
		evidence: "20 H5Dwrite calls read", cure: "order the dimensions", waste: bytesMoved, share: 0.05,
	},
	{
		program: "h5py_chunks.py stations", id: "chunk-shape", traits: reads | inProcess | slow,
		evidence: "5 H5Dread calls moved", cure: h5repack, waste: bytesMoved, share: 0.02,
	},
	{
		program: "h5py_chunks.py sparse", id: "empty-chunks", traits: inProcess | slow,
		evidence: "selected 8x8 values", cure: `chunks=(%s|\(.*\))`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "h5py_chunks.py flushing", id: "amplification", traits: slow,
		evidence: "200 H5Fflush calls stored", cure: "less often", waste: bytesMoved, share: 0.05,
	},
	{
		program: "h5py_chunks.py packing", id: "compression-time", traits: slow,
		evidence: "deflate at level 4", cure: `compression="lzf"`,
		waste: cpuSeconds, share: 0.7, costs: works("H5Dwrite", 1200),
	},
	{
		program: "h5py_work.py attributes", id: "many-attributes", traits: slow,
		evidence: "15,000 H5Awrite calls", cure: "values in a dataset",
		waste: cpuSeconds, share: 0.5, costs: works("H5Awrite", 600),
	},
	{
		program: "h5py_work.py reading_attributes", id: "many-attributes", traits: reads | slow,
		evidence: "15,000 H5Aopen_by_name calls", cure: `h5py\.File\(name, mode, libver.*?\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Aopen_by_name", 600),
	},
	{
		program: "h5py_work.py reading_attributes", id: "many-attributes", traits: reads | slow,
		evidence: "15,000 H5Aopen_by_name calls", cure: "values in a dataset",
		waste: cpuSeconds, share: 0.5, costs: works("H5Aopen_by_name", 600),
	},
	{
		program: "h5py_work.py many_groups", id: "metadata-writes", traits: slow,
		evidence: "small writes", cure: "fewer, larger datasets", waste: transfersMade, share: 0.05,
	},
	{
		program: "h5py_work.py listing", id: "slow-listing", traits: reads | slow,
		evidence: "H5Gget_objname_by_idx calls", cure: `names = .*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Gget_objname_by_idx", 400),
	},
	{
		program: "h5py_work.py rows", id: "small-transfers", traits: slow,
		evidence: "4,096", cure: "Collect the values in an array", waste: callsOf("H5Dwrite"), share: 0.01,
	},
	{
		program: "h5py_work.py misaligned", id: "misaligned-access", traits: slow,
		evidence: "512 writes of 96.0 KiB", cure: `h5py\.File\(name, mode, align.*\)`,
		waste: misalignedWrites, share: 0.05,
	},
	{
		program: "h5py_work.py shared_visiting", stacks: ompio, id: "metadata-reads", traits: reads | slow,
		evidence: "Each of 2 ranks", cure: "Let one rank read", waste: transfersMade, share: 0.5,
	},
}

// condaFaults need HDF5 2, or bindings that Debian builds without MPI.
var condaFaults = []fault{
	{
		program: "parallel_hdf5.c converting", stacks: mpich, id: "collective-fallback",
		evidence: "selection I/O could not be used", cure: `H5Pset_selection_io.*\)`,
		waste: independentWrites, share: 0,
	},
	{
		program: "parallel.F90 converting", stacks: mpich, id: "collective-fallback", traits: inProcess,
		evidence: "selection I/O could not be used", cure: `call h5pset_selection_io.*\)`,
		waste: independentWrites, share: 0,
	},
	{
		program: "h5py_chunks.py filling", id: "amplification", evidence: "The dataset has 40.0 MiB",
		cure: `fill_time="never"`, waste: bytesMoved, share: 0.55,
	},
	{
		program: "netcdf4.py independent", stacks: mpich, id: "independent-io",
		evidence: "512 independent writes of 64.0 KiB", cure: `variable\.set_collective\(.*\)`,
		waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel_netcdf.F90", stacks: mpich, id: "independent-io", traits: inProcess,
		evidence: "512 independent writes of 64.0 KiB", cure: `status = nf90_var_par.*\)`,
		waste: transfersMade, share: 0.1,
	},
}
