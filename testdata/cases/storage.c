/* Writes a compressed dataset with each kind of chunk index, and prints as JSON how each file should be described. */
#include <hdf5.h>
#include <stdio.h>
#include <unistd.h>

enum { ROWS = 600, COLUMNS = 500 };
static int values[ROWS][COLUMNS];

static void write_file(const char *name, H5F_libver_t format, int unlimited, hsize_t chunk_rows) {
    hsize_t shape[] = {ROWS, COLUMNS}, chunk[] = {chunk_rows, COLUMNS};
    hsize_t most[] = {unlimited > 0 ? H5S_UNLIMITED : ROWS, unlimited > 1 ? H5S_UNLIMITED : COLUMNS};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_libver_bounds(access, format, H5F_LIBVER_LATEST);
    H5Pset_chunk(layout, 2, chunk);
    H5Pset_deflate(layout, 2);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, access), space = H5Screate_simple(2, shape, most);
    hid_t dataset = H5Dcreate2(file, "values", H5T_NATIVE_INT, space, H5P_DEFAULT, layout, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    H5Dflush(dataset);
    size_t cache_bytes, cache_slots;
    H5Pget_chunk_cache(H5Dget_access_plist(dataset), &cache_slots, &cache_bytes, &(double){0});
    if (chunk_rows == 1)
        unlink(name);
    else
        printf("\"%s\": {\"shape\": [%d, %d], \"element_bytes\": 4, \"layout\": \"chunked\", "
               "\"chunk_shape\": [%d, %d], \"filters\": [{\"name\": \"deflate\", \"level\": 2}], "
               "\"stored_bytes\": %d, \"stored_chunks\": %d, \"filled\": false, "
               "\"chunk_cache_bytes\": %zu, \"chunk_cache_slots\": %zu, "
               "\"read_selection\": null, \"typical_read\": null, \"write_selection\": [%d, %d], "
               "\"typical_write\": {\"kind\": \"regular\", \"start\": [0, 0], \"stride\": [1, 1], "
               "\"count\": [1, 1], \"block\": [%d, %d], \"elements\": %d, \"pieces\": 1}},\n",
               name, ROWS, COLUMNS, (int)chunk_rows, COLUMNS, (int)H5Dget_storage_size(dataset),
               (int)(ROWS / chunk_rows), cache_bytes, cache_slots, ROWS, COLUMNS, ROWS, COLUMNS, ROWS * COLUMNS);
    H5Dclose(dataset);
    H5Fclose(file);
}

int main(void) {
    for (int i = 0; i < ROWS * COLUMNS; i++) values[i / COLUMNS][i % COLUMNS] = i;
    puts("{");
    write_file("old.h5", H5F_LIBVER_EARLIEST, 0, 2);
    write_file("single.h5", H5F_LIBVER_LATEST, 0, ROWS);
    write_file("fixed.h5", H5F_LIBVER_LATEST, 0, 2);
    write_file("extensible.h5", H5F_LIBVER_LATEST, 1, 2);
    write_file("tree.h5", H5F_LIBVER_LATEST, 2, 2);
    write_file("deleted.h5", H5F_LIBVER_LATEST, 0, 1);
    puts("\"deleted.h5\": null}");
    return 0;
}
