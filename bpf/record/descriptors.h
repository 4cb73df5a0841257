/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files that descriptors and path arguments stand for. */
#pragma once

#include "engine.h"
#include "names.h"
#include "series.h"

enum { CURRENT_FOLDER = -100 };

struct descriptor {
    /* How the engine tells that the number still stands for the same open file. */
    u64 file, inode;
    u64 name, block_size;
    /* This is 0 on a local disk, where `block_size` says all that there is to say of alignment. */
    u64 inode_number;
    /* Where the last read and the last write ended. */
    s64 next_read, next_write;
};

INLINE u64 word_of(const char text[8]) {
    u64 word;
    __builtin_memcpy(&word, text, sizeof word);
    return word;
}

INLINE bool is_word(u64 word, const char text[8]) { return word == word_of(text); }

/* Names a kernel path, unless it is one of the C library's tables, which nearly every process reads. The
 * loader leaves out the rarer files of the runtime. `tops` holds the first 7 bytes of the first three components. */
INLINE u64 publish_path(struct name_note *name, const u64 *tops) {
    bool is_table = is_word(tops[0], "usr\0\0\0\0") &&
                    (is_word(tops[1], "share\0\0") || is_word(tops[1], "lib\0\0\0\0")) &&
                    (is_word(tops[2], "zoneinf") || is_word(tops[2], "locale\0"));
    if (is_table && !keeps_all_files) return NAME_IGNORED;
    return publish_name(name, is_table || is_word(tops[0], "etc\0\0\0\0") ? NAME_SYSTEM : 0);
}

INLINE bool starts_with(const u64 *words, const char prefix[24], u64 length) {
    u64 difference = 0;
    for (u64 i = 0; i < 3 && 8 * i < length; i++) {
        u64 rest = length - 8 * i;
        difference |= (words[i] ^ word_of(&prefix[8 * i])) << (rest < 8 ? 64 - 8 * rest : 0);
    }
    return !difference;
}
#define STARTS_WITH(words, prefix) starts_with(words, (const char[24]){prefix}, sizeof prefix - 1)

INLINE bool is_left_out(const u64 *path) {
    return STARTS_WITH(path, "/proc/") || STARTS_WITH(path, "/sys/") || STARTS_WITH(path, "/usr/lib/locale/") ||
           STARTS_WITH(path, "/usr/share/locale/");
}

/* Names the path at `address`, which may be relative to the descriptor `folder`. */
INLINE u64 name_argument(struct thread *thread, u64 address, s32 folder, u64 form) {
    u64 start[3] = {0};
    if (address && read_user_string(start, sizeof start, address) <= 0) return NAME_UNREADABLE;
    u64 parent = NAME_NONE;
    if ((u8)start[0] == '/') {
        if (form == FORM_SYSCALL_ARGUMENT && !keeps_all_files && is_left_out(start)) return NAME_IGNORED;
    } else if (folder == CURRENT_FOLDER) {
        parent = name_working_folder(thread);
    } else {
        parent = name_descriptor(thread, folder, false);
    }
    if (!(u8)start[0] || parent == NAME_IGNORED) return parent;
    return name_string(&thread->scratch.name, address, form, parent);
}

/* Places the top frame's finished transfer against the descriptor's last one. */
INLINE void classify_access(struct thread *thread, struct frame *frame, bool writes) {
    struct descriptor *descriptor = find_descriptor(thread, frame->handle);
    if (!descriptor || frame->offset < 0) return;
    s64 *next = writes ? &descriptor->next_write : &descriptor->next_read;
    if (frame->offset >= *next) frame->state |= FRAME_SEQUENTIAL;
    if (frame->offset == *next) frame->state |= FRAME_CONSECUTIVE;
    if (!(frame->offset & (descriptor->block_size - 1))) frame->state |= FRAME_ALIGNED;
    if (descriptor->inode_number) add_to_series(thread, descriptor->inode_number, descriptor->block_size, writes);
    *next = frame->offset + frame->bytes;
}
