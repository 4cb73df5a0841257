/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a library's handles stand for: a file, and an object in it. */
#pragma once

#include "descriptors.h"

enum { ID_TYPE_SHIFT = 56, ID_TYPE_FILE = 1, ID_TYPE_DATASET = 5 };
enum { NETCDF_GROUP_BITS = 0xffff, GLIBC_STREAM_DESCRIPTOR = 112 };

INLINE struct handle_key handle_key(const struct thread *thread, u64 table, u64 value) {
    return (struct handle_key){thread->account.process, table, value};
}

/* A forked child goes on using its parent's handles. */
INLINE struct handle *find_inherited(const struct thread *thread, struct handle_key *key) {
    struct handle *handle = map_lookup(&handles, key);
    if (handle || !thread->parent_process) return handle;
    struct handle_key parents = {thread->parent_process, key->table, key->value};
    return map_lookup(&handles, &parents);
}

/* Two copies of a library in one process give out equal handles. The later one goes into a table of its copy. */
INLINE bool is_of_other_copy(const struct thread *thread, const struct handle *handle) {
    return handle && handle->copy && handle->copy != thread->copy;
}

/* Most jobs never have such a table, and need not search it. */
bool has_tables_of_copies;

INLINE u64 table_of_copy(const struct thread *thread, u64 table) { return thread->copy << 8 | table; }

/* Returns the table that holds, or should hold, this copy's handle. */
INLINE u64 choose_table(const struct thread *thread, u64 table, u64 value) {
    struct handle_key key = handle_key(thread, table, value);
    const struct handle *first = find_inherited(thread, &key);
    if (first) return is_of_other_copy(thread, first) ? table_of_copy(thread, table) : table;
    key.table = table_of_copy(thread, table);
    return has_tables_of_copies && find_inherited(thread, &key) ? key.table : table;
}

/* A library that wraps another also uses the handles that the other has made. */
INLINE struct handle *find_handle(const struct thread *thread, u64 table, u64 value) {
    struct handle_key key = handle_key(thread, table, value);
    struct handle *first = find_inherited(thread, &key);
    if (!has_tables_of_copies || (first && !is_of_other_copy(thread, first))) return first;
    key.table = table_of_copy(thread, table);
    return find_inherited(thread, &key) ?: first;
}

GLOBAL int set_handle(const struct thread *thread, u64 table, u64 value, const struct handle *handle) {
    if (!thread || !handle) return 0;
    struct handle_key key = handle_key(thread, choose_table(thread, table, value), value);
    struct handle entry = *handle;
    entry.copy = thread->copy;
    if (key.table != table) has_tables_of_copies = true;
    if (map_set(&handles, &key, &entry)) lose(LOSS_HANDLES);
    add(*changes_of(thread), 1);
    return 0;
}

/* An HDF5 dataset has a second entry. Its `file` is the H5D_t, its `object` the dataset's place in the file, and its
 * `number` the size of a value or 0. */
INLINE u64 inner_dataset_id(u64 id) { return ~id; }

INLINE bool is_netcdf(u64 table) { return table == HANDLES_NET_CDF || table == HANDLES_PNET_CDF; }

INLINE bool is_netcdf_group(u64 table, u64 value) { return table == HANDLES_NET_CDF && (value & NETCDF_GROUP_BITS); }

INLINE const struct handle *find_netcdf_root(const struct thread *thread, u64 group) {
    return find_handle(thread, HANDLES_NET_CDF, group & ~NETCDF_GROUP_BITS);
}

/* File numbers are reused, so a variable's key holds its file's name. */
INLINE u64 variable_key(u64 file, u32 group, u32 variable) {
    return derive_id(file, (u64)group << 32 | variable) | 1ULL << 63;
}

/* Names a variable whose name the program has not asked for. */
INLINE void name_by_number(struct thread *thread, struct frame *frame) {
    u64 group = frame->handle & NETCDF_GROUP_BITS;
    frame->object = name_numbers(&thread->scratch.name, FORM_VARIABLE, frame->file, group, frame->other);
    frame->state |= FRAME_BY_NUMBER;
}

