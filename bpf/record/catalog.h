/* Code generated from symbols/catalog and aggregate/profile. DO NOT EDIT. */
#pragma once

enum {
    EFFECT_BLOCK_SIZE = 51,
    EFFECT_CLOSE = 19,
    EFFECT_COLLECT = 46,
    EFFECT_COMBINE = 8,
    EFFECT_CONTROL = 43,
    EFFECT_CONVERSION = 10,
    EFFECT_CPP_STREAM = 12,
    EFFECT_DATASET = 6,
    EFFECT_DATASPACE = 7,
    EFFECT_DUPLICATE = 30,
    EFFECT_ENTER_RING = 47,
    EFFECT_EXCLUDE = 35,
    EFFECT_FILTER = 9,
    EFFECT_FINALIZE = 26,
    EFFECT_FLUSH = 5,
    EFFECT_FOUND = 4,
    EFFECT_GRID = 36,
    EFFECT_GROUP_CHILD = 50,
    EFFECT_INCLUDE = 34,
    EFFECT_INIT = 25,
    EFFECT_LINK = 17,
    EFFECT_LOCK = 42,
    EFFECT_MAP = 39,
    EFFECT_MEMBERS = 31,
    EFFECT_NODE_SPLIT = 33,
    EFFECT_NONE = 0,
    EFFECT_OPEN = 1,
    EFFECT_OPEN_ANONYMOUS = 2,
    EFFECT_OPEN_UNIT = 15,
    EFFECT_OPEN_UNNAMED = 3,
    EFFECT_PERSISTENT = 28,
    EFFECT_REFUSAL = 22,
    EFFECT_RELEASE = 21,
    EFFECT_RENAME = 40,
    EFFECT_REQUEST = 27,
    EFFECT_RETAIN = 20,
    EFFECT_SET_UP_RING = 48,
    EFFECT_SPLIT = 32,
    EFFECT_STANDARD_STREAM = 11,
    EFFECT_START = 29,
    EFFECT_STATEMENT = 13,
    EFFECT_SUBGRID = 37,
    EFFECT_SUBMIT = 45,
    EFFECT_SYMLINK = 41,
    EFFECT_SYNC_MAPPING = 44,
    EFFECT_TRANSFER_MODE = 23,
    EFFECT_UNIT = 14,
    EFFECT_UNKNOWN_GROUP = 38,
    EFFECT_UNWOUND = 24,
    EFFECT_VARIABLE = 18,
    EFFECT_VIEW = 16,
    EFFECT_WAIT_CHILD = 49,
    FLAG_BY_ID_TYPE = 256,
    FLAG_COLLECTIVE = 1,
    FLAG_COMMUNICATES = 67108864,
    FLAG_COMPLETES = 262144,
    FLAG_DATA = 32768,
    FLAG_ENTRY_ONLY = 4,
    FLAG_FILE_NAME = 8,
    FLAG_FILE_ONLY = 16,
    FLAG_HANDLE_POINTER = 32,
    FLAG_ITERATES = 16384,
    FLAG_MESSAGE = 2048,
    FLAG_NONBLOCKING = 131072,
    FLAG_OFFSET_POINTER = 64,
    FLAG_ONLY_IF_BUSY = 512,
    FLAG_RANGES = 4096,
    FLAG_READS = 4194304,
    FLAG_RECEIVES = 33554432,
    FLAG_REGION = 134217728,
    FLAG_RUNTIME = 8192,
    FLAG_SCREENED = 2097152,
    FLAG_SELECTS = 1048576,
    FLAG_SEVERAL = 65536,
    FLAG_SILENT = 2,
    FLAG_SOURCE = 524288,
    FLAG_SYSCALL = 268435456,
    FLAG_TRUNCATES = 16777216,
    FLAG_UNLESS_TRUNCATED = 1024,
    FLAG_WIDE_COUNT = 128,
    FLAG_WRITES = 8388608,
    HANDLES_DESCRIPTOR = 7,
    HANDLES_ENGINE = 8,
    HANDLES_HDF5 = 1,
    HANDLES_MPI = 5,
    HANDLES_MPI_FILE = 4,
    HANDLES_NET_CDF = 2,
    HANDLES_NONE = 0,
    HANDLES_PNET_CDF = 3,
    HANDLES_STREAM = 6,
    RESULT_NEGATIVE_INT = 1,
    RESULT_NEGATIVE_LONG = 2,
    RESULT_NONE = 0,
    RESULT_NONZERO_INT = 3,
    RESULT_NULL = 4,
    SIZE_BELOW = 1,
    SIZE_INT_RESULT = 5,
    SIZE_ITEMS = 6,
    SIZE_LISTED = 3,
    SIZE_NONE = 0,
    SIZE_ONE = 8,
    SIZE_RESULT = 4,
    SIZE_STRING = 7,
    SIZE_TYPED = 2,
    SIZE_UNKNOWN = 9,
    SIZE_VARIABLE = 10,
    WORK_FORMATTING = 2,
    WORK_OTHER = 0,
    WORK_SELECTION = 1,
};

