/* Faults of parallel netCDF-4 and PnetCDF programs, run as PROGRAM FAULT [cured]. Each rank has a piece of every row.
 */
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
#include <pnetcdf.h>

#include "workload.h"

enum { ROWS = 512, PIECE = 32 * KIB, SMALL_PIECE = KIB };

#define NC(call) MUST((call) == NC_NOERR)

static signed char values[ROWS * PIECE];
static int ncid, varid, dimensions[2], cured;

static void apply_cure(void) { CURE; }

static void independent(void) {
    NC(nc_create_par("out.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &ncid));
    NC(nc_set_fill(ncid, NC_NOFILL, NULL));
    NC(nc_def_dim(ncid, "row", ROWS, &dimensions[0]));
    NC(nc_def_dim(ncid, "x", ranks * PIECE, &dimensions[1]));
    NC(nc_def_var(ncid, "field", NC_BYTE, 2, dimensions, &varid));
    NC(nc_enddef(ncid));
    apply_cure();
    size_t rows = cured ? ROWS : 1;
    for (size_t row = 0; row < ROWS; row += rows)
        NC(nc_put_vara_schar(ncid, varid, (size_t[]){row, rank * PIECE}, (size_t[]){rows, PIECE}, values));
    NC(nc_close(ncid));
}

static void define(int piece) {
    NC(ncmpi_create(MPI_COMM_WORLD, "out.nc", NC_64BIT_DATA, MPI_INFO_NULL, &ncid));
    NC(ncmpi_def_dim(ncid, "row", ROWS, &dimensions[0]));
    NC(ncmpi_def_dim(ncid, "x", ranks * piece, &dimensions[1]));
    NC(ncmpi_def_var(ncid, "field", NC_BYTE, 2, dimensions, &varid));
}

#define PART(row, rows, piece) ncid, varid, (MPI_Offset[]){row, rank * piece}, (MPI_Offset[]){rows, piece}, values

static void pnetcdf_independent(void) {
    define(PIECE);
    NC(ncmpi_enddef(ncid));
    if (cured) NC(ncmpi_put_vara_schar_all(PART(0, ROWS, PIECE)));
    NC(ncmpi_begin_indep_data(ncid));
    for (int row = 0; row < ROWS && !cured; row++) NC(ncmpi_put_vara_schar(PART(row, 1, PIECE)));
    NC(ncmpi_close(ncid));
}

static void pnetcdf_rows(void) {
    define(SMALL_PIECE);
    NC(ncmpi_enddef(ncid));
    for (int row = 0; row < ROWS; row++)
        NC(cured ? ncmpi_iput_vara_schar(PART(row, 1, SMALL_PIECE), NULL)
                 : ncmpi_put_vara_schar_all(PART(row, 1, SMALL_PIECE)));
    NC(ncmpi_wait_all(ncid, NC_REQ_ALL, NULL, NULL));
    NC(ncmpi_close(ncid));
}

/* Each attribute is longer than the room that PnetCDF leaves in a header. */
static void pnetcdf_header(void) {
    define(SMALL_PIECE);
    if (cured) apply_cure();
    if (!cured) NC(ncmpi_enddef(ncid));
    NC(ncmpi_put_vara_schar_all(PART(0, ROWS, SMALL_PIECE)));
    for (char name[] = "a"; name[0] < 'k'; name[0]++) {
        NC(ncmpi_redef(ncid));
        NC(ncmpi_put_att_text(ncid, varid, name, KIB, (char *)values));
        NC(ncmpi_enddef(ncid));
    }
    NC(ncmpi_close(ncid));
}

static void pnetcdf_filling(void) {
    define(PIECE);
    if (!cured) NC(ncmpi_set_fill(ncid, NC_FILL, NULL));
    NC(ncmpi_enddef(ncid));
    NC(ncmpi_put_vara_schar_all(PART(0, ROWS, PIECE)));
    NC(ncmpi_close(ncid));
}

/* One rank writes every second row of a variable that starts in the middle of a block. */
static void pnetcdf_misaligned(void) {
    define(3 * PIECE);
    if (cured) apply_cure();
    if (!cured) NC(ncmpi_enddef(ncid));
    NC(ncmpi_begin_indep_data(ncid));
    for (int row = 1; row < ROWS; row += 2) NC(ncmpi_put_vara_schar(PART(row, 1, 3 * PIECE)));
    NC(ncmpi_close(ncid));
}

int main(int argc, char **argv) {
    start_mpi();
    cured = CURED;
    RUN(independent), RUN(pnetcdf_independent), RUN(pnetcdf_rows), RUN(pnetcdf_header), RUN(pnetcdf_misaligned);
    RUN(pnetcdf_filling);
    return MPI_Finalize();
}
