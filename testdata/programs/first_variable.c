/* Reads a small variable: the one with a name, or else the first. Usage: first_variable FILE [NAME] */
#include <netcdf.h>

int main(int argc, char **argv) {
    int file, variable = 0;
    double values[100];
    if (nc_open(argv[1], NC_NOWRITE, &file) || (argc > 2 && nc_inq_varid(file, argv[2], &variable))) return 1;
    int status = nc_get_var_double(file, variable, values);
    return status || nc_close(file);
}