/* Sets the top frame's file and object from its handle. Returns whether the handle alone has told them. */
STEP(int, look_up_handle, (), ()) {
    u64 table = function->handles;
    if (table == HANDLES_STREAM) {
        /* A Fortran unit has no FILE, and stands as its descriptor plus 1. */
        bool is_unit = function->effect == EFFECT_STATEMENT || function->effect == EFFECT_UNIT;
        s32 descriptor = frame->handle - 1;
        if (frame->handle && !is_unit) descriptor = read_word(frame->handle + GLIBC_STREAM_DESCRIPTOR, true);
        frame->file = name_descriptor(thread, descriptor, false);
        return false;
    }
    const struct handle *handle = find_handle(thread, table, frame->handle);
    const struct handle *root = is_netcdf_group(table, frame->handle) ? find_netcdf_root(thread, frame->handle) : 0;
    /* No call closes a group, and the next file's groups get the same numbers. */
    bool is_unknown_group = root && (!handle || handle->number != root->number);
    frame->object = handle && !is_unknown_group ? handle->object : NAME_UNKNOWN;
    if (is_unknown_group) handle = root;
    frame->file = handle ? handle->file : NAME_UNKNOWN;
    const struct frame *parent = parent_frame(thread);
    if (!handle && table == HANDLES_HDF5 && (function_row(parent->function)->flags & FLAG_ITERATES))
        frame->file = parent->file, frame->object = parent->object;
    if (is_netcdf(table) && function->args.other && function->effect != EFFECT_VARIABLE) {
        handle = find_handle(thread, table, variable_key(frame->file, frame->handle, frame->other));
        if (handle && !is_unknown_group)
            frame->object = handle->object;
        else
            name_by_number(thread, frame);
    }
    return handle && !is_netcdf(table);
}

/* A number that changes whenever a remembered lookup of a handle may have become wrong. */
INLINE u64 handles_version(const struct thread *thread) { return *changes_of(thread) + (thread->copy << 16); }

INLINE bool is_fresh(const struct memo *memo, u64 changes, u64 value) {
    return memo->value == value && memo->changes == changes && memo->file;
}

INLINE void resolve_handle(struct thread *thread, struct frame *frame, const struct function *function) {
    u64 table = function->handles, changes = handles_version(thread);
    struct memo *memo = &thread->memos[table % (HANDLES_DESCRIPTOR + 1)];
    bool has_memo = table != HANDLES_STREAM && !is_netcdf(table);
    if (has_memo && likely(is_fresh(memo, changes, frame->handle)))
        frame->file = memo->file, frame->object = memo->object;
    else if (look_up_handle(thread, frame, function))
        *memo = (struct memo){changes, frame->handle, frame->file, frame->object};
    bool is_file =
        table == HANDLES_MPI_FILE || (table == HANDLES_HDF5 && frame->handle >> ID_TYPE_SHIFT == ID_TYPE_FILE);
    if (is_file || (function->flags & FLAG_FILE_ONLY)) frame->object = NAME_NONE;
    if (unlikely(frame->file == NAME_UNKNOWN || frame->object == NAME_UNKNOWN)) frame->state |= FRAME_UNKNOWN_HANDLE;
}

/* Applies the top frame's name argument, or leaves it pending until it can be read. */
GLOBAL int resolve_name(struct thread *thread) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    bool is_file = function->flags & FLAG_FILE_NAME;
    bool is_syscall = function->flags & FLAG_SYSCALL;
    s32 folder = is_syscall && function->args.handle ? (s32)frame->handle : CURRENT_FOLDER;
    u64 form = is_syscall ? FORM_SYSCALL_ARGUMENT : FORM_LIBRARY_ARGUMENT;
    u64 name = is_file ? name_argument(thread, frame->name, folder, form)
                       : name_string(&thread->scratch.name, frame->name, FORM_OBJECT, frame->object);
    frame->state &= ~FRAME_NAME_PENDING;
    if (name == NAME_UNREADABLE)
        frame->state |= FRAME_NAME_PENDING;
    else if (is_file)
        frame->file = name;
    else
        frame->object = name;
    return 0;
}

/* Reads an H5G_name_t, which begins with a pointer to a pointer to the object's full path. */
INLINE u64 name_hdf5_path(struct thread *thread, u64 path) {
    u64 text = read_word(read_word(path, false), false);
    if ((u8)read_word(text, true) != '/') return NAME_NONE;
    u64 name = name_string(&thread->scratch.name, text, FORM_OBJECT, NAME_NONE);
    return name == NAME_UNREADABLE ? NAME_NONE : name;
}

/* Names the object that the top frame's call opens by its address, its token or a reference, or else leaves it unknown.
 */
GLOBAL int name_by_address(struct thread *thread) {
    enum { REGION_REFERENCE = 1, REFERENCE_LOCATION = 32 };
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct args *args = &function_row(frame->function)->args;
    frame->object = NAME_UNKNOWN;
    if (!args->handle && frame->file < NAME_FIRST) {
        const struct handle *location =
            find_handle(thread, HANDLES_HDF5, read_word(frame->list + REFERENCE_LOCATION, false));
        frame->file = location ? location->file : NAME_UNKNOWN;
        if (!location) frame->state |= FRAME_UNKNOWN_HANDLE;
    }
    if (!args->buffer && !args->count) return 0;
    bool is_region = args->key && frame->key == REGION_REFERENCE;
    u64 address = args->buffer ? read_word(frame->list, false) : frame->count;
    u64 index = is_region ? read_word(frame->list + sizeof(u64), true) : 0;
    frame->object =
        name_numbers(&thread->scratch.name, is_region ? FORM_REGION : FORM_ADDRESS, frame->file, address, index);
    return 0;
}

