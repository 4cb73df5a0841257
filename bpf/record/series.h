/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where transfers lay in the files whose stripes or block size only the loader can ask for. Equal transfers at equal
 * distances travel as one series, so a regular pattern sends few notes. */
#pragma once

#include "state.h"

INLINE bool continues(const struct series *series, const struct frame *frame) {
    if (frame->bytes != series->size || frame->start - series->began >= SERIES_TIME) return false;
    return series->count == 1 || frame->offset == series->offset + series->count * series->stride;
}

/* Adds the top frame's finished transfer to its row's series. */
GLOBAL __attribute__((noinline)) int add_to_series(struct thread *thread, u64 inode, u64 block_size, int writes) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    u64 slot = ((frame->path ^ frame->file ^ frame->object) >> 32) % SERIES_SLOTS;
    struct series *series = &thread->account.series[slot];
    bool is_same_row = series->key.path == frame->path && series->key.file == frame->file &&
                       series->key.object == frame->object && series->inode == inode;
    if (is_same_row && series->count && series->writes == writes && continues(series, frame)) {
        if (series->count++ == 1) series->stride = frame->offset - series->offset;
        return 0;
    }
    if (series->count) send_note(series, sizeof *series, false);
    series->kind = NOTE_SERIES, series->tid = thread->account.tid, series->slot = slot, series->serial++;
    series->key.process = thread->account.process, series->key.path = frame->path;
    series->key.file = frame->file, series->key.object = frame->object;
    series->inode = inode, series->block_size = block_size, series->writes = writes;
    series->began = frame->start, series->offset = frame->offset, series->size = frame->bytes, series->count = 1;
    if (is_same_row) return 0;
    /* The loader must hear of the file while it still exists. */
    send_note(series, sizeof *series, false);
    series->count = 0;
    return 0;
}
