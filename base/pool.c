#include "base/pool.h"

struct wanted_string {
    const pg_pool *pool;
    pg_view string;
};

static bool has_string(const void *context, uint32_t id)
{
    const struct wanted_string *wanted = context;

    return pg_view_equal(pg_pool_get(wanted->pool, id), wanted->string);
}

static uint32_t hash_of(pg_view string)
{
    return (uint32_t)pg_hash(string.at, string.size);
}

uint32_t pg_pool_find(const pg_pool *pool, pg_view string)
{
    return pg_index_find(&pool->index, hash_of(string), has_string, &(struct wanted_string){pool, string});
}

uint32_t pg_pool_intern(pg_pool *pool, pg_view string)
{
    uint32_t hash = hash_of(string);
    uint32_t id = pg_index_find(&pool->index, hash, has_string, &(struct wanted_string){pool, string});

    if (id != PG_NONE)
        return id;
    PG_RESERVE(pool->bytes, string.size + 1);
    memcpy(pool->bytes.at + pool->bytes.count, string.at, string.size);
    pool->bytes.count += (uint32_t)string.size;
    pool->bytes.at[pool->bytes.count++] = '\0';
    PG_PUSH(pool->ends, pool->bytes.count);
    pg_index_add(&pool->index, hash, pool->ends.count - 1);
    return pool->ends.count - 1;
}

bool pg_pool_restore(pg_pool *pool)
{
    uint32_t count = pool->ends.count, hashes[PG_PREFETCH_TURNS] = {0};

    pg_index_reserve(&pool->index, count);
    for (size_t id = 0, start = 0; id < (size_t)count + PG_PREFETCH_TURNS; id++) {
        uint32_t *hash = &hashes[id % PG_PREFETCH_TURNS];

        if (id >= PG_PREFETCH_TURNS)
            pg_index_add(&pool->index, *hash, (uint32_t)id - PG_PREFETCH_TURNS);
        if (id >= count)
            continue;
        uint32_t end = pool->ends.at[id];
        if (end <= start || end > pool->bytes.count ||
            strnlen(pool->bytes.at + start, end - start) != end - start - 1)
            return false;
        pg_index_prefetch(&pool->index, *hash = hash_of(pg_pool_get(pool, (uint32_t)id)));
        start = end;
    }
    return true;
}

void pg_pool_free(pg_pool *pool)
{
    free(pool->bytes.at);
    free(pool->ends.at);
    free(pool->index.cells);
}
