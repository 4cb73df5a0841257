/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The records that the programs and the loader share. Their Go twins are
 * generated from the BTF of these declarations. */
#pragma once

#include "catalog.h"
#include "integers.h"

enum limit {
    MAX_FUNCTIONS = 8192,
    MAX_LIBRARIES = 256,
    MAX_SYSCALLS = 512,
    MAX_DEPTH = 32,
    FIRST_ROWS = 1 << 17,
    MAX_ROWS = 1 << 20,
    MAX_NAME = 4096,
    STACK_BYTES = 4096,
    /* netCDF's Fortran 90 interface keeps one or four arrays of 4 KiB on the stack. So the sample of a netCDF call is
     * split into three pieces: the near one, and the two in which those frames end. */
    NEAR_STACK_BYTES = 2048,
    MIDDLE_STACK_START = 4096,
    MIDDLE_STACK_BYTES = 512,
    FAR_STACK_START = 16640,
    FAR_STACK_BYTES = STACK_BYTES - NEAR_STACK_BYTES - MIDDLE_STACK_BYTES,
    MAX_VARIABLES = 21,
    MAX_PARENT_NAMES = 32,
    BIN_COUNT = 128,
    MAX_REQUESTS = 128,
    /* In nanoseconds. Shorter pauses between calls do not end an interval. */
    SHORTEST_PAUSE = 1 << 14,
    SAMPLE_SLOTS = 32,
    RECENT_CALLS = 256,
    SERIES_SLOTS = 8,
    /* In nanoseconds. A series takes no transfer that starts later than this after its first. */
    SERIES_TIME = 1 << 26,
};

/* Everything that can make a profile incomplete. */
enum loss {
    LOSS_NOTES,
    LOSS_PROCESSES,
    LOSS_THREADS,
    LOSS_DEPTH,
    LOSS_RETURNS,
    LOSS_UNFINISHED,
    LOSS_TAIL_TIME,
    LOSS_NAMES,
    LOSS_FOLDED_ROWS,
    LOSS_ROWS,
    LOSS_HANDLES,
    LOSS_UNNAMED,
    LOSS_MESSAGES,
    LOSS_EVENTS,
    LOSS_ASYNC_IO,
    LOSS_NARROW_PROGRAMS,
    LOSS_PRIVILEGED_EXEC,
    LOSS_URING_OPERATIONS,
    LOSS_RESULTS,
    LOSS_LATE_RESULTS,
    LOSS_SHARED_TAGS,
    LOSS_KINDS,
};

/* A row of the catalog. */
struct function {
    u32 flags;
    u8 handles, effect, result, size;
    u8 last_arg;
    struct args args;
    /* The place among the catalog's frequent rows of one that is described alike, from 1, or else 0. */
    u8 frequent;
};

enum abi { ABI_UNKNOWN, ABI_OPEN_MPI, ABI_MPICH, ABI_STANDARD, ABI_SIMGRID };

/* How to read one MPI library's handles. Addresses are as linked. */
struct library {
    u32 abi;
    s32 datatype_size_offset;
    /* The `kind` and `indirect` fields of MPICH's pool of derived datatypes. */
    u64 datatype_pool, datatype_blocks;
    /* Open MPI's two predefined communicators or, if through_slots, pointers to them. */
    u64 world, self;
    u64 through_slots;
    /* For ADIOS2, where a variable holds the type of its selection, and the type for a block. */
    u32 selection_offset, block_selection;
    /* For HDF5, its table of identifiers by type. */
    u64 hdf5_identifiers;
};

/* One instruction can be both an entry and a way out. */
enum site_kind {
    /* An entry whose end will be seen. With probes, its function has a SITE_EXIT or SITE_TAIL_JUMP at each way out. */
    SITE_ENTRY = 1 << 0,
    /* An entry that is only counted, or only has an effect. */
    SITE_COUNT = 1 << 1,
    SITE_EXIT = 1 << 2,
    SITE_TAIL_JUMP = 1 << 3,
};

