/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* When a row's calls were under way. A row holds only its latest interval, and sends it off after a pause. */
#pragma once

#include "state.h"

/* The pause that ends an interval doubles each time that a thread gets 256 notes ahead of
 * one note in 4 ms, so a thread that makes few calls is recorded exactly and one that makes many costs little. */
enum { NOTE_PERIOD_SHIFT = 22, DOUBLING_SHIFT = NOTE_PERIOD_SHIFT + 8, MOST_DOUBLINGS = 30 };

INLINE void begin_interval(const struct thread *thread, struct row *row, u64 start) {
    row->interval = (struct interval){.start = start, .tid = thread->account.tid};
}

RARE void consider_pause(struct thread *thread, struct row *row, const struct row_key *key, u64 start) {
    u64 last = row->last, ahead = thread->next_interval_due > start ? thread->next_interval_due - start : 0;
    u64 doublings = ahead >> DOUBLING_SHIFT < MOST_DOUBLINGS ? ahead >> DOUBLING_SHIFT : MOST_DOUBLINGS;
    if (last > start || start - last <= (u64)SHORTEST_PAUSE << doublings) return;
    /* An interval can always be made longer instead, so it leaves the ring to notes that cannot wait. */
    if (ring_backlog(&notes) > NOTES_BYTES / 4) return;
    struct interval_note *note = &thread->scratch.interval;
    note->kind = NOTE_INTERVAL, note->key = *key, note->interval = row->interval, note->end = last;
    begin_interval(thread, row, start);
    send_note(note, sizeof *note, false);
    thread->next_interval_due = start + ahead + (1 << NOTE_PERIOD_SHIFT);
}

/* The time that a call adds to an interval in which another thread's call ended after this one began. */
INLINE u64 overlap_interval(struct interval *interval, u64 last, u64 start, u64 end) {
    u64 first = interval->start, length = last - first, busy = interval->busy;
    u64 idle = first < last && busy < length ? length - busy : 0, beyond = end > last ? end - last : 0;
    if (start <= first) {
        interval->start = start;
        return first - start + idle + beyond;
    }
    /* Where the pauses lay is not known, so the call covers its share of them. */
    return scale(idle, ((last - start) << 16) / length) + beyond;
}

/* Adds a call to its row's interval, before row->last moves. Only outermost I/O calls start new intervals. */
INLINE void mark_busy(struct thread *thread, bool is_outermost, struct row *row, const struct row_key *key, u64 start,
                      u64 end) {
    u64 last = row->last, time = end - start;
    if (unlikely(!last))
        begin_interval(thread, row, start);
    else if (unlikely(start < last))
        time = overlap_interval(&row->interval, last, start, end);
    else if (unlikely(start - last > SHORTEST_PAUSE) && is_outermost)
        consider_pause(thread, row, key, start);
    tally(row->interval.busy, time);
}
