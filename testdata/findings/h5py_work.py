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


make_index_writes = make_index_list


def index_writes(cure: str) -> None:
    """Changes such values. The cure must keep the others."""
    index, expected = numpy.arange(0, 72_000, 9), numpy.arange(200_000.0)
    expected[index] = -1 - len(cure)
    with h5py.File("in.h5", "r+") as file:
        exec(cure or "dataset[index] = new", {"dataset": file["v"], "index": index, "new": expected[index]})
        assert not cure or (file["v"][:] == expected).all()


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
        exec(cure or "array = dataset.astype(dtype)[...]", {"dataset": file["v"], "dtype": "f4", "index": ...})


def converting_writes(cure: str) -> None:
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (2**21,), ">u2")
        exec(cure or "dataset[...] = array", {"dataset": dataset, "array": numpy.ones(2**21, "f4"), "index": ...})


def strings(cure: str) -> None:
    array = numpy.array([b"north", b"south"], object).repeat(200_000)
    with h5py.File("out.h5", "w") as file:
        file["v"] = eval(cure or "array", {"array": array})


def members(cure: str) -> None:
    """Writes a table of records one member at a time."""
    table = numpy.ones(2**17, [(name, "f8") for name in "abcdefgh"])
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", table.shape, table.dtype)
        for member in [...] if cure else "abcdefgh":
            dataset[member] = table[member]


def one_dataset() -> None:
    with h5py.File("out.h5", "w") as file:
        file["v"] = numpy.arange(6000)


def attributes(cure: str) -> None:
    if "in a dataset" in cure:
        return one_dataset()
    with opened("out.h5", "w", cure) as file:
        notes = file.create_group("notes").attrs
        # With fewer, Python's own time for each would hide that of the search.
        for i in range(15000):
            notes[f"note{i:06}"] = i


def make_reading_attributes() -> None:
    """Leaves the file as it is, and as each cure would make it."""
    for name, bound in ("in.h5", "earliest"), ("indexed.h5", "latest"):
        with h5py.File(name, "w", libver=(bound, "latest")) as file:
            notes = file.create_group("notes").attrs
            for i in range(15000):
                notes[f"note{i:06}"] = i
            file["values"] = numpy.arange(15000)


def reading_attributes(cure: str) -> None:
    with h5py.File("indexed.h5" if "libver" in cure else "in.h5") as file:
        if "in a dataset" in cure:
            values = list(file["values"][:])
        else:
            notes = file["notes"].attrs
            values = [notes[f"note{i:06}"] for i in range(15000)]
    assert values == list(range(15000))


def many_groups(cure: str, name: str = "out.h5") -> None:
    """Each group has blocks of metadata of its own."""
    if "fewer" in cure:
        return one_dataset()
    with opened(name, "w", cure) as file:
        for i in range(3000):
            file.create_group(f"g{i}")


def make_visiting() -> None:
    many_groups("", "in.h5")


def visiting(cure: str) -> None:
    with opened("in.h5", "r", cure) as file:
        for i in range(3000):
            file[f"g{i}"]


make_listing = make_shared_visiting = make_visiting


def listing(cure: str) -> None:
    with h5py.File("in.h5", driver="core") as group:
        found = {"group": group}
        exec(cure or "names = [group.id.get_objname_by_idx(i) for i in range(3000)]", found)
        assert len(found["names"]) == 3000


def rows(cure: str) -> None:
    """Writes short rows one by one. Cured, it collects them."""
    step = 2**12 if cure else 1
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (2**12, 64), "f4")
        for row in range(0, 2**12, step):
            dataset[row:row + step] = numpy.ones((step, 64), "f4")


def misaligned(cure: str) -> None:
    """Writes every second row of a dataset that starts in the middle of a block."""
    with opened("out.h5", "w", cure) as file:
        dataset = file.create_dataset("v", (1024, 96 * 1024), "u1")
        for row in range(1, 1024, 2):
            dataset[row] = numpy.ones(96 * 1024, "u1")


def shared_visiting(cure: str) -> None:
    """Every rank opens each group for itself. Cured, one does, and from memory."""
    from mpi4py import MPI

    names = []
    if not cure or MPI.COMM_WORLD.rank == 0:
        with h5py.File("in.h5", driver="core" if cure else None) as file:
            names = [file[f"g{i}"].name for i in range(3000)]
    assert len(MPI.COMM_WORLD.bcast(names)) == 3000


def sieving(cure: str) -> None:
    """Reads a sixteenth of a file through a strided view."""
    from mpi4py import MPI

    info = MPI.Info.Create()
    exec(cure)
    file = MPI.File.Open(MPI.COMM_WORLD, "out", MPI.MODE_CREATE | MPI.MODE_RDWR, info)
    file.Set_size(2**25)
    file.Set_view(0, MPI.BYTE, MPI.BYTE.Create_vector(16, 2**17, 2**21).Commit())
    file.Read(bytearray(2**21))
    file.Close()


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
