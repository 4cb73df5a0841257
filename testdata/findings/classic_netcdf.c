/* The faults of classic netCDF files, run as PROGRAM make|use FAULT [cured].
 *   header:  adds attributes to a file whose header has no room. Cured, it has room.
 *   strides: reads every second value. Cured, it reads all.
 *   records: reads the times, which lie between the fields. Cured, their dimension has a fixed length. */
#include <netcdf.h>
#include <string.h>

#include "workload.h"

enum { STEPS = 2000, WIDTH = 4096, TIMES = 0, FIELD = 1, STRIDED_STEPS = 400 };

#define NC(call) MUST((call) == NC_NOERR)

static void make(int unlimited, size_t room) {
    int file, dimensions[2], variable;
    NC(nc_create("classic.nc", NC_64BIT_OFFSET, &file));
    NC(nc_set_fill(file, NC_NOFILL, NULL));
    NC(nc_def_dim(file, "step", unlimited ? NC_UNLIMITED : STEPS, &dimensions[0]));
    NC(nc_def_dim(file, "x", WIDTH, &dimensions[1]));
    NC(nc_def_var(file, "times", NC_FLOAT, 1, dimensions, &variable));
    NC(nc_def_var(file, "field", NC_FLOAT, 2, dimensions, &variable));
    NC(nc__enddef(file, room, 4, 0, 4));
    NC(nc_put_vara_float(file, FIELD, (size_t[]){0, 0}, (size_t[]){STEPS, WIDTH},
                         zeros(STEPS * WIDTH * sizeof(float))));
    NC(nc_close(file));
}

int main(int argc, char **argv) {
    const char *fault = argv[2];
    int cured = argc > 3, file;
    if (!strcmp(argv[1], "make")) {
        make(!strcmp(fault, "records") && !cured, cured ? 65536 : 0);
        return 0;
    }
    float *values = zeros(STEPS * WIDTH * sizeof(float));
    size_t start[] = {0, 0}, buffer = strcmp(fault, "strides") ? NC_SIZEHINT_DEFAULT : MIB;
    NC(nc__open("classic.nc", NC_WRITE, &buffer, &file));
    clock_t began = clock();
    if (!strcmp(fault, "header")) {
        for (char name[] = "a"; name[0] < 'c'; name[0]++) {
            NC(nc_redef(file));
            NC(nc_put_att_text(file, FIELD, name, 4, "note"));
            NC(nc_enddef(file));
        }
    } else if (!strcmp(fault, "records")) {
        NC(nc_get_var_float(file, TIMES, values));
    } else if (cured) {
        NC(nc_get_vara_float(file, FIELD, start, (size_t[]){STRIDED_STEPS, WIDTH}, values));
    } else {
        NC(nc_get_vars_float(file, FIELD, start, (size_t[]){STRIDED_STEPS, WIDTH / 2}, (ptrdiff_t[]){1, 2}, values));
    }
    print_cpu_time(began);
    return nc_close(file);
}
