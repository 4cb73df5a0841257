/* "write" makes a netCDF file of each format, and "read" reads the second variable of each by its number alone. */
#include "ledger.h"
#include <netcdf.h>
#include <string.h>

enum { VALUES = 100000 };
static float data[VALUES];

static void write_file(const char *name, int format) {
    int file, dimension, first, second;
    MUST(!nc_create(name, format, &file));
    nc_def_dim(file, "station", VALUES, &dimension);
    nc_put_att_text(file, NC_GLOBAL, "title", 5, "rains");
    nc_def_var(file, "wind", NC_FLOAT, 1, &dimension, &first);
    nc_put_att_short(file, first, "range", NC_SHORT, 3, (short[]){0, 1, 2});
    nc_def_var(file, "rainfall", NC_FLOAT, 1, &dimension, &second);
    nc_enddef(file);
    MUST(!nc_put_var_float(file, second, data) && !nc_close(file));
}

static void read_file(const char *name) {
    int file;
    MUST(!nc_open(name, NC_NOWRITE, &file) && !nc_get_var_float(file, 1, data) && !nc_close(file));
}

int main(int argc, char **argv) {
    const char *names[] = {"cdf1.nc", "cdf2.nc", "cdf5.nc", "hdf5.nc"};
    const int formats[] = {0, NC_64BIT_OFFSET, NC_64BIT_DATA, NC_NETCDF4};
    MUST(argc == 2);
    for (int i = 0; i < 4; i++) strcmp(argv[1], "write") ? read_file(names[i]) : write_file(names[i], formats[i]);
    return 0;
}
