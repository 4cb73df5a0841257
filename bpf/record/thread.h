/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One thread's stack of enclosing calls, and its totals. */
#pragma once

#include <platform.h>

#include "notes.h"

enum frame_state {
    /* The call, or one around it, does I/O or communicates. */
    FRAME_IN_IO = 1 << 0,
    FRAME_IN_MPI = 1 << 1,
    FRAME_IN_RUNTIME = 1 << 2,
    FRAME_SILENT = 1 << 3,
    FRAME_SYSCALL = 1 << 4,
    FRAME_BUSY = 1 << 5,
    FRAME_TRUNCATED = 1 << 6,
    FRAME_FAILED = 1 << 7,
    FRAME_UNKNOWN_HANDLE = 1 << 8,
    FRAME_UNKNOWN_BELOW = 1 << 9,
    FRAME_NAME_PENDING = 1 << 10,
    FRAME_ASKED_COLLECTIVE = 1 << 11,
    FRAME_SEQUENTIAL = 1 << 12,
    FRAME_CONSECUTIVE = 1 << 13,
    FRAME_ALIGNED = 1 << 14,
    FRAME_USES_MPI_IO = 1 << 15,
    FRAME_PARTLY_WATCHED = 1 << 16,
    FRAME_CUT_SHORT = 1 << 17,
    FRAME_BY_NUMBER = 1 << 18,
    /* A system call that waits for a signal to be handled. Only the kernel sees that. */
    FRAME_INTERRUPTED = 1 << 19,
};

struct frame {
    u64 sp, return_address;
    u64 start, inner_time, io_time_before;
    /* When the function left by a tail jump, or the last traced call after that ended, or a signal interrupted it. */
    u64 left_at;
    u64 path, file, object;
    /* Each is -1 if unknown. */
    s64 bytes, asked, offset;
    /* What the calls inside, or in the end the call itself, asked for in vain. */
    s64 unmet;
    /* What the library calls directly inside moved, and what the system calls and stdio did. */
    u64 read, written, plain_read, plain_written;
    /* Arguments that are needed on return. */
    u64 handle, other, name, out, list, count, bias;
    u64 group, request;
    s32 peer, tag, source, key, color;
    u32 state, refusal_causes, turns;
    u16 function;
    u8 path_length, library, frequent;
};

struct bin {
    u64 time, read, written, read_time, write_time;
};

/* The part of a thread that the loader reads. When the thread ends it is sent
 * as a note, cut off after the last frame in use. */
struct account {
    u32 kind;
    s32 tid;
    u64 process;
    u64 calls, syscalls;
    u64 io_time, mpi_time;
    /* CPU time so far, as of the last outermost call, and the part of it in such calls. */
    u64 cpu_base, cpu_seen, cpu_in_calls;
    u32 bin_shift, depth;
    struct bin bins[BIN_COUNT];
    struct series series[SERIES_SLOTS];
    struct call_path path;
    /* Where the outermost I/O call was made. */
    struct origin origin;
    /* The first frame stands for no call, so that every call has a parent. */
    struct frame frames[MAX_DEPTH];
};

/* A thread's last answer from a table of handles. It holds until its process changes any handle. */
struct memo {
    u64 changes, value, file, object;
};

/* The HDF5 dataset that a thread has last read or written. `shared` is its H5D_shared_t, or 0. */
struct dataset_memo {
    u64 changes, id, shared, element_size;
};

/* Probe programs can be preempted, so working space is per thread and not per CPU. */
struct thread {
    u64 parent_process;
    struct thread_context context;
    /* For each depth, the last call that was proved to lie within the frame there. */
    u64 proved_calls[MAX_DEPTH];
    /* Indexed by the catalog's positions, so the first stays 0. */
    u64 args[16];
    /* By table. A descriptor's value is its open file, and its object the inode. */
    struct memo memos[HANDLES_DESCRIPTOR + 1];
    /* The load address of the library whose call is being entered or left. */
    u64 copy;
    u64 next_interval_due;
    struct dataset_memo dataset;
    u64 selections_sent, runs_sent;
    /* Where the call that is being entered was made, which the engine sets. */
    struct origin entry;
    /* The I/O time until the next sample of the stack, and how many there have been. */
    s64 until_stack;
    u64 stacks;
    /* The failed calls that were sampled out of turn. */
    u64 failed_stacks;
    /* The requests that the program is waiting for. */
    u64 requests[MAX_REQUESTS];
    /* The Linux AIO context of the last call that had one. */
    u64 aio_context, aio_ring_size;
    struct account account;
    /* Working space, for which the 512 bytes of a BPF stack are too few. */
    union {
        struct name_note name;
        struct group_note group;
        struct interval_note interval;
        struct selection_space selection;
        struct run_note run;
        struct stack_note stack;
        struct event event;
        struct bin bin;
        u64 words[MAX_NAME / sizeof(u64)];
    } scratch;
};
