/* An engine without a kernel: the test says which file each descriptor has, and every call is watched. */
#pragma once

#include "syscalls.h"

/* A descriptor without a name is a pipe. */
static struct descriptor descriptors[8];
static struct renames renames;

GLOBAL u64 name_descriptor(struct thread *thread, s32 number, int known_only) {
    return descriptors[number].name ?: NAME_IGNORED;
}
INLINE u64 name_working_folder(struct thread *thread) { return NAME_NONE; }
INLINE struct descriptor *find_descriptor(const struct thread *thread, s32 number) { return &descriptors[number]; }
INLINE void forget_descriptor(const struct thread *thread, s32 number) {}
INLINE s64 descriptor_position(s32 number, bool writes) { return -1; }
INLINE struct renames *shared_renames(void) { return &renames; }
INLINE bool is_in_dynamic_loader(const struct thread *thread, u64 ip) { return false; }
INLINE void finish_stack(struct thread *thread, const struct frame *frame, struct stack_note *note) {}
INLINE void on_code_mapped(struct thread *thread, s32 descriptor) {}
INLINE void on_collective_io_asked(const struct thread *thread) {}
INLINE void on_child_watched(const struct thread *thread, const struct function *function) {}
INLINE bool passes_over(struct thread *thread, u64 function, u64 sp, bool is_syscall) { return false; }
INLINE void on_frame_pushed(struct frame *frame) {}
INLINE bool missed_return(const struct frame *frame) { return false; }
INLINE bool missed_inner_calls(const struct frame *frame) { return false; }
INLINE void on_call_counted(struct thread *thread, u64 end) {}
INLINE int read_unproven(void *to, u64 size, u64 from) { return read_user(to, size, from); }
INLINE u32 row_owner(const struct thread *thread) { return 1; }
INLINE void describe_dataspace(struct selection_space *work, const struct frame *frame) {}
INLINE void on_library_work(struct thread *thread, const struct frame *work, const struct function *function) {}
