/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* I/O through mapped files, from page faults. The kernel maps the neighbours of a page along with it, and their use
 * causes no fault. So once a fault is over, the pages around it that have become readable count as touched. */
#pragma once

#include "files.h"
#include "members.h"
#include "queues.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct vm_area_struct {
    unsigned long vm_start, vm_end, vm_pgoff, vm_flags;
    struct file *vm_file;
};
struct maple_tree {
    void *ma_root;
};
struct mm_struct___maple {
    struct maple_tree mm_mt;
};
struct backing_file {
    struct path user_path;
};
struct inode___generation {
    u32 i_generation;
};

#pragma clang attribute pop

/* Only x86 has the tracepoints, so pages have one size. A fault maps up to a huge page. */
enum { PAGE_SHIFT = 12, FAULT_AROUND = 16, MOST_PAGES = 512, PAGE_BATCH = 32 };

/* Set once the tracepoints are attached, and the end of a major fault is seen on every processor. */
bool sees_faults;

struct mapped_file {
    /* `mapped_at` is the time of the last mmap. */
    u64 identity, name, mapped_at;
};

/* The files that traced programs have mapped as data, by the address of their inode. */
MAP(mapped_files, MAP_TYPE_LRU_HASH, 0, u64, struct mapped_file, 1 << 14);

struct touched_pages {
    /* The pages that were read, and those that were written. */
    u64 bits[2][MOST_PAGES / 64];
    /* For each, the mapping through which that last happened. */
    u64 mapped_at[2];
};

/* The pages that have been counted, whichever process touched them. It remembers 16 GiB. */
MAP(touched_pages, MAP_TYPE_LRU_HASH, 0, u64, struct touched_pages, 1 << 13);

INLINE u64 identity_of_inode(struct inode *inode) {
    return mix(BPF_CORE_READ(inode, i_ino), BPF_CORE_READ((struct inode___generation *)inode, i_generation));
}

/* Follows the top frame's mmap, which has succeeded. Pages that it was asked to populate cause no faults. */
GLOBAL int follow_mapping(struct thread *thread) {
    enum { POPULATES = 0x8000, LOCKED = 0x2000 };
    struct member *member = find_member(bpf_get_current_pid_tgid() >> 32);
    if (!thread || !member) return 0;
    struct frame *frame = top_frame(thread);
    struct file *opened = file_of(frame->handle);
    struct inode *inode = BPF_CORE_READ(opened, f_inode);
    struct mapped_file file = {identity_of_inode(inode), frame->file, now()};
    if ((frame->state & FRAME_SILENT) || map_set(&mapped_files, &inode, &file)) return 0;
    member->flags |= MEMBER_MAPS_FILES;
    frame->bytes = 0;
    s64 offset = arg(thread, 6), rest = BPF_CORE_READ(inode, i_size) - offset;
    if (!(frame->color & (POPULATES | LOCKED)) || rest <= 0) return 0;
    struct transfer transfer = {.file = file.name, .start = now(), .offset = offset, .activity = MINOR_READ};
    return count_activity(thread, &transfer, rest < frame->count ? rest : frame->count, transfer.start, 0);
}

/* Returns the child of a node of a maple tree that covers an address. A node holds its parent, the last address of
 * each child but the last, and the children. The bits of its own address tell how many there is room for. */
GLOBAL u64 maple_child(u64 node, u64 address) {
    enum { NODE_BITS = 0xff, TYPE_SHIFT = 3, TYPE_MASK = 0xf, WITH_GAPS = 3, MOST_PIVOTS = 15, PIVOTS_WITH_GAPS = 9 };
    u64 pivots[MOST_PIVOTS], count = (node >> TYPE_SHIFT & TYPE_MASK) == WITH_GAPS ? PIVOTS_WITH_GAPS : MOST_PIVOTS;
    u64 *words = (void *)(node & ~(u64)NODE_BITS), child = 0, slot = 0;
    bpf_probe_read_kernel(pivots, sizeof pivots, words + 1);
    while (slot < MOST_PIVOTS && slot < count && pivots[slot] < address && (pivots[slot] || !slot)) slot++;
    bpf_probe_read_kernel(&child, sizeof child, words + 1 + count + slot);
    return child;
}

/* The kernel's helper for this takes a lock, and here would need an interrupt to release it. */
INLINE struct vm_area_struct *find_mapping(u64 address) {
    enum { MOST_LEVELS = 8, LEAF = 1 };
    struct mm_struct___maple *mm = (void *)BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    u64 node = (u64)BPF_CORE_READ(mm, mm_mt.ma_root);
#pragma nounroll
    for (int level = 0, is_leaf = false; level < MOST_LEVELS && !is_leaf; level++)
        is_leaf = (node >> 3 & 0xf) == LEAF, node = maple_child(node, address);
    struct vm_area_struct *area = (void *)node;
    return address >= BPF_CORE_READ(area, vm_start) && address < BPF_CORE_READ(area, vm_end) ? area : 0;
}

INLINE const struct mapped_file *find_mapped_inode(struct inode *inode) {
    const struct mapped_file *known = map_lookup(&mapped_files, &inode);
    return known && known->identity == identity_of_inode(inode) ? known : 0;
}

