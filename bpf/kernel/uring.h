/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* io_uring's requests, from the kernel's tracepoints. Those see every way to submit, a polling thread's too, and run in
 * the process that owns the ring. The kernel's own request is the tag. */
#pragma once

#include "files.h"
#include "members.h"
#include "queues.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct io_rsrc_node {
    unsigned long file_ptr;
};
struct io_rsrc_data {
    unsigned int nr;
    struct io_rsrc_node **nodes;
};
struct io_file_table {
    struct io_rsrc_data data;
};
struct io_ring_ctx {
    struct io_file_table file_table;
};
struct io_fixed_file;
struct io_file_table___before_6_13 {
    struct io_fixed_file *files;
};
struct io_ring_ctx___before_6_13 {
    struct io_file_table___before_6_13 file_table;
    unsigned int nr_user_files;
};
struct io_cqe {
    s32 res;
    int fd;
};
struct io_kiocb {
    u8 opcode;
    u64 flags;
    struct io_cqe cqe;
    struct io_ring_ctx *ctx;
};
struct kiocb {
    s64 ki_pos;
};
/* A read or write begins with this. */
struct io_rw {
    struct kiocb kiocb;
    u64 addr;
    u32 len;
};

#pragma clang attribute pop

enum { KERNEL_QUEUE = 1 };

/* Set once both tracepoints are attached. */
bool sees_rings;

/* Returns the file at a place of the ring's own table, or null. The low bits of an entry are flags. */
INLINE struct file *fixed_file(struct io_ring_ctx *ring, u32 index) {
    u64 entry = 0;
    if (bpf_core_field_exists(ring->file_table.data)) {
        struct io_rsrc_node *node = 0;
        if (index < BPF_CORE_READ(ring, file_table.data.nr))
            bpf_probe_read_kernel(&node, sizeof node, BPF_CORE_READ(ring, file_table.data.nodes) + index);
        entry = BPF_CORE_READ(node, file_ptr);
    } else {
        struct io_ring_ctx___before_6_13 *old = (void *)ring;
        if (index < BPF_CORE_READ(old, nr_user_files))
            bpf_probe_read_kernel(&entry, sizeof entry, (u64 *)BPF_CORE_READ(old, file_table.files) + index);
    }
    return (void *)(entry & ~7ULL);
}

INLINE void submit_uring_request(struct thread *thread, struct io_kiocb *request) {
    u8 operation = BPF_CORE_READ(request, opcode), flags = 0;
    struct transfer transfer = {.activity = uring_activity(operation), .start = now()};
    if (transfer.activity == ACTIVITY_UNMEASURED) return lose(LOSS_URING_OPERATIONS);
    /* An earlier request at this address can have ended unseen, and then stays a loss. */
    struct transfer stale = {0};
    if (take_request(thread, &stale, KERNEL_QUEUE, (u64)request)) lose(LOSS_RESULTS);
    if (!transfer.activity) return;

    bpf_probe_read_kernel(&flags, sizeof flags, (void *)request + bpf_core_field_offset(request->flags));
    s32 descriptor = BPF_CORE_READ(request, cqe.fd);
    struct file *file = file_of(descriptor);
    if (flags & URING_FIXED_FILE) {
        /* No descriptor is negative. The file is missing if a request before this one is yet to open it. */
        file = fixed_file(BPF_CORE_READ(request, ctx), descriptor), descriptor = ~descriptor;
        if (!file) return lose(LOSS_RESULTS);
    }
    transfer.file = name_open_file(thread, descriptor, file, false);
    if (transfer.file == NAME_IGNORED) return;
    if (flags & URING_SKIPS_SUCCESS) return lose(LOSS_RESULTS);
    struct io_rw *details = (void *)request;
    transfer.offset = BPF_CORE_READ(details, kiocb.ki_pos), transfer.asked = BPF_CORE_READ(details, len);
    if (is_vectored(operation)) transfer.asked = sum_vectors(thread, BPF_CORE_READ(details, addr), transfer.asked);
    classify_request(thread, &transfer, descriptor);
    queue_request(thread, &transfer, KERNEL_QUEUE, (u64)request);
}

INLINE void complete_uring_request(struct thread *thread, struct io_kiocb *request) {
    finish_request(thread, KERNEL_QUEUE, (u64)request, BPF_CORE_READ(request, cqe.res));
}
