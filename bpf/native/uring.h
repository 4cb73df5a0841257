/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* io_uring's requests, from the rings that the program shares with the kernel. Entries are read as io_uring_enter is
 * about to submit them. Results stay in their ring after the program has taken them, and are read at each such call.
 * The library maps each ring for itself, so the program's munmap takes nothing from it. */
#pragma once

#include "queues.h"
#include "threads.h"

/* As in linux/io_uring.h. */
struct uring_parameters {
    u32 sq_entries, cq_entries, flags, unused[7];
    struct {
        u32 head, tail, mask, entries, flags, dropped, array, unused[3];
    } sq;
    struct {
        u32 head, tail, mask, entries, overflow, results, unused[4];
    } cq;
};

struct uring_entry {
    u8 operation, flags;
    u16 priority;
    s32 descriptor;
    u64 offset, address;
    u32 length, options;
    u64 tag, unused[3];
};

struct uring_result {
    u64 tag;
    s32 result;
    u32 flags;
};

enum { SETUP_POLLS = 1 << 1, SETUP_WIDE_ENTRIES = 1 << 10, SETUP_WIDE_RESULTS = 1 << 11, SETUP_NO_ARRAY = 1 << 16 };
/* A thread of the kernel's polls for entries, the program gives the memory, or the flag is newer than this code. */
enum { SETUP_UNFOLLOWED = SETUP_POLLS | 1 << 14 | 1 << 15 | -(1 << 18) };
enum { URING_FREE, URING_BUSY, URING_IDLE, MOST_URINGS = 1024, TABLE_FIXED_FILES = TABLE_RECEIVES + 1 };

struct uring {
    u32 state;
    s32 descriptor;
    /* A forked child has its parent's mappings, but not its requests. */
    u64 process, id;
    /* The thread that knows the ring by a number of its own. */
    const void *registered_by;
    u32 registered_as, next_entry, next_result;
    bool was_entered;
    struct uring_parameters layout;
    u8 *rings, *entries;
};

static struct uring urings[MOST_URINGS];
static u32 urings_used;

INLINE u64 entry_bytes(const struct uring *ring) {
    return sizeof(struct uring_entry) << !!(ring->layout.flags & SETUP_WIDE_ENTRIES);
}

INLINE u64 result_size(const struct uring *ring) {
    return sizeof(struct uring_result) << !!(ring->layout.flags & SETUP_WIDE_RESULTS);
}

/* One mapping holds both rings. The array of indexes, if there is one, comes last. */
static u64 ring_bytes(const struct uring *ring) {
    const struct uring_parameters *layout = &ring->layout;
    return layout->flags & SETUP_NO_ARRAY ? layout->cq.results + layout->cq_entries * result_size(ring)
                                          : layout->sq.array + layout->sq_entries * sizeof(u32);
}

INLINE u32 ring_word(const struct uring *ring, u64 offset) { return acquire(*(u32 *)(ring->rings + offset)); }

static void release_uring(struct uring *ring) {
    if (!is_error((s64)ring->rings)) sys(SYS_MUNMAP, ring->rings, ring_bytes(ring));
    if (!is_error((s64)ring->entries)) sys(SYS_MUNMAP, ring->entries, ring->layout.sq_entries * entry_bytes(ring));
    ring->descriptor = -1, ring->registered_by = 0;
    publish(ring->state, URING_FREE);
}

/* The wait is bounded, as the holder may be the code that a signal handler has interrupted. */
static bool lock_uring(struct uring *ring) {
    enum { TRIES = 1 << 12 };
    for (int try = 0; try < TRIES && acquire(ring->state) != URING_FREE; try++) {
        if (swap_if(ring->state, URING_IDLE, URING_BUSY)) return true;
        sys(SYS_SCHED_YIELD);
    }
    return false;
}

/* A ring is a loss until its io_uring_enter has been seen. */
COLD void follow_uring_setup(s32 descriptor, const struct uring_parameters *layout) {
    enum { ENTRIES_OFFSET = 0x10000000 };
    static u64 made;
    struct uring *ring = urings;
    lose(LOSS_ASYNC_IO);
    if (layout->flags & SETUP_UNFOLLOWED) return;
    while (ring < urings + MOST_URINGS && !swap_if(ring->state, URING_FREE, URING_BUSY)) ring++;
    if (ring == urings + MOST_URINGS) return;
    *ring = (struct uring){URING_BUSY, descriptor, process.key, __sync_add_and_fetch(&made, 1), .layout = *layout};
    for (u32 used; (used = acquire(urings_used)) <= ring - urings;) swap_if(urings_used, used, used + 1);
    ring->rings = (u8 *)sys(SYS_MMAP, 0, ring_bytes(ring), PROT_READ, MAP_SHARED, descriptor, 0);
    ring->entries = (u8 *)sys(SYS_MMAP, 0, layout->sq_entries * entry_bytes(ring), PROT_READ, MAP_SHARED, descriptor,
                              ENTRIES_OFFSET);
    if (is_error((s64)ring->rings) || is_error((s64)ring->entries)) return release_uring(ring);
    publish(ring->state, URING_IDLE);
}

