// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause

//go:build ignore

/* The library that records calls from inside a process: its start, and the hooks on functions. */
#pragma GCC visibility push(hidden)

#include "hdf5.h"
#include "kernel_calls.h"
#include "patch.h"

/* Every function is watched all the time, and learn_descriptor leaves out the dynamic loader's reads. */
INLINE bool is_in_dynamic_loader(const struct thread *thread UNUSED, u64 ip UNUSED) { return false; }
INLINE void on_code_mapped(struct thread *thread UNUSED, s32 descriptor UNUSED) {}
INLINE void on_collective_io_asked(const struct thread *thread UNUSED) {}
INLINE void on_child_watched(const struct thread *thread UNUSED, const struct function *function UNUSED) {}
INLINE bool passes_over(struct thread *thread UNUSED, u64 function UNUSED, u64 sp UNUSED, bool is_syscall UNUSED) {
    return false;
}
INLINE void on_frame_pushed(struct frame *frame UNUSED) {}
INLINE bool missed_return(const struct frame *frame UNUSED) { return false; }
INLINE bool missed_inner_calls(const struct frame *frame UNUSED) { return false; }
INLINE void on_call_counted(struct thread *thread UNUSED, u64 end UNUSED) {}

/* Each thread has rows of its own. */
INLINE u32 row_owner(const struct thread *thread UNUSED) { return 1; }

/* What a function's stub hands over. */
struct stub {
    /* The start of a `struct site`, and the copy of the hook that fits its function. */
    u32 cookie, copy;
    u64 bias, original;
};

/* The return address that each call site's slot stands for. It never changes once it is set, so a call can end on any
 * thread, at any time or not at all, and unwinders read it too. */
u64 return_addresses[CALL_SITES];

/* A function that a traced one ended with returns into that one's slot, which then ends both. */
enum { NO_SLOT, SLOT_OF_CALLER };

SELDOM u64 search_call_sites(u64 return_address, u64 first) {
    enum { MOST_PROBES = 64 };
    if (is_call_site(return_address)) return SLOT_OF_CALLER;
    for (u64 i = first; i < first + MOST_PROBES; i++) {
        u64 *entry = &return_addresses[i % CALL_SITES];
        if (!*entry) swap_if(*entry, 0, return_address);
        if (*entry == return_address) return (u64)call_sites + i % CALL_SITES * CALL_SITE_BYTES;
    }
    report_trouble(TROUBLE_CALL_SITES);
    return NO_SLOT;
}

/* Returns the slot for a return address. */
INLINE u64 call_site(u64 return_address) {
    u64 first = (return_address * 0x9e3779b97f4a7c15 >> 32) % CALL_SITES;
    if (unlikely(return_addresses[first] != return_address)) return search_call_sites(return_address, first);
    return (u64)call_sites + first * CALL_SITE_BYTES;
}

#define CALL_HOOK const struct registers *r, u64 sp, const struct stub *stub, u64 return_address

/* A formatting call that passes gets its stream in place of its first argument. */
INLINE bool passes_screening(const struct function *function, const struct registers *r, u64 sp, u64 *first_argument) {
    if (function->handles != HANDLES_STREAM) return !settles_hdf5_call(function, r->args);
    return *first_argument = stream_of_call(function, r->args[0], sp);
}

INLINE u64 record_entry(const struct function *function, CALL_HOOK) {
    u64 first_argument = r->args[0];
    if ((function->flags & FLAG_SCREENED) && !passes_screening(function, r, sp, &first_argument)) return 0;
    u64 slot = call_site(return_address);
    struct recorder *recorder = likely(slot) ? begin_recording(sp) : 0;
    if (unlikely(!recorder)) return 0;
    struct thread *thread = recorder->thread;
    thread->args[1] = first_argument;
    /* The catalog names only arguments that the function has. */
    for (u64 i = 1; i < function->last_arg % 16; i++)
        thread->args[i + 1] = i < REGISTER_ARGS ? r->args[i] : ((u64 *)(sp + RETURN_ADDRESS_SIZE))[i - REGISTER_ARGS];
    if (!SURELY(!is_io(function->flags))) note_call_origin(thread, r, sp, return_address);
    enter_call_as(thread, function, stub->cookie, sp, stub->bias);
    prefetch_row(thread, function);
    bool wants_return = top_frame(thread)->sp == sp && slot != SLOT_OF_CALLER;
    /* The slot's own call does the same, but a signal handler that came before it would take this frame for stale. */
    if (RETURN_ADDRESS_SIZE > 0 && wants_return) *(u64 *)sp = slot + SLOT_CALL_BYTES;
    end_recording(recorder);
    return wants_return ? slot : 0;
}

