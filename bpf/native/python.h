/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The line of a Python program that a thread is at. Only a thread itself changes its frames, and they keep their code
 * alive, so it needs no lock to read them. Each object's type is checked, and a build with another layout gives no
 * line. */
#pragma once

#include "patch.h"

/* These are null unless the program has CPython 3.10 or later. The last marks a build without the global lock. */
IMPORTED u64 PyGILState_GetThisThreadState(void);
IMPORTED int Py_IsInitialized(void);
IMPORTED const u64 Py_Version;
IMPORTED char PyCode_Type[], PyUnicode_Type[], PyBytes_Type[], PyIter_Send[], _Py_MergeZeroLocalRefcount[];

/* Offsets in a thread's state, a frame, a code object and a string. */
struct python_layout {
    u8 frame, in_cframe, previous, code, instruction, first_line, file, function, lines, instructions, ascii, wide;
};

enum { FIRST_PYTHON = 10, NO_CFRAME = 0xff, OBJECT_TYPE = 8, OBJECT_LENGTH = 16, OBJECT_CONTENT = 32 };

static const struct python_layout python_layouts[] = {
    {24, NO_CFRAME, 24, 32, 96, 40, 104, 112, 120, 0, 48, 72},
    {56, 8, 48, 32, 56, 72, 112, 120, 136, 184, 48, 72},
    {56, 0, 8, 0, 56, 68, 112, 120, 136, 192, 40, 56},
    {72, NO_CFRAME, 8, 0, 56, 68, 112, 120, 136, 200, 40, 56},
    {72, NO_CFRAME, 8, 0, 56, 68, 112, 120, 136, 208, 40, 56},
};

enum { LONGEST_TABLE = 1 << 20 };

/* Another thread can free its objects at any time, so the kernel copies them into `copy`. That is null for the thread's
 * own objects. */
struct python {
    const struct python_layout *layout;
    u8 *copy;
};

/* Returns where the bytes can be read until the next call, or null. */
static const u8 *view(const struct python *python, u64 address, u64 size) {
    if (!python->copy) return can_read(address) && can_read(address + size - 1) ? (u8 *)address : 0;
    u64 local[] = {(u64)python->copy, size}, remote[] = {address, size};
    return sys(SYS_PROCESS_VM_READV, tls.current->thread->account.tid, local, 1, remote, 1) == size ? python->copy : 0;
}

static __attribute__((noinline)) u64 field(const struct python *python, u64 object, u64 offset) {
    const u8 *word = view(python, object + offset, sizeof(u64));
    return word ? *(any_word *)word : 0;
}

/* Writes a string as UTF-8 and a zero. Returns the bytes used, or 0 if it is no string or too long. */
static u64 copy_python_string(const struct python *python, u64 string, u8 *to) {
    enum { COMPACT = 1 << 5, ASCII = 1 << 6, LONGEST = 500 };
    _Static_assert(2 * (4 * LONGEST + 1) <= STACK_BYTES, "two strings fit");
    const any_word *head = (any_word *)view(python, string, OBJECT_CONTENT + sizeof(u64));
    if (!head || head[OBJECT_TYPE / sizeof(u64)] != (u64)PyUnicode_Type) return 0;
    u64 state = head[OBJECT_CONTENT / sizeof(u64)], length = head[OBJECT_LENGTH / sizeof(u64)];
    u64 start = string + (state & ASCII ? python->layout->ascii : python->layout->wide), width = state >> 2 & 7,
        size = 0;
    const u8 *text = (state & COMPACT) && length <= LONGEST && width <= 4 ? view(python, start, length * width + 1) : 0;
    if (!text) return 0;
    for (u64 i = 0; i < length; i++) {
        u32 letter = width == 4 ? ((u32 *)text)[i] : width == 2 ? ((u16 *)text)[i] : text[i];
        int more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
        to[size++] = more ? 0xff80 >> more | letter >> 6 * more : letter;
        while (more--) to[size++] = 0x80 | (letter >> 6 * more & 0x3f);
    }
    to[size] = 0;
    return size + 1;
}

