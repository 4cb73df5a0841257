/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Carrying the library into the next program, whatever environment that is given. Two entries are added at the
 * environment's end, of which the dynamic loader takes the last LD_PRELOAD, and the library removes them before the
 * program runs. */
#pragma once

#include "threads.h"

enum { ADDED_ENTRIES = 2, PRELOAD_ROOM = 2 * PAGE };
static const char preload_name[] = "LD_PRELOAD=", marker[] = "IOTRACE_PRELOADED=";

/* Counts an environment's entries and finds its LD_PRELOAD. Returns -1 for a bad pointer, which exec will report. */
static s64 survey_environment(char **environment, const char **preload, u64 *facts) {
    u64 trusted_list = -1, trusted_text = -1;
    for (s64 count = 0; environment; count++) {
        u64 list = (u64)&environment[count];
        if (list / PAGE != trusted_list && !is_readable(list)) return -1;
        const char *entry = environment[count];
        if (!entry) return count;
        if ((u64)entry / PAGE != trusted_text && !is_readable((u64)entry)) return -1;
        trusted_list = list / PAGE, trusted_text = (u64)entry / PAGE;
        if (has_prefix(entry, preload_name)) *preload = entry + sizeof preload_name - 1;
        if (has_prefix(entry, "LD_TRACE_LOADED_OBJECTS=")) *facts |= EXEC_TO_LIST;
    }
    return 0;
}

static u64 survey_process(char **arguments) {
    u32 users[3], groups[3];
    sys(SYS_GETRESUID, users, users + 1, users + 2), sys(SYS_GETRESGID, groups, groups + 1, groups + 2);
    u64 facts = users[0] != users[1] || groups[0] != groups[1] ? EXEC_WITH_TWO_IDS : 0;
    if (sys(SYS_READLINKAT, AT_FDCWD, "/proc/self", &(u8){0}, 1) < 0) facts |= EXEC_WITHOUT_PROC;
    bool has_option = is_readable((u64)arguments) && arguments[0] && is_readable((u64)arguments[1]);
    return has_option && has_prefix(arguments[1], "--list") ? facts | EXEC_WITH_LIST_OPTION : facts;
}

/* After vfork this is the parent's memory, so it is kept for the next time and not freed. */
static char **environment_space(struct recorder *recorder, u64 size) {
    if (recorder->environment_bytes < size) {
        if (recorder->environment) sys(SYS_MUNMAP, recorder->environment, recorder->environment_bytes);
        recorder->environment = map_memory(size);
        recorder->environment_bytes = recorder->environment ? size : 0;
    }
    return recorder->environment;
}

/* Returns the library's descriptor and writes its LD_PRELOAD entry, or returns -1 if the program cannot load it. */
static s32 ask_for_library(s32 program, const char *preload, u64 facts, char *entry) {
    enum { F_SETFD = 2, MOST_DIGITS = 11 };
    struct request request = {.kind = REQUEST_EXEC, .count = facts, .size = text_length(preload)};
    struct conversation talk = begin_conversation(request, program);
    tell(&talk, preload, request.size, -1);
    struct preload answer = {0};
    s32 library = hear(&talk, &answer, sizeof answer);
    if (answer.size > PRELOAD_ROOM - MOST_DIGITS) talk.failed = true;
    hear(&talk, entry, answer.size);
    if (!end_conversation(&talk)) report_trouble(TROUBLE_NO_ANSWER);
    if (library < 0) return -1;
    if (talk.failed) return sys(SYS_CLOSE, library), -1;
    put_number(entry + answer.size, library);
    sys(SYS_FCNTL, library, F_SETFD, 0);
    return library;
}

/* Makes an execve or execveat for the program, and returns its error. */
COLD s64 run_program(u64 number, u64 *args) {
    enum { F_DUPFD_CLOEXEC = 1030, O_NOCTTY = 0400, O_NONBLOCK = 04000, ENOENT = 2 };
    bool is_relative = number == SYS_EXECVEAT;
    u64 *environment = &args[is_relative ? 3 : 2], plain = *environment;
    const char *preload = "";
    u64 facts = survey_process((char **)environment[-1]);
    s64 count = survey_environment((char **)plain, &preload, &facts);
    /* The tracer could not open a program in a rootless container by itself. */
    u64 folder = is_relative ? args[0] : (u64)AT_FDCWD;
    s32 program = sys(SYS_OPENAT, folder, args[is_relative], O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (program < 0 && program != -ENOENT) program = sys(SYS_OPENAT, folder, args[is_relative], O_PATH | O_CLOEXEC);
    if (program < 0 && is_relative && (args[4] & AT_EMPTY_PATH)) program = sys(SYS_FCNTL, args[0], F_DUPFD_CLOEXEC);
    u64 list_bytes = (count + ADDED_ENTRIES + 1) * sizeof(char *);
    char **list = count < 0 || !tls.first ? 0 : environment_space(tls.first, list_bytes + PRELOAD_ROOM);
    char *entry = (char *)list + list_bytes;
    bool asks = program >= 0 && list;
    s32 library = asks ? ask_for_library(program, preload, facts, entry) : -1;
    if (program >= 0) sys(SYS_CLOSE, program);
    s64 result = -E2BIG, unseen = program < 0 ? 0 : unseen_so_far();
    if (library >= 0) {
        memcpy(list, (void *)plain, count * sizeof(char *));
        list[count] = (char *)marker, list[count + 1] = entry, list[count + ADDED_ENTRIES] = 0;
        *environment = (u64)list;
        result = sys(number, args[0], args[1], args[2], args[3], args[4]);
        *environment = plain;
        sys(SYS_CLOSE, library);
    }
    if (result == -E2BIG) result = sys(number, args[0], args[1], args[2], args[3], args[4]);
    if (program >= 0) write_off_transfers(unseen);
    if (asks) notify((struct request){.kind = REQUEST_EXEC_FAILED});
    return result;
}

/* Removes the added entries, and closes the library's descriptor. Returns where the auxiliary vector starts, or null
 * if the library was not loaded by the tracer. */
static u64 *clean_environment(char **environment) {
    enum { AT_IGNORE = 1 };
    u64 count = 0;
    while (environment[count]) count++;
    if (count < ADDED_ENTRIES || !has_prefix(environment[count - 2], marker)) return 0;
    u32 library = 0;
    for (const char *at = environment[count - 1]; *at; at++) library = *at == '/' ? 0 : 10 * library + *at - '0';
    sys(SYS_CLOSE, library);
    for (u64 i = count - ADDED_ENTRIES; i < count; i++) memset(environment[i], 0, text_length(environment[i]));
    /* Go and others find the auxiliary vector after the environment's end. To them the gap is an entry to skip. */
    environment[count - 2] = 0, environment[count - 1] = (char *)AT_IGNORE;
    return (u64 *)&environment[count + 1];
}
