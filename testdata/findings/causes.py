"""Faults of Python programs, run as causes.py FAULT [ADVICE]. The advice is code that a finding has printed."""
import sys

import h5py
import numpy


def rereading(opening: str) -> None:
    """Reads compressed chunks of 12 images one image at a time. A chunk exceeds the default cache."""
    images = numpy.random.default_rng(1).integers(0, 16, (48, 3, 224, 224), "u1")
    with h5py.File("images.h5", "w") as file:
        file.create_dataset("v", data=images, chunks=(12, 3, 224, 224), compression="gzip", compression_opts=1)
    with eval(opening, {"h5py": h5py, "name": "images.h5", "mode": "r"}) as file:
        dataset = file["v"]
        for image in range(len(images)):
            dataset[image]


def tall_chunks(opening: str) -> None:
    """Reads a table whose chunks exceed the default cache, so that HDF5 reads each row of each chunk by itself."""
    with h5py.File("tall.h5", "w") as file:
        dataset = file.create_dataset("v", (30000, 20), "f4", chunks=(30000, 10))
        for column in (0, 10):
            dataset.id.write_direct_chunk((0, column), bytes(30000 * 10 * 4))
    with eval(opening, {"h5py": h5py, "name": "tall.h5", "mode": "r"}) as file:
        file["v"][:]


if __name__ == "__main__":
    fault = {"rereading": rereading, "tall_chunks": tall_chunks}[sys.argv[1]]
    fault(sys.argv[2] if len(sys.argv) > 2 else "h5py.File(name, mode, rdcc_nbytes=2**20)")
