/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* ADIOS2's engines and variables are C++ objects, so their names and sizes are read from the objects themselves. */
#pragma once

#include "datatypes.h"
#include "handles.h"

/* Offsets in core::Engine and core::VariableBase. A std::string begins with its text's address and length. */
enum { ENGINE_NAME = 48, VARIABLE_NAME = 8, VARIABLE_ELEMENT_SIZE = 48, STRING_LENGTH = 8 };
/* These count from the type of a variable's selection, whose own place depends on the release. */
enum { SELECTED_BLOCK = -8, SELECTED_COUNTS = 56, SELECTED_STEPS = 184 };
enum { MOST_DIMENSIONS = 32 };

/* Multiplies the numbers in a std::vector<size_t>, or returns -1. */
GLOBAL s64 multiply_counts(u64 vector) {
    u64 first = read_word(vector, false), size = read_word(vector + sizeof(u64), false) - first, product = 1;
    if (size % sizeof(u64) || size > MOST_DIMENSIONS * sizeof(u64)) return -1;
    /* Or the compiler would drop the constant bound, without which Linux 6.1 sees no end to the loop. */
    pin(size);
    for (u64 at = 0; at < MOST_DIMENSIONS * sizeof(u64) && at < size; at += sizeof(u64))
        product *= read_word(first + at, false);
    return product;
}

/* Reads a field that lies near the type of the selection of a frame's variable. */
INLINE u64 selection_field(const struct frame *frame, s64 offset) {
    return read_word(frame->other + library_of(frame)->selection_offset + offset, false);
}

INLINE bool selects_block(const struct frame *frame) {
    return library_of(frame)->selection_offset && (u32)selection_field(frame, 0) == library_of(frame)->block_selection;
}

/* Only the file's metadata has the size of a writer's block. A program asks for it to make room, and the answer is
 * kept until the get. */
GLOBAL int keep_block_size(struct thread *thread, s64 result) {
    if (!thread) return 0;
    const struct frame *frame = top_frame(thread);
    struct handle block = {.object = selection_field(frame, SELECTED_BLOCK), .number = result};
    if (frame->out) block.number = multiply_counts(frame->out) * selection_field(frame, SELECTED_STEPS);
    return set_handle(thread, HANDLES_ENGINE, frame->other, &block);
}

INLINE s64 take_block_size(const struct thread *thread, const struct frame *frame) {
    const struct handle *block = find_handle(thread, HANDLES_ENGINE, frame->other);
    s64 elements = block && block->object == selection_field(frame, SELECTED_BLOCK) ? block->number : -1;
    close_handle(thread, HANDLES_ENGINE, frame->other, 0);
    return elements;
}

/* The bytes of the values that the top frame's put or get has selected, or -1. */
GLOBAL s64 selected_bytes(struct thread *thread) {
    if (!thread) return -1;
    const struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    if (function->args.buffer) return read_word(frame->list + STRING_LENGTH, false);
    u64 offset = library_of(frame)->selection_offset;
    if (!offset || function->args.list) return -1;
    s64 elements = multiply_counts(frame->other + offset + SELECTED_COUNTS);
    if (function->flags & FLAG_READS)
        elements =
            selects_block(frame) ? take_block_size(thread, frame) : elements * selection_field(frame, SELECTED_STEPS);
    return elements < 0 ? -1 : elements * read_word(frame->other + VARIABLE_ELEMENT_SIZE, false);
}

/* Finds the names of the call that is being entered. Only the program's own calls count, not ADIOS2's of itself. */
INLINE void describe_adios2_call(struct thread *thread, struct frame *frame, const struct function *function) {
    bool is_idle_query = function->effect == EFFECT_BLOCK_SIZE && !selects_block(frame);
    if (is_idle_query || function_row(parent_frame(thread)->function)->handles == HANDLES_ENGINE) {
        frame->file = NAME_IGNORED;
        return;
    }
    if (function->effect == EFFECT_BLOCK_SIZE) return;
    const struct handle *engine = function->args.handle ? find_handle(thread, HANDLES_ENGINE, frame->handle) : 0;
    if (engine) {
        frame->file = engine->file;
    } else {
        /* An engine that was opened before tracing began knows its name. */
        frame->name = read_word(function->args.name ? frame->name : frame->handle + ENGINE_NAME, false);
        resolve_name(thread);
    }
    if (function->size != SIZE_VARIABLE) return;
    u64 name = read_word(frame->other + VARIABLE_NAME, false);
    frame->object = name_string(&thread->scratch.name, name, FORM_OBJECT, NAME_NONE);
    frame->bytes = frame->asked = selected_bytes(thread);
}
