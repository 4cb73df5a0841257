/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the recording logic asks of the engine that runs it, beyond the clock, memory and maps of platform.h.
 * Each engine defines these functions after it has included the logic. */
#pragma once

#include "state.h"

/* Names a descriptor's file, or returns NAME_IGNORED. With `known_only`, it also
 * does so for a file that the program has not used before. */
GLOBAL u64 name_descriptor(struct thread *thread, s32 number, int known_only);
INLINE u64 name_working_folder(struct thread *thread);
/* Returns what is known of a descriptor that has been named, or null. */
INLINE struct descriptor *find_descriptor(const struct thread *thread, s32 number);
INLINE void forget_descriptor(const struct thread *thread, s32 number);
/* Where a transfer at the descriptor's own position will start, or -1 if the engine fills that in afterwards. */
INLINE s64 descriptor_position(s32 number, bool writes);

/* All traced processes share these: one rank renames the file that all of them write. */
INLINE struct renames *shared_renames(void);

INLINE bool is_in_dynamic_loader(const struct thread *thread, u64 ip);

/* Adds the stack to a sample of the call that has just ended, and sends it if there is ample room. */
INLINE void finish_stack(struct thread *thread, const struct frame *frame, struct stack_note *note);

/* Like read_user, for memory that the program may not be about to read itself. */
INLINE int read_unproven(void *to, u64 size, u64 from);
/* Tells the threads that share a row apart. It is never 0. */
INLINE u32 row_owner(const struct thread *thread);

/* Fills the note with what an HDF5 transfer has selected in the file, if that can be found. */
INLINE void describe_dataspace(struct selection_space *work, const struct frame *frame);
/* This concerns the catalog's rows that only the in-process engine traces. */
INLINE void on_library_work(struct thread *thread, const struct frame *work, const struct function *function);

/* Moments at which an engine may have to set more probes. */
INLINE void on_code_mapped(struct thread *thread, s32 descriptor);
INLINE void on_collective_io_asked(const struct thread *thread);
INLINE void on_child_watched(const struct thread *thread, const struct function *function);

/* An engine that bounds its overhead stops watching some functions for a while. It can then pass a call over,
 * and can have missed a call's return, or some of the calls inside. */
INLINE bool passes_over(struct thread *thread, u64 function, u64 sp, bool is_syscall);
INLINE void on_frame_pushed(struct frame *frame);
INLINE bool missed_return(const struct frame *frame);
INLINE bool missed_inner_calls(const struct frame *frame);
INLINE void on_call_counted(struct thread *thread, u64 end);
