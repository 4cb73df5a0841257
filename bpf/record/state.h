/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The settings, maps and counters of one tracer. */
#pragma once

#include <platform.h>

#include "thread.h"

#define UNUSED __attribute__((unused))
/* True only where the compiler knows the row, and so can leave out what it does not need. */
#define SURELY(condition) (IS_CONSTANT(condition) && (condition))

SETTING struct function functions[MAX_FUNCTIONS];
SETTING u64 message_slot_bytes;
SETTING bool records_events, traces_messages;
/* Keep sockets, pipes, /proc and the files of the loader and the MPI runtime. */
SETTING bool keeps_all_files;

u64 epoch;
struct library libraries[MAX_LIBRARIES];
u64 losses[LOSS_KINDS];
/* Set when a row finds no room, and cleared when the loader makes some. */
bool rows_are_full;
u64 rows_made;
/* Never written: the first value of new map entries. */
struct thread zeros;

/* What a handle stands for. For a group, `file` is its members and `object` is
 * the communicator itself. For a persistent send they are its group and bytes. */
struct handle {
    u64 file, object;
    u32 extra_references, children;
    /* A persistent send's destination, a grid's number of dimensions, a receive's room, when a netCDF file
     * was opened, or whether an HDF5 object has no name yet or an MPI file has a strided view. */
    s64 number;
    /* The load address of the library that made the handle, or 0 if that is not known. */
    u64 copy;
};

/* The pending receives are kept with the handles. Their `file` is their call path. */
enum { TABLE_RECEIVES = HANDLES_ENGINE + 1 };

/* A name that is used again after a rename stands for another file, and so gets another id. */
enum { RENAME_SLOTS = 1024 };
struct renames {
    /* Every name reads its generation, so these lie together. */
    u16 generations[RENAME_SLOTS], repeats[RENAME_SLOTS];
    u64 targets[RENAME_SLOTS];
    /* Counts the symbolic links that were made. After each, the same path can lead to another folder. */
    u64 links;
};

enum { NOTES_BYTES = 8 << 20 };

/* The loader reads the counter maps. An engine may give each thread its own, so add to their values with tally.
 * A million empty buckets would cost every job 16 MB, and most need a few hundred rows. */
COUNTER_MAP(rows, struct row_key, struct row, FIRST_ROWS);
LATE_COUNTER_MAP(more_rows, struct row_key, struct row, MAX_ROWS - FIRST_ROWS);
COUNTER_MAP(folded_rows, struct row_key, struct row, 1 << 16);
COUNTER_MAP(paths, u64, struct call_path, 1 << 16);
HASH_MAP(handles, struct handle_key, struct handle, 1 << 18);
COUNTER_MAP(sends, struct sends_key, struct sends, 1 << 18);
COUNTER_MAP(message_sizes, struct slot_key, u64, 1 << 16);
RING(notes, NOTES_BYTES);
RING(events, 64 << 20);

#define add(counter, amount) __sync_fetch_and_add(&(counter), amount)

INLINE void lose(enum loss loss) { add(losses[loss], 1); }

/* The loader looks at the ring now and then, and is woken only when it must hurry. */
INLINE bool send_note(void *note, u64 size, bool urgent) {
    if (!ring_write(&notes, note, size, urgent || ring_backlog(&notes) > NOTES_BYTES / 8)) return true;
    lose(LOSS_NOTES);
    return false;
}

INLINE u64 mix(u64 hash, u64 word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
    return hash ^ hash >> 29;
}

INLINE u64 derive_id(u64 from, u64 word) { return mix(mix(1, from), word) | NAME_FIRST; }

INLINE const struct function *function_row(u64 function) {
    const struct function *rows = (const struct function *)functions;
    /* Or the compiler would take the table for the zeros that it is before loading. */
    asm("" : "+r"(rows));
    return &rows[function % MAX_FUNCTIONS];
}

INLINE u64 arg(const struct thread *thread, u8 position) { return SURELY(!position) ? 0 : thread->args[position % 16]; }

INLINE struct frame *frame_at(struct thread *thread, u64 depth) { return &thread->account.frames[depth % MAX_DEPTH]; }

INLINE struct frame *top_frame(struct thread *thread) { return frame_at(thread, thread->account.depth); }

INLINE struct frame *parent_frame(struct thread *thread) { return frame_at(thread, thread->account.depth - 1); }

/* Defines a step on the top frame, whose body gets `thread`, `frame`, its row `function` and further parameters.
 * Where the compiler knows the row, name() is that body, less all that the row does not need. Elsewhere it calls
 * name_on_top(), which finds the frame and the row itself, as the verifier demands of a function of its own. */
#define MORE(...) __VA_OPT__(, __VA_ARGS__)
#define ON_FRAME struct thread *thread, UNUSED struct frame *frame, UNUSED const struct function *function
#define STEP(type, name, parameters, arguments)                                                                        \
    INLINE type name##_body(ON_FRAME MORE parameters);                                                                 \
    GLOBAL __attribute__((noinline)) type name##_on_top(struct thread *thread MORE parameters) {                       \
        if (!thread) return 0;                                                                                         \
        struct frame *frame = top_frame(thread);                                                                       \
        return name##_body(thread, frame, function_row(frame->function) MORE arguments);                               \
    }                                                                                                                  \
    INLINE type name(ON_FRAME MORE parameters) {                                                                       \
        if (IS_CONSTANT(function->flags)) return name##_body(thread, frame, function MORE arguments);                  \
        return name##_on_top(thread MORE arguments);                                                                   \
    }                                                                                                                  \
    INLINE type name##_body(ON_FRAME MORE parameters)

INLINE bool is_io(u32 flags) { return !(flags & (FLAG_SILENT | FLAG_COMMUNICATES | FLAG_REGION)); }

INLINE bool is_outermost_io(u32 flags, const struct frame *parent) {
    return is_io(flags) && !(parent->state & FRAME_IN_IO);
}

/* Says whether a call is known to be on another file than the call around it, as for a virtual dataset. */
INLINE bool is_other_file(const struct frame *frame, const struct frame *parent) {
    return (frame->file & parent->file & NAME_OPENED) && frame->file != parent->file;
}

/* `share` is in 65536ths. */
INLINE u64 scale(u64 amount, u64 share) { return (amount >> 16) * share + (((amount & 0xffff) * share) >> 16); }

/* Processes that share a counter only make each other look again. Each counter has a cache line of its own. */
u64 handle_changes[256][8];

INLINE u64 *changes_of(const struct thread *thread) { return handle_changes[thread->account.process >> 56]; }

/* Makes an entry of zeros for a key that was not found. Returns null if the map is full. */
INLINE void *new_entry(map_pointer map, const void *key) { return map_create(map, key, &zeros); }

INLINE void *map_entry(map_pointer map, const void *key) { return map_lookup(map, key) ?: new_entry(map, key); }

INLINE u64 read_word(u64 address, bool narrow) {
    u64 word = 0;
    read_user(&word, narrow ? 4 : 8, address);
    return word;
}
