/* base/hash.h: hashing, an index over elements stored elsewhere, and an integer map built on it. */
#ifndef PG_BASE_HASH_H
#define PG_BASE_HASH_H
#include "base/memory.h"

uint64_t pg_hash(const void *bytes, size_t size);

/* Folds one more word into a hash. */
static inline uint64_t pg_mix(uint64_t hash, uint64_t word)
{
    /* The hash is spread first, or two small numbers would collide with any two of the same XOR. */
    hash = ((hash + 0x632be59bd9b4e019U) * 0xff51afd7ed558ccdU ^ word) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93U;
    return hash ^ (hash >> 32);
}

static inline uint64_t pg_pack(uint32_t high, uint32_t low)
{
    return high * (UINT64_C(1) << 32) + low; /* clang-tidy 14 misjudges the shift of a widened value */
}

/* Zero-initialise, and free(index.cells). */
typedef struct {
    struct pg_index_cell {
        uint32_t hash, id_plus_one;
    } * cells;
    uint32_t mask, count;
} pg_index;

/* The id with this hash for which same(wanted, id) holds, or PG_NONE. */
static inline uint32_t pg_index_find(const pg_index *index, uint32_t hash,
                                     bool (*same)(const void *wanted, uint32_t id), const void *wanted)
{
    if (!index->cells)
        return PG_NONE;
    for (uint32_t i = hash & index->mask; index->cells[i].id_plus_one; i = (i + 1) & index->mask)
        if (index->cells[i].hash == hash && same(wanted, index->cells[i].id_plus_one - 1))
            return index->cells[i].id_plus_one - 1;
    return PG_NONE;
}

/* A large index lies outside the processor's caches. A loop that knows its keys asks for each this many turns
 * early, and so waits for many at once. */
enum { PG_PREFETCH_TURNS = 16 };

static inline void pg_index_prefetch(const pg_index *index, uint32_t hash)
{
    __builtin_prefetch(index->cells + (hash & index->mask));
}

void pg_index_add(pg_index *index, uint32_t hash, uint32_t id);
void pg_index_reserve(pg_index *index, size_t count);

/* 64-bit keys to 32-bit values. Zero-initialise. */
typedef struct {
    pg_index index;
    PG_VEC(struct pg_map_entry {
        uint64_t key;
        uint32_t value;
    })
    entries; /* in order of insertion */
} pg_map;

uint32_t pg_map_get(const pg_map *map, uint64_t key); /* PG_NONE if absent */
/* The value's place, valid until the next insertion. A new key starts with `initial`. */
uint32_t *pg_map_at(pg_map *map, uint64_t key, uint32_t initial);
void pg_map_prefetch(const pg_map *map, uint64_t key); /* see PG_PREFETCH_TURNS */
void pg_map_free(pg_map *map);
#endif
