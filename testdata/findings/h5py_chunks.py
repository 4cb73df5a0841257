"""Faults in the chunks and filters of h5py programs. See workload.py."""
import re
from typing import Any

import h5py
import numpy

import workload
from workload import RANDOM, options


def opened(name: str, mode: str, cure: str, cache: str = "rdcc_nbytes=2**20") -> h5py.File:
    return eval(cure or f"h5py.File(name, mode, {cache})", {"h5py": h5py, "name": name, "mode": mode})


def store(values: numpy.ndarray, **layout: Any) -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("v", data=values, **layout)


def make_images() -> None:
    store(RANDOM.integers(0, 16, (48, 3, 224, 224), "u1"), chunks=(12, 3, 224, 224), compression=1)


def images(cure: str, count: int = 48) -> None:
    """Reads compressed chunks of 12 images one image at a time. A chunk exceeds the cache."""
    with opened("in.h5", "r", cure) as file:
        dataset = file["v"]
        for image in range(count):
            dataset[image]


def make_first_images() -> None:
    store(numpy.tile(RANDOM.integers(0, 16, (12, 3, 224, 224), "u1"), (8, 1, 1, 1)), chunks=(12, 3, 224, 224),
          compression="lzf")


def first_images(cure: str) -> None:
    """Does so for the first chunk alone, and so reads less than the dataset's size twice."""
    images(cure, 12)


def make_two_sizes() -> None:
    with h5py.File("in.h5", "w") as file:
        for name, count in ("small", 32), ("large", 160):
            file.create_dataset(name, data=RANDOM.integers(0, 16, (count, 2**16), "u1"), chunks=(count, 2**14),
                                compression=1)


def two_sizes(cure: str) -> None:
    """Takes longest with the small dataset, but needs a cache for the large one."""
    with opened("in.h5", "r", cure) as file:
        for dataset, rows in (file["small"], 256), (file["large"], 24):
            for row in range(rows):
                dataset[row % 32]


def shrinking(_: str) -> None:
    """Is well made: only the last of its files leaves its chunks mostly empty."""
    for count in [64] * 15 + [2]:
        with h5py.File("out.h5", "w") as file:
            file.create_dataset("v", data=numpy.ones((count, 128, 128), "f4"), maxshape=(None, 128, 128),
                                chunks=(16, 128, 128))


def make_every_other() -> None:
    store(numpy.ones((64, 256, 256), "f4"))


def every_other(_: str) -> None:
    with h5py.File("in.h5") as file:
        for start in range(8):
            file["v"][:, :, start::16]


def make_few_slots() -> None:
    store(numpy.ones((64, 2**16), "u1"), chunks=(1, 2**16))


def few_slots(cure: str) -> None:
    """Reads strips that cross all chunks, with room for all but slots for few."""
    with opened("in.h5", "r", cure, "rdcc_nbytes=2**24, rdcc_nslots=7") as file:
        dataset = file["v"]
        for x in range(0, 2**16, 2**12):
            dataset[:, x:x + 2**12]


make_same_values = make_few_slots


def same_values(cure: str) -> None:
    """Reads the whole dataset in every round."""
    with opened("in.h5", "r", "") as file:
        dataset = file["v"][:] if cure else file["v"]
        for _ in range(8):
            dataset[:]


def make_tall_chunks() -> None:
    store(numpy.ones((30000, 20), "f4"), chunks=(30000, 10))


def tall_chunks(cure: str) -> None:
    """Reads a table whose chunks exceed the cache, so that HDF5 reads each row of each chunk by itself."""
    with opened("in.h5", "r", cure) as file:
        file["v"][:]


def make_reopening() -> None:
    store(RANDOM.integers(0, 9, (200, 1024), "u1"), chunks=(200, 1024), compression=1)


def reopening(cure: str) -> None:
    """Looks the dataset up anew for each row."""
    with h5py.File("in.h5") as file:
        names = {"file": file, "name": "v", "dataset": None}
        exec(cure, names)
        for row in range(200):
            (names["dataset"] or file["v"])[row]


def appending(cure: str) -> None:
    """Opens the file for each row that it adds, so that each close compresses the chunk again."""
    with h5py.File("out.h5", "w") as file:
        file.create_dataset("v", (0, 1024), "u1", maxshape=(None, 1024), chunks=(200, 1024), compression=1)
    for rows in [range(200)] if cure else [[row] for row in range(200)]:
        with h5py.File("out.h5", "a") as file:
            dataset = file["v"]
            for row in rows:
                dataset.resize(row + 1, 0)
                dataset[row] = RANDOM.integers(0, 9, 1024, "u1")


def make_samples() -> None:
    store(numpy.ones(2**20), chunks=(2**18,), compression="lzf")


def samples(cure: str) -> None:
    """Reads few values, but so many of each chunk that a cache gains as much as smaller chunks would."""
    with opened("in.h5", "r", cure) as file:
        dataset = file["v"]
        for i in range(0, 2**20, 2**13):
            dataset[i]


def make_tiny_chunks() -> None:
    store(numpy.ones((300, 400)), chunks=(2, 4))


def tiny_chunks(_: str) -> None:
    with h5py.File("in.h5") as file:
        file["v"][:]


def make_series() -> None:
    store(numpy.ones((100, 128, 512), "f4"), chunks=(1, 128, 512))


def make_lzf_series() -> None:
    store(numpy.ones((100, 128, 512), "f4"), chunks=(1, 128, 512), compression="lzf")


