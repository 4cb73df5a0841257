/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What HDF5 and netCDF transfers select. A netCDF call has that in its arguments. HDF5 keeps it behind identifiers,
 * and to ask the library could change the job, so its objects are read where they lie. */
#pragma once

#include "handles.h"

/* Offsets that are the same from HDF5 1.10 to 2: in H5D_t and H5D_shared_t, in H5T_t and H5T_shared_t, and in H5S_t. */
enum { DATASET_PLACE = 8, DATASET_SHARED = 48, DATASET_TYPE = 24, DATASET_SPACE = 32 };
enum { TYPE_SHARED = 40, TYPE_CLASS = 12, TYPE_SIZE = 16 };
enum { SPACE_ELEMENTS = 48, SPACE_RANK = 56, SPACE_SHAPE = 64, SPACE_LARGEST_SHAPE = 72, SPACE_SELECTED = 352 };
enum { SPACE_CLASS = 80, SPACE_SHIFT = 96, SPACE_DETAILS = 360, SLAB_DIMENSIONS = 8 };
enum { SELECTION_POINTS = 1, SELECTION_HYPERSLAB = 2, SELECTION_ALL = 3 };
enum { HDF5_MOST_RANK = 32, CLASS_VARIABLE_LENGTH = 9, CLASS_COUNT = 12, ID_ALL = 0, ID_IN_PROPERTIES = 2 };

INLINE u32 element_size_of(u64 dataset) {
    u64 shared = read_word(dataset + DATASET_SHARED, false);
    u64 type = read_word(read_word(shared + DATASET_TYPE, false) + TYPE_SHARED, false);
    u32 class = read_word(type + TYPE_CLASS, true);
    return class < CLASS_COUNT && class != CLASS_VARIABLE_LENGTH ? read_word(type + TYPE_SIZE, true) : 0;
}

/* Follows a call that has returned an H5D_t, which goes to the `out` of the call around it, or that call itself. */
GLOBAL __attribute__((noinline)) int follow_dataset(struct thread *thread, u64 result) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread), *parent = parent_frame(thread);
    const struct function *outer = function_row(parent->function);
    if (function_row(frame->function)->effect != EFFECT_DATASET) {
        struct handle inner = {frame->out, read_word(frame->out + DATASET_PLACE, false),
                               .number = element_size_of(frame->out)};
        return set_handle(thread, HANDLES_HDF5, inner_dataset_id(result), &inner);
    }
    if (outer->handles == HANDLES_HDF5 && outer->effect && outer->effect <= EFFECT_OPEN_UNNAMED) parent->out = result;
    add(*changes_of(thread), 1);
    return 0;
}

/* Fills the thread's memo. H5Drefresh and H5Fstart_swmr_write give an identifier a new H5D_t, and another dataset can
 * then have the old one. */
GLOBAL __attribute__((noinline)) int look_at_dataset(struct thread *thread) {
    if (!thread) return 0;
    struct dataset_memo *memo = &thread->dataset;
    const struct handle *inner = find_handle(thread, HANDLES_HDF5, inner_dataset_id(memo->id));
    memo->shared = 0, memo->element_size = inner ? inner->number : 0;
    if (inner && read_word(inner->file + DATASET_PLACE, false) == inner->object)
        memo->shared = read_word(inner->file + DATASET_SHARED, false);
    return 0;
}

/* An HDF5 transfer's `out` is the dataspace that the library has used for the file, if the engine has seen that. */
INLINE void count_hdf5_selection(struct thread *thread, struct frame *frame, const struct function *function,
                                 struct hdf5_sums *sums) {
    struct dataset_memo *memo = &thread->dataset;
    u64 changes = handles_version(thread), elements = 0;
    if (unlikely(memo->id != frame->handle || memo->changes != changes)) {
        memo->id = frame->handle, memo->changes = changes;
        look_at_dataset(thread);
    }
    /* A selection in the transfer's properties is gone by now. */
    if (function->args.other && frame->other == ID_IN_PROPERTIES) frame->out = 0;
    bool is_whole = function->args.other && frame->other == ID_ALL;
    if (is_whole && memo->shared) frame->out = read_word(memo->shared + DATASET_SPACE, false);
    if (!frame->out || !memo->element_size) return;
    if (read_user(&elements, sizeof elements, frame->out + (is_whole ? SPACE_ELEMENTS : SPACE_SELECTED))) return;
    tally(sums->selections, 1);
    tally(sums->selected, elements * memo->element_size);
}

/* Reads a list of a netCDF call, which can be shorter than `size` bytes. The rest is then of no meaning. */
INLINE void read_list(u64 *to, u64 size, u64 list) {
    enum { SMALLEST_PAGE = 4096 };
    u64 safe = SMALLEST_PAGE - list % SMALLEST_PAGE;
    if (safe >= size) return (void)read_user(to, size, list);
    if (!read_unproven(to, size, list)) return;
    pin(safe);
    if (safe < size) read_user(to, safe, list);
}

/* Only the loader knows the variable's rank, so the elements are added up for each rank that it may have. */
INLINE void count_netcdf_selection(struct thread *thread, const struct frame *frame, struct netcdf_sums *sums) {
    u64 *counts = thread->scratch.words, elements = 1;
    if (!frame->list) return;
    read_list(counts, sizeof sums->elements, frame->list);
    tally(sums->selections, 1);
#pragma unroll
    for (int i = 0; i < NETCDF_RANKS; i++) tally(sums->elements[i], elements *= counts[i]);
}