/* Returns the ring with a descriptor, or with the thread's own number, locked. */
static struct uring *take_uring(u32 number, bool is_registered) {
    for (struct uring *ring = urings; ring < urings + acquire(urings_used); ring++) {
        bool matches = is_registered ? ring->registered_by == &tls && ring->registered_as == number
                                     : ring->descriptor == (s32)number;
        if (matches && ring->process == process.key && lock_uring(ring)) return ring;
    }
    return 0;
}

/* A result that is found before a call, and not after it, has waited there for an unknown time. */
static void collect_results(struct thread *thread, struct uring *ring, bool are_late) {
    enum { MORE_FOLLOW = 2 };
    u32 tail = ring_word(ring, ring->layout.cq.tail), entries = ring->layout.cq_entries;
    if (tail - ring->next_result > entries) ring->next_result = tail - entries;
    for (; ring->next_result != tail; ring->next_result++) {
        const struct uring_result *result =
            (void *)ring->rings + ring->layout.cq.results + ring->next_result % entries * result_size(ring);
        if (result->flags & MORE_FOLLOW) continue;
        if (finish_request(thread, ring->id, result->tag, result->result) && are_late) lose(LOSS_LATE_RESULTS);
    }
}

INLINE u64 fixed_file_key(const struct uring *ring, u32 index) { return ring->id << 32 | index; }

static void submit_entry(struct thread *thread, const struct uring *ring, const struct uring_entry *entry) {
    enum { CLOSE = 19, UPDATE_FILES = 20 };
    struct transfer transfer = {.activity = uring_activity(entry->operation), .start = now()};
    s32 descriptor = entry->descriptor;
    if (entry->operation == CLOSE) forget_descriptor(thread, descriptor);
    if (transfer.activity == ACTIVITY_UNMEASURED || entry->operation == UPDATE_FILES)
        lose(LOSS_URING_OPERATIONS), transfer.activity = ACTIVITY_NONE;
    if (transfer.activity && (entry->flags & URING_FIXED_FILE)) {
        const struct handle *fixed = find_handle(thread, TABLE_FIXED_FILES, fixed_file_key(ring, descriptor));
        if (!fixed) lose(LOSS_RESULTS);
        transfer.file = fixed ? fixed->file : NAME_IGNORED;
        /* The descriptor that was registered may have been closed since. */
        descriptor = fixed && name_descriptor(thread, fixed->number, true) == fixed->file ? fixed->number : -1;
    } else if (transfer.activity) {
        transfer.file = name_descriptor(thread, descriptor, false);
    }
    if (transfer.file == NAME_IGNORED) transfer.activity = ACTIVITY_NONE;
    if (transfer.activity) {
        transfer.offset = descriptor < 0 ? -1 : (s64)entry->offset;
        transfer.asked =
            is_vectored(entry->operation) ? sum_vectors(thread, entry->address, entry->length) : entry->length;
        if (transfer.offset < 0) stop_following_position(descriptor);
        classify_request(thread, &transfer, descriptor);
    }
    if (!(entry->flags & URING_SKIPS_SUCCESS))
        queue_request(thread, &transfer, ring->id, entry->tag);
    else if (transfer.activity)
        lose(LOSS_RESULTS);
}

/* Entries that the kernel left for the next call have been queued already. */
static void submit_entries(struct thread *thread, struct uring *ring, u32 count) {
    const struct uring_parameters *layout = &ring->layout;
    u32 head = ring_word(ring, layout->sq.head), ready = ring_word(ring, layout->sq.tail) - head;
    if ((s32)(head - ring->next_entry) > 0) add(losses[LOSS_RESULTS], head - ring->next_entry), ring->next_entry = head;
    if (count > ready) count = ready;
    for (; ring->next_entry - head < count && ring->next_entry - head < layout->sq_entries; ring->next_entry++) {
        u32 index = ring->next_entry % layout->sq_entries;
        if (!(layout->flags & SETUP_NO_ARRAY)) index = ring_word(ring, layout->sq.array + index * sizeof(u32));
        if (index < layout->sq_entries) submit_entry(thread, ring, (void *)ring->entries + index * entry_bytes(ring));
    }
}