RARE u64 enter_general(CALL_HOOK) {
    if (stub->cookie == COOKIE_LOADER) {
        if (process.is_traced && (!tls.forking_thread || settle_fork()) && process.is_traced) patch_new_files();
        return 0;
    }
    if (stub->cookie != COOKIE_CANCELLABLE)
        return record_entry(function_row((u16)stub->cookie), r, sp, stub, return_address);
    u64 slot = call_site(return_address);
    return slot && enter_cancellable(r, sp, return_address) && slot != SLOT_OF_CALLER ? slot : 0;
}

#define ROW(name, ...)                                                                                                 \
    RARE u64 enter_##name(CALL_HOOK) { return record_entry(&row_##name, r, sp, stub, return_address); }
FREQUENT_CALLS(ROW)
#undef ROW

/* Returns the slot from which to call the function, or 0 to jump to it. */
u64 on_call(CALL_HOOK) {
#define ROW(name, ...)                                                                                                 \
    case COPY_##name:                                                                                                  \
        return enter_##name(r, sp, stub, return_address);
    switch (stub->copy) {
        FREQUENT_CALLS(ROW)
    default:
        return enter_general(r, sp, stub, return_address);
    }
#undef ROW
}

INLINE u64 end_return(struct recorder *recorder, u64 in_slot) {
    end_recording(recorder);
    return return_addresses[(in_slot - (u64)call_sites) / CALL_SITE_BYTES];
}

#define RETURN_HOOK s64 result, u64 sp, u64 in_slot, struct recorder *recorder

RARE u64 leave_general(RETURN_HOOK) {
    return_at(recorder->thread, sp, result);
    return end_return(recorder, in_slot);
}

INLINE u64 record_return(const struct function *function, struct frame *frame, RETURN_HOOK) {
    leave_call(recorder->thread, frame, function, result, recorder->now);
    /* Another call may have ended with this one. */
    if (unlikely(FRAME_AROUND(recorder->thread, frame)->sp == sp)) return leave_general(result, sp, in_slot, recorder);
    return end_return(recorder, in_slot);
}

/* Each copy is a function of its own, so that the code of one call lies together. */
#define ROW(name, ...)                                                                                                 \
    RARE u64 leave_##name(RETURN_HOOK, struct frame *frame) {                                                          \
        return record_return(&row_##name, frame, result, sp, in_slot, recorder);                                       \
    }
FREQUENT_CALLS(ROW)
#undef ROW

INLINE u64 return_from(RETURN_HOOK) {
    struct frame *frame = top_frame(recorder->thread);
#define ROW(name, ...)                                                                                                 \
    case COPY_##name:                                                                                                  \
        return leave_##name(result, sp, in_slot, recorder, frame);
    switch (likely(frame->sp == sp) ? frame->frequent : COPY_GENERAL) {
        FREQUENT_CALLS(ROW)
    default:
        return leave_general(result, sp, in_slot, recorder);
    }
#undef ROW
}

RARE u64 return_unready(s64 result, u64 sp, u64 in_slot) {
    if (tls.current && tls.current->busy_at == sp && tls.current->syscall) leave_cancellable(tls.current, result);
    struct recorder *recorder = begin_recording(sp);
    return recorder ? leave_general(result, sp, in_slot, recorder) : real_return_address(in_slot);
}