/* On an overlay, a mapping holds the file of the layer beneath, which leads to the one that the program opened. */
INLINE const struct mapped_file *find_mapped_file(struct file *file) {
    const struct mapped_file *known = find_mapped_inode(BPF_CORE_READ(file, f_path.dentry, d_inode));
    if (known || !bpf_core_field_exists(struct backing_file, user_path)) return known;
    return find_mapped_inode(BPF_CORE_READ((struct backing_file *)file, user_path.dentry, d_inode));
}

/* Counts the page at a distance from the last fault's, if it is new. Returns whether to look further. */
GLOBAL int touch_page(struct fault *fault, s64 distance) {
    if (!fault) return false;
    u64 page = fault->page + distance, address = fault->address + (distance << PAGE_SHIFT);
    s64 rest = fault->file_size - (page << PAGE_SHIFT);
    if (address < fault->first || address >= fault->end || rest <= 0) return false;
    u64 key = mix(mix(fault->identity, fault->file), page / MOST_PAGES), bit = 1ULL << page % 64;
    struct touched_pages *touched = map_entry(&touched_pages, &key);
    if (!touched) return false;
    u64 own = fault->writes % 2, other = own ^ 1, index = page % MOST_PAGES / 64;
    u64 *word = &touched->bits[own][index], counted = *word;
    /* A page that this mapping has used in the other direction is readable for that reason alone. */
    if (distance && touched->mapped_at[other] == fault->mapped_at) counted |= touched->bits[other][index];
    touched->mapped_at[own] = fault->mapped_at;
    if (counted & bit) return distance > -FAULT_AROUND && distance < FAULT_AROUND;
    u8 byte;
    if (distance && read_user(&byte, sizeof byte, address)) return false;
    *word |= bit;
    fault->bytes += rest < 1 << PAGE_SHIFT ? rest : 1 << PAGE_SHIFT;
    return true;
}

GLOBAL int touch_batch(struct fault *fault, s64 first, s64 step) {
    for (s64 i = 0; i < PAGE_BATCH; i++)
        if (!touch_page(fault, first + i * step)) return false;
    return true;
}

GLOBAL int touch_neighbours(struct fault *fault, s64 step) {
    for (s64 i = 0; i < MOST_PAGES / PAGE_BATCH; i++)
        if (!touch_batch(fault, (1 + i * PAGE_BATCH) * step, step)) break;
    return 0;
}

/* Counts the thread's last fault. Only a major one has an end, so this waits for the next, an munmap or the exit. */
GLOBAL int settle_fault(struct thread *thread) {
    if (!thread || !thread->context.fault.file) return 0;
    struct fault *fault = &thread->context.fault;
    touch_page(fault, 0);
    if (!fault->was_present) touch_neighbours(fault, 1), touch_neighbours(fault, -1);
    struct transfer transfer = {.file = fault->file, .start = fault->start, .offset = -1};
    transfer.activity = (fault->major_end ? MAJOR_READ : MINOR_READ) + fault->writes;
    u64 end = fault->major_end ?: fault->start;
    fault->file = NAME_NONE;
    return count_activity(thread, &transfer, fault->bytes, end, fault->in_call ? 0 : end - fault->start);
}

INLINE void begin_fault(u64 address, u64 error) {
    enum { PRESENT = 1, WRITE = 2, SHARED = 8 };
    u64 pid_tgid = bpf_get_current_pid_tgid();
    const struct member *member = may_be_member(pid_tgid) ? find_member(pid_tgid >> 32) : 0;
    if (!member || !(member->flags & MEMBER_MAPS_FILES)) return;
    /* Such a fault loads nothing. The programs' own reads make them. */
    if (current_task()->pagefault_disabled) return;
    struct thread *thread = traced_thread();
    if (!thread) return;
    settle_fault(thread);
    struct vm_area_struct *area = find_mapping(address);
    struct file *file = BPF_CORE_READ(area, vm_file);
    const struct mapped_file *known = file ? find_mapped_file(file) : 0;
    if (!known) return;
    struct fault *fault = &thread->context.fault;
    fault->identity = known->identity, fault->mapped_at = known->mapped_at;
    fault->file_size = BPF_CORE_READ(file, f_mapping, host, i_size);
    fault->first = BPF_CORE_READ(area, vm_start), fault->end = BPF_CORE_READ(area, vm_end);
    fault->address = address >> PAGE_SHIFT << PAGE_SHIFT;
    fault->page = BPF_CORE_READ(area, vm_pgoff) + ((address - fault->first) >> PAGE_SHIFT);
    /* A write to a private mapping reads the file. */
    fault->writes = (error & WRITE) && (BPF_CORE_READ(area, vm_flags) & SHARED);
    fault->was_present = error & PRESENT, fault->in_call = !!(top_frame(thread)->state & FRAME_IN_IO);
    fault->bytes = fault->major_end = 0;
    fault->file = known->name, fault->start = now();
}

/* The kernel's struct bpf_perf_event_data. The registers are those of struct pt_regs on x86. */
struct sample_context {
    u64 registers[21], period, address;
};

/* The kernel also counts the major faults that a system call resolves without a trap, so the address must match. */
INLINE void end_major_fault(u64 address) {
    struct thread *thread = known_thread();
    if (!thread) return;
    struct fault *fault = &thread->context.fault;
    if (fault->file && !fault->major_end && address >> PAGE_SHIFT == fault->address >> PAGE_SHIFT)
        fault->major_end = now();
}
