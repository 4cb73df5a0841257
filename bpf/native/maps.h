/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The recording logic's maps. A counter map's entries are blocks of the shared log, which each recorder makes and
 * finds for itself, so that threads share no counter. The other maps are private tables of the whole process. */
#pragma once

#include "recorder.h"

/* A node is never freed or unlinked, only used again, so a reader needs no lock. */
struct node {
    struct node *next;
    u64 state, words[];
};

enum { NODE_FREE, NODE_CLAIMED, NODE_LIVE, BUCKET_BITS = 12 };

struct table {
    u64 nodes;
    struct node *buckets[1 << BUCKET_BITS];
};

struct map {
    u32 kind, key_words, value_size, most;
    struct table *table;
};

typedef const struct map *map_pointer;

#define COUNTER_MAP(name, key, value, entries)                                                                         \
    static const struct map name = {BLOCK_##name, sizeof(key) / sizeof(u64), sizeof(value), 0, 0}
#define HASH_MAP(name, key, value, entries)                                                                            \
    static struct table name##_table;                                                                                  \
    static const struct map name = {0, sizeof(key) / sizeof(u64), sizeof(value), entries, &name##_table}
/* The log grows by itself. */
#define LATE_COUNTER_MAP(name, key, value, entries) extern int name
#define late_map(name) ((map_pointer)0)
/* The same map, whose new entries have only the first bytes of a value. */
#define with_value_size(of, size) (&(struct map){(of)->kind, (of)->key_words, size, 0, 0})
#define tally(counter, amount) ((counter) += (amount))

/* A key's first word, the process, is passed over. So a forked child finds its parent's handles. */
INLINE u64 first_word(u64 key_words) { return key_words > 1; }

INLINE u64 hash_key(const u64 *key, u64 key_words) {
    u64 hash = 0;
    for (u64 i = first_word(key_words); i < key_words; i++) hash = (hash << 23 | hash >> 41) ^ key[i];
    return hash * 0x9e3779b97f4a7c15;
}

INLINE bool is_same_key(const u64 *a, const u64 *b, u64 key_words) {
    u64 difference = 0;
    for (u64 i = first_word(key_words); i < key_words; i++) difference |= a[i] ^ b[i];
    return !difference;
}

INLINE struct node **bucket_of(map_pointer map, const u64 *key) {
    return &map->table->buckets[hash_key(key, map->key_words) >> (64 - BUCKET_BITS)];
}

INLINE struct node *find_node(map_pointer map, const u64 *key) {
    struct node *node = acquire(*bucket_of(map, key));
    while (node && (acquire(node->state) != NODE_LIVE || !is_same_key(node->words, key, map->key_words)))
        node = node->next;
    return node;
}

static int add_node(map_pointer map, const u64 *key, const void *value) {
    struct node **bucket = bucket_of(map, key), *node = acquire(*bucket);
    while (node && !(node->state == NODE_FREE && swap_if(node->state, NODE_FREE, NODE_CLAIMED))) node = node->next;
    if (!node) {
        if (map->table->nodes >= map->most) return -1;
        node = allocate(sizeof *node + map->key_words * sizeof(u64) + ((map->value_size + 7) & ~7));
        if (!node) return -1;
        __sync_fetch_and_add(&map->table->nodes, 1);
        node->state = NODE_CLAIMED;
        do node->next = acquire(*bucket);
        while (!swap_if(*bucket, node->next, node));
    }
    memcpy(node->words, key, map->key_words * sizeof(u64));
    memcpy(node->words + map->key_words, value, map->value_size);
    publish(node->state, NODE_LIVE);
    return 0;
}

INLINE u64 *words_of(struct block *block) { return (u64 *)(block + 1); }

INLINE bool holds(struct block *block, map_pointer map, const u64 *key) {
    return block->kind == map->kind && is_same_key(words_of(block), key, map->key_words);
}

INLINE struct block *find_block(map_pointer map, const u64 *key) {
    u64 hash = hash_key(key, map->key_words);
    struct block **recent = &tls.current->recent[hash >> (64 - RECENT_BITS)];
    if (likely(*recent && holds(*recent, map, key))) return *recent;
    const struct index *index = tls.current->index;
    for (u64 at = hash >> 32;; at++) {
        struct slot slot = index->slots[at & index->mask];
        if (!slot.block) return 0;
        if (slot.hash == hash && holds(slot.block, map, key)) return *recent = slot.block;
    }
}

INLINE void prefetch_block(map_pointer map, const u64 *key) {
    const struct index *index = tls.current->index;
    prefetch(&index->slots[hash_key(key, map->key_words) >> 32 & index->mask]);
}

static void index_block(struct index *index, struct slot slot) {
    u64 at = slot.hash >> 32;
    while (index->slots[at & index->mask].block) at++;
    index->count++;
    index->slots[at & index->mask] = slot;
}

INLINE u64 index_bytes(u64 slots) { return sizeof(struct index) + slots * sizeof(struct slot); }

/* A large index lies in the log, where the tracer can free it, unless a limit has made the log too small for that. */
static struct index *new_index(u64 slots) {
    bool fits_log = slots >= 1 << 15 && process.segment_bytes >= (u64)FIRST_VIEW_BYTES << (VIEWS - 1);
    struct block *block = fits_log ? add_block(index_bytes(slots) + PAGE) : 0;
    if (!block) return map_memory(index_bytes(slots));
    publish(block->kind, BLOCK_INDEX);
    struct index *index = (struct index *)(((u64)(block + 1) + PAGE - 1) & -(u64)PAGE);
    index->is_in_log = true;
    return index;
}

static void free_index(struct index *index, u64 slots) {
    /* The kernel rounds a length up to whole pages, which would erase the next block. */
    enum { MADV_REMOVE = 9, LARGEST_PAGE = 64 << 10 };
    u64 first = ((u64)index | (LARGEST_PAGE - 1)) + 1, end = ((u64)index + index_bytes(slots)) & -(u64)LARGEST_PAGE;
    if (index->is_in_log)
        sys(SYS_MADVISE, first, end - first, MADV_REMOVE);
    else
        sys(SYS_MUNMAP, index, index_bytes(slots));
}

static bool grow_index(struct recorder *recorder) {
    enum { FIRST_SLOTS = 128 };
    struct index *old = recorder->index;
    u64 old_slots = old ? old->mask + 1 : 0, slots = 2 * old_slots ?: FIRST_SLOTS;
    struct index *index = new_index(slots);
    if (!index) return false;
    sys(SYS_MADVISE, index, index_bytes(slots), MADV_POPULATE_WRITE);
    index->mask = slots - 1;
    for (u64 slot = 0; slot < old_slots; slot++)
        if (old->slots[slot].block) index_block(index, old->slots[slot]);
    publish(recorder->index, index);
    if (old) free_index(old, old_slots);
    return true;
}

/* Returns the new entry's value, or null. Without `value` it is zeros. */
static __attribute__((noinline)) void *add_counters(map_pointer map, const u64 *key, const void *value) {
    struct recorder *recorder = tls.current;
    if (map->kind == BLOCK_rows && __sync_fetch_and_add(&shared.rows, 1) >= tracer.max_rows) return 0;
    if (2 * recorder->index->count > recorder->index->mask && !grow_index(recorder)) return 0;
    struct block *block = add_block(map->key_words * sizeof(u64) + ((map->value_size + 7) & ~7));
    if (!block) return 0;
    memcpy(words_of(block), key, map->key_words * sizeof(u64));
    if (value) memcpy(words_of(block) + map->key_words, value, map->value_size);
    publish(block->kind, map->kind);
    index_block(recorder->index, (struct slot){hash_key(key, map->key_words), block});
    return words_of(block) + map->key_words;
}

INLINE void *map_lookup(map_pointer map, const void *key) {
    if (map->table) {
        struct node *node = find_node(map, key);
        return node ? node->words + map->key_words : 0;
    }
    struct block *block = find_block(map, key);
    return block ? words_of(block) + map->key_words : 0;
}

INLINE int map_add(map_pointer map, const void *key, const void *value) {
    if (map_lookup(map, key)) return -1;
    return map->table ? add_node(map, key, value) : add_counters(map, key, value) ? 0 : -1;
}

/* The log is zeros already. */
#define map_create(map, key, zeros)                                                                                    \
    ((map)->table ? (add_node(map, (u64 *)(key), zeros), map_lookup(map, key)) : add_counters(map, (u64 *)(key), 0))

INLINE int map_set(map_pointer map, const void *key, const void *value) {
    void *known = map_lookup(map, key);
    if (known) memcpy(known, value, map->value_size);
    return known ? 0 : map_add(map, key, value);
}

/* Counters are never deleted. */
INLINE int map_delete(map_pointer map, const void *key) {
    struct node *node = find_node(map, key);
    return node && swap_if(node->state, NODE_LIVE, NODE_FREE) ? 0 : -1;
}
