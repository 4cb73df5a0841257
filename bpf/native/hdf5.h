/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What only this engine can afford to see of HDF5: the dataspace of each transfer, and the library's own work. */
#pragma once

#include "calls.h"
#include "threads.h"

/* Offsets in H5S_hyper_sel_t, H5S_hyper_span_info_t and H5S_hyper_span_t as they are since 1.10.7. */
enum { SLAB_SPANS = 2584, SPANS_BOUNDS_AT = 8, SPANS_FIRST = 56, SPANS_BOUNDS = 72 };
enum { SPAN_BELOW = 16, SPAN_NEXT = 24 };

/* Counts the blocks in a tree of spans. The library has just walked the same tree, so this costs no more than that. */
static u64 count_blocks(u64 spans, u64 rank, s64 *steps_left) {
    u64 blocks = 0;
    for (u64 span = read_word(spans + SPANS_FIRST, false); span && --*steps_left > 0;) {
        blocks += rank > 1 ? count_blocks(read_word(span + SPAN_BELOW, false), rank - 1, steps_left) : 1;
        span = read_word(span + SPAN_NEXT, false);
    }
    return blocks;
}

static void read_bounds(struct selection_note *note, u64 lows, u64 highs) {
    for (u64 i = 0; i < note->rank && i < SELECTION_RANK; i++) {
        note->start[i] = read_word(lows + i * sizeof(u64), false), note->stride[i] = note->count[i] = 1;
        note->block[i] = read_word(highs + i * sizeof(u64), false) + 1 - note->start[i];
    }
}

static void describe_hyperslab(struct selection_note *note, u64 slab) {
    enum { IS_REGULAR = 2, MOST_STEPS = 1 << 20 };
    u64 validity = read_word(slab, true), spans = 0, bounds = 0, elements = 1;
    /* Older versions lay this out otherwise, which shows in that the spans do not point to their own bounds. */
    if (validity != IS_REGULAR && !read_unproven(&spans, sizeof spans, slab + SLAB_SPANS) && spans)
        read_unproven(&bounds, sizeof bounds, spans + SPANS_BOUNDS_AT);
    note->form = SELECTS_IRREGULAR;
    if (bounds == spans + SPANS_BOUNDS) {
        s64 steps_left = MOST_STEPS;
        u64 blocks = count_blocks(spans, note->rank, &steps_left);
        note->pieces = steps_left > 0 ? blocks : 0;
        return read_bounds(note, bounds, bounds + note->rank * sizeof(u64));
    }
    for (u64 i = 0, dimension[4]; i < note->rank; i++) {
        read_user(dimension, sizeof dimension, slab + SLAB_DIMENSIONS + i * sizeof dimension);
        elements *= dimension[2] * dimension[3];
        if (i >= SELECTION_RANK || !(u8)validity) continue;
        note->start[i] = dimension[0], note->stride[i] = dimension[1];
        note->count[i] = dimension[2], note->block[i] = dimension[3];
    }
    if ((u8)validity && elements == note->elements) note->form = SELECTS_REGULAR;
}

INLINE void describe_dataspace(struct selection_space *work, const struct frame *frame) {
    struct selection_note *note = &work->note;
    u64 space = frame->out;
    if (!space) return;
    note->rank = read_word(space + SPACE_RANK, true), note->elements = read_word(space + SPACE_SELECTED, false);
    if (note->rank > HDF5_MOST_RANK) return;
    u64 details = read_word(space + SPACE_DETAILS, false);
    switch (read_word(read_word(space + SPACE_CLASS, false), true)) {
    case SELECTION_POINTS:
        note->form = SELECTS_POINTS, note->pieces = note->elements;
        /* Older versions keep no bounds, and the loader refuses what is there instead. */
        if (read_word(details, false) < read_word(read_word(space + SPACE_SHAPE, false), false))
            read_bounds(note, details, details + HDF5_MOST_RANK * sizeof(u64));
        break;
    case SELECTION_HYPERSLAB:
        describe_hyperslab(note, details);
        break;
    case SELECTION_ALL:
        note->form = SELECTS_ALL;
    }
    for (u64 i = 0; i < note->rank && i < SELECTION_RANK; i++)
        note->start[i] += read_word(space + SPACE_SHIFT + i * sizeof(u64), false);
}

INLINE bool is_library_work(const struct function *function) {
    return function->effect == EFFECT_FILTER || function->effect == EFFECT_CONVERSION;
}

/* Says whether a call needs no frame. These calls are frequent, so this neither reads the clock nor takes a recorder.
 */
INLINE bool settles_hdf5_call(const struct function *function, const u64 *args) {
    enum { SELECT_SET = 0 };
    if (function->effect == EFFECT_COMBINE) return (s32)args[function->args.key - 1] == SELECT_SET;
    if (function->effect == EFFECT_REFUSAL) return args[function->args.count - 1] & ASKED_INDEPENDENT;
    if (!tls.first || tls.first->busy_at || tls.forking_thread || !tls.first->thread->account.depth) return true;
    struct frame *frame = top_frame(tls.first->thread);
    const struct function *outer = function_row(frame->function);
    /* A compound value's conversion holds those of its members. */
    if (function->effect != EFFECT_DATASPACE) return is_library_work(outer);
    /* A transfer first checks the file's dataspace, and then that of the memory. */
    if (!frame->out && (outer->flags & FLAG_SELECTS) && outer->handles == HANDLES_HDF5) frame->out = args[0];
    return true;
}

/* Filters and conversions have no rows. Their time is a part of that of the HDF5 call around them. */
INLINE void on_library_work(struct thread *thread, const struct frame *work, const struct function *function) {
    const struct frame *frame = work;
    while (frame > thread->account.frames && (frame->state & FRAME_SILENT)) frame--;
    if (function_row(frame->function)->handles != HANDLES_HDF5) return;
    struct row_key key = key_of(thread, frame);
    struct row *row = find_row(&key) ?: new_row(thread, frame, &key);
    if (!row) return;
    struct hdf5_sums *sums = &row->detail.hdf5;
    *(function->effect == EFFECT_FILTER ? &sums->filter_time : &sums->conversion_time) +=
        now() - work->start - work->inner_time;
}
