/* Writes and reads 1000 floats on each rank with netCDF-4, in the root and in a group. */
#include "ledger.h"
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>

#define OK(call) MUST((call) == NC_NOERR)

int main(int argc, char **argv) {
    static float data[1000];
    int rank, ranks, file, group, cells, temperature, salinity;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t count = 1000, start = count * rank;

    OK(nc_create_par("climate.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    OK(nc_def_dim(file, "cells", count * ranks, &cells));
    OK(nc_def_var(file, "temperature", NC_FLOAT, 1, &cells, &temperature));
    OK(nc_def_grp(file, "ocean", &group));
    OK(nc_def_var(group, "salinity", NC_FLOAT, 1, &cells, &salinity));
    OK(nc_enddef(file));
    OK(nc_var_par_access(file, temperature, NC_COLLECTIVE));
    OK(nc_put_vara_float(file, temperature, &start, &count, data));
    OK(nc_put_vara(group, salinity, &start, &count, data));
    OK(nc_sync(file));
    OK(nc_close(file));

    OK(nc_open_par("climate.nc", NC_NOWRITE, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    OK(nc_inq_grp_ncid(file, "ocean", &group));
    OK(nc_inq_varid(group, "salinity", &salinity));
    OK(nc_get_vara_float(group, salinity, &start, &count, data));
    OK(nc_close(file));
    return MPI_Finalize();
}
