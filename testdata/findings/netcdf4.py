"""Faults of programs that use netCDF4 for Python. See workload.py."""
import netCDF4
import numpy

import workload
from workload import RANDOM, options

CLASSIC = "format='NETCDF3_64BIT_OFFSET'"


def store(name: str, values: numpy.ndarray, layout: str = "", form: str = "") -> None:
    with netCDF4.Dataset(name, "w", **options(form)) as file:
        dimensions = [file.createDimension(f"d{i}", length).name for i, length in enumerate(values.shape)]
        file.set_fill_off()
        file.createVariable("v", values.dtype, dimensions, **options(layout))[:] = values


def make_series() -> None:
    store("in.nc", numpy.ones((100, 128, 512), "f4"), "chunksizes=(1, 128, 512)")


def series(_: str) -> None:
    """Reads one place at all times, from chunks that are maps."""
    with netCDF4.Dataset("in.nc") as file:
        file["v"][:, 5, 7]


def make_grouped() -> None:
    with netCDF4.Dataset("in.nc", "w") as file:
        group = file.createGroup("air").createGroup("low")
        dimensions = [group.createDimension(f"d{i}", length).name for i, length in enumerate((100, 128, 512))]
        group.createVariable("v", "f4", dimensions, chunksizes=(1, 128, 512))[:] = numpy.ones((100, 128, 512), "f4")


def grouped(_: str) -> None:
    """Does so within groups, which netCDF4 finds by listing them and not by their names."""
    with netCDF4.Dataset("in.nc") as file:
        file["air/low/v"][:, 5, 7]


make_small_cache = make_well_made = make_series


def small_cache(cure: str) -> None:
    """Reads strips that cross all chunks, with room for few."""
    with netCDF4.Dataset("in.nc") as file:
        variable = file["v"]
        variable.set_var_chunk_cache(size=2**20)
        exec(cure)
        for y in range(0, 128, 16):
            variable[:, y:y + 16]


def well_made(_: str) -> None:
    with netCDF4.Dataset("in.nc") as file:
        file["v"][0, 0, 0]
        file["v"][:]


def make_time_axis() -> None:
    store("in.nc", numpy.arange(20_000.0), "chunksizes=(1,)")


def time_axis(_: str) -> None:
    """Reads a coordinate that has a chunk for each value."""
    with netCDF4.Dataset("in.nc") as file:
        file["v"][:]


def tiny_chunks(cure: str) -> None:
    store("out.nc", numpy.arange(20_000.0), cure or "chunksizes=(2,)")


def missing_rows(_: str) -> None:
    """Is well made: the rows that it leaves out must read as missing."""
    with netCDF4.Dataset("out.nc", "w", format="NETCDF3_64BIT_OFFSET") as file:
        for name, length in ("time", None), ("y", 500), ("x", 500):
            file.createDimension(name, length)
        variable = file.createVariable("v", "f4", ("time", "y", "x"))
        for step in range(40):
            variable[step, :470] = numpy.ones((470, 500), "f4")


def make_index_lists() -> None:
    store("in.nc", numpy.ones((400, 400), "f4"))


def index_lists(cure: str) -> None:
    """netCDF4 makes a call for each pair of indexes."""
    rows, columns = (numpy.unique(RANDOM.integers(0, 400, 150)) for _ in range(2))
    with netCDF4.Dataset("in.nc") as file:
        names = {"variable": file["v"], "numpy": numpy, "rows": rows, "columns": columns, "index": (rows, columns)}
        exec(cure, names)
        assert eval("variable[:][index]" if cure else "variable[index]", names).shape == (len(rows), len(columns))


def make_entries() -> None:
    store("in.nc", numpy.ones(2**16, "f4"))


def entries(cure: str) -> None:
    """Does so for a single list."""
    index = numpy.unique(RANDOM.integers(0, 2**16, 8000))
    with netCDF4.Dataset("in.nc") as file:
        assert len(eval(cure or "variable[index]", {"variable": file["v"], "index": index})) == len(index)