/* `sp` is as at the function's entry. Returns the address at which the caller goes on. */
u64 on_return(struct registers *r, u64 sp, u64 in_slot) {
    struct recorder *recorder = tls.first;
    if (!is_ready(recorder)) return return_unready(*result_register(r), sp, in_slot);
    return return_from(*result_register(r), sp, in_slot, begin_with(recorder, sp));
}

/* call_idle is a function that does nothing, behind a stub like any other's. */
struct stub idle_stub;
void call_idle(void), idle(void);

/* Takes the best of several batches, as a busy machine only ever adds. The counters belong to no process. */
static void calibrate(u64 cookie) {
    enum { BATCHES = 8, CALLS = 32 };
    idle_stub = (struct stub){.cookie = cookie, .original = (u64)idle};
    struct recorder *recorder = tls.first = make_recorder();
    if (!recorder) return;
    recorder->thread->account.bin_shift = FIRST_BIN_SHIFT;
    u64 best = -1;
    for (int batch = 0; batch < BATCHES; batch++) {
        u64 start = read_clock(CLOCK_MONOTONIC);
        for (int i = 0; i < CALLS; i++) call_idle();
        u64 cost = (read_clock(CLOCK_MONOTONIC) - start) / CALLS;
        if (cost < best) best = cost;
    }
    process.segment->call_cost = best;
    tls.first = tls.current = 0;
}

/* The kernel gives the dynamic loader a base, unless the loader is itself the program. */
static bool has_loader_base(const u64 *auxiliary) {
    enum { AT_BASE = 7 };
    while (auxiliary[0] && auxiliary[0] != AT_BASE) auxiliary += 2;
    return auxiliary[0] && auxiliary[1];
}

/* The kernel lays a list's strings end to end. */
static u64 list_bytes(char **list) {
    char **last = list;
    while (last[0] && last[1]) last++;
    return *last ? *last + text_length(*last) + 1 - *list : 0;
}

static bool introduce(char **arguments, char **environment, struct welcome *welcome) {
    enum { PR_GET_NAME = 16 };
    struct request request = {.kind = REQUEST_START, .cpu_time = read_clock(CLOCK_PROCESS_CPU)};
    sys(SYS_PRCTL, PR_GET_NAME, request.program);
    request.count = list_bytes(arguments), request.size = request.count;
    for (char **entry = environment; *entry; entry++) request.size += text_length(*entry) + 1;
    struct conversation talk = begin_conversation(request, -1);
    tell(&talk, *arguments, request.count, -1);
    /* The dynamic loader replaces some entries with copies, so only neighbours go together. */
    for (char **entry = environment; *entry;) {
        char *start = *entry, *end = start;
        while (*entry == end) end += text_length(*entry++) + 1;
        tell(&talk, start, end - start, -1);
    }
    return join(&talk, welcome);
}

IMPORTED char **__environ;

/* glibc runs this before any other constructor, and passes main's arguments. musl passes nothing. */
__attribute__((constructor)) static void start(int count UNUSED, char **arguments, char **environment) {
    if (&_dl_debug_addr) {
        environment = __environ;
        for (arguments = environment - 1; (u64)arguments[-1] != (u64)(environment - 1 - arguments);) arguments--;
    }
    const u64 *auxiliary = clean_environment(environment);
    origin = read_moment(), main_stack_top = (u64)arguments;
    struct welcome welcome;
    if (!auxiliary || !introduce(arguments, environment, &welcome)) return;
    if (welcome.calibration_cookie) calibrate(welcome.calibration_cookie);
    struct recorder *recorder = begin_recording((u64)__builtin_frame_address(0));
    if (!recorder) return;
    recorder->thread->account.cpu_base = cpu_time();
    if (welcome.world_size)
        set_handle(recorder->thread, HANDLES_NONE, GROUP_WORLD, &(struct handle){.number = welcome.world_size});
    end_recording(recorder);
    if (!has_loader_base(auxiliary)) mapped.loaded_program = arguments[0];
    patch_new_files();
    begin_counting_transfers();
}
