/* Writes and reads 1000 floats on each rank with PnetCDF, blocking and not. */
#include "ledger.h"
#include <mpi.h>
#include <pnetcdf.h>

#define OK(call) MUST((call) == NC_NOERR)

int main(int argc, char **argv) {
    static float data[1000];
    int rank, ranks, file, cells, wind, rain, request, status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Offset count = 1000, start = count * rank;

    OK(ncmpi_create(MPI_COMM_WORLD, "weather.nc", NC_64BIT_DATA, MPI_INFO_NULL, &file));
    OK(ncmpi_def_dim(file, "cells", count * ranks, &cells));
    OK(ncmpi_def_var(file, "wind", NC_FLOAT, 1, &cells, &wind));
    OK(ncmpi_def_var(file, "rain", NC_FLOAT, 1, &cells, &rain));
    OK(ncmpi_enddef(file));
    OK(ncmpi_put_vara_float_all(file, wind, &start, &count, data));
    OK(ncmpi_iput_vara_float(file, rain, &start, &count, data, &request));
    OK(ncmpi_wait_all(file, 1, &request, &status));
    OK(ncmpi_sync(file));
    OK(ncmpi_close(file));

    OK(ncmpi_open(MPI_COMM_WORLD, "weather.nc", NC_NOWRITE, MPI_INFO_NULL, &file));
    OK(ncmpi_inq_varid(file, "rain", &rain));
    OK(ncmpi_get_vara_float_all(file, rain, &start, &count, data));
    OK(ncmpi_close(file));
    return MPI_Finalize();
}
