/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names are hashed where they are seen, and the text is sent unless it was sent lately. */
#pragma once

#include "engine.h"

enum { HASH_BLOCK = 64, SENT_NAMES = 1 << 16 };

u64 sent_names[SENT_NAMES];

typedef u64 unaligned_word __attribute__((aligned(1), may_alias));

/* Each word is mixed with its place and not with the words before it, so the processor can work on several at once. */
GLOBAL u64 hash_block(const struct name_note *name, u64 block) {
    pin(block);
    if (!name || block > MAX_NAME / HASH_BLOCK) return 0;
    u64 sum = 0, first = block * HASH_BLOCK;
#pragma nounroll
    for (u64 at = 0; at < HASH_BLOCK && first + at < name->head.length; at += sizeof(u64))
        sum += mix((first + at + 1) * 0xa0761d6478bd642f, *(const u64 *)&name->text[first + at]);
    return sum;
}

/* Sets the top bit of each byte that is zero, and no other bit. */
INLINE u64 zero_bytes(u64 word) {
    const u64 low_bits = 0x7f7f7f7f7f7f7f7f;
    return ~(((word & low_bits) + low_bits) | word | low_bits);
}

INLINE bool send_name(struct name_note *name) {
    u64 length = name->head.length;
    pin(length);
    name->head.kind = NOTE_NAME, name->head.time = now();
    return length <= MAX_NAME && send_note(name, sizeof name->head + length, false);
}

/* The length of the first component of a kernel path, which is its leaf. */
GLOBAL u64 leaf_length(const struct name_note *name) {
    enum { LEAF_WORDS = 256 / sizeof(u64) };
    const u64 ones = 0x0101010101010101;
    u64 words = 0, ends = 0;
    /* A word at a time, as the verifier follows each turn of a loop. */
    for (; name && !ends && words < LEAF_WORDS; words++) ends = zero_bytes(((const u64 *)name->text)[words]);
    return (words - 1) * sizeof(u64) + (((((ends - 1) & ~ends) >> 7 & ones) * ones) >> 56);
}

/* Hashes the end of a file's last component, which is the same however the file is named. */
GLOBAL u64 hash_leaf(const struct name_note *name, u64 end) {
    pin(end);
    if (!name || end > MAX_NAME) return 0;
    u64 tail = *(const unaligned_word *)((const u8 *)name + sizeof name->head - sizeof tail + end);
    /* The bytes up to the last slash do not count, nor do those before the text. */
    u64 outside = zero_bytes(tail ^ 0x2f2f2f2f2f2f2f2f) >> 7;
    outside |= outside >> 8, outside |= outside >> 16, outside |= outside >> 32;
    return mix(1, tail & ~(outside * 0xff | (end < sizeof tail ? -1ULL >> 8 * end : 0)));
}

/* Returns the id of the name whose form, parent, length and text are filled in. */
GLOBAL u64 publish_name(struct name_note *name, u64 marks) {
    if (!name) return NAME_NONE;
    u64 length = name->head.length;
    pin(length);
    if (length > MAX_NAME) return NAME_FOLDED;
    *(volatile unaligned_word *)&name->text[length] = 0;
    u32 form = name->head.form;
    u64 links = form == FORM_SYSCALL_ARGUMENT || form == FORM_LIBRARY_ARGUMENT ? shared_renames()->links : 0;
    if (form <= FORM_LIBRARY_ARGUMENT) {
        name->head.leaf = hash_leaf(name, form == FORM_KERNEL_PATH ? leaf_length(name) : length);
        name->head.generation = shared_renames()->generations[name->head.leaf % RENAME_SLOTS];
    }
    if (form <= FORM_REAL_PATH) marks |= NAME_OPENED;
    if (form == FORM_LIBRARY_ARGUMENT) marks |= NAME_LIBRARY, form = FORM_SYSCALL_ARGUMENT;
    u64 text = 0;
    for (u64 block = 0; block <= MAX_NAME / HASH_BLOCK && block * HASH_BLOCK < name->head.length; block++)
        text += hash_block(name, block);
    u64 id = mix(mix(mix(1, links << 48 | (u64)name->head.generation << 32 | form), name->head.parent), text);
    name->head.id = id = (id & ~(u64)NAME_MARKS) | NAME_FIRST | marks;
    u64 *sent = &sent_names[(id >> 32) % SENT_NAMES];
    if (*sent == id) return id;
    /* Without rows for them, more names would only fill the loader's memory. */
    if (rows_are_full) return NAME_FOLDED;
    if (send_name(name)) *sent = id;
    return id;
}

/* Names the program's string at `address`. An untouched page cannot be read until the call has run. */
GLOBAL u64 name_string(struct name_note *name, u64 address, u64 form, u64 parent) {
    if (!name) return NAME_NONE;
    long size = read_user_string(name->text, MAX_NAME, address);
    if (size <= 0) return NAME_UNREADABLE;
    if (name->text[0] == '/')
        parent = NAME_NONE;
    else if (parent == NAME_FOLDED || parent == NAME_UNKNOWN)
        return parent;
    name->head = (struct name_head){.form = form, .parent = parent, .length = size - 1};
    return publish_name(name, 0);
}

/* Names an object by the numbers that stand for it in its file, where the loader can look them up. */
GLOBAL u64 name_numbers(struct name_note *name, u64 form, u64 file, u64 first, u64 second) {
    if (!name || file < NAME_FIRST) return NAME_UNKNOWN;
    name->head = (struct name_head){.form = form, .parent = file, .length = 2 * sizeof(u64)};
    ((u64 *)name->text)[0] = first, ((u64 *)name->text)[1] = second;
    return publish_name(name, 0);
}

/* Tells the loader that what was called `old` is now `new`. */
INLINE void send_new_name(struct name_note *name, u32 form, u64 old, u64 new) {
    name->head = (struct name_head){.form = form, .id = old, .parent = new};
    send_name(name);
}
