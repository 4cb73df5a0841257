/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Talking to the tracer. The process keeps no descriptor: each conversation opens a socket, and closes it again before
 * the program goes on. */
#pragma once

#include "protocol.h"
#include "system.h"

/* The tracer writes these into the library's file. Being weak keeps the compiler from taking them for zeros. */
#define SETTING __attribute__((section(".settings"), weak)) const

SETTING volatile struct tracer tracer;

/* The library's first byte, which the linker names. */
extern char __ehdr_start[];

static struct {
    u64 key;
    struct segment *segment;
    u64 segment_bytes;
    /* False where the hooks must do nothing. */
    bool is_traced;
    /* The tracer's pulse when it last kept this process waiting in vain. */
    u64 stalled_pulse;
} process;

INLINE void report_trouble(enum trouble trouble) {
    if (process.segment) __sync_fetch_and_or(&process.segment->troubles, trouble);
}

/* Waiting is counted in steps and not by the clock, which forgives a suspension of the whole job. */
struct patience {
    u64 pulse;
    u32 steps, silent_steps;
};

/* Waits a step for a descriptor, or for nothing if it is -1. Returns false once the tracer has not run for 2.5 s, or
 * has run for 30 s without an answer. */
static bool wait_for_tracer(struct patience *patience, s32 descriptor, u16 events) {
    enum { STEP = 2 * MILLISECOND, MOST_SILENT = 1250, MOST = 15000 };
    if (tracer.pulse == process.stalled_pulse) return false;
    struct {
        s32 descriptor;
        u16 events, happened;
    } wait = {descriptor, events, 0};
    u32 steps = descriptor < 0 ? 1 : 50;
    if (sys(SYS_PPOLL, &wait, 1, ((u64[]){0, steps * STEP})) > 0) return true;
    patience->steps += steps;
    patience->silent_steps = patience->pulse == tracer.pulse ? patience->silent_steps + steps : 0;
    patience->pulse = tracer.pulse;
    if (patience->silent_steps < MOST_SILENT && patience->steps < MOST) return true;
    process.stalled_pulse = patience->pulse;
    return false;
}

/* Signals wait meanwhile, so that no handler sees the socket or jumps out with it open. After a failure, all further
 * steps do nothing. */
struct conversation {
    s32 socket;
    bool failed;
    u64 signal_mask;
    struct patience patience;
};

struct message {
    void *name;
    u64 name_size, *pieces, piece_count;
    void *control;
    u64 control_size, flags;
};

struct passed_descriptor {
    u64 size;
    s32 level, type, descriptor, unused;
};

enum { SOL_SOCKET = 1, SCM_RIGHTS = 1, PASSED_DESCRIPTOR_SIZE = 20, POLLIN = 1, POLLOUT = 4 };

/* Sends bytes and, unless it is -1, a descriptor. */
static void tell(struct conversation *talk, const void *data, u64 size, s32 descriptor) {
    enum { MSG_NOSIGNAL = 0x4000 };
    struct passed_descriptor passed = {PASSED_DESCRIPTOR_SIZE, SOL_SOCKET, SCM_RIGHTS, descriptor, 0};
    u64 piece[] = {(u64)data, size};
    struct message message = {0, 0, piece, 1, &passed, descriptor < 0 ? 0 : sizeof passed, 0};
    while (piece[1] && !talk->failed) {
        s64 sent = sys(SYS_SENDMSG, talk->socket, &message, MSG_NOSIGNAL);
        if (sent > 0)
            piece[0] += sent, piece[1] -= sent, message.control_size = 0;
        else
            talk->failed = sent != -EAGAIN || !wait_for_tracer(&talk->patience, talk->socket, POLLOUT);
    }
}

/* Receives bytes, and returns the descriptor that came with them, or -1. */
static s32 hear(struct conversation *talk, void *data, u64 size) {
    enum { MSG_CMSG_CLOEXEC = 0x40000000 };
    struct passed_descriptor passed = {.descriptor = -1};
    u64 piece[] = {(u64)data, size};
    while (piece[1] && !talk->failed) {
        struct message message = {0, 0, piece, 1, &passed, passed.descriptor < 0 ? sizeof passed : 0, 0};
        s64 got = sys(SYS_RECVMSG, talk->socket, &message, MSG_CMSG_CLOEXEC);
        if (got > 0)
            piece[0] += got, piece[1] -= got;
        else
            talk->failed = got != -EAGAIN || !wait_for_tracer(&talk->patience, talk->socket, POLLIN);
    }
    return passed.descriptor;
}

/* Once the tracer is gone, another user could listen under its name, and would be sending code. */
static bool is_tracer(s32 socket) {
    enum { SO_PEERCRED = 17 };
    u32 peer[3] = {0, -1, 0}, size = sizeof peer;
    sys(SYS_GETSOCKOPT, socket, SOL_SOCKET, SO_PEERCRED, peer, &size);
    return peer[1] == tracer.uid || peer[1] == sys(SYS_GETEUID);
}

static struct conversation begin_conversation(struct request request, s32 descriptor) {
    enum { AF_UNIX = 1, SOCK_STREAM = 1, SOCK_NONBLOCK = 04000 };
    struct conversation talk = {.signal_mask = block_signals()};
    talk.socket = sys(SYS_SOCKET, AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | O_CLOEXEC);
    struct {
        u16 family;
        u8 name[sizeof tracer.socket_name];
    } address = {.family = AF_UNIX};
    memcpy(address.name, (void *)tracer.socket_name, sizeof address.name);
    s64 result;
    do result = sys(SYS_CONNECT, talk.socket, &address, sizeof address.family + tracer.socket_name_size);
    while (result == -EAGAIN && wait_for_tracer(&talk.patience, -1, 0));
    talk.failed = result || !is_tracer(talk.socket);
    request.token = tracer.token, request.process = process.key, request.bias = (u64)__ehdr_start;
    request.pid = sys(SYS_GETPID), request.time = request.time ?: read_clock(CLOCK_MONOTONIC);
    tell(&talk, &request, sizeof request, descriptor);
    return talk;
}

/* Returns whether all went well. */
static bool end_conversation(struct conversation *talk) {
    sys(SYS_CLOSE, talk->socket);
    restore_signals(talk->signal_mask);
    return !talk->failed;
}

/* Returns whether the tracer got a request that has no content. */
COLD bool notify(struct request request) {
    struct conversation talk = begin_conversation(request, -1);
    if (request.kind == REQUEST_EXEC_FAILED) hear(&talk, &(u8){0}, 1);
    return end_conversation(&talk);
}
