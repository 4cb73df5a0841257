/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The generic entry and return of a library call, as its catalog row describes it. */
#pragma once

#include "adios2.h"
#include "messages.h"
#include "stack.h"
#include "sampling.h"

enum { ASKED_INDEPENDENT = 1, MODE_COLLECTIVE = 1 };

INLINE bool has_failed(const struct function *function, s64 result) {
    switch (function->result) {
    case RESULT_NEGATIVE_INT:
        return (s32)result < 0;
    case RESULT_NEGATIVE_LONG:
        return result < 0;
    case RESULT_NONZERO_INT:
        return (s32)result != 0;
    case RESULT_NULL:
        return !result;
    }
    return false;
}

/* Keeps the arguments that are needed later, when the registers hold other things. */
STEP(int, keep_arguments, (), ()) {
    const struct args *args = &function->args;
#define KEEP(field, position)                                                                                          \
    if (!SURELY(!(position))) frame->field = arg(thread, position)
    KEEP(handle, args->handle);
    KEEP(other, args->other);
    KEEP(name, args->name);
    KEEP(out, args->out);
    KEEP(list, args->status ?: args->list ?: args->buffer);
    KEEP(count, args->count);
    KEEP(key, args->key);
    KEEP(color, args->color);
#undef KEEP
    if (args->offset) frame->offset = arg(thread, args->offset);
    bool narrow = is_netcdf(function->handles) || (function->handles == HANDLES_MPI && has_narrow_handles(frame));
    if (function->flags & FLAG_HANDLE_POINTER) {
        u64 *pointer = args->handle ? &frame->handle : &frame->other;
        *pointer = read_word(*pointer, narrow);
    } else if (narrow) {
        frame->handle = (u32)frame->handle, frame->other = (u32)frame->other;
    }
    return 0;
}

INLINE void inherit_names(struct thread *thread, struct frame *frame, const struct function *function) {
    const struct frame *parent = FRAME_AROUND(thread, frame);
    if (function->flags & FLAG_REGION) return;
    if (function->handles == HANDLES_NONE) frame->state |= parent->state & FRAME_UNKNOWN_HANDLE;
    if (!frame->file && !function->args.name) frame->file = parent->file;
    bool has_own_objects = function->handles == HANDLES_HDF5 || is_netcdf(function->handles);
    if (!frame->object && !has_own_objects && !is_other_file(frame, parent)) frame->object = parent->object;
}

/* Finds the object of the calls that take neither its name nor just one handle. */
GLOBAL int describe_object(struct thread *thread) {
    enum { DATASET_PATH = 24 };
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    if ((function->flags & FLAG_SEVERAL) && frame->count > 1) frame->object = NAME_SEVERAL;
    if (function->effect == EFFECT_OPEN_UNNAMED) name_by_address(thread);
    if (function->effect == EFFECT_OPEN_ANONYMOUS) {
        frame->object = derive_id(thread->account.process, now());
        send_new_name(&thread->scratch.name, FORM_ALIAS, frame->object, NAME_NONE);
    }
    if (function->effect == EFFECT_FLUSH) {
        /* Within a call on the dataset itself there is nothing to learn. */
        if (!parent_frame(thread)->object) frame->object = name_hdf5_path(thread, frame->list + DATASET_PATH);
        if (!frame->object) frame->file = NAME_IGNORED;
    }
    return 0;
}

/* Works out the file, object, bytes and peers of the call that is being entered. */
INLINE void describe_call(struct thread *thread, struct frame *frame, const struct function *function) {
    if (function->handles == HANDLES_ENGINE) return describe_adios2_call(thread, frame, function);
    if (function->size == SIZE_TYPED || function->effect == EFFECT_PERSISTENT)
        frame->bytes = frame->asked = typed_bytes(thread, frame, function);
    if (function->size == SIZE_UNKNOWN) frame->bytes = -1;
    if (function->size == SIZE_ITEMS) frame->asked = frame->count * arg(thread, function->args.alt_count);
    if (traces_messages && function->handles == HANDLES_MPI)
        describe_communication(thread, frame, function);
    else if (function->args.handle)
        resolve_handle(thread, frame, function);
    /* In a group whose own name is unknown a variable's tells nothing, so it stays known by its number. */
    if (function->effect == EFFECT_VARIABLE && frame->object == NAME_UNKNOWN) frame->name = 0;
    /* Where the call writes the name, only its return can read it. */
    else if (function->effect == EFFECT_VARIABLE && !function->args.out)
        frame->state |= FRAME_NAME_PENDING;
    else if (function->args.name)
        resolve_name(thread);
    if (function->handles == HANDLES_HDF5 && (function->effect || (function->flags & FLAG_SEVERAL)))
        describe_object(thread);
    inherit_names(thread, frame, function);
}

