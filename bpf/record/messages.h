/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The program's own point-to-point messages, by destination and by size. */
#pragma once

#include "requests.h"

enum {
    REQUEST_BATCH = 64,
    COUNT_BATCH = 64,
    COUNT_BATCHES = 16,
    COUNT_BLOCK = COUNT_BATCH * COUNT_BATCHES,
    COUNT_BLOCKS = 16
};

INLINE s32 plain_peer(const struct frame *frame, s32 rank) {
    u32 abi = library_of(frame)->abi;
    if (rank >= 0) return rank;
    return rank == (abi == ABI_MPICH ? -1 : abi == ABI_STANDARD ? -3 : -2) ? PEER_NULL : PEER_NONE;
}

/* Adds up one batch of an array of `length` counts, or returns -1. */
GLOBAL s64 sum_counts(struct group_note *scratch, u64 array, u64 length, u64 width) {
    pin(length);
    if (length > COUNT_BATCH) length = COUNT_BATCH;
    u64 bytes = length * (width == sizeof(s64) ? sizeof(s64) : sizeof(s32));
    if (!scratch) return -1;
    __builtin_memset(scratch->numbers, 0, COUNT_BATCH * sizeof(s64));
    if (read_user(scratch->numbers, bytes, array)) return -1;
    u64 even = 0, odd = 0;
    for (int i = 0; i < COUNT_BATCH; i++) even += (u32)scratch->numbers[2 * i], odd += (u32)scratch->numbers[2 * i + 1];
    return even + (width == sizeof(s64) ? odd << 32 : odd);
}

GLOBAL s64 sum_count_block(struct group_note *scratch, u64 array, u64 length, u64 width) {
    s64 count = 0;
    for (u64 first = 0; first < COUNT_BLOCK; first += COUNT_BATCH) {
        s64 sum = sum_counts(scratch, array + first * width, length - first, width);
        if (sum < 0) return -1;
        count += sum;
        if (first + COUNT_BATCH >= length) break;
    }
    return count;
}

/* The length of a list of counts is known only in the world, whose size the loader takes from the launcher. */
GLOBAL s64 listed_bytes(struct thread *thread) {
    if (!thread) return -1;
    const struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    const struct handle *world = frame->group == GROUP_WORLD ? find_handle(thread, HANDLES_NONE, GROUP_WORLD) : 0;
    if (!world) return -1;
    bool in_place = is_in_place(thread, frame, function);
    u64 array = arg(thread, in_place ? function->args.alt_count : function->args.count), ranks = world->number;
    u64 width = function->flags & FLAG_WIDE_COUNT ? sizeof(s64) : sizeof(s32);
    s64 size = type_size(frame, arg(thread, in_place ? function->args.alt_type : function->args.type));
    s64 count = 0;
    for (u64 first = 0; first < COUNT_BLOCK * COUNT_BLOCKS; first += COUNT_BLOCK) {
        s64 sum = sum_count_block(&thread->scratch.group, array + first * width, ranks - first, width);
        if (sum < 0) break;
        count += sum;
        if (first + COUNT_BLOCK >= ranks) return size < 0 ? -1 : count * size;
    }
    return -1;
}

/* Reads the group and peers of the communication call that is being entered. */
STEP(int, describe_communication, (), ()) {
    const struct args *args = &function->args;
    if (args->peer) frame->peer = plain_peer(frame, arg(thread, args->peer));
    if (args->source) frame->source = plain_peer(frame, arg(thread, args->source));
    if (args->tag && (s32)arg(thread, args->tag) >= 0) frame->tag = arg(thread, args->tag);
    if (frame->peer == PEER_NULL) frame->bytes = frame->asked = 0;
    if (function->flags & FLAG_COMPLETES) copy_requests(thread);
    if (args->handle) frame->group = members_of(thread, frame);
    if (function->size == SIZE_LISTED) frame->bytes = frame->asked = listed_bytes(thread);
    return 0;
}

GLOBAL u64 message_slot(u64 bytes) {
    if (message_slot_bytes) {
        u64 slot = bytes / message_slot_bytes;
        return slot < LAST_LINEAR_SLOT ? slot : LAST_LINEAR_SLOT;
    }
    u64 bits = 0;
    for (u64 step = 32; step; step /= 2) {
        u64 shift = step & (u64)(-(s64)(bytes >> step) >> 63);
        pin(shift);
        bytes >>= shift, bits += shift;
    }
    return bits + bytes;
}