INLINE bool defines_variable(const struct function *function) {
    return function->effect == EFFECT_VARIABLE && function->args.key;
}

/* A file can be made anew with other variables under the same names. The loader must then not go by the last of them.
 */
INLINE void count_definition(const struct frame *frame, struct row *row) {
    if (!row || (frame->state & FRAME_FAILED)) return;
    u64 form = (u64)(u16)frame->color << 16 | (u16)frame->key;
    tally(row->detail.netcdf.selections, 1);
    tally(row->detail.netcdf.elements[0], form);
    tally(row->detail.netcdf.elements[1], form * form);
}

/* Where an H5D_shared_t holds its chunk cache depends on the version. But it follows the dataset's rank and three
 * lists with its shape, which are found by their values. These places count in words from the first list. */
enum { ROUNDED_SHAPE = HDF5_MOST_RANK, LARGEST_SHAPE = 2 * HDF5_MOST_RANK, CHUNK_CACHE = LARGEST_SHAPE + 39 };
enum { SEARCH_BATCH = 14, SEARCH_BATCHES = 21 };

/* Looks at a few places, as the verifier follows each turn of a loop. Returns whether the lists were at one. */
GLOBAL int search_for_shape(struct selection_space *work, u64 batch, u64 rank, u64 length, u64 largest) {
    pin(batch);
    if (!work || batch >= SEARCH_BATCHES) return true;
    const u64 *shape = &work->words[1 + batch * SEARCH_BATCH];
#pragma nounroll
    for (int i = 0; i < SEARCH_BATCH; i++, shape++) {
        if ((shape[-1] >> 32 ^ rank) | (shape[0] ^ length) | (shape[LARGEST_SHAPE] ^ largest)) continue;
        if (shape[ROUNDED_SHAPE] < length || shape[ROUNDED_SHAPE] / 2 >= length) return true;
        work->note.cache_bytes = shape[CHUNK_CACHE], work->note.cache_slots = shape[CHUNK_CACHE + 1];
        return work->note.has_cache = true;
    }
    return false;
}

INLINE void find_chunk_cache(struct selection_space *work, u64 shared) {
    enum { SEARCH_START = 1024 };
    _Static_assert(SEARCH_BATCH * SEARCH_BATCHES + CHUNK_CACHE + 1 < sizeof work->words / sizeof(u64), "too few words");
    u64 space = read_word(shared + DATASET_SPACE, false), rank = read_word(space + SPACE_RANK, true);
    u64 length = read_word(read_word(space + SPACE_SHAPE, false), false);
    u64 largest = read_word(read_word(space + SPACE_LARGEST_SHAPE, false), false);
    if (!rank || !length || read_unproven(work->words, sizeof work->words, shared + SEARCH_START)) return;
#pragma nounroll
    for (u64 batch = 0; batch < SEARCH_BATCHES; batch++)
        if (search_for_shape(work, batch, rank, length, largest)) return;
}

/* Tells what the top frame's call has selected. It stands for `weight` nanoseconds of such calls. */
GLOBAL __attribute__((noinline)) int send_selection(struct thread *thread, u64 weight) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    struct selection_note *note = &thread->scratch.selection.note;
    __builtin_memset(note, 0, sizeof *note);
    note->kind = NOTE_SELECTION, note->weight = weight;
    note->key = (struct row_key){thread->account.process, frame->path, frame->file, frame->object};
    if (function->handles == HANDLES_HDF5) {
        if (thread->dataset.shared) find_chunk_cache(&thread->scratch.selection, thread->dataset.shared);
        if (frame->out && function->args.other && frame->other == ID_ALL)
            note->form = SELECTS_ALL, note->elements = read_word(frame->out + SPACE_ELEMENTS, false);
        else if (frame->out || function->args.other)
            describe_dataspace(&thread->scratch.selection, frame);
    } else if (!function->args.count) {
        note->form = SELECTS_ALL;
    } else if (frame->count && (frame->list || !function->args.list)) {
        note->form = SELECTS_REGULAR;
        for (int i = 0; i < SELECTION_RANK; i++) note->stride[i] = note->count[i] = note->block[i] = 1;
        read_list(note->start, sizeof note->start, frame->count);
        if (frame->list) read_list(note->count, sizeof note->count, frame->list);
        if (frame->out) read_list(note->stride, sizeof note->stride, frame->out);
    }
    thread->selections_sent++;
    send_note(note, sizeof *note, false);
    return 0;
}

/* Takes in a transfer whose time the row has by now. A selection is sent whenever that time
 * has grown by about a quarter. Of very many datasets, those that take no time are passed over. */
STEP(int, count_selection, (struct row * row, u64 end), (row, end)) {
    enum { FIRST_SELECTIONS = 1024, LEAST_TIME = 50000 };
    if (!row || (frame->state & FRAME_FAILED) || frame->object == NAME_SEVERAL) return 0;
    if (function->handles == HANDLES_HDF5)
        count_hdf5_selection(thread, frame, function, &row->detail.hdf5);
    else if (function->args.list)
        count_netcdf_selection(thread, frame, &row->detail.netcdf);
    u64 time = end - frame->start, total = row->time, step = (total - time) / 4;
    if (likely(((total - time) ^ total) <= step) || ring_backlog(&notes) > NOTES_BYTES / 4) return 0;
    if (thread->selections_sent < FIRST_SELECTIONS || total >= LEAST_TIME)
        send_selection(thread, time > step ? time : step);
    return 0;
}
