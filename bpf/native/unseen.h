/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Noticing the reads and writes that go past the C library. The kernel counts each thread's, and so do the hooks. If
 * the kernel has counted more when the thread ends, the tracer looks for the code that made them. */
#pragma once

#include "state.h"

/* By number, the lowest bit says that a call is the catalog's or is followed. The rest is how many reads and writes the
 * kernel counts for it. */
SETTING u8 hooked_syscalls[MAX_SYSCALLS];

/* Set if the kernel has such counts, and /proc numbers the threads as this process does. */
static bool kernel_counts_transfers;

/* Returns -1 if the kernel does not tell. Reading the counts is one more, which is left out. */
static s64 transfers_by_kernel(u32 tid) {
    char name[48] = "/proc/self/task/", text[256] = "";
    put_number(name + text_length(name), tid);
    memcpy(name + text_length(name), "/io", sizeof "/io");
    s32 file = sys(SYS_OPENAT, AT_FDCWD, name, O_CLOEXEC);
    if (file < 0) return -1;
    sys(SYS_READ, file, text, sizeof text - 1), sys(SYS_CLOSE, file);
    if (tls.first) tls.first->transfers++;
    s64 sum = 0;
    for (const char *at = text; *at; at++) {
        if (!has_prefix(at, "syscr: ") && !has_prefix(at, "syscw: ")) continue;
        s64 count = 0;
        for (at += sizeof "syscr:"; *at >= '0'; at++) count = 10 * count + *at - '0';
        sum += count;
    }
    return sum;
}

/* The hooks count a call before it is made, so theirs is read last. */
static s64 unseen_transfers(u32 tid, const struct recorder *recorder) {
    s64 unseen = transfers_by_kernel(tid) + (recorder && recorder == tls.first);
    for (; recorder; recorder = recorder->nested) unseen -= recorder->transfers;
    return unseen;
}

/* A child of vfork has its parent's recorder, but counts of its own. */
static s64 unseen_so_far(void) {
    bool is_known = kernel_counts_transfers && tls.first && !tls.forking_thread;
    return is_known ? unseen_transfers(sys(SYS_GETTID), tls.first) : 0;
}

/* Writes off what the kernel has read since unseen_so_far returned `before`, as it does for an exec that fails. */
static void write_off_transfers(s64 before) {
    s64 added = unseen_so_far() - before;
    if (added > 0) tls.first->transfers += added;
}

/* The kernel's counts go on through an exec. */
static void begin_counting_transfers(void) {
    s64 earlier = hooked_syscalls[SYS_READ] >> 1 ? transfers_by_kernel(sys(SYS_GETPID)) : -1;
    if ((kernel_counts_transfers = earlier > 0)) tls.first->transfers += earlier;
}

static void check_thread(u32 tid, const struct recorder *recorder) {
    s64 unseen = kernel_counts_transfers ? unseen_transfers(tid, recorder) : 0;
    if (unseen > 0) __sync_fetch_and_add(&process.segment->unseen_transfers, unseen);
}

/* A thread that has never passed a hook has no recorder, so the threads come from the kernel's list. */
static void check_all_threads(const struct recorder *all) {
    enum { ENTRY_SIZE_AT = 16, NAME_AT = 19 };
    if (!kernel_counts_transfers) return;
    s32 folder = sys(SYS_OPENAT, AT_FDCWD, "/proc/self/task", O_CLOEXEC);
    u8 entries[512] __attribute__((aligned(8)));
    for (s64 size; (size = sys(SYS_GETDENTS, folder, entries, sizeof entries)) > 0;) {
        for (u8 *entry = entries; entry < entries + size; entry += *(u16 *)(entry + ENTRY_SIZE_AT)) {
            u32 tid = 0;
            for (u8 *digit = entry + NAME_AT; *digit >= '0'; digit++) tid = 10 * tid + *digit - '0';
            const struct recorder *recorder = all;
            while (recorder && (!recorder->is_taken || recorder->thread->account.tid != tid)) recorder = recorder->next;
            if (tid) check_thread(tid, recorder);
        }
    }
    sys(SYS_CLOSE, folder);
}
