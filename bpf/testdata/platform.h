/* The recording logic's surroundings in an ordinary process: a clock that the test sets, and maps that are lists. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "integers.h"

#define INLINE static inline
#define GLOBAL static __attribute__((unused))
#define RARE INLINE
#define SETTING
#define pin(variable)
#define in_register(variable) (void)0
#define IS_CONSTANT(value) false
#define FRAME_AROUND(thread, frame) ((void)(frame), parent_frame(thread))
#define likely(condition) (condition)
#define unlikely(condition) (condition)

enum { RETURN_ADDRESS_SIZE = 8 };

struct map {
    size_t key_size, value_size, room, count;
    char **entries;
};

typedef struct map *map_pointer;

struct thread_context {};

#define HASH_MAP(name, key, value, entries) struct map name = {sizeof(key), sizeof(value), entries, 0, 0}
#define COUNTER_MAP HASH_MAP
#define LATE_COUNTER_MAP(name, key, value, entries) struct map *name
#define late_map(name) name
#define with_value_size(of, size) (of)
#define tally(counter, amount) ((counter) += (amount))
#define RING(name, bytes) u64 name

static inline void *map_lookup(struct map *map, const void *key) {
    for (size_t i = 0; i < map->count; i++)
        if (!memcmp(map->entries[i] + map->value_size, key, map->key_size)) return map->entries[i];
    return 0;
}

static inline int map_set(struct map *map, const void *key, const void *value) {
    char *entry = map_lookup(map, key);
    if (!entry && map->count == map->room) return -1;
    if (!entry) {
        map->entries = realloc(map->entries, (map->count + 1) * sizeof entry);
        entry = map->entries[map->count++] = malloc(map->value_size + map->key_size);
        memcpy(entry + map->value_size, key, map->key_size);
    }
    memcpy(entry, value, map->value_size);
    return 0;
}

static inline int map_add(struct map *map, const void *key, const void *value) {
    return map_lookup(map, key) ? -1 : map_set(map, key, value);
}

#define map_create(map, key, zeros) (map_add(map, key, zeros), map_lookup(map, key))

static inline int map_delete(struct map *map, const void *key) {
    char *entry = map_lookup(map, key);
    for (size_t i = 0; entry && i < map->count; i++)
        if (map->entries[i] == entry) map->entries[i] = map->entries[--map->count];
    free(entry);
    return entry ? 0 : -1;
}

/* A ring only counts its records. */
#define ring_write(ring, data, size, wake) ((void)(data), (void)(size), (void)(wake), ++*(ring), 0)
#define ring_backlog(ring) 0

static u64 clock_time;
static inline u64 now(void) { return clock_time; }
static inline u64 cpu_time(void) { return 0; }
static inline bool on_signal_stack(u64 sp) { return !sp; }

static inline u64 return_address_at(u64 sp) { return *(u64 *)sp; }
static inline bool is_return_address_gone(u64 sp, u64 own) { return *(u64 *)sp != own; }

static inline int read_user(void *to, u64 size, u64 from) {
    if (!from) return -1;
    memcpy(to, (void *)from, size);
    return 0;
}

static inline long read_user_string(void *to, u64 size, u64 from) {
    if (!from) return -1;
    u64 length = strnlen((char *)from, size - 1);
    memcpy(to, (void *)from, length);
    ((char *)to)[length] = 0;
    return length + 1;
}
