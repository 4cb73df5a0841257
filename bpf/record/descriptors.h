/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files that descriptors and path arguments stand for. */
#pragma once

#include "engine.h"
#include "names.h"

enum { CURRENT_FOLDER = -100 };

struct descriptor {
    /* How the engine tells that the number still stands for the same open file. */
    u64 file, inode;
    u64 name, block_size;
    /* Where the last read and the last write ended. */
    s64 next_read, next_write;
};

INLINE bool is_word(u64 word, const char text[8]) { return word == *(const u64 *)text; }

/* `tops` holds the first 7 bytes of each of a path's first three components. */
INLINE bool is_system_file(const u64 *tops) {
    return is_word(tops[0], "etc\0\0\0\0") ||
           (is_word(tops[0], "usr\0\0\0\0") && (is_word(tops[2], "zoneinf") || is_word(tops[2], "locale\0")));
}

/* Names the path at `address`, which may be relative to the descriptor `folder`. */
INLINE u64 name_argument(struct thread *thread, u64 address, s32 folder, u64 form) {
    char start[8] = {0};
    if (address && read_user_string(start, sizeof start, address) <= 0) return NAME_UNREADABLE;
    u64 parent = NAME_NONE;
    if (start[0] == '/') {
        bool virtual = !__builtin_memcmp(start, "/proc/", 6) || !__builtin_memcmp(start, "/sys/", 5);
        if (virtual && form == FORM_SYSCALL_ARGUMENT && !keeps_all_files) return NAME_IGNORED;
    } else if (folder == CURRENT_FOLDER) {
        parent = name_working_folder(thread);
    } else {
        parent = name_descriptor(thread, folder, false);
    }
    if (!start[0] || parent == NAME_IGNORED) return parent;
    return name_string(&thread->scratch.name, address, form, parent);
}

/* Places the top frame's finished transfer against the descriptor's last one. */
INLINE void classify_access(const struct thread *thread, struct frame *frame, bool writes) {
    struct descriptor *descriptor = find_descriptor(thread, frame->handle);
    if (!descriptor || frame->offset < 0) return;
    s64 *next = writes ? &descriptor->next_write : &descriptor->next_read;
    if (frame->offset >= *next) frame->state |= FRAME_SEQUENTIAL;
    if (frame->offset == *next) frame->state |= FRAME_CONSECUTIVE;
    if (!(frame->offset & (descriptor->block_size - 1))) frame->state |= FRAME_ALIGNED;
    *next = frame->offset + frame->bytes;
}
