package tests

var netcdfFaults = []fault{
	{
		program: "netcdf.c header", id: "header-growth",
		evidence: "4 nc_enddef calls", cure: `nc__enddef\(.*\)`, waste: bytesMoved, share: 0.25,
	},
	{
		program: "netcdf.c strides", id: "strided-access", traits: reads,
		evidence: "1 nc_get_vars_float call", cure: "Read the whole range without",
		waste: cpuSeconds, share: 0.5, costs: works("nc_get_var*", 500),
	},
	{
		program: "netcdf.c strided_writes", id: "strided-access", traits: slow,
		evidence: "1 nc_put_vars_float call", cure: "and write it back",
		waste: cpuSeconds, share: 0.5, costs: works("nc_put_var*", 500),
	},
	{
		program: "netcdf.c records", id: "amplification", traits: reads,
		evidence: "read 15.6 MiB", cure: fixLength, waste: bytesMoved, share: 0.01,
	},
	{
		program: "netcdf.c buffered_records", id: "amplification", traits: reads,
		evidence: "only 7.81 KiB", cure: fixLength, waste: bytesMoved, share: 0.1,
	},
	{
		program: "netcdf.c small_buffer", id: "small-transfers", traits: reads | slow,
		evidence: "small reads of 8.00 KiB", cure: "1 << 20, and pass &buffer to nc__open", waste: transfersMade,
		share: 0.02,
		costs: slowStorage,
	},
	{
		program: "netcdf.c filling", id: "amplification", traits: slow,
		evidence: "The dataset has 40.0 MiB", cure: `nc_set_fill\(.*\)`, waste: bytesMoved, share: 0.51,
	},
	{
		program: "netcdf.c classic_filling", id: "amplification",
		evidence: "wrote 40.0 MiB of fill values", cure: `nc_set_fill\(.*\)`, waste: bytesMoved, share: 0.4,
	},
	{
		program: "netcdf.c record_filling", id: "amplification",
		evidence: "passed 40.0 MiB of values", cure: `nc_set_fill\(.*\)`, waste: bytesMoved, share: 0.4,
	},
	{
		program: "netcdf.c tiny_chunks", id: "small-transfers", traits: slow,
		evidence: "chunks of 1x128 values", cure: `\bsize_t chunk.*\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "netcdf.c small_cache", id: "amplification", traits: slow,
		evidence: "16 nc_get_vara_float calls", cure: `nc_set_var.*\)`, waste: bytesMoved, share: 0.15,
	},
	{
		program: "netcdf.c high_level", id: "compression-time", traits: slow,
		evidence: "deflate at level 9", cure: `nc_def_var_deflate\(.*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Fflush", 500),
	},
	{
		program: "netcdf4.py series", id: "chunk-shape", traits: reads,
		evidence: "selected 100x1x1 values (400 B)", cure: nccopy, waste: bytesMoved, share: 0.02,
	},
	{
		program: "netcdf4.py grouped", id: "chunk-shape", traits: reads,
		evidence: "selected 100x1x1 values (400 B)", cure: nccopy, waste: bytesMoved, share: 0.02,
	},
	{
		program: "netcdf4.py small_cache", id: "amplification", traits: reads,
		evidence: "read about 8 times", cure: `variable\.set_var.*\)`, waste: bytesMoved, share: 0.13,
	},
	{
		program: "netcdf4.py filling", id: "amplification",
		evidence: "The dataset has 40.0 MiB", cure: `dataset\.set_fill_off\(\)`, waste: bytesMoved, share: 0.51,
	},
	{
		program: "netcdf4.py time_axis", id: "small-transfers", traits: reads | slow,
		evidence: "20,000 chunks of 1 value", cure: nccopy, waste: transfersMade, share: 0.01,
	},
	{
		program: "netcdf4.py tiny_chunks", id: "small-transfers", traits: slow,
		evidence: "10,000 chunks of 2 values", cure: `chunksizes=(%s|\(.*\))`, waste: transfersMade, share: 0.01,
	},
	{
		program: "netcdf4.py index_lists", id: "small-transfers", traits: reads | slow,
		evidence: "small reads of 4 B", cure: `index = numpy\.ix_\(.*\)`, waste: callsOf("nc_get_var*"), share: 0.01,
	},
	{
		program: "netcdf4.py record_writes", id: "amplification", traits: slow,
		evidence: "has only 7.81 KiB", cure: "its final length", waste: bytesMoved, share: 0.2,
	},
	{
		program: "netcdf4.py entries", id: "small-transfers", traits: reads | slow,
		evidence: "small reads of 4 B", cure: `variable\[:\]\[index\]`,
		also: "Read 1 MiB or more", waste: callsOf("nc_get_var*"), share: 0.01,
	},
	{
		program: "netcdf4.py header", id: "header-growth", traits: slow,
		evidence: "nc_enddef calls", cure: `format="\w+"`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "netcdf4.py classic_reads", id: "small-transfers", traits: reads | slow,
		evidence: "small reads", cure: `nccopy -k .* new\.nc`, waste: transfersMade, share: 0.05,
		costs: slowStorage,
	},
	{
		program: "netcdf4.py high_level", id: "compression-time",
		evidence: "deflate at level 9", cure: `complevel=1 in createVariable`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Fflush", 500),
	},
	{
		program: "netcdf4.py noise", id: "compression-time", traits: slow,
		evidence: "turns 8.00 MiB into 8.00 MiB", cure: "zlib=False",
		waste: cpuSeconds, share: 0.5, costs: works("H5Fflush", 500),
	},
	{
		program: "netcdf4.py unpacking", id: "compression-time", traits: reads | slow,
		evidence: "turns 16.0 MiB into", cure: `nccopy -F .* new\.nc`,
		waste: cpuSeconds, share: 0.7, costs: works("H5Dread", 1200),
	},
	{
		program: "netcdf4.py many_variables", id: "metadata-reads", traits: reads | slow,
		evidence: "small reads", cure: "diskless=True", waste: transfersMade, share: 0.1,
	},
	{
		program: "netcdf4.py attributes", id: "metadata-writes", traits: slow,
		evidence: "small writes", cure: "one call of setncatts", waste: transfersMade, share: 0.2,
	},
	{
		program: "parallel_netcdf.c pnetcdf_filling", stacks: openMPIROMIO, id: "amplification", traits: slow,
		evidence: "32.0 MiB of fill values", cure: "PnetCDF's fill mode", waste: bytesMoved, share: 0.51,
	},
	{
		program: "netcdf4.py syncing", id: "metadata-writes", traits: slow,
		evidence: "nc_sync made", cure: "less often", waste: transfersMade, share: 0.5,
	},
	{
		program: "parallel_netcdf.c independent", stacks: openMPIROMIO, id: "independent-io", traits: slow,
		evidence: "1,024 independent writes of 32.0 KiB", cure: `nc_var_par.*\)`, waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel_netcdf.c pnetcdf_independent", stacks: openMPIROMIO, id: "independent-io", traits: slow,
		evidence: "1,024 independent writes of 32.0 KiB", cure: "names end in _all", waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel_netcdf.c pnetcdf_rows", stacks: openMPIROMIO, id: "small-transfers", traits: slow,
		evidence: "1,024 small writes of 1.00 KiB", cure: "Post the pieces", waste: transfersMade, share: 0.1,
	},
	{
		program: "parallel_netcdf.c pnetcdf_header", stacks: openMPIROMIO, id: "header-growth", traits: slow,
		evidence: "22 ncmpi_enddef calls", cure: `ncmpi__enddef\(ncid, [^0].*\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "netcdf.c header", id: "header-growth", traits: slow,
		evidence: "4 nc_enddef calls", cure: "Define all", waste: bytesMoved, share: 0.25,
	},
	{
		program: "netcdf.c redefining", id: "metadata-writes", traits: slow,
		evidence: "nc_enddef made", cure: "Define all", waste: transfersMade, share: 0.1,
	},
	{
		program: "netcdf.c overwriting", id: "read-modify-write", traits: slow,
		evidence: "2 nc_put_vara_float calls read", cure: "NC_NETCDF4", waste: bytesMoved, share: 0.7,
	},
	{
		program: "netcdf.c misaligned", id: "misaligned-access", traits: slow,
		evidence: "512 writes of 96.0 KiB", cure: `nc_set_alignment\(.*\)`, waste: misalignedWrites, share: 0.1,
	},
	{
		program: "netcdf.c many_variables", id: "metadata-reads", traits: reads | slow,
		evidence: "small reads", cure: "NC_DISKLESS", waste: transfersMade, share: 0.1,
	},
	{
		program: "netcdf.c noise", id: "compression-time", traits: slow,
		evidence: "turns 8.00 MiB into", cure: "leave out nc_def_var_deflate",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 500),
	},
	{
		program: "netcdf4.py misaligned", id: "misaligned-access", traits: slow,
		evidence: "512 writes of 96.0 KiB", cure: `netCDF4\.set_alignment\(.*\)`, waste: misalignedWrites, share: 0.1,
	},
	{
		program: "parallel_netcdf.c pnetcdf_misaligned", stacks: openMPIROMIO, id: "misaligned-access",
		traits: slow | oneRank, evidence: "256 writes of 96.0 KiB", cure: `ncmpi__enddef\(ncid, 0.*\)`,
		waste: misalignedWrites, share: 0.01,
	},
}

var fortranFaults = []fault{
	{
		program: "text.F90 printing", id: "formatted-io", traits: inProcess,
		evidence: "and text", cure: "form='unformatted', access='stream'",
		waste: cpuSeconds, share: 0.3, costs: works("*fortran*", 500),
	},
	{
		program: "text.F90 flushing", id: "small-transfers", traits: inProcess | slow,
		evidence: "calls wrote 16 B each", cure: "Take flush out", waste: transfersMade, share: 0.01,
	},
	{
		program: "hdf5.F90 rereading", id: "amplification", traits: inProcess | slow,
		evidence: "32 H5Dread calls", cure: `call h5pset_chunk_cache.*status\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "hdf5.F90 empty_chunks", id: "empty-chunks", traits: inProcess,
		evidence: "3x10 values", cure: `call h5pset_chunk_f.*status\)`, waste: bytesMoved, share: 0.01,
	},
	{
		program: "hdf5.F90 filling", id: "amplification", traits: inProcess | slow,
		evidence: "32.0 MiB of fill values", cure: `call h5pset_fill.*status\)`, waste: bytesMoved, share: 0.51,
	},
	{
		program: "hdf5.F90 high_level", id: "compression-time", traits: inProcess | slow,
		evidence: "deflate at level 9", cure: `call h5pset_deflate.*status\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Dclose", 500),
	},
	{
		program: "hdf5.F90 attributes", id: "many-attributes", traits: inProcess | slow,
		evidence: "6,000 H5Awrite calls", cure: `call h5pset_libver.*status\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Awrite", 240),
	},
	{
		program: "hdf5.F90 many_groups", id: "metadata-writes", traits: inProcess | slow,
		evidence: "small writes", cure: `call h5pset_fapl_core.*true.*\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "netcdf.F90 steps", id: "small-transfers", traits: inProcess,
		evidence: "1,000 chunks of 1x1x1 values", cure: `status = nf90_def_var_chunk.*\)`,
		also: "the values of many steps", waste: transfersMade, share: 0.01,
	},
	{
		program: "netcdf.F90 levels", id: "read-modify-write", traits: inProcess | sited,
		evidence: "32 nc_put_vara_float calls", cure: `status = nf90_def_var_chunk.*\)`, waste: bytesMoved, share: 0.05,
	},
	{
		program: "netcdf.F90 cache", id: "amplification", traits: inProcess | slow,
		evidence: "16 nc_get_vara_float calls", cure: `status = nf_set_var.*\)`, waste: bytesMoved, share: 0.15,
	},
	{
		program: "netcdf.F90 filling", id: "amplification", traits: inProcess | slow,
		evidence: "The dataset has 40.0 MiB", cure: `status = nf90_set_fill.*\)`, waste: bytesMoved, share: 0.51,
	},
	{
		program: "netcdf.F90 high_level", id: "compression-time", traits: inProcess | slow,
		evidence: "deflate at level 9", cure: `status = nf90_def_var_deflate.*\)`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Fflush", 500),
	},
	{
		program: "netcdf.F90 header", id: "header-growth", traits: inProcess | slow,
		evidence: "enddef calls", cure: `status = nf90_enddef.*\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "text.F90 records", id: "small-transfers", traits: inProcess | slow,
		evidence: "small writes", cure: "form='unformatted', access='stream'", waste: transfersMade, share: 0.01,
	},
	{
		program: "hdf5.F90 visiting", id: "metadata-reads", traits: inProcess | reads | slow,
		evidence: "small reads", cure: `call h5pset_fapl_core.*false.*\)`, waste: transfersMade, share: 0.01,
	},
	{
		program: "hdf5.F90 listing", id: "slow-listing", traits: inProcess | reads | slow,
		evidence: "H5Lget_name_by_idx calls", cure: "h5literate_f",
		waste: cpuSeconds, share: 0.5, costs: works("H5Lget_name_by_idx", 400),
	},
	{
		program: "hdf5.F90 noise", id: "compression-time", traits: inProcess | slow,
		evidence: "turns 4.00 MiB into", cure: "leave out h5pset_deflate_f",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 500),
	},
	{
		program: "hdf5.F90 converting", id: "conversion-time", traits: inProcess | slow,
		evidence: "4 H5Dwrite calls spent", cure: "h5dget_type_f",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 200),
	},
	{
		program: "hdf5.F90 selecting", id: "costly-selection", traits: inProcess | slow,
		evidence: "5,999 H5Sselect_hyperslab calls", cure: "h5sselect_elements_f",
		waste: cpuSeconds, share: 0.5, costs: works("H5Sselect_*", 500),
	},
	{
		program: "hdf5.F90 misaligned", id: "misaligned-access", traits: inProcess | slow,
		evidence: "512 writes of 96.0 KiB", cure: `call h5pset_alignment.*\)`, waste: misalignedWrites, share: 0.05,
	},
	{
		program: "netcdf.F90 overwrite", id: "read-modify-write", traits: inProcess | slow,
		evidence: "16 nc_put_vara_float calls read", cure: "NF90_NETCDF4", waste: bytesMoved, share: 0.7,
	},
	{
		program: "netcdf.F90 buffer", id: "small-transfers", traits: inProcess | slow,
		evidence: "small writes", cure: "pass chunksize", waste: transfersMade, share: 0.02,
		costs: slowStorage,
	},
	{
		program: "netcdf.F90 variables", id: "metadata-reads", traits: inProcess | reads | slow,
		evidence: "small reads", cure: "NF90_DISKLESS", waste: transfersMade, share: 0.1,
	},
	{
		program: "netcdf.F90 noise", id: "compression-time", traits: inProcess | slow,
		evidence: "turns 8.00 MiB into", cure: "leave out deflate_level",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 500),
	},
	{
		program: "pnetcdf.F90 header", stacks: openMPIROMIO, id: "header-growth", traits: inProcess | slow | oneRank,
		evidence: "enddef calls", cure: `status = nf90mpi_enddef\(ncid, h_min.*\)`, waste: bytesMoved, share: 0.1,
	},
	{
		program: "pnetcdf.F90 misaligned", stacks: openMPIROMIO, id: "misaligned-access",
		traits: inProcess | slow | oneRank, evidence: "512 writes of 96.0 KiB",
		cure: `status = nf90mpi_enddef\(ncid, v_align.*\)`, waste: misalignedWrites, share: 0.01,
	},
}
