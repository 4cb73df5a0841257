/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Communicators are followed through the calls that make them, as their layout
 * differs between builds. Each process sends a recipe, and reports join them. */
#pragma once

#include "datatypes.h"
#include "handles.h"

enum { MAX_DIMENSIONS = 16 };

INLINE bool has_narrow_handles(const struct frame *frame) { return library_of(frame)->abi == ABI_MPICH; }

GLOBAL u64 predefined_group(const struct frame *frame, u64 handle) {
    if (!frame) return GROUP_UNKNOWN;
    const struct library *library = library_of(frame);
    u64 world = library->abi == ABI_MPICH ? 0x44000000 : 0x101, self = world + 1;
    if (library->abi == ABI_OPEN_MPI) {
        world = library->world + frame->bias, self = library->self + frame->bias;
        if (library->through_slots) world = read_word(world, false), self = read_word(self, false);
    }
    return handle == world ? GROUP_WORLD : handle == self ? GROUP_SELF : GROUP_UNKNOWN;
}

/* Predefined communicators enter the table when they are first used. */
INLINE struct handle *find_group(struct thread *thread, const struct frame *frame, u64 value) {
    struct handle *group = find_handle(thread, HANDLES_MPI, value);
    if (group) return group;
    u64 id = predefined_group(frame, value);
    if (id == GROUP_UNKNOWN) return 0;
    struct handle predefined = {.file = id, .object = id};
    set_handle(thread, HANDLES_MPI, value, &predefined);
    return find_handle(thread, HANDLES_MPI, value);
}

/* Returns the group of the call's communicator. */
INLINE u64 members_of(struct thread *thread, const struct frame *frame) {
    struct memo *memo = &thread->memos[HANDLES_MPI];
    u64 changes = handles_version(thread);
    if (likely(is_fresh(memo, changes, frame->handle))) return memo->file;
    const struct handle *group = find_group(thread, frame, frame->handle);
    *memo = (struct memo){changes, frame->handle, group ? group->file : GROUP_UNKNOWN, 0};
    return memo->file;
}

/* Sends one piece of a recipe. Returns whether more of `count` numbers remain. */
GLOBAL int send_group_chunk(struct group_note *note, u64 list, u64 count, u64 chunk) {
    if (!note) return false;
    u64 done = chunk * GROUP_CHUNK, now_count = count - done;
    pin(now_count);
    if (now_count > GROUP_CHUNK) now_count = GROUP_CHUNK;
    pin(now_count);
    note->head.count = now_count, note->head.chunk = chunk;
    if (read_user(note->numbers, now_count * sizeof(s32), list + done * sizeof(s32)))
        note->head.effect = EFFECT_UNKNOWN_GROUP;
    send_note(note, sizeof note->head + now_count * sizeof(s32), false);
    return done + now_count < count;
}

GLOBAL int send_group_chunks(struct group_note *note, u64 list, u64 count, u64 first) {
    for (u64 chunk = 0; chunk < 32; chunk++)
        if (!send_group_chunk(note, list, count, first + chunk)) return false;
    return true;
}

/* Sends the recipe of the group `id`, and returns that id unless the list is too long. */
GLOBAL u64 send_group(struct thread *thread, u64 id, u64 count) {
    if (!thread || count > GROUP_CHUNK * GROUP_CHUNKS) return GROUP_UNKNOWN;
    const struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    struct group_note *note = &thread->scratch.group;
    note->head = (struct group_head){
        .kind = NOTE_GROUP,
        .effect = function->effect,
        .process = thread->account.process,
        .id = id,
        .parent = frame->group,
        .key = frame->key,
        .ranges = function->flags & FLAG_RANGES,
    };
    for (u64 first = 0; first < GROUP_CHUNKS; first += 32)
        if (!send_group_chunks(note, frame->list, count, first)) break;
    return id;
}

GLOBAL int count_kept_dimensions(const struct group_note *note) {
    int kept = 0;
    for (u32 i = 0; note && i < MAX_DIMENSIONS; i++) {
        /* Without branches, which the verifier would follow in every combination. */
        u64 is_kept = -(u64)(u32)note->numbers[i] >> 63, is_listed = ((u64)i - note->head.count) >> 63;
        pin(is_kept);
        pin(is_listed);
        kept += is_kept & is_listed;
    }
    return kept;
}

INLINE bool splits_by_node(const struct frame *frame) {
    u32 abi = library_of(frame)->abi;
    return frame->color == (abi == ABI_MPICH ? 1 : abi == ABI_STANDARD ? 221 : 0);
}

/* Registers the communicator, group or window that the top frame's call has made. */
GLOBAL int make_group(struct thread *thread) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    struct handle made = {0}, *parent = function->args.handle ? find_group(thread, frame, frame->handle) : 0;
    /* Ranks make collective calls in one order, so they agree on this count without talking. */
    if (parent && (function->flags & FLAG_COLLECTIVE) && function->effect != EFFECT_MEMBERS) parent->children++;
    if (parent) made.object = derive_id(parent->object, function->effect == EFFECT_MEMBERS ? -1 : parent->children);
    u64 count = (u32)frame->count;
    switch (parent && parent->file ? function->effect : EFFECT_UNKNOWN_GROUP) {
    case EFFECT_DUPLICATE:
    case EFFECT_MEMBERS:
        if (function->args.other) parent = find_handle(thread, HANDLES_MPI, frame->other);
        /* The key, where there is one, lets the library reorder the ranks. */
        if (parent && !frame->key) made.file = parent->file, made.number = parent->number;
        break;
    case EFFECT_SPLIT:
    case EFFECT_NODE_SPLIT:
        if (function->effect == EFFECT_SPLIT ? frame->color < 0 : !splits_by_node(frame)) break;
        made.object = derive_id(made.object, frame->color);
        made.file = send_group(thread, made.object, 0);
        break;
    case EFFECT_INCLUDE:
    case EFFECT_EXCLUDE:
        if (function->flags & FLAG_RANGES) count *= 3;
        made.file = send_group(thread, derive_id(thread->account.process, frame->start), count);
        break;
    case EFFECT_GRID:
        made.file = send_group(thread, made.object, made.number = count);
        break;
    case EFFECT_SUBGRID:
        made.file = send_group(thread, made.object, parent->number);
        made.number = count_kept_dimensions(&thread->scratch.group);
        break;
    }
    return set_handle(thread, HANDLES_MPI, read_word(frame->out, has_narrow_handles(frame)), &made);
}
