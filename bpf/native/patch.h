/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Patching the program and its libraries as the dynamic loader maps them. The tracer reads each file and sends whole
 * pages, which take the place of the file's own. So no page is ever writable and executable at once, and a uprobe that
 * is set later cannot land in the middle of a jump, as the kernel probes only pages of files. */
#pragma once

#include "files.h"

/* The dynamic loader's lists, as it keeps them for debuggers. */
struct link_map {
    u64 bias;
    const char *name;
    void *dynamic;
    struct link_map *next;
};

struct link_maps {
    s32 version;
    struct link_map *first;
    u64 breakpoint, state, loader_base;
    /* From version 2 on, those of the next namespace of dlmopen. */
    struct link_maps *next;
};

IMPORTED struct link_maps _r_debug, *_dl_debug_addr;
extern char _DYNAMIC[];

struct mapped_file {
    const struct link_map *map;
    void *dynamic;
    u64 stubs, stub_bytes;
    bool is_listed, is_new;
};

/* Only the thread that holds the dynamic loader's lock uses this. */
static struct {
    struct mapped_file *files;
    u64 count, room;
    /* Set if the program was started as `ld.so ./app`, when the kernel knows only the loader. */
    const char *loaded_program;
} mapped;

static struct mapped_file *find_mapped(const struct link_map *map, u64 likely_at) {
    for (u64 i = 0; i < mapped.count; i++) {
        struct mapped_file *file = &mapped.files[(likely_at + i) % mapped.count];
        if (file->map == map && file->dynamic == map->dynamic) return file;
    }
    if (mapped.count == mapped.room) {
        enum { MREMAP_MAYMOVE = 1, FIRST_ROOM = 256 };
        u64 size = sizeof *mapped.files, room = 2 * mapped.room ?: FIRST_ROOM;
        s64 grown = mapped.room ? sys(SYS_MREMAP, mapped.files, mapped.room * size, room * size, MREMAP_MAYMOVE)
                                : (s64)map_memory(room * size);
        if (!grown || is_error(grown)) return report_trouble(TROUBLE_NO_MEMORY), (struct mapped_file *)0;
        mapped.files = (void *)grown, mapped.room = room;
    }
    mapped.files[mapped.count] = (struct mapped_file){.map = map, .dynamic = map->dynamic, .is_new = true};
    return &mapped.files[mapped.count++];
}

INLINE struct link_maps *link_maps(void) { return &_dl_debug_addr ? _dl_debug_addr : &_r_debug; }

/* Returns null for the vDSO, which is no file, and for this library. */
static const char *file_name(const struct link_map *map) {
    const char *kernels_program = "/proc/self/exe", *slash = map->name;
    if (map == link_maps()->first) return mapped.loaded_program ?: kernels_program;
    if (mapped.loaded_program && map->bias == link_maps()->loader_base) return kernels_program;
    while (*slash && *slash != '/') slash++;
    return *slash && map->dynamic != _DYNAMIC ? map->name : 0;
}

/* Brings the list of files up to date, and returns how many at its end are new. */
static u64 list_files(void) {
    struct link_maps *all = link_maps();
    u64 position = 0, kept = 0, added = 0;
    for (struct link_maps *maps = all; maps; maps = maps->version >= 2 ? maps->next : 0) {
        for (struct link_map *map = maps->first; map; map = map->next) {
            /* The descriptor in this library's name is closed, and a debugger would open one of its own. */
            if (map->dynamic == _DYNAMIC) map->name = (const char *)tracer.library_name;
            bool is_loader = map->bias == all->loader_base;
            /* The code comes before the dynamic section. musl's loader is its C library too. */
            if (is_loader && !&_dl_debug_addr) loader.start = map->bias, loader.end = (u64)map->dynamic;
            /* Each further namespace lists the dynamic loader again. */
            bool is_repeated = maps != all && is_loader;
            struct mapped_file *file = !is_repeated && file_name(map) ? find_mapped(map, position++) : 0;
            if (file) file->is_listed = true;
        }
    }
    for (u64 i = 0; i < mapped.count; i++) {
        struct mapped_file file = mapped.files[i];
        if (!file.is_listed && file.stubs) sys(SYS_MUNMAP, file.stubs, file.stub_bytes);
        if (!file.is_listed) continue;
        added += file.is_new;
        file.is_listed = file.is_new = false;
        mapped.files[kept++] = file;
    }
    mapped.count = kept;
    return added;
}

static void offer_file(struct conversation *talk, const struct mapped_file *file) {
    const char *name = file_name(file->map);
    s32 descriptor = sys(SYS_OPENAT, AT_FDCWD, name, O_CLOEXEC);
    struct loaded_file loaded = {file->map->bias, descriptor < 0 ? text_length(name) : 0};
    tell(talk, &loaded, sizeof loaded, descriptor < 0 ? -1 : descriptor);
    tell(talk, name, loaded.name_size, -1);
    if (descriptor >= 0) sys(SYS_CLOSE, descriptor);
}

