/* Faults of serial HDF5 programs, run as PROGRAM FAULT [cured]. PROGRAM make FAULT first writes in.h5. */
#include <hdf5.h>

#include "workload.h"

enum { ROWS = 16, COLUMNS = 256 * KIB, MEMBERS = 4000 };

static hid_t fapl, dcpl, dapl, file;
static char values[ROWS][COLUMNS];
static int cured;

/* The cure follows the fault's own settings, and so replaces them. */
static void open_file(const char *name, int is_new) {
    CURE;
    file = is_new ? H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, fapl) : H5Fopen(name, H5F_ACC_RDONLY, fapl);
    MUST(file >= 0);
}

static const char *numbered(int number) {
    static char name[32];
    snprintf(name, sizeof name, "member%06d", number);
    return name;
}

static hid_t define(int number, hid_t type, hsize_t rows, hsize_t columns) {
    hsize_t shape[] = {rows, columns}, limit[] = {H5S_UNLIMITED, H5S_UNLIMITED};
    hid_t space = H5Screate_simple(2, shape, H5Pget_layout(dcpl) == H5D_CHUNKED ? limit : NULL);
    return H5Dcreate2(file, numbered(number), type, space, H5P_DEFAULT, dcpl, dapl);
}

static void write_all(hid_t dataset) {
    MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
}

/* Moves one block after another, until they have covered the dataset. */
static void move_blocks(hid_t dataset, hsize_t rows, hsize_t columns, int writes) {
    hsize_t block[] = {rows, columns};
    hid_t disk = H5Dget_space(dataset), memory = H5Screate_simple(2, block, NULL);
    for (hsize_t row = 0; row < ROWS; row += rows) {
        for (hsize_t column = 0; column < COLUMNS; column += columns) {
            H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){row, column}, NULL, block, NULL);
            MUST((writes ? H5Dwrite(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, values)
                         : H5Dread(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, values)) >= 0);
        }
    }
}

static hid_t chunked(hsize_t rows, hsize_t columns) {
    H5Pset_chunk(dcpl, 2, (hsize_t[]){rows, columns});
    open_file("out.h5", 1);
    return define(0, H5T_NATIVE_CHAR, ROWS, COLUMNS);
}

/* Reads columns across chunks that are rows. */
static void rereading(void) {
    hid_t dataset = chunked(1, COLUMNS);
    write_all(dataset);
    move_blocks(dataset, ROWS, COLUMNS / 32, 0);
}

/* Writes rows across chunks that are columns. */
static void rewriting(void) { move_blocks(chunked(ROWS, COLUMNS / ROWS), 1, COLUMNS, 1); }

/* The same in a file that is gone when the run ends. Cured, it can write whole chunks. */
static void scratch(void) {
    hid_t dataset = chunked(ROWS, COLUMNS / ROWS);
    MUST(unlink("out.h5") == 0);
    move_blocks(dataset, cured ? ROWS : 1, cured ? COLUMNS / ROWS : COLUMNS, 1);
}

/* Writes a few values into each of many large chunks. */
static void empty_chunks(void) {
    H5Pset_chunk(dcpl, 2, (hsize_t[]){ROWS, COLUMNS / 8});
    open_file("out.h5", 1);
    for (int i = 0; i < 100; i++) {
        hid_t dataset = define(i, H5T_NATIVE_CHAR, ROWS, 10);
        write_all(dataset);
        H5Dclose(dataset);
    }
}

/* HDF5 fills datasets of which the program then writes every value. */
static void filling(void) {
    H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(dcpl, H5D_FILL_TIME_ALLOC);
    open_file("out.h5", 1);
    for (int i = 0; i < 32; i++) move_blocks(define(i, H5T_NATIVE_CHAR, ROWS, COLUMNS), ROWS / 4, COLUMNS, 1);
}

/* Writes every second row of a dataset that starts in the middle of a block. */
static void misaligned(void) {
    hsize_t row[] = {1, 96 * KIB};
    open_file("out.h5", 1);
    hid_t dataset = define(0, H5T_NATIVE_CHAR, 1024, row[1]), disk = H5Dget_space(dataset);
    for (hsize_t i = 1; i < 1024; i += 2) {
        H5Sselect_hyperslab(disk, H5S_SELECT_SET, (hsize_t[]){i, 0}, NULL, row, NULL);
        MUST(H5Dwrite(dataset, H5T_NATIVE_CHAR, H5Screate_simple(2, row, NULL), disk, H5P_DEFAULT, values) >= 0);
    }
}

/* Flushes after making each dataset, and writes them later. Cured, it makes them all before it flushes. */
static void resizing(void) {
    H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY);
    open_file("out.h5", 1);
    for (int pass = 0; pass < 1 + cured; pass++) {
        for (int i = 0; i < 40; i++) {
            if (pass == 0) define(i, H5T_NATIVE_CHAR, ROWS, COLUMNS);
            if (pass == cured) H5Fflush(file, H5F_SCOPE_LOCAL);
        }
    }
}