enum { OWN_CODE, STANDARD_LIBRARY, WAITING, FIRST_PACKAGE };

/* Says whose a source file is. An installed package stands as a hash of its name. Code without a file has a name such
 * as <frozen os>. */
static u64 owner_of(const u8 *file) {
    u64 owner = *file == '<' ? STANDARD_LIBRARY : OWN_CODE;
    for (const u8 *at = file; *at; at++) {
        if (*at != '/') continue;
        if (has_prefix(at, "/lib/python3") || has_prefix(at, "/lib64/python3")) owner = STANDARD_LIBRARY;
        if (owner && has_prefix(at, "/threading.py")) owner = WAITING;
        if (!has_prefix(at, "/site-packages/") && !has_prefix(at, "/dist-packages/")) continue;
        for (owner = 0, at += sizeof "/site-packages"; *at && *at != '/'; at++) owner = mix(owner, *at);
        return owner | 1ULL << 63;
    }
    return owner;
}

/* Python 3.10 pairs the bytes of each run of instructions with its change of line. */
static s32 line_by_pairs(const u8 *at, const u8 *end, s32 line, s64 instruction) {
    enum { NO_LINE = -128 };
    for (s64 left = 2 * instruction; at + 1 < end; at += 2) {
        s32 change = (signed char)at[1];
        if (change != NO_LINE) line += change;
        if ((left -= at[0]) < 0) return change == NO_LINE ? 0 : line;
    }
    return 0;
}

/* Later versions begin each entry with a byte that has its top bit set, a form and a number of instructions. */
static s32 line_by_locations(const u8 *at, const u8 *end, s32 line, s64 instruction) {
    enum { ONE_LINE = 10, NO_COLUMNS = 13, LONG = 14, NO_LINE = 15, MORE = 0x40 };
    for (; at < end; at++) {
        if (!(*at & 0x80)) continue;
        u32 form = *at >> 3 & 15, change = 0;
        if (form == NO_COLUMNS || form == LONG) {
            for (int i = 1; at + i < end && i <= 5 && (i == 1 || (at[i - 1] & MORE)); i++)
                change |= (at[i] & (MORE - 1)) << 6 * (i - 1);
            line += change & 1 ? -(change >> 1) : change >> 1;
        } else if (form >= ONE_LINE && form < NO_COLUMNS) {
            line += form - ONE_LINE;
        }
        if ((instruction -= (*at & 7) + 1) < 0) return form == NO_LINE ? 0 : line;
    }
    return 0;
}

static s32 python_line(const struct python *python, u64 frame, u64 code) {
    const struct python_layout *layout = python->layout;
    u64 table = field(python, code, layout->lines), size = field(python, table, OBJECT_LENGTH);
    s64 place = field(python, frame, layout->instruction), first_line = field(python, code, layout->first_line);
    s64 instruction = layout->instructions ? (place - (s64)code - layout->instructions) >> 1 : (s32)place;
    if (field(python, table, OBJECT_TYPE) != (u64)PyBytes_Type || size >= LONGEST_TABLE || instruction < 0) return 0;
    const u8 *start = view(python, table + OBJECT_CONTENT, size + 1);
    if (!start) return 0;
    return (layout->instructions ? line_by_locations : line_by_pairs)(start, start + size, first_line, instruction);
}

static u64 innermost_frame(const struct python *python, u64 thread_state) {
    u64 frame = thread_state ? field(python, thread_state, python->layout->frame) : 0;
    return frame && python->layout->in_cframe != NO_CFRAME ? field(python, frame, python->layout->in_cframe) : frame;
}

/* Puts the user's innermost line into a note. Returns the bytes of its file and function, or 0 if there is none.
 * Where the user has no frame at all, it sets `package` to the outermost one. If that is set already, the thread must
 * be waiting in that package. */
