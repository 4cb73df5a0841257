"""Faults of h5py programs that are work in the library, or in its metadata. See workload.py."""
import h5py
import numpy

import workload
from workload import RANDOM


def opened(name: str, mode: str, cure: str) -> h5py.File:
    return eval(cure or "h5py.File(name, mode)", {"h5py": h5py, "name": name, "mode": mode})


def make_index_list() -> None:
    with h5py.File("in.h5", "w") as file:
        file["v"] = numpy.arange(200_000.0)


def index_list(cure: str) -> None:
    """h5py joins one hyperslab for each index, and each join goes through all the earlier ones."""
    index = numpy.unique(RANDOM.integers(0, 200_000, 8000))
    with h5py.File("in.h5") as file:
        values = eval(cure or "dataset[index]", {"dataset": file["v"], "index": index, "numpy": numpy})
    assert (values == index).all()


def make_every_other_row() -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=numpy.ones((4000, 2000), "u1"), chunks=(1000, 1000))


def every_other_row(cure: str) -> None:
    """HDF5 matches the values of a selection with gaps to their chunks one by one."""
    with h5py.File("in.h5") as file:
        eval(cure or "dataset[index]", {"dataset": file["v"], "index": numpy.s_[::2]})


def make_converting_reads() -> None:
    with h5py.File("in.h5", "w") as file:
        file["v"] = numpy.ones(2**21, ">u2")


def converting_reads(cure: str) -> None:
    """HDF5 has no quick way between big-endian integers and floats."""
    with h5py.File("in.h5") as file:
        exec(cure or "array = dataset.astype(dtype)[...]", {"dataset": file["v"], "dtype": "f4"})


def converting_writes(cure: str) -> None:
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (2**21,), ">u2")
        exec(cure or "dataset[...] = array", {"dataset": dataset, "array": numpy.ones(2**21, "f4")})


def strings(cure: str) -> None:
    array = numpy.array([b"north", b"south"], object).repeat(200_000)
    with h5py.File("out.h5", "w") as file:
        file["v"] = eval(cure or "array", {"array": array})


def attributes(cure: str) -> None:
    with opened("out.h5", "w", cure) as file:
        notes = file.create_group("notes").attrs
        for i in range(6000):
            notes[f"note{i:06}"] = i


def many_groups(cure: str, name: str = "out.h5") -> None:
    """Each group has blocks of metadata of its own."""
    with opened(name, "w", cure) as file:
        for i in range(3000):
            file.create_group(f"g{i}")


def make_visiting() -> None:
    many_groups("", "in.h5")


def visiting(cure: str) -> None:
    with opened("in.h5", "r", cure) as file:
        for i in range(3000):
            file[f"g{i}"]


def independent(cure: str) -> None:
    """Two ranks write interleaved pieces, each by itself."""
    from mpi4py import MPI

    with h5py.File("out.h5", "w", driver="mpio", comm=MPI.COMM_WORLD) as file:
        dataset = file.create_dataset("v", (256, 2, 2**16), "u1")
        exec((cure or "if True") + ": dataset[:, rank] = values",
             {"dataset": dataset, "rank": MPI.COMM_WORLD.rank, "values": numpy.ones((256, 2**16), "u1")})


def small_buffer(cure: str) -> None:
    with eval(cure or "open(name, mode, buffering=8192)", {"name": "out", "mode": "wb"}) as file:
        for _ in range(2**15):
            file.write(bytes(1024))


workload.main(globals())
