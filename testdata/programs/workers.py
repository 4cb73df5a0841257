"""Lets dask's threads read, first while the main thread waits for them and then while it waits for something else."""

import threading
import time

import dask.array
import h5py
import numpy

with h5py.File("values.h5", "w") as file:
    file.create_dataset("values", data=numpy.arange(4e6), chunks=(10**5,), compression="gzip")


def total():
    return dask.array.from_array(h5py.File("values.h5")["values"], chunks=10**6).sum()


def awaited():
    result = total()
    result.compute()  # site: awaited


def unawaited():
    thread = threading.Thread(target=total().compute)
    thread.start()
    dask.delayed(time.sleep)(0.5).compute()  # This line waits in dask, but for other work.
    thread.join()


awaited()
unawaited()
