/* Faults of netCDF programs, run as PROGRAM FAULT [cured]. PROGRAM make FAULT first writes in.nc. */
#include <netcdf.h>

#include "workload.h"

enum { STEPS = 2000, WIDTH = 4096, TIMES = 0, FIELD = 1 };

#define NC(call) MUST((call) == NC_NOERR)

static float values[STEPS][WIDTH];
static int ncid, varid, cured, defines_first;
static size_t large_buffer = MIB;

static void apply_cure(void) { CURE; }

static void create_file(const char *name, int format) {
    NC(nc__create(name, format, 0, &large_buffer, &ncid));
    NC(nc_set_fill(ncid, NC_NOFILL, NULL));
}

static void define(size_t steps, size_t width) {
    int dimensions[2];
    NC(nc_def_dim(ncid, "step", steps, &dimensions[0]));
    NC(nc_def_dim(ncid, "x", width, &dimensions[1]));
    NC(nc_def_var(ncid, "times", NC_FLOAT, 1, dimensions, &varid));
    NC(nc_def_var(ncid, "field", NC_FLOAT, 2, dimensions, &varid));
}

static void put(size_t step, size_t steps, size_t width) {
    NC(nc_put_vara_float(ncid, FIELD, (size_t[]){step, 0}, (size_t[]){steps, width}, values[0]));
}

static void make(void) {
    create_file("in.nc", NC_64BIT_OFFSET);
    define(NC_UNLIMITED, WIDTH);
    NC(nc_enddef(ncid));
    put(0, STEPS, WIDTH);
}

static void add_notes(int count) {
    for (int i = 0; i < count; i++) {
        char name[16];
        snprintf(name, sizeof name, "note%d", i);
        if (!defines_first) NC(nc_redef(ncid));
        NC(nc_put_att_text(ncid, FIELD, name, 4, "note"));
        if (!defines_first) NC(nc_enddef(ncid));
    }
}

static void annotate(int format, int notes) {
    create_file("out.nc", format);
    define(STEPS, WIDTH);
    if (defines_first) add_notes(notes);
    apply_cure();
    if (!cured || defines_first) NC(nc_enddef(ncid));
    put(0, STEPS, WIDTH);
    if (!defines_first) add_notes(notes);
}

/* Adds attributes to a file whose header has no room. */
static void header(void) { annotate(NC_64BIT_OFFSET, 3); }

/* netCDF-4 rewrites its metadata each time that it leaves define mode. */
static void redefining(void) { annotate(NC_NETCDF4, 400); }

/* Writes a variable twice. In a classic file, netCDF reads what it is about to replace. */
static void overwriting(void) {
    create_file("out.nc", FLAG ? FLAG : NC_64BIT_OFFSET);
    define(STEPS, WIDTH);
    NC(nc_enddef(ncid));
    for (int i = 0; i < 2; i++) put(0, STEPS, WIDTH);
}

/* Writes every second row of a variable that starts in the middle of a block. */
static void misaligned(void) {
    apply_cure();
    create_file("out.nc", NC_NETCDF4);
    define(1024, 24 * KIB);
    for (size_t row = 1; row < 1024; row += 2) put(row, 1, 24 * KIB);
}

static void make_variables(void) {
    create_file("in.nc", NC_NETCDF4);
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof name, "v%d", i);
        NC(nc_def_var(ncid, name, NC_FLOAT, 0, NULL, &varid));
    }
}

static void many_variables(void) { NC(nc_open("in.nc", NC_NOWRITE | FLAG, &ncid)); }

/* Reads every second value. Cured, it reads all. */
static void strides(void) {
    size_t start[] = {0, 0}, steps = 400;
    NC(nc__open("in.nc", NC_NOWRITE, &large_buffer, &ncid));
    if (cured) NC(nc_get_vara_float(ncid, FIELD, start, (size_t[]){steps, WIDTH}, values[0]));
    if (!cured) NC(nc_get_vars_float(ncid, FIELD, start, (size_t[]){steps, WIDTH / 2}, (ptrdiff_t[]){1, 2}, values[0]));
}

