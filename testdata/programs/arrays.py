"""Writes 1000 doubles from each rank with h5py, collectively and independently, and reads some back."""

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
mine = slice(1000 * world.rank, 1000 * (world.rank + 1))
with h5py.File("arrays.h5", "w", driver="mpio", comm=world) as file:
    group = file.create_group("fields")
    together = group.create_dataset("together", (1000 * world.size,), "f8")
    with together.collective:
        together[mine] = numpy.ones(1000)
    group.create_dataset("alone", (1000 * world.size,), "f8")[mine] = numpy.ones(1000)
with h5py.File("arrays.h5", "r", driver="mpio", comm=world) as file:
    assert file["fields/alone"][mine].sum() == 1000