struct args {
    unsigned char handle;
    unsigned char other;
    unsigned char name;
    unsigned char out;
    unsigned char buffer;
    unsigned char count;
    unsigned char type;
    unsigned char alt_count;
    unsigned char alt_type;
    unsigned char offset;
    unsigned char peer;
    unsigned char tag;
    unsigned char source;
    unsigned char status;
    unsigned char key;
    unsigned char color;
    unsigned char list;
};

enum { SLOT_COUNT = 10, LAST_LINEAR_SLOT = 9999 };
#define SIZE_BOUND_0 100ULL
#define LATENCY_BOUND_0 1000ULL
#define SIZE_BOUND_1 1024ULL
#define LATENCY_BOUND_1 10000ULL
#define SIZE_BOUND_2 10240ULL
#define LATENCY_BOUND_2 100000ULL
#define SIZE_BOUND_3 102400ULL
#define LATENCY_BOUND_3 1000000ULL
#define SIZE_BOUND_4 1048576ULL
#define LATENCY_BOUND_4 10000000ULL
#define SIZE_BOUND_5 4194304ULL
#define LATENCY_BOUND_5 100000000ULL
#define SIZE_BOUND_6 10485760ULL
#define LATENCY_BOUND_6 1000000000ULL
#define SIZE_BOUND_7 104857600ULL
#define LATENCY_BOUND_7 10000000000ULL
#define SIZE_BOUND_8 1073741824ULL
#define LATENCY_BOUND_8 100000000000ULL

/* clang-format off */
#define FREQUENT_CALLS(ROW) \
    ROW(H5Dwrite, 0x908000, 1, 0, 1, 1, 4, {1, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Dread, 0x508000, 1, 0, 1, 1, 4, {1, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5CX_set_mpio_global_no_coll_cause, 0x200006, 1, 22, 1, 1, 1, {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Gcreate2, 0x0, 1, 1, 2, 1, 2, {1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Gclose, 0x0, 1, 19, 1, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Acreate2, 0x0, 1, 1, 2, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Awrite, 0x800000, 1, 0, 1, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Aclose, 0x0, 1, 19, 1, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Sselect_hyperslab, 0x200000, 1, 8, 1, 1, 2, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0}) \
    ROW(H5S_has_extent, 0x200002, 0, 7, 0, 1, 0, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(nc_put_vara, 0x908000, 2, 0, 3, 1, 4, {1, 2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}) \
    ROW(nc_get_vara, 0x508000, 2, 0, 3, 1, 4, {1, 2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}) \
    ROW(MPI_File_seek, 0x0, 4, 0, 3, 0, 2, {1, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(MPI_File_read, 0x400000, 4, 0, 3, 2, 5, {1, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0}) \
    ROW(MPI_File_read_at, 0x400000, 4, 0, 3, 2, 6, {1, 0, 0, 0, 0, 4, 5, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0}) \
    ROW(MPI_File_write, 0x800000, 4, 0, 3, 2, 5, {1, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0}) \
    ROW(MPI_File_write_at, 0x800000, 4, 0, 3, 2, 6, {1, 0, 0, 0, 0, 4, 5, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0}) \
    ROW(MPI_Send, 0x4000800, 5, 0, 3, 2, 6, {6, 0, 0, 0, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Isend, 0x4000800, 5, 27, 3, 2, 7, {6, 0, 0, 7, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Recv, 0x6000000, 5, 0, 3, 2, 7, {6, 0, 0, 0, 0, 2, 3, 0, 0, 0, 4, 5, 0, 7, 0, 0, 0}) \
    ROW(MPI_Irecv, 0x6000000, 5, 27, 3, 2, 7, {6, 0, 0, 7, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Wait, 0x4040020, 5, 27, 3, 0, 2, {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 1}) \
    ROW(MPI_Waitall, 0x4050000, 5, 0, 3, 0, 3, {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 2}) \
    ROW(fwrite, 0x800000, 6, 0, 2, 6, 4, {4, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fread, 0x400000, 6, 0, 2, 6, 4, {4, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fprintf, 0x800000, 6, 0, 1, 5, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fputc, 0x800000, 6, 0, 1, 8, 2, {2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(ostream, 0xa00000, 6, 12, 0, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(_gfortran_transfer_real_write, 0xa00000, 6, 14, 0, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})

#define FREQUENT_SYSCALLS(ROW) \
    ROW(openat, 0x10000008, 7, 1, 2, 0, 2, {1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(close, 0x10000000, 7, 19, 2, 0, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(read, 0x10400000, 7, 0, 2, 4, 3, {1, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(pread64, 0x10400000, 7, 0, 2, 4, 4, {1, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(write, 0x10800000, 7, 0, 2, 4, 3, {1, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(pwrite64, 0x10800000, 7, 0, 2, 4, 4, {1, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(lseek, 0x10000000, 7, 0, 2, 0, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(newfstatat, 0x10000008, 7, 0, 2, 0, 2, {1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(unlink, 0x10000008, 7, 0, 2, 0, 1, {0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
