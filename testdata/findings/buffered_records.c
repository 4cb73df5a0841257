/* Reads the times of a classic netCDF file through a large buffer. Run it with "make" first. */
#include <netcdf.h>

enum { RECORDS = 2000, WIDTH = 8192 };
static double times[RECORDS];
static float field[WIDTH];

int main(int argc, char **argv) {
    int file, dimensions[2], time, values;
    (void)argv;
    if (argc == 1) {
        if (nc__open("in.nc", NC_NOWRITE, &(size_t){1 << 20}, &file) || nc_get_var_double(file, 0, times)) return 1;
        return nc_close(file);
    }
    nc_create("in.nc", NC_64BIT_OFFSET, &file);
    nc_set_fill(file, NC_NOFILL, NULL);
    nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]);
    nc_def_dim(file, "x", WIDTH, &dimensions[1]);
    nc_def_var(file, "time", NC_DOUBLE, 1, dimensions, &time);
    nc_def_var(file, "field", NC_FLOAT, 2, dimensions, &values);
    nc_enddef(file);
    for (size_t i = 0; i < RECORDS; i++) {
        nc_put_var1_double(file, time, &i, times);
        nc_put_vara_float(file, values, (size_t[]){i, 0}, (size_t[]){1, WIDTH}, field);
    }
    return nc_close(file);
}