INLINE void open_handle(struct thread *thread, const struct frame *frame, const struct function *function, u64 result,
                        struct handle *handle) {
    u64 table = function->handles;
    u64 value = function->args.out ? read_word(frame->out, is_netcdf(table)) : result;
    /* An MPI file or stream shows its caller's object, but does not keep it. */
    bool has_object = !(function->flags & (FLAG_FILE_NAME | FLAG_FILE_ONLY));
    handle->file = frame->file, handle->object = has_object ? frame->object : NAME_NONE;
    if (table == HANDLES_NET_CDF) {
        const struct handle *root = has_object ? find_netcdf_root(thread, value) : 0;
        handle->number = root ? root->number : (s64)frame->start;
    }
    /* H5Iget_file_id can return an identifier that is open already. */
    const struct handle *known = table == HANDLES_HDF5 ? find_handle(thread, table, value) : 0;
    if (known && !is_of_other_copy(thread, known)) handle->extra_references = known->extra_references + 1;
    set_handle(thread, table, value, handle);
}

GLOBAL int close_handle(const struct thread *thread, u64 table, u64 value, s64 references_left) {
    if (!thread) return 0;
    struct handle_key key = handle_key(thread, choose_table(thread, table, value), value);
    struct handle *handle = map_lookup(&handles, &key);
    if (!handle) return 0;
    if (references_left < 0) references_left = handle->extra_references;
    if (references_left)
        handle->extra_references = references_left - 1;
    else
        map_delete(&handles, &key);
    key.value = inner_dataset_id(value);
    if (!references_left && table == HANDLES_HDF5 && value >> ID_TYPE_SHIFT == ID_TYPE_DATASET)
        map_delete(&handles, &key);
    add(*changes_of(thread), 1);
    return 0;
}

INLINE void link_object(struct thread *thread, const struct frame *frame) {
    struct handle *linked = find_handle(thread, HANDLES_HDF5, frame->other);
    if (!linked || !linked->number) return;
    send_new_name(&thread->scratch.name, FORM_ALIAS, linked->object, frame->object);
    linked->object = frame->object;
    linked->number = false;
    add(*changes_of(thread), 1);
}

/* Does to the handles what the top frame's call, which has succeeded, did. */
GLOBAL int update_handles(struct thread *thread, u64 result) {
    if (!thread) return 0;
    struct frame *frame = top_frame(thread);
    const struct function *function = function_row(frame->function);
    struct handle handle = {.file = frame->file, .object = frame->object};
    switch (function->effect) {
    case EFFECT_OPEN:
    case EFFECT_OPEN_UNNAMED:
        /* A reference into another file has revealed that file only now. */
        if (function->effect == EFFECT_OPEN_UNNAMED && frame->object == NAME_UNKNOWN) name_by_address(thread);
        open_handle(thread, frame, function, result, &handle);
        break;
    case EFFECT_FOUND: {
        struct frame *opener = parent_frame(thread);
        u64 path = read_word(frame->list + sizeof(u64), false);
        if (opener->object == NAME_UNKNOWN) opener->object = name_hdf5_path(thread, path) ?: NAME_UNKNOWN;
        break;
    }
    case EFFECT_FILTER:
    case EFFECT_CONVERSION:
        on_library_work(thread, frame, function);
        break;
    case EFFECT_VIEW: {
        struct handle *file = find_handle(thread, HANDLES_MPI_FILE, frame->handle);
        if (file) file->number = frame->key != frame->color;
        break;
    }
    case EFFECT_OPEN_ANONYMOUS:
        handle.number = true;
        set_handle(thread, HANDLES_HDF5, result, &handle);
        break;
    case EFFECT_LINK:
        link_object(thread, frame);
        break;
    case EFFECT_VARIABLE:
        if (!frame->name || (frame->state & FRAME_NAME_PENDING)) break;
        if (function->args.out) frame->other = read_word(frame->out, true);
        set_handle(thread, function->handles, variable_key(frame->file, frame->handle, frame->other), &handle);
        break;
    case EFFECT_RELEASE:
        /* Giving up one of several references closes nothing. */
        if ((s32)result > 0) frame->state |= FRAME_SILENT;
        close_handle(thread, HANDLES_HDF5, frame->handle, (s32)result);
        break;
    case EFFECT_CLOSE:
        close_handle(thread, function->handles, frame->handle, -1);
        break;
    }
    return 0;
}