static u64 find_own_line(const struct python *python, u64 frame, struct stack_note *note, u64 *package) {
    enum { MOST_FRAMES = 256, TAG_BITS = 3 };
    u64 awaited = *package, outermost = 0, library = 0;
    *package = 0;
    for (int i = 0; frame; i++, frame = field(python, frame, python->layout->previous)) {
        if (i == MOST_FRAMES) return 0;
        u64 code = field(python, frame, python->layout->code) & ~(u64)TAG_BITS;
        if (field(python, code, OBJECT_TYPE) != (u64)PyCode_Type) continue;
        u64 name = field(python, code, python->layout->file);
        if (name == library) continue;
        u64 file = copy_python_string(python, name, note->bytes), owner = file ? owner_of(note->bytes) : OWN_CODE;
        bool is_first_package = !outermost && (owner == OWN_CODE || owner >= FIRST_PACKAGE);
        if (!file || (awaited && ((!library && owner != WAITING) || (is_first_package && owner != awaited)))) return 0;
        if (owner >= FIRST_PACKAGE) outermost = owner;
        library = name;
        if (owner != OWN_CODE) continue;
        s32 line = python_line(python, frame, code);
        if (line <= 0) return 0;
        note->head.line = line;
        return file + copy_python_string(python, field(python, code, python->layout->function), note->bytes + file);
    }
    return *package = outermost, 0;
}

/* The main thread's state, once that thread has had a sample in this process. */
static struct {
    u64 process, state;
} main_python_thread;

/* For the thread pointers of the threads that another than the main thread has started. A collision only loses a site.
 */
static bool started_by_others[1024];

INLINE bool *started_by_other(u64 thread_pointer) { return &started_by_others[mix(1, thread_pointer) % 1024]; }

COLD void note_thread_start(u64 number, const u64 *args) {
    enum { CLONE3_THREAD_POINTER = 7 * sizeof(u64) };
    if (!PyIter_Send || sys(SYS_GETTID) == sys(SYS_GETPID)) return;
    u64 pointer = args[NUMBER(4, 3)];
    if (number == SYS_CLONE3) read_unproven(&pointer, sizeof pointer, args[0] + CLONE3_THREAD_POINTER);
    *started_by_other(pointer) = true;
}

/* A package's worker thread, such as dask's, runs none of the user's code. It works for the line at which the main
 * thread waits in the same package, if that thread has started it. */
static u64 find_waiting_line(const struct python_layout *layout, struct stack_note *note, u64 package) {
    if (acquire(main_python_thread.process) != process.key || *started_by_other((u64)__builtin_thread_pointer()))
        return 0;
    struct python python = {layout, map_memory(LONGEST_TABLE)};
    if (!python.copy) return 0;
    u64 frame = innermost_frame(&python, main_python_thread.state),
        size = find_own_line(&python, frame, note, &package);
    if (size && innermost_frame(&python, main_python_thread.state) != frame) size = note->head.line = 0;
    sys(SYS_MUNMAP, python.copy, LONGEST_TABLE);
    return size;
}

/* Returns what find_own_line does, for the thread that runs. */
static u64 describe_python(struct stack_note *note) {
    if (!PyIter_Send || !PyGILState_GetThisThreadState || _Py_MergeZeroLocalRefcount) return 0;
    u64 version = &Py_Version ? (Py_Version >> 16) - (3 << 8) - FIRST_PYTHON : 0;
    /* A signal handler may have come while a frame was half made. */
    if (version >= sizeof python_layouts / sizeof *python_layouts || tls.current->outer) return 0;
    /* An interpreter that ends frees the frames of the threads that still run. */
    if (!Py_IsInitialized || !Py_IsInitialized()) return 0;
    struct python python = {&python_layouts[version], 0};
    u64 state = PyGILState_GetThisThreadState(), package = 0;
    bool is_main = tls.current->thread->account.tid == sys(SYS_GETPID), distrusted = tls.current->distrusts_pages;
    if (is_main) main_python_thread.state = state, publish(main_python_thread.process, process.key);
    tls.current->distrusts_pages = false;
    u64 size = find_own_line(&python, innermost_frame(&python, state), note, &package);
    tls.current->distrusts_pages = distrusted;
    return package && !is_main ? find_waiting_line(python.layout, note, package) : size;
}
