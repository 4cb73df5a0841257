/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A thread's I/O over time, in a fixed number of bins that widen as it runs. */
#pragma once

#include "state.h"

enum { FIRST_BIN_SHIFT = 20, MAX_WIDENINGS = 36, BIN_BATCH = 16 };

INLINE struct bin *bin_at(struct account *account, u64 index) { return &account->bins[index % BIN_COUNT]; }

INLINE void add_to_bin(struct bin *bin, const struct bin *more) {
    bin->time += more->time, bin->read += more->read, bin->written += more->written;
    bin->read_time += more->read_time, bin->write_time += more->write_time;
}

/* Bin i takes bins 2i and 2i+1, which no earlier step has overwritten. */
GLOBAL int merge_bins(struct account *account, u64 index) {
    if (!account) return 0;
    struct bin *pair = bin_at(account, 2 * index), sum = pair[0];
    add_to_bin(&sum, &pair[1]);
    pair[0] = pair[1] = (struct bin){0};
    *bin_at(account, index) = sum;
    return 0;
}

/* Returns false if the bins reach to `end` as they are. */
GLOBAL int widen_bins(struct account *account, u64 end) {
    if (!account || end >> account->bin_shift < BIN_COUNT) return false;
    for (u64 i = 0; i < BIN_COUNT / 2; i++) merge_bins(account, i);
    account->bin_shift++;
    return true;
}

/* Moves the part of `rest`, which ends at `end`, that falls into its first bin.
 * Returns whether any is left. */
GLOBAL int fill_bin(struct account *account, struct bin *rest, u64 end) {
    if (!account || !rest) return 0;
    u64 start = end - rest->time, index = start >> account->bin_shift;
    u64 room = ((index + 1) << account->bin_shift) - start;
    struct bin part = *rest, *bin = bin_at(account, index);
    if (room < rest->time) {
        u64 share = (room << 16) / rest->time;
        part = (struct bin){room, scale(rest->read, share), scale(rest->written, share), rest->read_time ? room : 0,
                            rest->write_time ? room : 0};
    }
    add_to_bin(bin, &part);
    rest->time -= part.time, rest->read -= part.read, rest->written -= part.written;
    rest->read_time -= part.read_time, rest->write_time -= part.write_time;
    return rest->time != 0;
}

GLOBAL int fill_bin_batch(struct account *account, struct bin *rest, u64 end) {
    for (int i = 0; i < BIN_BATCH; i++)
        if (!fill_bin(account, rest, end)) return false;
    return true;
}

/* Spreads a call evenly over the bins that it spans. */
GLOBAL int spread_over_bins(struct account *account, struct bin *call, u64 end) {
    for (int i = 0; i < MAX_WIDENINGS; i++)
        if (!widen_bins(account, end)) break;
    for (int i = 0; i < BIN_COUNT / BIN_BATCH; i++)
        if (!fill_bin_batch(account, call, end)) break;
    return 0;
}

/* `end` counts from the epoch. */
INLINE void add_to_timeline(struct thread *thread, struct bin call, u64 end) {
    struct account *account = &thread->account;
    u64 index = end >> account->bin_shift;
    if (unlikely(index >= BIN_COUNT || index != (end - call.time) >> account->bin_shift)) {
        thread->scratch.bin = call;
        spread_over_bins(account, &thread->scratch.bin, end);
        return;
    }
    add_to_bin(bin_at(account, index), &call);
}
