"""Faults of programs that use xarray, PyTables or h5netcdf. See workload.py."""
from typing import Any

import numpy

import workload
from workload import options

MAPS = numpy.ones((100, 128, 512), "f4")


def to_netcdf(name: str, values: numpy.ndarray, encoding: dict[str, Any], cure: str = "") -> None:
    import xarray

    dataset = xarray.Dataset({"v": ([f"d{i}" for i in range(values.ndim)], values)})
    dataset.to_netcdf(name, engine="netcdf4", encoding={"v": encoding | eval("{" + cure + "}")})


def make_xarray_cache() -> None:
    to_netcdf("in.nc", MAPS, {"chunksizes": (1, 128, 512)})


def xarray_cache(cure: str) -> None:
    """Reads strips that cross all chunks, with room for few."""
    import netCDF4
    import xarray

    netCDF4.set_chunk_cache(size=2**20)
    exec(cure)
    with xarray.open_dataset("in.nc", engine="netcdf4") as dataset:
        for y in range(0, 128, 16):
            dataset.v[:, y:y + 16].load()


def xarray_chunks(cure: str) -> None:
    to_netcdf("out.nc", numpy.arange(40_000.0), {"chunksizes": (2,)}, cure)


def xarray_level(cure: str) -> None:
    to_netcdf("out.nc", workload.few_symbols(2**20), {"zlib": True, "complevel": 9}, cure)


def xarray_noise(cure: str) -> None:
    to_netcdf("out.nc", workload.noise(32), {"zlib": True, "chunksizes": (2**20,)}, cure)


def to_carray(name: str, values: numpy.ndarray, layout: str, filters: str = "") -> None:
    import tables

    with tables.open_file(name, "w") as file:
        file.create_carray("/", "v", obj=values, filters=tables.Filters(**options(filters)), **options(layout))


def make_pytables_cache() -> None:
    to_carray("in.h5", MAPS, "chunkshape=(1, 128, 512)")


def pytables_cache(cure: str) -> None:
    import tables

    with tables.open_file("in.h5", **options(cure or "chunk_cache_size=2**20")) as file:
        array = file.root.v
        for y in range(0, 128, 16):
            array[:, y:y + 16]


def pytables_chunks(cure: str) -> None:
    to_carray("out.h5", numpy.arange(40_000.0), cure or "chunkshape=(2,)")


def pytables_level(cure: str) -> None:
    to_carray("out.h5", workload.few_symbols(2**20), "chunkshape=(2**20,)", cure.split(" in ")[0] or "complevel=9")


def pytables_noise(cure: str) -> None:
    to_carray("out.h5", workload.noise(32), "chunkshape=(2**20,)", cure or "complevel=4")


def h5netcdf_steps(cure: str) -> None:
    """The library opens the dataset for each step, and so stores all of its chunks each time."""
    import h5netcdf

    with h5netcdf.File("out.nc", "w") as file:
        file.dimensions = {"time": 32, "y": 256, "x": 256}
        variable = file.create_variable("v", ("time", "y", "x"), "f4", **options(cure or "chunks=(32, 64, 64)"))
        for step in range(32):
            variable[step] = numpy.ones((256, 256), "f4")


workload.main(globals())
