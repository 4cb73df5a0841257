/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sizes of MPI datatypes, read from each library's own representation. */
#pragma once

#include "state.h"

INLINE const struct library *library_of(const struct frame *frame) {
    return &libraries[frame->library % MAX_LIBRARIES];
}

/* An MPICH object begins with its own handle, which proves that it is the right one. */
INLINE s64 mpich_object_size(u64 address, u32 handle) {
    struct {
        u32 handle, references;
        s64 size;
    } object;
    if (read_user(&object, sizeof object, address) || object.handle != handle) return -1;
    return object.size;
}

/* In the pool, `kind` is followed by the size of an object and a pointer to the first few. */
GLOBAL s64 mpich_type_size(const struct frame *frame, u32 handle) {
    enum { BUILT_IN = 1, DIRECT = 2, INDIRECT = 3, FIRST_PAIR = 0x8c000000, PAIRS = 5 };
    u32 kind = handle >> 30;
    if (kind == BUILT_IN) return (handle >> 8) & 0xff;
    /* The ABI fixes the pairs of float, double, long, short and long double with an int, whose sizes these bytes are.
     */
    if (handle - FIRST_PAIR < PAIRS) return (0x14060c0c08ULL >> 8 * (handle - FIRST_PAIR)) & 0xff;
    if (!frame || !library_of(frame)->datatype_pool) return -1;
    u64 pool = library_of(frame)->datatype_pool + frame->bias, size = read_word(pool + sizeof(u32), true);
    if (kind == DIRECT)
        return mpich_object_size(read_word((pool + 15) & ~7, false) + (handle & 0x3ffffff) * size, handle);
    if (kind != INDIRECT) return -1;
    u64 blocks = read_word(library_of(frame)->datatype_blocks + frame->bias, false);
    u64 block = read_word(blocks + ((handle >> 12) & 0x3fff) * sizeof(u64), false);
    return mpich_object_size(block + (handle & 0xfff) * size, handle);
}

enum { FIRST_ADDRESS = 0x1000 };

/* The MPI-5 ABI numbers its predefined types from 0x200. Those of fixed size carry it in three bits. */
GLOBAL s64 standard_type_size(u64 handle) {
    enum { MPICH_DATATYPE = 3 };
    static const u8 native[] = {
        0, 8,  8, 8, 0, 0,  0,  1, 2, 4, 8,  8,  2, 4, 8,  8, 4, 0, 8,  8, 8, 0, 16, 16, 4, 4, 4, 8, 8, 16, 1,
        0, 16, 0, 0, 0, 32, 32, 0, 0, 8, 12, 12, 8, 6, 20, 0, 0, 8, 16, 8, 0, 0, 0,  0,  0, 1, 1, 0, 0, 4,
    };
    u64 index = handle - 0x200;
    pin(index);
    if (index < sizeof native) return native[index] ?: -1;
    if (handle < FIRST_ADDRESS) return index < 0x100 && (index & 0x40) ? 1 << ((index >> 3) & 7) : -1;
    /* In MPICH's build of this ABI, a derived type is the address of its object. */
    u32 own_handle = read_word(handle, true);
    return own_handle >> 31 && (own_handle >> 26 & 0xf) == MPICH_DATATYPE ? mpich_object_size(handle, own_handle) : -1;
}

/* Returns -1 if the size cannot be known. */
INLINE s64 type_size(const struct frame *frame, u64 type) {
    const struct library *library = library_of(frame);
    if (library->abi == ABI_MPICH) return mpich_type_size(frame, type);
    if (library->abi == ABI_STANDARD && (type < FIRST_ADDRESS || !library->datatype_size_offset))
        return standard_type_size(type);
    s64 size = -1;
    if (!library->datatype_size_offset || read_user(&size, sizeof size, type + library->datatype_size_offset))
        return -1;
    return size;
}

INLINE bool is_in_place(const struct thread *thread, const struct frame *frame, const struct function *function) {
    u64 in_place = library_of(frame)->abi == ABI_MPICH ? -1ULL : 1;
    return function->args.buffer && arg(thread, function->args.buffer) == in_place;
}

/* Count times datatype size, for the call that is being entered. */
INLINE s64 typed_bytes(const struct thread *thread, const struct frame *frame, const struct function *function) {
    u8 count_at = function->args.count, type_at = function->args.type;
    if (is_in_place(thread, frame, function)) {
        count_at = function->args.alt_count, type_at = function->args.alt_type;
        if (!type_at) return -1;
    }
    s64 count = count_at ? (s64)arg(thread, count_at) : 1;
    if (!(function->flags & FLAG_WIDE_COUNT)) count = (s32)count;
    if (count <= 0) return 0;
    s64 size = type_size(frame, arg(thread, type_at));
    return size < 0 ? -1 : count * size;
}