GLOBAL int count_message(struct thread *thread, u64 group, s64 peer, s64 bytes) {
    if (!thread || peer < 0 || !is_programs_own(thread)) return 0;
    struct sends_key key = {thread->account.process, group, peer};
    struct sends *sent = map_entry(&sends, &key);
    if (!sent) {
        lose(LOSS_MESSAGES);
        return 0;
    }
    sent->last = top_frame(thread)->start;
    if (!sent->first) sent->first = sent->last;
    if (bytes < 0) {
        tally(sent->unknown_sizes, 1);
    } else {
        if (sent->messages == sent->unknown_sizes || (u64)bytes < sent->smallest) sent->smallest = bytes;
        if ((u64)bytes > sent->largest) sent->largest = bytes;
        tally(sent->bytes, bytes);
        struct slot_key slot = {thread->account.process, message_slot(bytes)};
        u64 *count = map_entry(&message_sizes, &slot);
        if (count)
            tally(*count, 1);
        else
            lose(LOSS_MESSAGES);
    }
    tally(sent->messages, 1);
    return 0;
}

GLOBAL int start_request(struct thread *thread, u64 index) {
    if (!thread) return false;
    struct frame *frame = top_frame(thread);
    if (index >= frame->count) return false;
    bool narrow = has_narrow_handles(frame);
    const struct handle *send =
        find_handle(thread, HANDLES_MPI, read_word(frame->list + index * (narrow ? 4 : 8), narrow));
    if (!send || send->number < 0) return true;
    s64 bytes = send->object;
    frame->bytes = bytes < 0 || frame->bytes < 0 ? -1 : frame->bytes + bytes;
    count_message(thread, send->file, send->number, bytes);
    return true;
}

GLOBAL int start_request_batch(struct thread *thread, u64 first) {
    for (u64 i = 0; i < REQUEST_BATCH; i++)
        if (!start_request(thread, first + i)) return false;
    return true;
}

GLOBAL int start_requests(struct thread *thread) {
    for (u64 batch = 0; batch < REQUEST_BATCH; batch++)
        if (!start_request_batch(thread, batch * REQUEST_BATCH)) return 0;
    lose(LOSS_MESSAGES);
    return 0;
}

/* A receive's arguments only give the room for the message. What arrived is in the status. */
INLINE void settle_receive(struct frame *frame, const struct function *function) {
    struct status status = read_status(frame, function->args.status ? frame->list : 0);
    if (frame->peer == PEER_NULL) return;
    if (status.bytes >= 0) frame->peer = status.source, frame->tag = status.tag;
    if (frame->bytes) frame->bytes = status.bytes;
}

/* Does what the top frame's communication call, which has succeeded, did. */
STEP(int, settle_communication, (), ()) {
    if (function->flags & FLAG_MESSAGE) count_message(thread, frame->group, frame->peer, frame->bytes);
    if (function->flags & FLAG_RECEIVES) settle_receive(frame, function);
    if (function->flags & FLAG_COMPLETES) complete_requests(thread, frame->count, !!(function->flags & FLAG_SEVERAL));
    if (function->effect >= EFFECT_DUPLICATE) return make_group(thread);
    if (function->effect == EFFECT_START) {
        frame->count = function->args.count ? (u32)frame->count : 1;
        return start_requests(thread);
    }
    if (function->effect == EFFECT_CLOSE) return close_handle(thread, HANDLES_MPI, frame->handle, 0);
    frame->request = function->args.out ? read_word(frame->out, has_narrow_handles(frame)) : frame->other;
    if (function->args.out) watch_request(thread, (function->flags & FLAG_RECEIVES) && frame->bytes < 0);
    if (function->effect == EFFECT_PERSISTENT) {
        struct handle send = {.file = frame->group, .object = frame->bytes, .number = frame->peer};
        frame->bytes = frame->asked = 0;
        set_handle(thread, HANDLES_MPI, frame->request, &send);
    }
    return 0;
}
