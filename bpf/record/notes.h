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
    NOTE_INTERVAL,
    NOTE_SELECTION,
    NOTE_STACK,
    NOTE_RUN,
    NOTE_SERIES,
    /* The engines make this one in Go. */
    NOTE_CODE,
};

enum name_form {
    /* Components from the leaf up, each ended by a zero byte. */
    FORM_KERNEL_PATH,
    /* The same name, as the kernel spells it for a process. */
    FORM_REAL_PATH,
    /* What a program passed to a system call or library, relative to the folder `parent`. */
    FORM_SYSCALL_ARGUMENT,
    FORM_LIBRARY_ARGUMENT,
    /* An HDF5 or netCDF name, relative to the object `parent`. */
    FORM_OBJECT,
    /* A new name for an anonymous object, which is now `parent`. */
    FORM_ALIAS,
    /* The file `id` has been renamed to `parent` or, without an `id`, `parent` is a new symbolic link. The text is the
     * time at which that call began. */
    FORM_RENAME,
    /* Two numbers that stand for an object of the file `parent`: an HDF5 object's address; the address of a
     * heap and the index of a region in it; a netCDF group and variable. */
    FORM_ADDRESS,
    FORM_REGION,
    FORM_VARIABLE,
};

struct name_head {
    u32 kind, form;
    u64 id, parent;
    u32 length, block_size;
    /* How many components of a kernel path lie below its mount point, plus 1. */
    u64 below_mount;
    u8 file_system[16];
    u64 time;
    /* A hash of the last component, and how often a file with that hash has been renamed. */
    u32 leaf, generation;
};

struct name_note {
    struct name_head head;
    /* Room for one more component, and for padding to a whole word. */
    u8 text[MAX_NAME + 320];
};

struct interval_note {
    u32 kind, unused;
    struct row_key key;
    struct interval interval;
    u64 end;
};

struct run_note {
    u32 kind;
    s32 tid;
    struct row_key key;
    struct run_of_transfers run;
};

/* `count` system calls of one row moved `size` bytes each, at offsets that are `stride` apart. */
struct series {
    u32 kind;
    s32 tid;
    struct row_key key;
    /* The inode's number tells apart the files that had one name in turn. `serial` counts the series of a slot. */
    u64 inode, began, serial;
    s64 offset, stride, size;
    u32 count, block_size, slot, writes;
};

enum selection_form { SELECTS_UNKNOWN, SELECTS_ALL, SELECTS_REGULAR, SELECTS_IRREGULAR, SELECTS_POINTS };

/* A netCDF call's note has neither rank nor elements. Only the loader knows how much of its lists is real. */
struct selection_note {
    u32 kind, form;
    struct row_key key;
    u64 weight, rank, elements, pieces;
    u64 has_cache, cache_bytes, cache_slots;
    u64 start[SELECTION_RANK], stride[SELECTION_RANK], count[SELECTION_RANK], block[SELECTION_RANK];
};

struct selection_space {
    struct selection_note note;
    u64 words[400];
};

/* The registers with which the code that made a call goes on. Each is 0 if unknown. */
struct origin {
    u64 pc, sp, fp, link;
};

struct stack_head {
    u32 kind;
    /* If this is set, the bytes are the file and the function of a script, each ended by a zero, and not the stack. */
    u32 line;
    struct row_key key;
    /* The I/O time that the sample stands for. */
    u64 weight, time;
    /* With BPF, this changes whenever the process maps code. */
    u64 code_version;
    /* See NEAR_STACK_BYTES. */
    u64 is_split;
    struct origin origin;
};

struct stack_note {
    struct stack_head head;
    u8 bytes[STACK_BYTES];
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