def series(_: str) -> None:
    """Reads one place at all times, from chunks that are maps."""
    with h5py.File("in.h5") as file:
        file["v"][:, 5, 7]


def maps_then_series(cure: str) -> None:
    """Writes such maps itself, so that chunks which suit the reads need a cache for the writes."""
    chunks, cache = (re.search(pattern, cure) for pattern in (r"chunks=\(.*?\)", r"h5py\.File\(.*?\)"))
    with opened("out.h5", "w", cache[0] if cache else "") as file:
        dataset = file.create_dataset("v", (100, 128, 512), "f4",
                                      **options(chunks[0] if chunks else "chunks=(1, 128, 512)"))
        for step in range(100):
            dataset[step] = numpy.ones((128, 512), "f4")
        for y in range(0, 128, 16):
            dataset[:, y, 7]


make_stations = make_series


def stations(_: str) -> None:
    """Does so for five places, so that a cache would help too, but far less."""
    with opened("in.h5", "r", "") as file:
        dataset = file["v"]
        for x in range(5):
            dataset[:, 20 * x, 90 * x]


def make_column() -> None:
    store(numpy.ones((2000, 1000)))


def column(_: str) -> None:
    """Reads one column of a dataset without chunks."""
    with h5py.File("in.h5") as file:
        file["v"][:, 5]


def columns(cure: str) -> None:
    """Reads columns of a contiguous dataset that lies far into its file."""
    with h5py.File("out.h5", "w") as file:
        file["first"], file["table"] = numpy.ones((2000, 1000)), numpy.ones((1000, 1000))
        table = file["table"][:] if cure else file["table"]
        for x in range(10):
            table[:, x]


def column_writes(cure: str) -> None:
    """Writes such columns. Cured, it collects them, or stores them as rows."""
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (20, 2**17) if "order" in cure else (2**17, 20), "f4")
        if "Collect" in cure:
            dataset[:] = numpy.ones((2**17, 20), "f4")
        for x in range(0 if "Collect" in cure else 20):
            dataset[x if cure else numpy.s_[:, x]] = numpy.ones(2**17, "f4")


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


def mixed_lengths(cure: str) -> None:
    """Makes short and long datasets with one line, so chunks that fit the short ones would be tiny for the others."""
    with h5py.File("out.h5", "w") as file:
        for i in range(30):
            file.create_dataset(f"v{i}", data=numpy.ones(20 if i % 3 else 100_000), maxshape=(None,),
                                **options("chunks=(120000,)", cure))


def sparse(cure: str) -> None:
    """Writes a few values into each chunk of a large dataset."""
    with opened("out.h5", "w", "") as file:
        dataset = file.create_dataset("v", (2**13, 2**13), "u1", **options("chunks=(1024, 1024)", cure))
        for y, x in numpy.ndindex(8, 8):
            dataset[y << 10:(y << 10) + 8, x << 10:(x << 10) + 8] = numpy.ones((8, 8), "u1")


def flushing(cure: str) -> None:
    """Flushes after each row, of which a chunk holds 200."""
    with opened("out.h5", "w", "") as file:
        dataset = file.create_dataset("v", (200, 2**12), "u1", chunks=(200, 2**12), compression="lzf")
        for row in range(200):
            dataset[row] = numpy.ones(2**12, "u1")
            if not cure or row == 199:
                file.flush()


def broadcast(cure: str) -> None:
    opening, cure = (cure, "") if cure.startswith("h5py.File") else ("", cure)
    with opened("out.h5", "w", opening) as file:
        dataset = file.create_dataset("v", (60, 60, 120), "f8", chunks=(60, 60, 60))
        exec(cure or "dataset[...] = value", {"dataset": dataset, "numpy": numpy, "value": 2.0})


def filling(cure: str) -> None:
    """Writes every value of chunks that exceed the cache."""
    with opened("out.h5", "w", "") as file:
        dataset = file.create_dataset("v", (40, 2**20), "u1", chunks=(10, 2**20), fillvalue=9, **options(cure))
        for row in range(40):
            dataset[row] = numpy.ones(2**20, "u1")


def high_level(cure: str) -> None:
    with h5py.File("out.h5", "w") as file:
        file.create_dataset("v", data=workload.few_symbols(2**19), chunks=(2**19,),
                            **options("compression='gzip', compression_opts=9", cure))


def noise(cure: str) -> None:
    with opened("out.h5", "w", "") as file:
        file.create_dataset("v", data=workload.noise(8), chunks=(2**20,), **options("compression='gzip'", cure))


def packing(cure: str) -> None:
    with opened("out.h5", "w", "") as file:
        file.create_dataset("v", data=numpy.tile(workload.few_symbols(2**20), 16), chunks=(2**20,),
                            **options("compression='gzip'", cure))


def make_unpacking() -> None:
    store(numpy.tile(workload.few_symbols(2**20), 16), chunks=(2**20,), compression=1)


unpacking = tiny_chunks


def well_made(_: str) -> None:
    """Moves whole chunks, writes one dataset twice, and reads large strided blocks."""
    with h5py.File("out.h5", "w") as file:
        dataset = file.create_dataset("v", (40, 2**20), "u1", chunks=(1, 2**20))
        for row in 2 * list(range(40)):
            dataset[row] = numpy.ones(2**20, "u1")
        dataset[::8]
        packed = file.create_dataset("w", data=RANDOM.integers(0, 9, (8, 2**19), "u1"), chunks=(2, 2**19),
                                     compression="lzf")
        for row in range(0, 8, 2):
            packed[row:row + 2]


workload.main(globals())
