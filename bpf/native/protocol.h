/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the library and the tracer share: the messages on their socket, and the layout of a process's segment of
 * shared memory. The Go twins are generated from these declarations. */
#pragma once

#include "integers.h"

enum segment_limit {
    SEGMENT_HEADER_BYTES = 4096,
    NOTES_RING_BYTES = 1 << 20,
    EVENTS_RING_BYTES = 16 << 20,
    /* The log is mapped in views of twice the size each. Only the pages that are written take memory. */
    FIRST_VIEW_BYTES = 2 << 20,
    VIEWS = 10,
    /* How far the tracer makes the log's pages ahead of their use. */
    MOST_PREPARED_BYTES = 2 << 20,
    /* The memory that all of a tracer's processes share. */
    COMMON_BYTES = 64 << 10,
};

/* A segment holds this header, the two rings and then the log. A ring's records and the log's blocks both start with
 * a `struct block`. Positions in a ring only grow. */
struct ring_position {
    u64 head, unused[7], tail;
    /* Set once the tracer has found the ring damaged, so that no process waits for room in it. */
    u64 is_abandoned, unused_too[6];
};

struct segment {
    struct ring_position notes, events;
    u64 troubles;
    /* Set when the process exits by itself. */
    u64 exit_time, cpu_time;
    /* Where a thread's block holds its account. */
    u64 account_offset;
    u64 call_cost;
    /* The reads and writes that the kernel has counted, and no hook has. */
    u64 unseen_transfers;
    u64 lost[64];
};

/* `size` leaves out this header, and is a multiple of 8 in the log. `kind` is set last, when the rest can be read. */
struct block {
    u32 size, kind;
};

/* A block of a counter map holds the key and then the value. Its kind is named after the map. */
enum block_kind {
    BLOCK_UNFINISHED,
    BLOCK_RECORD,
    BLOCK_THREAD,
    BLOCK_rows,
    BLOCK_folded_rows,
    BLOCK_paths,
    BLOCK_sends,
    BLOCK_message_sizes,
    /* A thread's large index, which the tracer only frees. */
    BLOCK_INDEX,
};

enum trouble {
    TROUBLE_NO_ANSWER = 1 << 0,
    TROUBLE_SECCOMP = 1 << 1,
    TROUBLE_CALL_SITES = 1 << 2,
    TROUBLE_NO_MEMORY = 1 << 3,
    TROUBLE_OWN_DESCRIPTORS = 1 << 4,
    TROUBLE_SHARED_MEMORY = 1 << 5,
};

/* Each conversation has a connection of its own, and begins with a request. */
enum request_kind {
    /* A new program sends `size` bytes: `count` of its arguments, and then its environment. It gets a welcome. */
    REQUEST_START,
    /* The child of `process` gets a welcome. */
    REQUEST_FORK,
    /* The descriptor of a program that is about to run comes with `size` bytes of its LD_PRELOAD, and its
     * exec_facts in `count`. The answer is a `struct preload`, with the library's descriptor. */
    REQUEST_EXEC,
    /* These two are answered with a byte. `count` is the signal that killed the process `pid`. */
    REQUEST_EXEC_FAILED,
    REQUEST_KILLED,
    /* `count` files follow, as a `struct loaded_file` each. The tracer answers each with a `struct stub_space`, and
     * is told where the stubs go. Then it sends a `struct patch` for each file that has stubs, and gets its outcome. */
    REQUEST_PATCH,
    /* A ring is filling up. */
    REQUEST_READ,
    /* The log will soon need `size` more bytes from the segment's offset `count` on. */
    REQUEST_PREPARE,
};

enum exec_fact {
    EXEC_WITHOUT_PROC = 1 << 0,
    /* The real and the effective user or group differ. */
    EXEC_WITH_TWO_IDS = 1 << 1,
    /* The dynamic loader is asked to list the program's libraries, as by ldd: by a variable, or by a first argument. */
    EXEC_TO_LIST = 1 << 2,
    EXEC_WITH_LIST_OPTION = 1 << 3,
};

struct request {
    u32 kind;
    s32 pid;
    u64 token, process;
    u64 count, size;
    u64 time, cpu_time;
    /* How far the library is loaded from where it was linked. */
    u64 bias;
    u8 program[16];
};

/* Comes with the segment's descriptor. For a new program, a byte with that of the common memory follows. */
struct welcome {
    u64 process, epoch, segment_bytes, world_size;
    /* If not 0, the process measures the cost of a call, under this cookie. */
    u64 calibration_cookie;
};

/* The new program's LD_PRELOAD entry follows, but for the number of the descriptor at its end. */
struct preload {
    u64 size;
};

/* Comes with the file's descriptor or, if that could not be opened, before `name_size` bytes of its name. */
struct loaded_file {
    u64 bias, name_size;
};

struct stub_space {
    u64 size, start, end;
};

/* `size` bytes follow: the MPI library's record and the runs, and from `code_at` on their pages. */
struct patch {
    u64 size, code_at, runs, library;
};

/* Pages to replace, and the hash of those that must be there before, or 0. */
struct run {
    u64 address, size, old_hash;
};

/* An errno, or 0. Or else the process has found other code in a run, counted from 1. That code then follows, and is
 * answered with a byte that says whether to replace it all the same. */
struct outcome {
    u64 error, changed_run;
};

/* The cookies of the hooks that are no traced function. */
enum special_cookie { COOKIE_LOADER = 1 << 16, COOKIE_CANCELLABLE = 2 << 16 };

/* The tracer writes this into the library's file. */
struct tracer {
    u64 token;
    /* Changes while the tracer runs. Processes see that through their mapping of the file. */
    u64 pulse;
    /* Set when the tracer gives up for lack of memory. */
    u64 has_left;
    u32 uid, max_rows, socket_name_size;
    /* Whether the processor's counter runs evenly, and so can tell the time. */
    u32 trusts_ticks;
    u8 socket_name[64];
    /* Where a debugger finds the library. */
    u8 library_name[64];
};
