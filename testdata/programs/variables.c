/* Selects from netCDF variables in each way, in a classic file and in a netCDF-4 file. */
#include <netcdf.h>
#include <stdlib.h>

enum { STEPS = 5, ROWS = 30, COLUMNS = 40 };

static double values[STEPS * ROWS * COLUMNS];

static void check(int status) {
    if (status) exit(1);
}

static void use(const char *name, int format) {
    int file, dimensions[3], field, grid;
    check(nc_create(name, format, &file));
    check(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    check(nc_def_dim(file, "y", ROWS, &dimensions[1]));
    check(nc_def_dim(file, "x", COLUMNS, &dimensions[2]));
    check(nc_def_var(file, "grid", NC_SHORT, 2, &dimensions[1], &grid));
    check(nc_def_var(file, "field", NC_FLOAT, 3, dimensions, &field));
    check(nc_enddef(file));
    check(nc_put_var_double(file, grid, values));
    for (size_t step = 0; step < STEPS; step++)
        check(nc_put_vara_double(file, field, (size_t[]){step, 0, 0}, (size_t[]){1, ROWS, COLUMNS}, values));
    check(nc_get_vars_double(file, field, (size_t[]){1, 2, 3}, (size_t[]){2, 7, 9}, (ptrdiff_t[]){3, 4, 1}, values));
    for (int i = 0; i < 3; i++) check(nc_get_var1_double(file, grid, (size_t[]){4, 6}, values));
    check(nc_close(file));
}

/* Two variables of different ranks and types trade names after they were written. */
static void swap_names(const char *name, int format) {
    int file, dimensions[2], row, grid;
    check(nc_create(name, format, &file));
    check(nc_def_dim(file, "y", ROWS, &dimensions[0]));
    check(nc_def_dim(file, "x", COLUMNS, &dimensions[1]));
    check(nc_def_var(file, "a", NC_SHORT, 1, &dimensions[1], &row));
    check(nc_def_var(file, "b", NC_FLOAT, 2, dimensions, &grid));
    check(nc_enddef(file));
    check(nc_put_var_double(file, row, values));
    check(nc_put_var_double(file, grid, values));
    check(nc_redef(file));
    check(nc_rename_var(file, row, "c"));
    check(nc_rename_var(file, grid, "a"));
    check(nc_rename_var(file, row, "b"));
    check(nc_rename_var(file, grid, "last"));
    check(nc_enddef(file));
    check(nc_get_var_double(file, grid, values));
    check(nc_close(file));
}

/* Makes a file anew. Its variable "whole" is written at once, and "part" by a list of counts. */
static void make(const char *name, nc_type type, int rank, size_t length) {
    int file, dimension, whole, part;
    check(nc_create(name, NC_64BIT_OFFSET, &file));
    check(nc_def_dim(file, "x", length, &dimension));
    check(nc_def_var(file, "whole", type, rank, (int[]){dimension, dimension}, &whole));
    check(nc_def_var(file, "part", type, rank, (int[]){dimension, dimension}, &part));
    check(nc_enddef(file));
    check(nc_put_var_double(file, whole, values));
    check(nc_put_vara_double(file, part, (size_t[]){0, 0}, (size_t[]){3, 5}, values));
    check(nc_close(file));
}

int main(void) {
    make("longer.nc", NC_FLOAT, 2, 10), make("longer.nc", NC_FLOAT, 2, 20);
    make("wider.nc", NC_SHORT, 2, 10), make("wider.nc", NC_DOUBLE, 2, 10);
    make("deeper.nc", NC_FLOAT, 1, 10), make("deeper.nc", NC_FLOAT, 2, 10);
    swap_names("swapped-classic.nc", NC_64BIT_OFFSET);
    swap_names("swapped-hdf5.nc", NC_NETCDF4);
    use("classic.nc", NC_64BIT_OFFSET);
    use("hdf5.nc", NC_NETCDF4);
    return 0;
}
