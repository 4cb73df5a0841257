/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the recording logic needs from its surroundings: a clock, the traced
 * program's memory, and maps. */
#pragma once

#include "integers.h"
#include "kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define INLINE static __always_inline
/* The verifier checks a global function once, however often it is called. That
 * keeps start-up short, and gives long loops to kernels that lack bpf_loop.
 * Older kernels allow chains of 8 functions, and take no map key or value from
 * behind such a function's pointer argument: copy it to the stack first. */
#define GLOBAL __noinline
/* Seldom called, and yet inlined here, for the sake of its arguments and its result. */
#define RARE INLINE
/* Set before loading, so that the verifier drops the branches not taken. */
#define SETTING const volatile
#define in_register(variable) (void)0
#define IS_CONSTANT(value) false
#define FRAME_AROUND(thread, frame) ((void)(frame), parent_frame(thread))
#define likely(condition) (condition)
#define unlikely(condition) (condition)

#define MAP(name, kind, flags, key_type, value_type, entries)                                                          \
    struct {                                                                                                           \
        __uint(type, kind);                                                                                            \
        __uint(map_flags, flags);                                                                                      \
        __uint(max_entries, entries);                                                                                  \
        __type(key, key_type);                                                                                         \
        __type(value, value_type);                                                                                     \
    } name SEC(".maps")
#define HASH_MAP(name, ...) MAP(name, MAP_TYPE_HASH, MAP_NO_PREALLOC, __VA_ARGS__)

/* A counter map that the loader adds when it is needed. Until then late_map gives null. */
#define LATE_COUNTER_MAP(name, key_type, value_type, entries)                                                          \
    struct {                                                                                                           \
        __uint(type, MAP_TYPE_ARRAY_OF_MAPS);                                                                          \
        __uint(max_entries, 1);                                                                                        \
        __type(key, u32);                                                                                              \
        __array(                                                                                                       \
            values, struct {                                                                                           \
                __uint(type, MAP_TYPE_HASH);                                                                           \
                __uint(map_flags, MAP_NO_PREALLOC);                                                                    \
                __uint(max_entries, entries);                                                                          \
                __uint(key_size, sizeof(key_type));                                                                    \
                __uint(value_size, sizeof(value_type));                                                                \
            });                                                                                                        \
    } name SEC(".maps")
#define late_map(name) bpf_map_lookup_elem(&name, &(u32){0})

#define RING(name, bytes)                                                                                              \
    struct {                                                                                                           \
        __uint(type, MAP_TYPE_RINGBUF);                                                                                \
        __uint(max_entries, bytes);                                                                                    \
    } name SEC(".maps")

typedef void *map_pointer;
#define map_lookup bpf_map_lookup_elem
#define map_delete bpf_map_delete_elem
#define map_set(map, key, value) bpf_map_update_elem(map, key, value, MAP_ANY)
#define ring_write(ring, data, size, wake)                                                                             \
    bpf_ringbuf_output(ring, data, size, (wake) ? RING_FORCE_WAKEUP : RING_NO_WAKEUP)
#define ring_backlog(ring) bpf_ringbuf_query(ring, RING_AVAIL_DATA)

/* Each processor keeps few free entries, and refills them in an interrupt that a failed attempt raises. */
INLINE long map_add(map_pointer map, const void *key, const void *value) {
    enum { OUT_OF_MEMORY = -12, ATTEMPTS = 16 };
    int fault = OUT_OF_MEMORY;
#pragma nounroll
    for (int i = 0; i < ATTEMPTS && fault == OUT_OF_MEMORY; i++)
        fault = bpf_map_update_elem(map, key, value, MAP_NOEXIST);
    return fault;
}

/* Another thread may be quicker, and then its entry is as good. */
#define map_create(map, key, zeros) (map_add(map, key, zeros), map_lookup(map, key))

/* Threads share the values of a counter map, so the sums are atomic. */
#define COUNTER_MAP HASH_MAP
/* The kernel's entries are all of one size. */
#define with_value_size(of, size) (of)
#define tally(counter, amount) __sync_fetch_and_add(&(counter), amount)

enum { REGISTERS = 16, LINK_REGISTER = 15 };
enum { PENDING_NONE, PENDING_FORK, PENDING_OPEN };

/* A thread's last page fault in a mapped file, until it is counted. `file` is then NAME_NONE. */
struct fault {
    u64 file, identity, file_size, mapped_at;
    /* The page in the file and in memory, and the bounds of its mapping. */
    u64 page, address, first, end;
    u64 start, major_end, bytes;
    u8 writes, was_present, in_call;
};

/* What this engine keeps for each thread. */
struct thread_context {
    u64 loader_base;
    /* What is left to do when the current system call ends. */
    u32 pending;
    /* Whether the MPI library started the thread. */
    u32 is_runtime;
    /* The last probed instruction, and the number of the file whose probe ran first there. */
    u64 last_ip, last_file;
    /* The traps that neither began nor ended a call. */
    u64 idle_traps;
    /* The code version for which the thread has last woken the loader, plus 1. */
    u64 code_announced;
    u64 registers[REGISTERS];
    u64 walk_dentry, walk_mount;
    /* The starts of the last three components that the walk has passed, topmost first. */
    u64 walk_tops[3];
    struct fault fault;
};

#define now bpf_ktime_get_ns
#define read_user(to, size, from) bpf_probe_read_user(to, size, (const void *)(from))
#define read_user_string(to, size, from) bpf_probe_read_user_str(to, size, (const void *)(from))

/* Keeps the compiler from testing one copy of an index and using another. */
#define pin(variable) asm volatile("" : "+r"(variable))

INLINE struct task_struct *current_task(void) { return bpf_get_current_task_btf(); }

/* The scheduler adds to this at each tick and switch, so only long sums are exact. */
INLINE u64 cpu_time(void) { return current_task()->se.sum_exec_runtime; }

/* The thread's read and write system calls so far, or 0 if the kernel does not count them. */
INLINE u64 transfers_made(void) {
    if (!bpf_core_field_exists(struct task_io_accounting, syscr)) return 0;
    struct task_struct *task = current_task();
    return task->ioac.syscr + task->ioac.syscw;
}

INLINE bool on_signal_stack(u64 sp) {
    struct task_struct *task = current_task();
    return sp - task->sas_ss_sp < task->sas_ss_size;
}

/* What another tracer's return probe puts in place of the return address, or 0 if that cannot be checked. */
INLINE u64 return_trampoline(void) {
    if (!RETURN_ADDRESS_SIZE || !bpf_core_field_exists(struct xol_area, vaddr)) return 0;
    return BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm, uprobes_state.xol_area, vaddr);
}

INLINE u64 return_address_at(u64 sp) {
    u64 address = 0;
    if (RETURN_ADDRESS_SIZE) read_user(&address, sizeof address, sp);
    return address;
}

/* Says whether the stack at `sp` now holds neither a return probe's address nor the call's own, if that is known. */
INLINE bool is_return_address_gone(u64 sp, u64 return_address) {
    u64 trampoline = return_trampoline(), found = 0;
    if (!trampoline && !return_address) return false;
    if (read_user(&found, sizeof found, sp)) return false;
    return !found || (found != trampoline && found != return_address);
}

/* Counts the mappings of code by the low bits of the pid, so that the loader reads them again only after a change. */
enum { CODE_VERSIONS = 1 << 10 };
u64 code_versions[CODE_VERSIONS];

INLINE u64 *code_version(void) { return &code_versions[(bpf_get_current_pid_tgid() >> 32) % CODE_VERSIONS]; }
