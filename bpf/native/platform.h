/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The recording logic's surroundings inside a traced process: a clock, the program's memory, and maps. */
#pragma once

#include "maps.h"

#define GLOBAL static __attribute__((unused))
#define RARE static __attribute__((noinline, unused))
#define pin(variable)
/* Keeps the compiler from folding a value into each instruction that uses it, which doubles their length. */
#define in_register(variable) ({ asm("" : "+r"(variable)); })
#define IS_CONSTANT(value) __builtin_constant_p(value)
#define FRAME_AROUND(thread, frame) ((void)(thread), (struct frame *)(frame) - 1)

struct thread_context {};

/* The logic's array of losses becomes a pointer into the segment. */
#define losses (*shared_losses)

#define RING(name, bytes) static const struct ring name = {sizeof #name == sizeof "events"}
#define ring_write(ring, data, size, wake) ((void)(wake), write_record(ring, data, size))
#define ring_backlog(ring) 0

INLINE u64 now(void) { return tls.current->now; }

/* This is read once in a millisecond, so only long sums are exact. */
INLINE u64 cpu_time(void) { return tls.current->clock.cpu_time; }

/* An address in the main thread's stack, above all of its frames. */
static u64 main_stack_top;

/* No other stack lies this near to the main thread's top. */
INLINE bool is_in_main_frames(u64 page) {
    enum { NEAR_PAGES = 256 };
    u64 own = (u64)__builtin_frame_address(0) / PAGE, above = main_stack_top / PAGE - own;
    return above < NEAR_PAGES && page - own <= above;
}

/* A page whose own slot is taken has the next free one. */
static __attribute__((noinline)) bool probe_page(u64 page) {
    struct recorder *recorder = tls.current;
    if (is_in_main_frames(page) && recorder->distrusts_pages) return true;
    if (recorder->distrusts_pages) {
        if (recorder->proved_page != ~page && !is_readable(page * PAGE)) return false;
        return recorder->proved_page = ~page;
    }
    u64 slot = page;
    for (; slot < page + READABLE_PAGES && recorder->readable[slot % READABLE_PAGES]; slot++)
        if (recorder->readable[slot % READABLE_PAGES] == ~page) return true;
    if (!is_readable(page * PAGE)) return false;
    return recorder->readable[slot % READABLE_PAGES] = ~page;
}

/* The library that is called reads the same memory, so trusting a page for a moment adds no crash to the program. */
INLINE bool is_known_readable(u64 address) {
    const struct recorder *recorder = tls.current;
    u64 page = address / PAGE;
    return recorder->readable[page % READABLE_PAGES] == ~page && !recorder->distrusts_pages;
}

INLINE bool can_read(u64 address) { return likely(is_known_readable(address)) || probe_page(address / PAGE); }

SELDOM bool can_read_all(u64 from, u64 size) {
    for (u64 at = from; at - from < size; at = (at | (PAGE - 1)) + 1)
        if (!can_read(at)) return false;
    return true;
}

/* Like the kernel's helpers, these two fail on a bad address, and then give zeros. */
INLINE int read_user(void *to, u64 size, u64 from) {
    if (unlikely(!is_known_readable(from) || from % PAGE + size > PAGE) && !can_read_all(from, size))
        return __builtin_memset(to, 0, size), -1;
    __builtin_memcpy(to, (void *)from, size);
    return 0;
}

INLINE int read_unproven(void *to, u64 size, u64 from) {
    for (u64 at = from; at - from < size; at = (at | (PAGE - 1)) + 1)
        if (!is_readable(at)) return memset(to, 0, size), -1;
    return memcpy(to, (void *)from, size), 0;
}

static long read_user_string(void *to, u64 size, u64 from) {
    const char *source = (char *)from;
    char *text = to;
    for (u64 length = 0; can_read(from + length);) {
        u64 end = length + PAGE - (from + length) % PAGE;
        if (end >= size) end = size - 1;
        for (; length + sizeof(u64) <= end && !has_zero_byte(*(any_word *)(source + length)); length += sizeof(u64))
            *(any_word *)(text + length) = *(any_word *)(source + length);
        for (; length < end; length++)
            if (!(text[length] = source[length])) return length + 1;
        if (length == size - 1) return text[length] = 0, size;
    }
    text[0] = 0;
    return -1;
}

COLD bool on_signal_stack(u64 sp) {
    u64 stack[3] = {0};
    sys(SYS_SIGALTSTACK, 0, stack);
    return sp - stack[0] < stack[2] || sp - tls.disarmed_stack < tls.disarmed_bytes;
}

/* A traced function returns into the slot of its call site, which knows the real return address. See amd64.S. */
enum { CALL_SITES = 8192, CALL_SITE_BYTES = 16, SLOT_CALL_BYTES = 4 };
extern char call_sites[];

INLINE bool is_call_site(u64 address) { return address - (u64)call_sites < CALL_SITES * CALL_SITE_BYTES; }

/* A frame needs no note of it, as it is always a slot. */
INLINE u64 return_address_at(u64 sp __attribute__((unused))) { return 0; }

/* The frame may have been on a coroutine's stack that is now freed, so only the page of this very stack is trusted. */
INLINE bool is_return_address_gone(u64 sp, u64 return_address __attribute__((unused))) {
    if (!RETURN_ADDRESS_SIZE) return false;
    if (sp / PAGE != (u64)__builtin_frame_address(0) / PAGE && !is_readable(sp)) return true;
    return !is_call_site(*(u64 *)sp);
}
