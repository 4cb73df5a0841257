/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The line of a Python program that a thread is at. Only a thread itself changes its frames, and they keep their code
 * alive, so this needs no lock. Each object's type is checked, and a build with another layout gives no line. */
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

static __attribute__((noinline)) u64 field(u64 object, u64 offset) { return read_word(object + offset, false); }

/* Writes a string as UTF-8 and a zero. Returns the bytes used, or 0 if it is no string or too long. */
static u64 copy_python_string(const struct python_layout *layout, u64 string, u8 *to) {
    enum { COMPACT = 1 << 5, ASCII = 1 << 6, LONGEST = 500 };
    _Static_assert(2 * (4 * LONGEST + 1) <= STACK_BYTES, "two strings fit");
    if (field(string, OBJECT_TYPE) != (u64)PyUnicode_Type) return 0;
    u64 state = field(string, OBJECT_CONTENT), length = field(string, OBJECT_LENGTH), width = state >> 2 & 7, size = 0;
    const u8 *text = (u8 *)string + (state & ASCII ? layout->ascii : layout->wide);
    if (!(state & COMPACT) || length > LONGEST || width > 4 || !can_read((u64)text + length * width)) return 0;
    for (u64 i = 0; i < length; i++) {
        u32 letter = width == 4 ? ((u32 *)text)[i] : width == 2 ? ((u16 *)text)[i] : text[i];
        int more = (letter >= 0x80) + (letter >= 0x800) + (letter >= 0x10000);
        to[size++] = more ? 0xff80 >> more | letter >> 6 * more : letter;
        while (more--) to[size++] = 0x80 | (letter >> 6 * more & 0x3f);
    }
    to[size] = 0;
    return size + 1;
}

/* Code without a file has a name such as <frozen os>. */
static bool is_python_library(const u8 *file) {
    for (const u8 *at = file; *at; at++) {
        if (*at == '/' && (has_prefix(at, "/site-packages/") || has_prefix(at, "/dist-packages/") ||
                           has_prefix(at, "/lib/python3") || has_prefix(at, "/lib64/python3")))
            return true;
    }
    return *file == '<';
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

static s32 python_line(const struct python_layout *layout, u64 frame, u64 code) {
    enum { LONGEST_TABLE = 1 << 20 };
    u64 table = field(code, layout->lines), size = field(table, OBJECT_LENGTH), start = table + OBJECT_CONTENT;
    if (field(table, OBJECT_TYPE) != (u64)PyBytes_Type || size > LONGEST_TABLE || !can_read(start + size)) return 0;
    s64 place = field(frame, layout->instruction);
    s64 instruction = layout->instructions ? (place - (s64)code - layout->instructions) >> 1 : (s32)place;
    if (instruction < 0) return 0;
    return (layout->instructions ? line_by_locations : line_by_pairs)((u8 *)start, (u8 *)start + size,
                                                                      field(code, layout->first_line), instruction);
}

/* Puts the user's innermost line into a note. Returns the bytes of its file and function, or 0 if there is none. */
static u64 describe_python(struct stack_note *note) {
    enum { MOST_FRAMES = 256, TAG_BITS = 3 };
    if (!PyIter_Send || !PyGILState_GetThisThreadState || _Py_MergeZeroLocalRefcount) return 0;
    u64 version = &Py_Version ? (Py_Version >> 16) - (3 << 8) - FIRST_PYTHON : 0;
    /* A signal handler may have come while a frame was half made. */
    if (version >= sizeof python_layouts / sizeof *python_layouts || tls.current->outer) return 0;
    /* An interpreter that ends frees the frames of the threads that still run. */
    if (!Py_IsInitialized || !Py_IsInitialized()) return 0;
    const struct python_layout *layout = &python_layouts[version];
    u64 state = PyGILState_GetThisThreadState(), frame = state ? field(state, layout->frame) : 0, library = 0, size = 0;
    if (frame && layout->in_cframe != NO_CFRAME) frame = field(frame, layout->in_cframe);
    bool distrusted = tls.current->distrusts_pages;
    tls.current->distrusts_pages = false;
    for (int i = 0; frame && i < MOST_FRAMES; i++, frame = field(frame, layout->previous)) {
        u64 code = field(frame, layout->code) & ~(u64)TAG_BITS;
        if (field(code, OBJECT_TYPE) != (u64)PyCode_Type || field(code, layout->file) == library) continue;
        u64 file = copy_python_string(layout, library = field(code, layout->file), note->bytes);
        if (file && is_python_library(note->bytes)) continue;
        s32 line = file ? python_line(layout, frame, code) : 0;
        if (line > 0) {
            note->head.line = line;
            size = file + copy_python_string(layout, field(code, layout->function), note->bytes + file);
        }
        break;
    }
    tls.current->distrusts_pages = distrusted;
    return size;
}