GLOBAL int apply_entry_effect(struct thread *thread, u64 number, u64 sp) {
    if (!thread) return 0;
    const struct function *function = function_row(number);
    if (function->effect == EFFECT_UNWOUND) {
        unwind_stack(thread, sp);
    } else if (function->effect == EFFECT_RETAIN) {
        struct handle *handle = find_handle(thread, HANDLES_HDF5, arg(thread, function->args.handle));
        if (handle) handle->extra_references++;
    } else if (function->effect == EFFECT_REFUSAL) {
        u32 causes = arg(thread, function->args.count);
        struct frame *transfer = top_frame(thread);
        if (causes & ASKED_INDEPENDENT) return 0;
        transfer->state |= FRAME_ASKED_COLLECTIVE;
        transfer->refusal_causes |= causes;
    } else if (function->effect == EFFECT_TRANSFER_MODE && (u32)arg(thread, function->args.count) == MODE_COLLECTIVE) {
        on_collective_io_asked(thread);
    }
    return 0;
}

/* Makes the top frame the one that encloses a new call. By now that has read its name, so the tracer can too. */
INLINE void prepare_parent(struct thread *thread, u64 number, u64 sp) {
    repair_stack(thread, number, sp);
    const struct frame *parent = top_frame(thread);
    if (unlikely(parent->state & FRAME_NAME_PENDING) && function_row(parent->function)->effect != EFFECT_VARIABLE)
        resolve_name(thread);
}

/* Picks the variant of a call that closes any kind of HDF5 identifier, or 0 for one that holds no I/O. */
GLOBAL u64 variant_by_id(const struct thread *thread, u64 number) {
    if (!thread) return 0;
    const struct function *function = function_row(number);
    u64 id = arg(thread, function->args.handle);
    if (id >> ID_TYPE_SHIFT == ID_TYPE_FILE) return number + 1;
    if (id >> ID_TYPE_SHIFT == ID_TYPE_DATASET) return number + 2;
    return function->effect != EFFECT_RELEASE || find_handle(thread, HANDLES_HDF5, id) ? number : 0;
}

/* Enters the call whose arguments are in thread->args. */
INLINE void enter_call_as(struct thread *thread, const struct function *function, u64 cookie, u64 sp, u64 ip) {
    struct site site;
    __builtin_memcpy(&site, &cookie, sizeof site);
    u64 number = site.function;
    thread->copy = ip - site.address;
    if (passes_over(thread, number, sp, false)) return;
    if (function->flags & FLAG_ENTRY_ONLY) {
        apply_entry_effect(thread, number, sp);
        return;
    }
    thread->account.calls++;
    prepare_parent(thread, number, sp);
    if (function->flags & FLAG_BY_ID_TYPE) function = function_row(number = variant_by_id(thread, number));
    bool runtime_stream =
        function->handles == HANDLES_STREAM && !keeps_all_files && (top_frame(thread)->state & FRAME_IN_RUNTIME);
    /* The MPI calls inside an I/O library are not recorded unless its layer is traced. */
    bool untraced_message = (function->flags & FLAG_COMMUNICATES) &&
                            (top_frame(thread)->state & (FRAME_SILENT | FRAME_IN_IO | FRAME_IN_MPI)) == FRAME_SILENT;
    struct frame *frame = number && !runtime_stream && !untraced_message ? push_frame(thread, function, number, sp) : 0;
    if (unlikely(!frame)) return;

    frame->library = site.library;
    frame->bias = thread->copy;
    keep_arguments(thread, frame, function);
    describe_call(thread, frame, function);
    if (unlikely(frame->file == NAME_IGNORED)) {
        thread->account.depth--;
        return;
    }
    frame->return_address = return_address_at(sp);
    start_frame(thread, frame, function->flags);
    if (unlikely(site.kind & SITE_COUNT)) {
        if (function->size == SIZE_BELOW) frame->state |= FRAME_UNKNOWN_BELOW;
        bool needs_return = function->flags & (FLAG_READS | FLAG_WRITES | FLAG_RECEIVES);
        if (needs_return && (frame->bytes || function->size != SIZE_TYPED) && !is_simulated(frame)) frame->bytes = -1;
        pop_frame_on_top(thread, frame->start);
    }
}

GLOBAL int enter_call(struct thread *thread, u64 cookie, u64 sp, u64 ip) {
    if (thread) enter_call_as(thread, function_row((u16)cookie), cookie, sp, ip);
    return 0;
}

