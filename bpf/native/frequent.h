/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The catalog's most frequent rows as constants. The hooks hold a copy of the recording logic for each, from which the
 * compiler has removed all that the row does not need. */
#pragma once

#include "state.h"

#define FREQUENT_ROWS(ROW) FREQUENT_CALLS(ROW) FREQUENT_SYSCALLS(ROW)

#define ROW(name, ...) COPY_##name,
enum copy { COPY_UNDECIDED, COPY_GENERAL, FREQUENT_ROWS(ROW) };
#undef ROW

#define ROW(name, ...) static const struct function row_##name = {__VA_ARGS__};
FREQUENT_ROWS(ROW)
#undef ROW

/* By function number. */
static u8 copies[MAX_FUNCTIONS];

/* The tracer's table depends on the layers, so a row is matched by its content. */
COLD enum copy choose_copy(u64 number) {
    enum { CONTENT = __builtin_offsetof(struct function, args) + sizeof(struct args) };
#define ROW(name, ...)                                                                                                 \
    if (!memcmp(function_row(number), &row_##name, CONTENT)) return copies[number] = COPY_##name;
    FREQUENT_ROWS(ROW)
#undef ROW
    return copies[number] = COPY_GENERAL;
}

INLINE enum copy copy_for(u64 number) {
    enum copy copy = copies[number % MAX_FUNCTIONS];
    return likely(copy) ? copy : choose_copy(number % MAX_FUNCTIONS);
}
