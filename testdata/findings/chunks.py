"""Faults of chunked datasets, run as chunks.py FAULT [CURE]. The cure is code that a finding has printed.

The fault "make" writes the files that the others only read. Each prints the CPU seconds that it took.
"""
import sys
import time
from typing import Any

import h5py
import netCDF4
import numpy

RANDOM = numpy.random.default_rng(1)


def options(*codes: str) -> dict[str, Any]:
    """Evaluates keyword arguments. Later ones replace earlier ones."""
    return {name: value for code in codes for name, value in eval(f"dict({code})").items()}


def opened(name: str, mode: str, cure: str) -> h5py.File:
    return eval(cure or "h5py.File(name, mode, rdcc_nbytes=2**20)", {"h5py": h5py, "name": name, "mode": mode})


def make(_: str) -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("rows", data=RANDOM.integers(0, 9, (200, 1024), "u1"), chunks=(200, 1024), compression=1)
        file.create_dataset("tiny", data=numpy.ones((300, 400)), chunks=(2, 4))
    with netCDF4.Dataset("in.nc", "w") as file:
        for name, length in ("time", 100), ("y", 128), ("x", 512):
            file.createDimension(name, length)
        file.createVariable("maps", "f4", ("time", "y", "x"), chunksizes=(1, 128, 512))[:] = 1


def reopening(cure: str) -> None:
    """Looks the dataset up anew for each row."""
    with h5py.File("in.h5") as file:
        names = {"file": file, "name": "rows", "dataset": None}
        exec(cure, names)
        for row in range(200):
            (names["dataset"] or file["rows"])[row]


def tiny_chunks(_: str) -> None:
    with h5py.File("in.h5") as file:
        file["tiny"][:]


def series(_: str) -> None:
    """Reads one place at all times, from chunks that are maps."""
    with netCDF4.Dataset("in.nc") as file:
        file["maps"][:, 5, 7]


def small_variable_cache(cure: str) -> None:
    """Reads strips that cross all chunks, with room for few."""
    with netCDF4.Dataset("in.nc") as file:
        variable = file["maps"]
        variable.set_var_chunk_cache(size=2**20)
        exec(cure)
        for y in range(0, 128, 16):
            variable[:, y:y + 16]


def rewriting(cure: str) -> None:
    """Writes a compressed chunk that exceeds the cache in 16 parts."""
    with opened("out.h5", "w", cure) as file:
        dataset = file.create_dataset("v", (16, 2**17), "u1", chunks=(16, 2**17), compression="lzf")
        for row in range(16):
            dataset[row] = numpy.arange(2**17) % 251


def empty_chunks(cure: str) -> None:
    with h5py.File("out.h5", "w") as file:
        for i in range(100):
            file.create_dataset(f"v{i}", data=numpy.ones((10, 3)), maxshape=(None, 3),
                                **options("chunks=(40000, 3)", cure))


def broadcast(cure: str) -> None:
    with opened("out.h5", "w", "") as file:
        dataset = file.create_dataset("v", (60, 60, 120), "f8", chunks=(60, 60, 60))
        exec(cure or "dataset[...] = value", {"dataset": dataset, "numpy": numpy, "value": 2.0})


def high_level(cure: str) -> None:
    """Deflate searches long for matches among few symbols."""
    with h5py.File("out.h5", "w") as file:
        file.create_dataset("v", data=RANDOM.integers(0, 4, 2**21, "u1"), chunks=(2**21,),
                            **options("compression='gzip', compression_opts=9", cure))


def noise(cure: str) -> None:
    with h5py.File("out.h5", "w") as file:
        file.create_dataset("v", data=numpy.tile(RANDOM.integers(0, 256, 2**20, "u1"), 24), chunks=(2**20,),
                            **options("compression='gzip'", cure))


def filling(cure: str, form: str = "NETCDF4") -> None:
    with netCDF4.Dataset("out.nc", "w", format=form) as dataset:
        dataset.createDimension("time", 10)
        dataset.createDimension("x", 2**20)
        exec(cure)
        variable = dataset.createVariable("v", "f4", ("time", "x"))
        for step in range(10):
            variable[step] = numpy.zeros(2**20, "f4")


def classic_filling(cure: str) -> None:
    filling(cure, "NETCDF3_64BIT_OFFSET")


def well_made(_: str) -> None:
    """Moves whole chunks, and writes one dataset twice."""
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (40, 2**20), "u1", chunks=(1, 2**20))
        for row in 2 * list(range(40)):
            dataset[row] = numpy.ones(2**20, "u1")
        packed = file.create_dataset("w", data=RANDOM.integers(0, 9, (8, 2**19), "u1"), chunks=(2, 2**19),
                                     compression="lzf")
        for row in range(0, 8, 2):
            packed[row:row + 2]
    with netCDF4.Dataset("in.nc") as file:
        file["maps"][0, 0, 0]
        file["maps"][:]


def columns(cure: str) -> None:
    """Reads columns of a contiguous dataset that lies far into its file."""
    with h5py.File("out.h5", "w") as file:
        file["first"], file["table"] = numpy.ones((2000, 1000)), numpy.ones((1000, 1000))
        table = file["table"][:] if cure else file["table"]
        for column in range(10):
            table[:, column]


if __name__ == "__main__":
    began = time.thread_time()
    globals()[sys.argv[1]](sys.argv[2] if len(sys.argv) > 2 else "")
    print(time.thread_time() - began)
