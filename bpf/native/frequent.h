/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The catalog's most frequent rows as constants. The hooks hold a copy of the recording logic for each, from which the
 * compiler has removed all that the row does not need. */
#pragma once

#include "state.h"

#define FREQUENT_ROWS(ROW) FREQUENT_CALLS(ROW) FREQUENT_SYSCALLS(ROW)

#define ROW(name, ...) COPY_##name,
enum copy { COPY_GENERAL, FREQUENT_ROWS(ROW) };
#undef ROW

#define ROW(name, ...) static const struct function row_##name = {__VA_ARGS__, COPY_##name};
FREQUENT_ROWS(ROW)
#undef ROW
