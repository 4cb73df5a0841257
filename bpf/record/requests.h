/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A nonblocking receive is counted with unknown bytes. The status of the call that completes it then tells them. */
#pragma once

#include "bytes.h"
#include "groups.h"
#include "rows.h"

enum { COMPLETION_BATCH = 8 };

INLINE bool is_programs_own(struct thread *thread) {
    return !(parent_frame(thread)->state & (FRAME_IN_IO | FRAME_IN_MPI));
}

/* Takes note of the request that the top frame's call has made. Its handle may have been a receive's before. */
GLOBAL int watch_request(struct thread *thread, int receives) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    struct handle_key key = handle_key(thread, TABLE_RECEIVES, frame->request);
    struct handle receive = {.file = frame->path, .number = frame->asked};
    if (receives && is_programs_own(thread))
        map_set(&handles, &key, &receive);
    else if (map_lookup(&handles, &key))
        map_delete(&handles, &key);
    return 0;
}

INLINE u64 request_at(const struct frame *frame, u64 index) {
    bool narrow = has_narrow_handles(frame);
    return read_word(frame->out + index * (narrow ? 4 : 8), narrow);
}

/* The library clears a request that it completes, so they are copied beforehand. */
GLOBAL int copy_requests(struct thread *thread) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct args *args = &function_row(frame->function)->args;
    u64 count = args->count ? (u32)frame->count : 1;
    frame->out = arg(thread, args->list), frame->count = 0;
    pin(count);
    if (count > MAX_REQUESTS) count = MAX_REQUESTS;
    if (is_status(frame->list) && is_programs_own(thread) &&
        !read_user(thread->requests, count * (has_narrow_handles(frame) ? sizeof(u32) : sizeof(u64)), frame->out))
        frame->count = count;
    return 0;
}

/* Credits request `index` with the status at `position`. Returns whether the request was completed. */
GLOBAL int complete_request(struct thread *thread, u64 index, u64 position) {
    if (!thread) return false;
    const struct frame *frame = top_frame(thread);
    index %= MAX_REQUESTS;
    u64 request = has_narrow_handles(frame) ? ((const u32 *)thread->requests)[index] : thread->requests[index];
    if (request == request_at(frame, index)) return false;
    struct handle_key key = handle_key(thread, TABLE_RECEIVES, request);
    const struct handle *receive = map_lookup(&handles, &key);
    if (!receive) return true;
    struct row_key counted = {.process = thread->account.process, .path = receive->file};
    s64 bytes = read_status(frame, frame->list + position * status_size(frame)).bytes;
    bool is_possible = bytes >= 0 && (bytes <= receive->number || receive->number < 0);
    map_delete(&handles, &key);
    struct row *row = is_possible ? find_row(&counted) ?: new_entry(&rows, &counted) : 0;
    if (!row) return true;
    tally(row->unknown_sizes, -1);
    tally(row->bytes, bytes);
    count_in_slot(row->sizes, size_slot(bytes));
    return true;
}

/* Calls that complete some requests give their statuses in the order of the requests. Returns the next position. */
GLOBAL u64 complete_request_batch(struct thread *thread, u64 first, u64 count, u64 position, u64 has_each_status) {
    for (u64 i = 0; i < COMPLETION_BATCH && first + i < count; i++)
        position += (complete_request(thread, first + i, position) | has_each_status) & 1;
    return position;
}

GLOBAL int complete_requests(struct thread *thread, u64 count, int has_each_status) {
    u64 position = 0;
    for (u64 first = 0; first < MAX_REQUESTS && first < count; first += COMPLETION_BATCH)
        position = complete_request_batch(thread, first, count, position, has_each_status);
    return 0;
}