/* Reserves memory that a jump from anywhere in a file reaches. It tries below first, as a program's heap grows above.
 */
static u64 reserve_near(u64 start, u64 end, u64 size) {
    enum { LARGEST_PAGE = 64 << 10, TRIES = 64 };
    const u64 reach = NUMBER(2040, 124) << 20;
    for (u64 i = 0; i < 2 * TRIES; i++) {
        u64 distance = i % TRIES * (i % TRIES) * (reach / TRIES / TRIES);
        u64 hint = (i < TRIES ? start - size - distance : start + reach - size - distance) & -(u64)LARGEST_PAGE;
        if ((s64)hint < LARGEST_PAGE) continue;
        u64 address = sys(SYS_MMAP, hint, size, 0, MAP_UNSHARED_ZEROS, -1);
        if (is_error(address)) return 0;
        if ((address > end ? address + size : end) - (address < start ? address : start) <= reach) return address;
        sys(SYS_MUNMAP, address, size);
    }
    return 0;
}

static u64 hash_pages(const u64 *words, u64 size) {
    u64 hash = 0;
    for (u64 i = 0; i < size / sizeof(u64); i++) hash = (hash << 1 | hash >> 63) + words[i] * 0x9e3779b97f4a7c15;
    return hash | 1;
}

/* Code that differs from its file holds someone else's breakpoints or jumps. The tracer is shown it, and decides. */
static bool may_replace(struct conversation *talk, const struct run *runs, u64 count) {
    for (u64 i = 0; i < count && !talk->failed; i++) {
        const struct run *run = &runs[i];
        if (!run->old_hash) continue;
        if (!is_readable(run->address) || !is_readable(run->address + run->size - 1)) return false;
        if (hash_pages((u64 *)run->address, run->size) == run->old_hash) continue;
        bool is_allowed = false;
        tell(talk, &(struct outcome){.changed_run = i + 1}, sizeof(struct outcome), -1);
        tell(talk, (void *)run->address, run->size, -1);
        hear(talk, &is_allowed, sizeof is_allowed);
        if (!is_allowed) return false;
    }
    return !talk->failed;
}

/* Returns 0 or an errno. */
static s64 apply_patch(const struct patch *patch, const struct run *runs, u8 *content) {
    enum { MOVE_TO_PLACE = 3 };
    libraries[patch->library % MAX_LIBRARIES] = *(struct library *)content;
    u8 *code = content + patch->code_at;
    s64 result = sys(SYS_MPROTECT, code, patch->size - patch->code_at, PROT_READ | PROT_EXEC);
    for (u64 i = 0; i < patch->runs && !is_error(result); code += runs[i++].size)
        result = sys(SYS_MREMAP, code, runs[i].size, runs[i].size, MOVE_TO_PLACE, runs[i].address);
    /* The pages that have moved out leave a hole, which another thread may have filled by now. */
    if (is_error(result)) sys(SYS_MUNMAP, code, content + patch->size - code);
    return is_error(result) ? -result : 0;
}

static void receive_patch(struct conversation *talk) {
    struct patch patch = {0};
    hear(talk, &patch, sizeof patch);
    if (!patch.size || talk->failed) return;
    u8 *content = map_memory(patch.size);
    if (!content) {
        talk->failed = true;
        return report_trouble(TROUBLE_NO_MEMORY);
    }
    hear(talk, content, patch.size);
    const struct run *runs = (struct run *)(content + sizeof(struct library));
    bool applies = may_replace(talk, runs, patch.runs);
    struct outcome outcome = {.error = applies ? apply_patch(&patch, runs, content) : EBUSY};
    sys(SYS_MUNMAP, content, applies ? patch.code_at : patch.size);
    tell(talk, &outcome, sizeof outcome, -1);
}

COLD void patch_new_files(void) {
    u64 count = list_files();
    if (!count) return;
    struct mapped_file *files = mapped.files + mapped.count - count;
    struct conversation talk = begin_conversation((struct request){.kind = REQUEST_PATCH, .count = count}, -1);
    for (u64 i = 0; i < count && !talk.failed; i++) offer_file(&talk, &files[i]);
    for (u64 i = 0; i < count; i++) {
        struct stub_space space = {0};
        hear(&talk, &space, sizeof space);
        if (!space.size || talk.failed) continue;
        files[i].stubs = reserve_near(space.start, space.end, files[i].stub_bytes = space.size);
        tell(&talk, &files[i].stubs, sizeof files[i].stubs, -1);
    }
    for (u64 i = 0; i < count; i++)
        if (files[i].stubs) receive_patch(&talk);
    if (!end_conversation(&talk)) report_trouble(TROUBLE_NO_ANSWER);
}