/* The cookie of a probe. */
struct site {
    u16 function;
    u8 library;
    u8 kind;
    u32 address;
};

/* Names travel as hashes, which all have the bit NAME_FIRST. */
enum name_id {
    NAME_NONE,
    NAME_FOLDED,
    NAME_UNKNOWN,
    NAME_UNREADABLE,
    NAME_IGNORED,
    /* The object of a call on more than one dataset. */
    NAME_SEVERAL,
    NAME_FIRST = 1 << 8,
    /* Bits of a hash: the file holds the system's settings; the name is the one that the kernel has for an
     * open file; the name is a library's argument, and without this bit it is the same argument of a system call. */
    NAME_SYSTEM = 1 << 9,
    NAME_OPENED = 1 << 10,
    NAME_LIBRARY = 1 << 11,
    NAME_MARKS = NAME_SYSTEM | NAME_OPENED | NAME_LIBRARY,
};

enum peer_id { PEER_NONE = -1, PEER_NULL = -2 };
enum group_id { GROUP_UNKNOWN, GROUP_WORLD, GROUP_SELF };

struct call_path {
    u16 functions[MAX_DEPTH];
    u32 length;
};

/* The keys of all per-process maps begin with the process, so that they can be swept alike. */
struct row_key {
    u64 process, path, file, object;
};

/* Calls were under way for `busy` nanoseconds since `start`. The first was made by the thread `tid`. */
struct interval {
    u64 start, busy, tid;
};

enum detail_limit { SIZE_SLOTS = 3, NETCDF_RANKS = 6, SELECTION_RANK = 8 };

/* Transfers of one size, whose starts lie `stride` apart. Only the thread `owner` adds to it. */
struct run_of_transfers {
    s64 start, stride;
    u64 size;
    u32 count, owner;
};

struct size_count {
    u32 size, count;
};

struct transfers {
    struct run_of_transfers run;
    /* The transfers that are in no run, as their offsets are unknown or the runs were too many. */
    struct size_count unplaced[SIZE_SLOTS];
};

struct hdf5_sums {
    u64 selections, selected, filter_time, conversion_time;
};

/* elements[i] is what the calls have selected if their variable has i + 1 dimensions. For calls that define a variable,
 * the first two are the sum of a number for its type and rank, and the sum of that number's squares. */
struct netcdf_sums {
    u64 selections, elements[NETCDF_RANKS];
};

/* The ledger copies each counter to the field of profile.Row that has its name. */
struct row {
    u64 calls, errors, time, self_time, slowest, first, last, start_sum;
    u64 bytes, unknown_sizes, asked, written;
    u64 latencies[SLOT_COUNT];
    /* The latest interval, which ends at `last`. */
    struct interval interval;
    /* The calls during which some probes were switched off. */
    u64 partly_watched;
    /* The transfers that met the end of the file or of the disk, and may have been made for another call. */
    u64 cut_short;

    /* In process, the row of a call that transfers nothing ends here, or after its hdf5_sums. */
    /* What only one kind of row has. That of a system call or of MPI-IO has `transfers`. */
    union {
        u64 words[7];
        struct transfers transfers;
        struct hdf5_sums hdf5;
        struct netcdf_sums netcdf;
    } detail;
    u64 sequential, consecutive, aligned, end_offset;
    u64 collective_asked, collective_refused, refusal_causes;
    u64 sizes[SLOT_COUNT];
};

struct sends_key {
    u64 process, group;
    s64 peer;
};

struct sends {
    u64 messages, bytes, smallest, largest, unknown_sizes, first, last;
};

struct slot_key {
    u64 process, slot;
};

struct handle_key {
    u64 process, table, value;
};

struct event {
    struct row_key key;
    u64 start, duration, self_time;
    s64 bytes, asked, written, offset;
    u64 group, request;
    s32 tid, peer, tag, source;
    u64 failed;
};
