/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The selection of an HDF5 transfer. A probe inside each transfer would cost a further trap, so for a sample of the
 * calls the dataspace is looked up in HDF5's own table of identifiers. */
#pragma once

#include "calls.h"

/* Offsets in H5I_type_info_t and H5I_id_info_t. The entries of a type are linked in the order of their identifiers,
 * which an entry begins with. The links lie there since HDF5 1.14. Before, a transfer looks up the file's space last.
 */
enum { IDS_LATEST = 32, IDS_FIRST = 40, ID_OBJECT = 16, ID_PREVIOUS = 64, ID_NEXT = 72 };

/* Starts at the entry that the library has used last. Returns the H5S_t, or 0. */
GLOBAL __attribute__((noinline)) u64 find_dataspace(u64 table, u64 id) {
    enum { MOST_STEPS = 12 };
    u64 ids = read_word(table + (id >> ID_TYPE_SHIFT) * sizeof(u64), false);
    u64 entry = read_word(ids + IDS_LATEST, false) ?: read_word(ids + IDS_FIRST, false);
#pragma nounroll
    for (int step = 0; step < MOST_STEPS; step++) {
        u64 found = read_word(entry, false);
        if (found == id) return read_word(entry + ID_OBJECT, false);
        entry = read_word(entry + ID_NEXT - ((id - found) >> 63) * (ID_NEXT - ID_PREVIOUS), false);
    }
    return 0;
}

/* Of an irregular selection, this gives only the number of elements. */
GLOBAL __attribute__((noinline)) int read_dataspace(struct selection_space *work, u64 space) {
    if (!work || !space) return 0;
    struct selection_note *note = &work->note;
    note->rank = read_word(space + SPACE_RANK, true), note->elements = read_word(space + SPACE_SELECTED, false);
    u64 class = read_word(read_word(space + SPACE_CLASS, false), true);
    if (class == SELECTION_ALL) note->form = SELECTS_ALL;
    if (class == SELECTION_POINTS) note->form = SELECTS_POINTS, note->pieces = note->elements;
    if (class != SELECTION_HYPERSLAB || note->rank > SELECTION_RANK) return 0;

    u64 slab = read_word(space + SPACE_DETAILS, false), elements = 1;
    u64 *shifts = work->words, *dimension = shifts + SELECTION_RANK;
    read_user(shifts, SELECTION_RANK * sizeof(u64), space + SPACE_SHIFT);
    read_user(dimension, 4 * SELECTION_RANK * sizeof(u64), slab + SLAB_DIMENSIONS);
#pragma nounroll
    for (u64 i = 0; i < SELECTION_RANK && i < note->rank; i++, dimension += 4) {
        note->start[i] = dimension[0] + shifts[i], note->stride[i] = dimension[1];
        note->count[i] = dimension[2], note->block[i] = dimension[3];
        elements *= dimension[2] * dimension[3];
    }
    /* The library marks a description that it cannot keep up as 0, and then the numbers are stale. */
    note->form = (u8)read_word(slab, true) && elements == note->elements ? SELECTS_REGULAR : SELECTS_IRREGULAR;
    if (note->form == SELECTS_IRREGULAR) note->count[0] = 0;
    return 0;
}

INLINE void describe_dataspace(struct selection_space *work, const struct frame *frame) {
    u64 table = library_of(frame)->hdf5_identifiers;
    if (table && frame->other >> ID_TYPE_SHIFT) read_dataspace(work, find_dataspace(table + frame->bias, frame->other));
}