/* Writes every second value. Cured, it reads all and writes all. */
static void strided_writes(void) {
    create_file("out.nc", NC_64BIT_OFFSET);
    define(400, WIDTH);
    NC(nc_enddef(ncid));
    if (cured) NC(nc_get_var_float(ncid, FIELD, values[0]));
    if (cured) put(0, 400, WIDTH);
    if (!cured)
        NC(nc_put_vars_float(ncid, FIELD, (size_t[]){0, 0}, (size_t[]){400, WIDTH / 2}, (ptrdiff_t[]){1, 2},
                             values[0]));
}

static void read_through(size_t buffer, int variable) {
    NC(nc__open("in.nc", NC_NOWRITE, &buffer, &ncid));
    NC(nc_get_var_float(ncid, variable, values[0]));
}

/* The default buffer depends on the file system, so these name that of a local disk. */
enum { SMALL_BUFFER = 8 * KIB };

/* Reads the times, which lie between the fields. */
static void records(void) { read_through(SMALL_BUFFER, TIMES); }

static void buffered_records(void) { read_through(large_buffer, TIMES); }

static void small_buffer(void) { read_through(cured ? 1 << 20 : SMALL_BUFFER, FIELD); }

static void fill_and_write(int format, size_t steps) {
    create_file("out.nc", format);
    NC(nc_set_fill(ncid, NC_FILL, NULL));
    apply_cure();
    define(steps, MIB);
    NC(nc_enddef(ncid));
    for (size_t step = 0; step < 10; step++) put(step, 1, MIB);
}

static void filling(void) { fill_and_write(NC_NETCDF4, 10); }

static void classic_filling(void) { fill_and_write(NC_64BIT_OFFSET, 10); }

static void record_filling(void) { fill_and_write(NC_64BIT_OFFSET, NC_UNLIMITED); }

static void write_chunks(size_t steps, size_t width, int level) {
    create_file("out.nc", NC_NETCDF4);
    define(512, level ? WIDTH / 32 : WIDTH);
    NC(nc_def_var_chunking(ncid, varid, NC_CHUNKED, (size_t[]){steps, width}));
    NC(nc_set_var_chunk_cache(ncid, varid, MIB, 521, 0.75));
    if (level) NC(nc_def_var_deflate(ncid, varid, 1, 1, level));
    apply_cure();
    put(0, 512, level ? WIDTH / 32 : WIDTH);
}

static void tiny_chunks(void) { write_chunks(1, 128, 0); }

/* Reads strips that cross all chunks, with room for few. */
static void small_cache(void) {
    write_chunks(32, WIDTH, 0);
    for (size_t x = 0; x < WIDTH; x += 256)
        NC(nc_get_vara_float(ncid, varid, (size_t[]){0, x}, (size_t[]){512, 256}, values[0]));
}

static void high_level(void) {
    for (int i = 0; i < MIB; i++) ((char *)values)[i] = rand() % 4;
    write_chunks(512, WIDTH / 32, 9);
}

static void noise(void) {
    for (unsigned i = 0; i < 8 * MIB; i++) ((char *)values)[i] = i * 2654435761u * i >> 24;
    create_file("out.nc", NC_NETCDF4);
    define(512, WIDTH);
    if (!cured) NC(nc_def_var_deflate(ncid, varid, 0, 1, 4));
    NC(nc_set_var_chunk_cache(ncid, varid, MIB, 521, 0.75));
    put(0, 512, WIDTH);
}

int main(int argc, char **argv) {
    cured = CURED, defines_first = CURED_BY("Define all");
    clock_t began = clock();
    if (IS(make)) !strcmp(argv[2], "many_variables") ? make_variables() : make();
    RUN(redefining), RUN(overwriting), RUN(misaligned), RUN(many_variables), RUN(noise);
    RUN(header), RUN(strides), RUN(strided_writes), RUN(records), RUN(buffered_records), RUN(small_buffer);
    RUN(filling), RUN(classic_filling), RUN(record_filling), RUN(tiny_chunks), RUN(small_cache), RUN(high_level);
    NC(nc_close(ncid));
    print_cpu_time(began);
    return 0;
}
