/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files of the formatting calls that are given no FILE: printf, libstdc++'s streams and gfortran's units. Such
 * calls mostly work on strings, pipes or binary files, so this finds that out before anything is recorded. It reads
 * only what the called function is about to read. */
#pragma once

#include "threads.h"

IMPORTED u64 stdin, stdout;

/* The functions below return a stream as look_up_handle takes it, or 0 for a call that is not traced. */
INLINE u64 unless_ignored(u64 stream, s32 descriptor) {
    const struct open_file *file = known_file(descriptor);
    return file && file->descriptor.name == NAME_IGNORED ? 0 : stream;
}

INLINE u64 c_stream(u64 file) {
    enum { GLIBC_MARK = 0xfbad };
    if (!file || *(u32 *)file >> 16 != GLIBC_MARK) return 0;
    return unless_ignored(file, *(s32 *)(file + GLIBC_STREAM_DESCRIPTOR));
}

/* A table of virtual functions follows the offset of the virtual base, that of the whole object, and the type. */
INLINE u64 cpp_stream(u64 stream) {
    enum { IOS_STATE = 32, IOS_BUFFER = 232, FILEBUF_FILE = NUMBER(104, 112), SYNCED_FILEBUF_FILE = 64 };
    u64 ios = stream + (*(s64 **)stream)[-3], buffer = *(u64 *)(ios + IOS_BUFFER);
    if (*(u32 *)(ios + IOS_STATE) || !buffer) return 0;
    char **type = (*(char ****)buffer)[-1];
    if (type && has_prefix(type[1], "St13basic_filebufIc")) return c_stream(*(u64 *)(buffer + FILEBUF_FILE));
    if (type && has_prefix(type[1], "N9__gnu_cxx18stdio_sync_filebufIc"))
        return c_stream(*(u64 *)(buffer + SYNCED_FILEBUF_FILE));
    return 0;
}

/* The parameters of every I/O statement begin like this. */
struct fortran_statement {
    u32 flags;
    s32 unit;
};

/* A statement on a unit that is not open opens it, as fort.10. The statement's next call clears this. */
static __thread __attribute__((tls_model("initial-exec"))) struct fortran_statement on_closed_unit;

INLINE struct handle_key unit_key(s32 unit) { return (struct handle_key){0, HANDLES_STREAM, (u32)unit}; }

INLINE u64 fortran_stream(const struct function *function, const struct fortran_statement *statement) {
    enum {
        FORMATTED = 1 << 7 | 1 << 12 | 1 << 15,
        ON_A_STRING = 1 << 14,
        ERROR_UNIT = 0,
        INPUT_UNIT = 5,
        OUTPUT_UNIT = 6
    };
    bool transfers = function->flags & (FLAG_READS | FLAG_WRITES);
    on_closed_unit.flags = 0;
    if (transfers && (!(statement->flags & FORMATTED) || (statement->flags & ON_A_STRING))) return 0;
    s32 unit = statement->unit, descriptor = unit == INPUT_UNIT    ? 0
                                             : unit == OUTPUT_UNIT ? 1
                                             : unit == ERROR_UNIT  ? 2
                                                                   : -1;
    struct handle_key key = unit_key(unit);
    const struct handle *opened = map_lookup(&handles, &key);
    if (opened) {
        const struct open_file *file = known_file(opened->number);
        descriptor = file && file->descriptor.name == opened->file ? opened->number : -1;
    }
    if (descriptor >= 0) return unless_ignored(descriptor + 1, descriptor);
    if (function->effect == EFFECT_STATEMENT) on_closed_unit = *statement;
    return 0;
}

/* Follows a system call that has opened a file, which may be a unit's. */
static void follow_unit(struct thread *thread, s32 descriptor, u64 name) {
    const struct frame *frame = top_frame(thread);
    const struct fortran_statement *statement = on_closed_unit.flags ? &on_closed_unit : 0;
    if (function_row(frame->function)->effect == EFFECT_OPEN_UNIT) statement = (void *)frame->list;
    if (!statement) return;
    struct handle_key key = unit_key(statement->unit);
    if (map_set(&handles, &key, &(struct handle){.file = name, .number = descriptor})) lose(LOSS_HANDLES);
}

INLINE u64 stream_of_call(const struct function *function, u64 argument, u64 sp) {
    /* Such a function often ends with another of its kind. */
    const struct frame *outer = tls.first ? top_frame(tls.first->thread) : 0;
    if (outer && outer->sp >= sp && function_row(outer->function)->effect == function->effect) return 0;
    switch (function->effect) {
    case EFFECT_STANDARD_STREAM:
        return &stdout ? c_stream(function->flags & FLAG_READS ? stdin : stdout) : 0;
    case EFFECT_CPP_STREAM:
        return cpp_stream(argument);
    }
    return fortran_stream(function, (void *)argument);
}