static void noise(void) {
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i / COLUMNS][i % COLUMNS] = i * 2654435761u * i >> 24;
    H5Pset_chunk(dcpl, 2, (hsize_t[]){ROWS, COLUMNS});
    if (!cured) H5Pset_deflate(dcpl, 4);
    open_file("out.h5", 1);
    for (int i = 0; i < 2; i++) write_all(define(i, H5T_NATIVE_CHAR, ROWS, COLUMNS));
}

static void high_level(void) {
    for (int i = 0; i < COLUMNS; i++) values[0][i] = rand() % 4;
    H5Pset_chunk(dcpl, 2, (hsize_t[]){1, COLUMNS});
    open_file("out.h5", 1);
    if (!cured) H5Pset_deflate(dcpl, 9);
    write_all(define(0, H5T_NATIVE_CHAR, 1, COLUMNS));
}

/* HDF5 has no quick way from characters to big-endian floats. Cured, the program swaps the bytes itself. */
static void converting(void) {
    open_file("out.h5", 1);
    hid_t dataset = define(0, H5T_IEEE_F32BE, ROWS / 4, COLUMNS);
    unsigned *words = zeros(sizeof values);
    for (int i = 0; i < ROWS / 4 * COLUMNS; i++) {
        union {
            float value;
            unsigned word;
        } number = {values[i / COLUMNS][i % COLUMNS] = 1};
        words[i] = __builtin_bswap32(number.word);
    }
    if (cured) MUST(H5Dwrite(dataset, H5Dget_type(dataset), H5S_ALL, H5S_ALL, H5P_DEFAULT, words) >= 0);
    if (!cured) write_all(dataset);
}

/* Joins one hyperslab for each value. Cured, it selects them all as points. */
static void selecting(void) {
    enum { POINTS = 6000 };
    static hsize_t points[POINTS][2];
    open_file("out.h5", 1);
    hid_t dataset = define(0, H5T_NATIVE_CHAR, 1, COLUMNS), disk = H5Dget_space(dataset);
    write_all(dataset);
    for (int i = 0; i < POINTS; i++) {
        points[i][1] = 4 * i + rand() % 3;
        if (!cured)
            H5Sselect_hyperslab(disk, i ? H5S_SELECT_OR : H5S_SELECT_SET, points[i], NULL, (hsize_t[]){1, 1}, NULL);
    }
    if (cured) H5Sselect_elements(disk, H5S_SELECT_SET, POINTS, points[0]);
    hid_t memory = H5Screate_simple(1, (hsize_t[]){POINTS}, NULL);
    MUST(H5Dread(dataset, H5T_NATIVE_CHAR, memory, disk, H5P_DEFAULT, values) >= 0);
}

/* HDF5's oldest format keeps an object's attributes in a list. */
static void attributes(void) {
    H5Pset_libver_bounds(fapl, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    open_file("out.h5", 1);
    hid_t group = H5Gcreate2(file, "notes", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT), scalar = H5Screate(H5S_SCALAR);
    for (int i = 0; i < 6000; i++) {
        hid_t attribute = H5Acreate2(group, numbered(i), H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT);
        MUST(H5Awrite(attribute, H5T_NATIVE_INT, &i) >= 0);
        H5Aclose(attribute);
    }
}

static void make_groups(const char *name) {
    H5Pset_libver_bounds(fapl, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    open_file(name, 1);
    for (int i = 0; i < MEMBERS; i++) H5Gclose(H5Gcreate2(file, numbered(i), H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
}

static void many_groups(void) { make_groups("out.h5"); }

static void visiting(void) {
    open_file("in.h5", 0);
    for (int i = 0; i < MEMBERS; i++) MUST(H5Gclose(H5Gopen2(file, numbered(i), H5P_DEFAULT)) >= 0);
}

static herr_t count(hid_t group, const char *name, const H5L_info_t *link, void *listed) {
    ++*(int *)listed;
    return 0;
}

/* Asks for a group's members by their numbers. Cured, it iterates. */
static void listing(void) {
    char name[32];
    int listed = 0;
    H5Pset_fapl_core(fapl, MIB, 0);
    open_file("in.h5", 0);
    hid_t group = H5Gopen2(file, "/", H5P_DEFAULT);
    if (cured) H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, count, &listed);
    for (int i = 0; i < MEMBERS && !cured; i++) listed += H5Gget_objname_by_idx(group, i, name, sizeof name) > 0;
    MUST(listed == MEMBERS);
}

int main(int argc, char **argv) {
    fapl = H5Pcreate(H5P_FILE_ACCESS), dcpl = H5Pcreate(H5P_DATASET_CREATE), dapl = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_fclose_degree(fapl, H5F_CLOSE_STRONG);
    H5Pset_chunk_cache(dapl, 521, MIB, 0.75);
    cured = CURED;
    clock_t began = clock();
    if (IS(make)) make_groups("in.h5");
    RUN(rereading), RUN(rewriting), RUN(empty_chunks), RUN(filling), RUN(high_level), RUN(converting);
    RUN(selecting), RUN(attributes), RUN(many_groups), RUN(visiting), RUN(listing);
    RUN(scratch), RUN(misaligned), RUN(resizing), RUN(noise);
    MUST(H5Fclose(file) >= 0);
    print_cpu_time(began);
    return 0;
}
