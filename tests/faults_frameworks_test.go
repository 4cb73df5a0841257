package tests

var frameworkFaults = []fault{
	{
		program: "frameworks.py xarray_cache", id: "amplification", traits: reads | slow,
		evidence: "read about 8 times", cure: `netCDF4\.set_chunk_cache\(.*?\)`, waste: bytesMoved, share: 0.2,
	},
	{
		program: "frameworks.py xarray_chunks", id: "small-transfers", traits: slow,
		evidence: "20,000 chunks of 2 values", cure: `"chunksizes": (%s|\(.*\))`, waste: transfersMade, share: 0.01,
	},
	{
		program: "frameworks.py xarray_level", id: "compression-time", traits: slow,
		evidence: "deflate at level 9", cure: `"complevel": \d`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Fflush", 1000),
	},
	{
		program: "frameworks.py xarray_noise", id: "compression-time", traits: slow,
		evidence: "turns 32.0 MiB into 32.0 MiB", cure: `"zlib": False`,
		waste: cpuSeconds, share: 0.7, costs: works("H5Dwrite", 1000),
	},
	{
		program: "frameworks.py pytables_cache", id: "amplification", traits: reads | slow,
		evidence: "read about 8 times", cure: `chunk_cache_size=(%d|\d+)\S+( chunk\S+)?`,
		waste: bytesMoved, share: 0.2,
	},
	{
		program: "frameworks.py pytables_chunks", id: "small-transfers", traits: slow,
		evidence: "20,000 chunks of 2 values", cure: `chunkshape=(%s|\(.*\))`, waste: transfersMade, share: 0.01,
	},
	{
		program: "frameworks.py pytables_level", id: "compression-time", traits: slow,
		evidence: "deflate at level 9", cure: `complevel=1 in Filters`,
		waste: cpuSeconds, share: 0.5, costs: works("H5Dclose", 1000),
	},
	{
		program: "frameworks.py pytables_noise", id: "compression-time", traits: slow,
		evidence: "turns 32.0 MiB into 32.0 MiB", cure: "complevel=0",
		waste: cpuSeconds, share: 0.5, costs: works("H5Dwrite", 1000),
	},
	{
		program: "frameworks.py h5netcdf_steps", id: "dropped-cache", traits: inProcess | slow,
		evidence: "It was opened", cure: `chunks=(%s|\(.*\))`, waste: bytesMoved, share: 0.1,
	},
}