/* Follows the top frame's io_uring_enter, before the call or after it. */
RARE void follow_uring_enter(struct thread *thread, const struct frame *frame, bool is_before) {
    enum { BY_REGISTERED_NUMBER = 1 << 4 };
    struct uring *ring = take_uring(frame->other, frame->color & BY_REGISTERED_NUMBER);
    if (!ring && is_before && (u32)frame->count) lose(LOSS_ASYNC_IO);
    if (!ring) return;
    if (!ring->was_entered) ring->was_entered = true, add(losses[LOSS_ASYNC_IO], -1);
    collect_results(thread, ring, is_before);
    if (is_before) submit_entries(thread, ring, frame->count);
    publish(ring->state, URING_IDLE);
}

/* Comes before descriptors are closed. The library's mappings would keep their rings alive. */
COLD void close_urings(u32 first, u32 last) {
    for (struct uring *ring = urings; ring < urings + acquire(urings_used); ring++) {
        if (ring->descriptor < 0 || (u32)ring->descriptor < first || (u32)ring->descriptor > last || !lock_uring(ring))
            continue;
        if (ring->process == process.key) {
            collect_results(tls.current->thread, ring, true);
            u32 unseen = ring_word(ring, ring->layout.sq.head) - ring->next_entry;
            if (ring->was_entered && (s32)unseen > 0) add(losses[LOSS_RESULTS], unseen);
            if (!ring->was_entered && !unseen) add(losses[LOSS_ASYNC_IO], -1);
        }
        release_uring(ring);
    }
}

/* Comes before a thread ends, or the whole process. */
COLD void settle_queues(bool ends_process) {
    reap_aio_ring(tls.current->thread);
    if (ends_process) close_urings(0, -1);
}

static void register_files(struct thread *thread, const struct uring *ring, u32 first, u64 descriptors, u32 count) {
    enum { KEEP = -2 };
    for (u32 i = 0; descriptors && i < count; i++) {
        s32 descriptor = ((s32 *)descriptors)[i];
        if (descriptor >= 0)
            set_handle(thread, TABLE_FIXED_FILES, fixed_file_key(ring, first + i),
                       &(struct handle){.file = name_descriptor(thread, descriptor, false), .number = descriptor});
        else if (descriptor != KEEP)
            close_handle(thread, TABLE_FIXED_FILES, fixed_file_key(ring, first + i), 0);
    }
}

/* Follows an io_uring_register that has succeeded, so the kernel has just read the same memory. */
COLD void follow_uring_register(struct thread *thread, const u64 *args, s64 result) {
    enum { FILES = 2, UPDATE = 6, FILES2 = 13, UPDATE2 = 14, RING = 20, RESIZE = 33 };
    const u32 by_registered_number = 1U << 31, operation = args[1] & ~by_registered_number;
    /* Each kind of argument begins with a count or a place, and points to its descriptors. */
    const u64 *words = (u64 *)args[2];
    struct uring *ring = take_uring(operation == RING ? words[1] : args[0], args[1] & by_registered_number);
    if (!ring) return;
    if (operation == RESIZE) return lose(LOSS_ASYNC_IO), release_uring(ring);
    if (operation == RING) ring->registered_by = &tls, ring->registered_as = words[0];
    if (operation == FILES) register_files(thread, ring, 0, args[2], args[3]);
    if (operation == FILES2) register_files(thread, ring, 0, words[2], words[0]);
    if (operation == UPDATE || operation == UPDATE2) register_files(thread, ring, words[0], words[1], result);
    publish(ring->state, URING_IDLE);
}

/* Makes an io_uring_setup or io_uring_register, and returns its result. */
COLD s64 follow_uring(u64 number, const u64 *args) {
    s64 result = sys(number, args[0], args[1], args[2], args[3]);
    struct recorder *recorder = result >= 0 && traces_queues() ? begin_recording((u64)__builtin_frame_address(0)) : 0;
    if (!recorder) return result;
    if (number == SYS_IO_URING_SETUP)
        follow_uring_setup(result, (void *)args[1]);
    else
        follow_uring_register(recorder->thread, args, result);
    end_recording(recorder);
    return result;
}
