/* Code generated from symbols/catalog and aggregate/profile. DO NOT EDIT. */
#pragma once

enum {
    EFFECT_BLOCK_SIZE = 37,
    EFFECT_CLOSE = 9,
    EFFECT_CONTROL = 32,
    EFFECT_DUPLICATE = 20,
    EFFECT_EXCLUDE = 25,
    EFFECT_FINALIZE = 16,
    EFFECT_FLUSH = 5,
    EFFECT_FOUND = 4,
    EFFECT_GRID = 26,
    EFFECT_GROUP_CHILD = 36,
    EFFECT_INCLUDE = 24,
    EFFECT_INIT = 15,
    EFFECT_LINK = 7,
    EFFECT_LOCK = 31,
    EFFECT_MAP = 29,
    EFFECT_MEMBERS = 21,
    EFFECT_NODE_SPLIT = 23,
    EFFECT_NONE = 0,
    EFFECT_OPEN = 1,
    EFFECT_OPEN_ANONYMOUS = 2,
    EFFECT_OPEN_UNNAMED = 3,
    EFFECT_PERSISTENT = 18,
    EFFECT_REFUSAL = 12,
    EFFECT_RELEASE = 11,
    EFFECT_RENAME = 30,
    EFFECT_REQUEST = 17,
    EFFECT_RETAIN = 10,
    EFFECT_SPLIT = 22,
    EFFECT_START = 19,
    EFFECT_SUBGRID = 27,
    EFFECT_SYNC_MAPPING = 33,
    EFFECT_TRANSFER_MODE = 13,
    EFFECT_UNKNOWN_GROUP = 28,
    EFFECT_UNMEASURED = 34,
    EFFECT_UNWOUND = 14,
    EFFECT_VARIABLE = 8,
    EFFECT_VIEW = 6,
    EFFECT_WAIT_CHILD = 35,
    FLAG_BY_ID_TYPE = 256,
    FLAG_COLLECTIVE = 1,
    FLAG_COMMUNICATES = 16777216,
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
    FLAG_READS = 1048576,
    FLAG_RECEIVES = 8388608,
    FLAG_REGION = 33554432,
    FLAG_RUNTIME = 8192,
    FLAG_SEVERAL = 65536,
    FLAG_SILENT = 2,
    FLAG_SOURCE = 524288,
    FLAG_SYSCALL = 67108864,
    FLAG_TRUNCATES = 4194304,
    FLAG_UNLESS_TRUNCATED = 1024,
    FLAG_WIDE_COUNT = 128,
    FLAG_WRITES = 2097152,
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

#define FREQUENT_CALLS(ROW) \
    ROW(H5Dwrite, 0x208000, 1, 0, 1, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(H5Dread, 0x108000, 1, 0, 1, 1, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(nc_put_vara, 0x208000, 2, 0, 3, 1, 4, {1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}) \
    ROW(nc_get_vara, 0x108000, 2, 0, 3, 1, 4, {1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4}) \
    ROW(MPI_File_seek, 0x0, 4, 0, 3, 0, 2, {1, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(MPI_File_read, 0x100000, 4, 0, 3, 2, 5, {1, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0}) \
    ROW(MPI_File_read_at, 0x100000, 4, 0, 3, 2, 6, {1, 0, 0, 0, 0, 4, 5, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0}) \
    ROW(MPI_File_write, 0x200000, 4, 0, 3, 2, 5, {1, 0, 0, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 0}) \
    ROW(MPI_File_write_at, 0x200000, 4, 0, 3, 2, 6, {1, 0, 0, 0, 0, 4, 5, 0, 0, 2, 0, 0, 0, 6, 0, 0, 0}) \
    ROW(MPI_Send, 0x1000800, 5, 0, 3, 2, 6, {6, 0, 0, 0, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Isend, 0x1000800, 5, 17, 3, 2, 7, {6, 0, 0, 7, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Recv, 0x1800000, 5, 0, 3, 2, 7, {6, 0, 0, 0, 0, 2, 3, 0, 0, 0, 4, 5, 0, 7, 0, 0, 0}) \
    ROW(MPI_Irecv, 0x1800000, 5, 17, 3, 2, 7, {6, 0, 0, 7, 0, 2, 3, 0, 0, 0, 4, 5, 0, 0, 0, 0, 0}) \
    ROW(MPI_Wait, 0x1040020, 5, 17, 3, 0, 2, {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 1}) \
    ROW(MPI_Waitall, 0x1050000, 5, 0, 3, 0, 3, {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 2}) \
    ROW(fwrite, 0x200000, 6, 0, 2, 6, 4, {4, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fread, 0x100000, 6, 0, 2, 6, 4, {4, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fprintf, 0x200000, 6, 0, 1, 5, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(fputc, 0x200000, 6, 0, 1, 8, 2, {2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})

#define FREQUENT_SYSCALLS(ROW) \
    ROW(read, 0x4100000, 7, 0, 2, 4, 3, {1, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(pread64, 0x4100000, 7, 0, 2, 4, 4, {1, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(write, 0x4200000, 7, 0, 2, 4, 3, {1, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(pwrite64, 0x4200000, 7, 0, 2, 4, 4, {1, 0, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0, 0}) \
    ROW(lseek, 0x4000000, 7, 0, 2, 0, 1, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
