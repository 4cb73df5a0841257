/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rare messages that the programs send to the loader through one ring. */
#pragma once

#include "records.h"

enum note_kind {
    NOTE_NAME,
    NOTE_FORK,
    NOTE_ADOPT,
    NOTE_FOLLOW,
    NOTE_EXEC,
    NOTE_EXIT,
    NOTE_THREAD,
    NOTE_INIT,
    NOTE_FINALIZE,
    NOTE_GROUP,
    NOTE_MAPPING,
    NOTE_SAMPLE,
    NOTE_OVER_BUDGET,
    NOTE_MANY_ROWS,
};

enum name_form {
    /* Components from the leaf up, each ended by a zero byte. */
    FORM_KERNEL_PATH,
    /* What a program passed to a system call or library, relative to the folder `parent`. */
    FORM_SYSCALL_ARGUMENT,
    FORM_LIBRARY_ARGUMENT,
    /* An HDF5 or netCDF name, relative to the object `parent`. */
    FORM_OBJECT,
    /* A new name for an anonymous object, which is now `parent`. */
    FORM_ALIAS,
};

struct name_head {
    u32 kind, form;
    u64 id, parent;
    u32 length, block_size;
    /* How many components of a kernel path lie below its mount point, plus 1. */
    u64 below_mount;
    u8 file_system[16];
};

struct name_note {
    struct name_head head;
    /* Room for one more component, and for padding to a whole block of the hash. */
    u8 text[MAX_NAME + 320];
};

struct process_note {
    u32 kind;
    s32 pid;
    u64 process, parent;
    u64 start, time, cpu_time;
    s64 exit_code;
};

struct exec_note {
    struct process_note head;
    u8 program[16];
    u8 args[256];
    u8 variables[MAX_VARIABLES][96];
};

enum group_limit { GROUP_CHUNK = 1020, GROUP_CHUNKS = 1024 };

struct group_head {
    u32 kind, effect;
    u64 process, id, parent;
    s32 key;
    u32 ranges, count, chunk;
};

struct group_note {
    struct group_head head;
    s32 numbers[GROUP_CHUNK];
};

/* The kernel counts a thread's read and write system calls even while nothing is traced. */
struct progress {
    u64 time, transfers;
};

struct sampled_calls {
    u64 path, file, object;
    u64 time, inner_time, bytes;
    u32 calls, errors, unknown_sizes;
};

/* A thread's latest calls, from `first` to `last`. What it did between `last` and `sent` was not all seen. */
struct sample {
    u32 kind;
    s32 tid;
    u64 process;
    struct progress first, last, sent;
    /* The overhead since the thread began, and since `first`. */
    u64 spent, cost;
    /* The stack pointer of the last outermost call, and the low bits of the functions seen inside others. */
    u64 outer_sp, nested;
    u32 turns, calls, skipped;
    /* A ring of the functions entered that are not shed, and when its last two laps began. */
    u64 entered, lap, lap_before;
    u16 recent[RECENT_CALLS];
    struct sampled_calls slots[2 * SAMPLE_SLOTS];
};

enum mapping_source { MAPPING_EXEC = -1, MAPPING_FORK = -2, MAPPING_COLLECTIVE = -3 };

/* A process is about to run code from a file that the loader has not seen. */
struct mapping_note {
    u32 kind;
    s32 pid;
    u64 process, name;
    struct file_identity file;
    /* A descriptor, or a mapping_source. */
    s32 descriptor;
    u32 held;
};
