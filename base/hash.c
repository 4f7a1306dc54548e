#include "base/hash.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t pg_hash(const void *bytes, size_t size)
{
#ifdef __clang_analyzer__ /* it misreads xxHash's checks for NULL */
    return *(const uint8_t *)bytes + size;
#else
    return XXH3_64bits(bytes, size);
#endif
}

static void place(pg_index *index, struct pg_index_cell cell)
{
    uint32_t i = cell.hash & index->mask;

    while (index->cells[i].id_plus_one)
        i = (i + 1) & index->mask;
    index->cells[i] = cell;
}

void pg_index_reserve(pg_index *index, size_t count)
{
    pg_index old = *index;
    size_t size = old.cells ? (size_t)old.mask + 1 : 64;

    if (old.cells && count <= size / 8 * 5)
        return;
    while (count > size / 8 * 5)
        size *= 2;
    /* Writing first costs one page fault; reading calloc's shared zero page first would cost two. */
    index->cells = pg_realloc(NULL, size, sizeof *index->cells);
    memset(index->cells, 0, size * sizeof *index->cells);
    index->mask = (uint32_t)(size - 1);
    for (size_t i = 0; old.cells && i <= old.mask; i++)
        if (old.cells[i].id_plus_one)
            place(index, old.cells[i]);
    free(old.cells);
}

void pg_index_add(pg_index *index, uint32_t hash, uint32_t id)
{
    pg_index_reserve(index, ++index->count);
    place(index, (struct pg_index_cell){hash, id + 1});
}

struct wanted_key {
    const pg_map *map;
    uint64_t key;
};

static bool has_key(const void *context, uint32_t id)
{
    const struct wanted_key *wanted = context;

    return wanted->map->entries.at[id].key == wanted->key;
}

static uint32_t hash_of(uint64_t key)
{
    return (uint32_t)pg_mix(0, key);
}

static uint32_t find_entry(const pg_map *map, uint64_t key)
{
    return pg_index_find(&map->index, hash_of(key), has_key, &(struct wanted_key){map, key});
}

uint32_t pg_map_get(const pg_map *map, uint64_t key)
{
    uint32_t id = find_entry(map, key);

    return id == PG_NONE ? PG_NONE : map->entries.at[id].value;
}

uint32_t *pg_map_at(pg_map *map, uint64_t key, uint32_t initial)
{
    uint32_t id = find_entry(map, key);

    if (id == PG_NONE) {
        id = map->entries.count;
        PG_PUSH(map->entries, {key, initial});
        pg_index_add(&map->index, hash_of(key), id);
    }
    return &map->entries.at[id].value;
}

void pg_map_prefetch(const pg_map *map, uint64_t key)
{
    pg_index_prefetch(&map->index, hash_of(key));
}

void pg_map_free(pg_map *map)
{
    free(map->index.cells);
    free(map->entries.at);
    *map = (pg_map){0};
}
