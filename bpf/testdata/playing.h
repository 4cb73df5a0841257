/* What the tests of the recording logic share. Each is run as: PROGRAM SEED */
#pragma once

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake_engine.h"

#define EXPECT(got, want)                                                                                              \
    if ((u64)(got) != (u64)(want))                                                                                     \
    printf("%s, line %d: %s is %lld, want %lld\n", __func__, __LINE__, #got, (s64)(got), (s64)(want)), exit(1)

enum { STACK_WORDS = 4096 };

static struct thread thread = {.account = {.process = NAME_FIRST, .bin_shift = FIRST_BIN_SHIFT}};
/* The traced program's stack. */
static UNUSED u64 stack[STACK_WORDS];

static inline void enter(u16 function, u64 *sp, u64 argument) {
    struct site site = {.function = function, .kind = SITE_ENTRY};
    u64 cookie;
    memcpy(&cookie, &site, sizeof cookie);
    thread.args[1] = argument;
    /* Each function is called from a place of its own. */
    *sp = 0x7000 + function;
    enter_call(&thread, cookie, (u64)sp, 0);
}

/* Adds up the rows whose innermost call is `function`, at one depth or with 0 at any. */
static inline struct row counted(struct map *map, u16 function, u32 depth) {
    struct row sum = {0};
    for (size_t i = 0; i < map->count; i++) {
        const struct row *row = (void *)map->entries[i];
        const struct call_path *path = map_lookup(&paths, &((struct row_key *)(row + 1))->path);
        if (path->functions[path->length - 1] != function || (depth && path->length != depth)) continue;
        for (size_t word = 0; word < sizeof sum / sizeof(u64); word++) ((u64 *)&sum)[word] += ((u64 *)row)[word];
    }
    return sum;
}

/* Runs each case in a process of its own, so that it starts with empty maps. The list ends with null. */
static int play(void (*const *cases)(void), int argc, char **argv) {
    int status = argc == 2 ? 0 : 2;
    for (; *cases && !status; cases++) {
        if (!fork()) srand(atoi(argv[1])), (*cases)(), exit(0);
        wait(&status);
    }
    return status != 0;
}
