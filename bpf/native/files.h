/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the process's descriptors stand for. The kernel is asked once for each, and the hooks on system calls keep
 * the answers true, as a further system call for each transfer would cost more than all the rest. */
#pragma once

#include "file_names.h"

struct open_file {
    /* Its name is NAME_NONE until the kernel has been asked. */
    struct descriptor descriptor;
    /* The position is followed here only while nothing else can move it: the process opened the file itself, not for
     * appending, and has neither duplicated the descriptor nor forked since. `forks` is then up to date. */
    u64 forks;
    s64 position;
};

enum { FILES_PER_CHUNK = 256, FILE_CHUNKS = 4096 };

static struct open_file *file_chunks[FILE_CHUNKS];
static u64 forks = 1;

INLINE struct open_file *known_file(u32 number) {
    struct open_file *chunk = number < FILES_PER_CHUNK * FILE_CHUNKS ? file_chunks[number / FILES_PER_CHUNK] : 0;
    return chunk ? &chunk[number % FILES_PER_CHUNK] : 0;
}

INLINE struct descriptor *find_descriptor(const struct thread *thread __attribute__((unused)), s32 number) {
    struct open_file *file = known_file(number);
    return file && file->descriptor.name ? &file->descriptor : 0;
}

INLINE void forget_descriptor(const struct thread *thread __attribute__((unused)), s32 number) {
    struct open_file *file = known_file(number);
    if (file) *file = (struct open_file){0};
}

static void forget_descriptors(u32 first, u32 last) {
    for (u32 number = first; number <= last && number < FILES_PER_CHUNK * FILE_CHUNKS; number++) {
        if (!known_file(number)) number |= FILES_PER_CHUNK - 1;
        forget_descriptor(0, number);
    }
}

INLINE void stop_following_position(s32 number) {
    struct open_file *file = known_file(number);
    if (file) file->forks = 0;
}

INLINE s64 descriptor_position(s32 number __attribute__((unused)), bool writes __attribute__((unused))) { return -1; }

/* Returns where a transfer at the descriptor's own position, which has just moved some bytes, began. */
INLINE s64 position_before(s32 number, s64 moved) {
    enum { SEEK_CUR = 1 };
    struct open_file *file = known_file(number);
    if (file && file->forks == forks) return __sync_fetch_and_add(&file->position, moved);
    s64 position = sys(SYS_LSEEK, number, 0, SEEK_CUR);
    return position < moved ? -1 : position - moved;
}

/* The dynamic loader's code. Only its reads are patched, so that they are counted. */
static struct {
    u64 start, end;
} loader;

INLINE u64 real_address(u64 pc);

static __attribute__((noinline)) u64 learn_descriptor(struct thread *thread, u32 number) {
    /* No hook would see the loader close this descriptor. */
    bool is_syscall = function_row(top_frame(thread)->function)->flags & FLAG_SYSCALL;
    if (is_syscall && real_address(thread->entry.pc) - loader.start < loader.end - loader.start) return NAME_IGNORED;
    struct opened_path path = opened_path(thread);
    struct file_facts facts;
    u64 name = name_in_same_folder(thread, &path, &facts);
    if (!name) {
        facts = ask_about(thread, number);
        if (!facts.block_size) return NAME_IGNORED;
        name = name_open_file(thread, number, facts, path);
    }
    if (!known_file(number) && number < FILES_PER_CHUNK * FILE_CHUNKS)
        swap_if(file_chunks[number / FILES_PER_CHUNK], 0, allocate(FILES_PER_CHUNK * sizeof(struct open_file)));
    struct open_file *file = known_file(number);
    if (file)
        file->descriptor =
            (struct descriptor){.name = name, .block_size = facts.block_size, .inode_number = facts.inode_number};
    else
        lose(LOSS_HANDLES);
    return name;
}

INLINE u64 name_descriptor(struct thread *thread, s32 number, int known_only) {
    const struct open_file *file = known_file(number);
    u64 name = file ? file->descriptor.name : NAME_NONE;
    return likely(name) ? name : known_only || number < 0 ? NAME_IGNORED : learn_descriptor(thread, number);
}