STEP(s64, result_bytes, (s64 result), (result)) {
    switch (function->size) {
    case SIZE_RESULT:
        return result;
    case SIZE_INT_RESULT:
        return (s32)result;
    case SIZE_ITEMS:
        return result * frame->count;
    case SIZE_ONE:
        return 1;
    case SIZE_STRING:
        result = read_user_string(thread->scratch.name.text, MAX_NAME, frame->list);
        return result > 0 && result < MAX_NAME ? result - 1 : -1;
    }
    return frame->bytes;
}

INLINE void note_phase(const struct thread *thread, const struct frame *frame, u32 kind, u64 end) {
    struct process_note note = {.kind = kind, .process = thread->account.process, .start = frame->start, .time = end};
    send_note(&note, sizeof note, false);
}

/* A handle made before tracing began keeps the file that its inner calls revealed. */
GLOBAL int learn_handle(struct thread *thread) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    if ((frame->state & FRAME_BY_NUMBER) && frame->object == NAME_UNKNOWN) name_by_number(thread, frame);
    /* netCDF reads the attributes of every dimension through a reference, which has no name. */
    bool is_attribute = function->handles == HANDLES_HDF5 && frame->handle >> ID_TYPE_SHIFT != ID_TYPE_DATASET;
    bool unnamed = frame->file == NAME_UNKNOWN || (frame->object == NAME_UNKNOWN && !is_attribute);
    if (unnamed && (function->flags & (FLAG_READS | FLAG_WRITES))) lose(LOSS_UNNAMED);
    if (frame->file < NAME_FIRST || !function->args.handle || find_handle(thread, function->handles, frame->handle))
        return 0;
    struct handle handle = {.file = frame->file, .object = NAME_UNKNOWN};
    return set_handle(thread, function->handles, frame->handle, &handle);
}

/* Ends the top frame's library call with its result. */
STEP(int, leave_call, (s64 result, u64 end), (result, end)) {
    thread->copy = frame->bias;
    if (unlikely(frame->state & FRAME_NAME_PENDING)) resolve_name(thread);
    if (unlikely(frame->state & FRAME_UNKNOWN_HANDLE)) learn_handle(thread);
    if (function->handles == HANDLES_MPI_FILE && function->size == SIZE_TYPED) {
        if (unlikely(has_failed(function, result))) frame->state |= FRAME_FAILED;
        settle_file_transfer(thread, frame, function);
        if (traces_messages && function->args.out) {
            frame->request = read_word(frame->out, has_narrow_handles(frame));
            watch_request(thread, false);
        }
    } else if (unlikely(has_failed(function, result))) {
        frame->bytes = 0;
        /* A stream's end looks like a failure, and is none. */
        if (function->handles != HANDLES_STREAM || !(function->flags & FLAG_READS)) frame->state |= FRAME_FAILED;
    } else if (function->effect == EFFECT_INIT || function->effect == EFFECT_FINALIZE) {
        note_phase(thread, frame, function->effect == EFFECT_INIT ? NOTE_INIT : NOTE_FINALIZE, end);
    } else if (traces_messages && function->handles == HANDLES_MPI) {
        settle_communication(thread, frame, function);
    } else if (function->handles == HANDLES_STREAM) {
        frame->bytes = result_bytes(thread, frame, function, result);
    } else if (function->effect == EFFECT_BLOCK_SIZE) {
        keep_block_size(thread, result);
    } else if (function->effect) {
        update_handles(thread, result);
        if (function->effect == EFFECT_DATASET || (function->handles == HANDLES_HDF5 && frame->out))
            follow_dataset(thread, result);
    }
    pop_frame(thread, frame, function, end);
    sample_stack(thread, frame, function->flags, end);
    return 0;
}

INLINE bool is_call_at(const struct frame *frame, u64 sp) { return frame->sp == sp && !(frame->state & FRAME_SYSCALL); }

/* The function that was entered at `sp` returns. Several calls end there if each jumped to the next. */
INLINE void return_at(struct thread *thread, u64 sp, s64 result) {
    u64 end = now();
    if (!unwind_to(thread, sp)) return;
#pragma nounroll
    for (int i = 0; i < 8 && is_call_at(top_frame(thread), sp); i++) leave_call_on_top(thread, result, end);
}

/* The function at `sp` jumps to code whose end may not be seen. */
INLINE void jump_away(struct thread *thread, u64 sp) {
    if (unwind_to(thread, sp) && is_call_at(top_frame(thread), sp)) top_frame(thread)->left_at = now();
}
