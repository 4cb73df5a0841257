/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names are hashed where they are seen, and the text is sent unless it was sent lately. */
#pragma once

#include "state.h"

enum { HASH_BLOCK = 64, SENT_NAMES = 1 << 16 };

u64 sent_names[SENT_NAMES];

GLOBAL u64 hash_block(const struct name_note *name, u64 hash, u64 block) {
    pin(block);
    if (!name || block > MAX_NAME / HASH_BLOCK) return hash;
    const u64 *words = (const u64 *)&name->text[block * HASH_BLOCK];
    for (int i = 0; i < HASH_BLOCK / 8; i++) hash = mix(hash, words[i]);
    return hash;
}

INLINE bool send_name(struct name_note *name) {
    u64 length = name->head.length;
    pin(length);
    name->head.kind = NOTE_NAME;
    return length <= MAX_NAME && send_note(name, sizeof name->head + length, false);
}

/* Returns the id of the name whose form, parent, length and text are filled in. */
GLOBAL u64 publish_name(struct name_note *name, u64 marks) {
    if (!name) return NAME_NONE;
    u64 length = name->head.length;
    pin(length);
    if (length > MAX_NAME) return NAME_FOLDED;
    for (int i = 0; i < HASH_BLOCK; i++) ((volatile u8 *)name->text)[length + i] = 0;
    u64 id = mix(mix(1, name->head.form), name->head.parent);
    for (u64 block = 0; block <= MAX_NAME / HASH_BLOCK && block * HASH_BLOCK < name->head.length; block++)
        id = hash_block(name, id, block);
    name->head.id = id = (id & ~(u64)NAME_SYSTEM) | NAME_FIRST | marks;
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

INLINE void send_alias(struct name_note *name, u64 anonymous, u64 named) {
    name->head = (struct name_head){.form = FORM_ALIAS, .id = anonymous, .parent = named};
    send_name(name);
}