def record_writes(cure: str) -> None:
    """Writes whole variables of one value for each record, which lie between the records of a field."""
    with netCDF4.Dataset("out.nc", "w", **options(CLASSIC)) as file:
        file.set_fill_off()
        steps, width = file.createDimension("time", 1000 if cure else None), file.createDimension("x", 2000)
        small = [file.createVariable(name, "f8", (steps,)) for name in "abc"]
        file.createVariable("field", "f4", (steps, width))[:1000] = numpy.ones((1000, 2000), "f4")
        for variable in small:
            variable[:] = numpy.arange(1000.0)


def filling(cure: str, form: str = "", steps: int | None = 10) -> None:
    with netCDF4.Dataset("out.nc", "w", **options(form)) as dataset:
        dataset.createDimension("time", steps)
        dataset.createDimension("x", 2**20)
        exec(cure)
        variable = dataset.createVariable("v", "f4", ("time", "x"))
        for step in range(10):
            variable[step] = numpy.zeros(2**20, "f4")


def header(cure: str) -> None:
    """Adds attributes to a classic file that has its data."""
    with netCDF4.Dataset("out.nc", "w", **options(CLASSIC, cure)) as file:
        file.createDimension("x", 2**18)
        file.createVariable("v", "f4", ("x",))[:] = numpy.ones(2**18, "f4")
        for i in range(20):
            file.setncattr(f"note{i}", i)


def misaligned(cure: str) -> None:
    """Writes every second row of a variable that starts in the middle of a block."""
    exec(cure)
    with netCDF4.Dataset("out.nc", "w") as file:
        file.set_fill_off()
        variable = file.createVariable("v", "u1", (file.createDimension("y", 1024), file.createDimension("x", 98304)))
        for row in range(1, 1024, 2):
            variable[row] = numpy.ones(98304, "u1")


def independent(cure: str) -> None:
    """Two ranks write interleaved pieces, each by itself. Cured, all of a rank's go in one call."""
    from mpi4py import MPI

    rank, step = MPI.COMM_WORLD.rank, 256 if cure else 1
    with netCDF4.Dataset("out.nc", "w", parallel=True) as file:
        file.set_fill_off()
        variable = file.createVariable("v", "u1", (file.createDimension("y", 256), file.createDimension("x", 2**17)))
        exec(cure)
        for row in range(0, 256, step):
            variable[row:row + step, rank << 16:rank + 1 << 16] = numpy.ones((step, 2**16), "u1")


def make_classic_reads() -> None:
    store("in.nc", numpy.ones(2**23, "f4"), form=CLASSIC)


classic_reads = time_axis


def high_level(cure: str) -> None:
    """The chunk fits the cache, and so is compressed when the file is closed."""
    store("out.nc", workload.few_symbols(2**19), f"zlib=True, chunksizes=(2**19,), {cure.split(' in ')[0] or 'complevel=9'}")


def noise(cure: str) -> None:
    store("out.nc", workload.noise(8), f"chunksizes=(2**20,), {cure or 'zlib=True'}")


def make_unpacking() -> None:
    store("in.nc", numpy.tile(workload.few_symbols(2**20), 16), "chunksizes=(2**20,), zlib=True, complevel=1")


unpacking = time_axis


def make_many_variables() -> None:
    with netCDF4.Dataset("in.nc", "w") as file:
        for i in range(1000):
            file.createVariable(f"v{i}", "f4").units = "m"


def many_variables(cure: str) -> None:
    netCDF4.Dataset("in.nc", **options(cure)).close()


def attributes(cure: str) -> None:
    notes = {f"note{i}": i for i in range(600)}
    with netCDF4.Dataset("out.nc", "w", format="NETCDF4_CLASSIC") as file:
        if cure:
            return file.setncatts(notes)
        for name, value in notes.items():
            file.setncattr(name, value)


def syncing(cure: str) -> None:
    with netCDF4.Dataset("out.nc", "w") as dataset:
        dataset.createDimension("time", None)
        dataset.createDimension("x", 2**13)
        variable = dataset.createVariable("v", "f4", ("time", "x"))
        for step in range(490):
            variable[step] = numpy.zeros(2**13, "f4")
            if not cure:
                dataset.sync()


workload.main(globals())
