/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What happens at a probed instruction. There are no return probes: they replace the return address, which
 * exceptions, cancellation and coroutines do not survive. A call ends at a probe on one of its function's exits. */
#pragma once

#include "calls.h"
#include "dataspaces.h"
#include "holds.h"
#include "origins.h"
#include "registers.h"

enum probe_limit { MAX_PROBES = 1 << 16, ALWAYS = 16 };

/* A probe's cookie holds its place in this table, and above that the number of its file. */
struct probe {
    struct site site;
    /* How far the stack pointer is below that at the function's first instruction, for an entry or a tail jump. */
    s32 entry_depth;
    /* The rest describes an exit, as package symbols does. */
    s32 depth, addend;
    u8 condition, frame, result;
    bool in_memory, narrow;
    u8 unused[7];
};

MAP(probes, MAP_TYPE_ARRAY, 0, u32, struct probe, MAX_PROBES);

/* The return addresses at which a probe has been asked for, by process. */
MAP(return_sites, MAP_TYPE_LRU_HASH, 0, struct handle_key, u8, 1 << 14);

/* Set where ranks are coroutines, whose calls do not nest. */
bool counts_only;

/* Evaluates an amd64 condition code. Its lowest bit negates it. */
INLINE bool is_met(u8 condition, u64 flags) {
    u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1;
    u32 overflow = flags >> 11 & 1, less = sign ^ overflow;
    u32 met = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 | parity << 5 | less << 6 |
              (less | zero) << 7;
    return condition == ALWAYS || ((met >> (condition >> 1)) ^ condition) & 1;
}

INLINE int read_unproven(void *to, u64 size, u64 from) { return read_user(to, size, from); }
INLINE u32 row_owner(const struct thread *thread) { return thread->account.tid; }

/* A probe on HDF5's filters and conversions would cost further traps in each transfer. */
INLINE void on_library_work(struct thread *thread UNUSED, const struct frame *work UNUSED,
                            const struct function *function UNUSED) {}

/* For the estimate of the overhead: three traps that record nothing cost about as much as a call with its two. */
INLINE void count_idle_trap(struct thread *thread) { thread->account.calls += ++thread->context.idle_traps % 3 == 0; }

INLINE void leave_at(struct thread *thread, const struct probe *exit) {
    const u64 *registers = thread->context.registers;
    u64 result = (exit->result < REGISTERS ? registers[exit->result % REGISTERS] : 0) + exit->addend;
    if (exit->in_memory) result = read_word(result, exit->narrow);
    if (exit->narrow) result = (u32)result;
    u64 sp = registers[exit->frame % REGISTERS] + exit->depth;
    /* A function's exit can lie in code that it ends with, and that others call far more often. */
    if (sp < top_frame(thread)->sp || !thread->account.depth) count_idle_trap(thread);
    return_at(thread, sp, result);
}

/* A function that jumps to unknown code can be seen to end only where it returns to, so that place gets a probe. */
GLOBAL int ask_for_return_site(struct thread *thread, u64 sp) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    u64 address = RETURN_ADDRESS_SIZE ? frame->return_address : thread->context.registers[LINK_REGISTER];
    struct handle_key key = {.process = thread->account.process, .value = address};
    if (frame->sp != sp || map_lookup(&return_sites, &key) || map_add(&return_sites, &key, &(u8){0})) return 0;
    struct mapping_note note = {
        .process = key.process, .descriptor = MAPPING_RETURN_SITE, .address = address, .function = frame->function};
    return hold_for(&note);
}

/* Two mounts of an overlay show one file under two names. Each name then has probes, and both run at every trap. */
INLINE bool is_repeat(struct thread *thread, u64 ip, u32 file) {
    if (thread->context.last_ip == ip) return thread->context.last_file != file;
    thread->context.last_ip = ip, thread->context.last_file = file;
    return false;
}

INLINE void on_instruction(struct registers *r, u64 cookie) {
    u32 index = cookie;
    const struct probe *probe = map_lookup(&probes, &index);
    struct thread *thread = traced_thread();
    if (!probe || !thread || is_repeat(thread, r->ip, cookie >> 32)) return;
    u64 sp = r->sp + probe->entry_depth;
    struct site site = probe->site;
    if (counts_only) site.kind = SITE_COUNT;
    if (function_row(site.function)->flags & FLAG_ENTRY_ONLY) count_idle_trap(thread);
    if (site.function) {
        u64 packed;
        __builtin_memcpy(&packed, &site, sizeof packed);
        load_call_args(thread, r, sp, site.function);
        note_call_origin(thread, r, sp);
        enter_call(thread, packed, sp, r->ip);
    }
    if (site.kind & (SITE_EXIT | SITE_TAIL_JUMP)) load_registers(thread->context.registers, r);
    if ((site.kind & SITE_EXIT) && is_met(probe->condition, flags_of(r))) leave_at(thread, probe);
    if (site.kind & SITE_TAIL_JUMP) {
        jump_away(thread, sp);
        ask_for_return_site(thread, sp);
    }
}
