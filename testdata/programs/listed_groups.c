/* Writes a variable in a group of each of two netCDF-4 files, and then reads the first one back 300 times. It finds
 * that group by listing, and netCDF gives it the number that the group of the second file had. */
#include "ledger.h"
#include <netcdf.h>

enum { LENGTH = 10000, READS = 300 };
static float values[LENGTH];

static void write_file(const char *name, const char *group_name, const char *variable_name) {
    int file, group, dimension, variable;
    MUST(!nc_create(name, NC_NETCDF4, &file) && !nc_def_grp(file, group_name, &group));
    MUST(!nc_def_dim(group, "x", LENGTH, &dimension));
    MUST(!nc_def_var(group, variable_name, NC_FLOAT, 1, &dimension, &variable));
    MUST(!nc_put_var_float(group, variable, values) && !nc_close(file));
}

int main(void) {
    int file, group;
    char name[NC_MAX_NAME + 1];
    write_file("first.nc", "ocean", "salt");
    write_file("second.nc", "air", "heat");
    MUST(!nc_open("first.nc", NC_NOWRITE, &file) && !nc_inq_grps(file, NULL, &group));
    MUST(!nc_inq_varname(group, 0, name));
    for (int i = 0; i < READS; i++) MUST(!nc_get_var_float(group, 0, values));
    return nc_close(file);
}
