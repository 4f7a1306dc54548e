/* base/pool.h: interned strings. Equal strings have equal ids, counted from 0 in order of arrival. */
#ifndef PG_BASE_POOL_H
#define PG_BASE_POOL_H
#include "base/hash.h"
#include "base/view.h"

/* Zero-initialise. */
typedef struct {
    PG_VEC(char) bytes; /* each string is followed by a NUL */
    pg_ids ends;        /* offset just past that NUL */
    pg_index index;
} pg_pool;

/* The string must not lie in this pool. */
uint32_t pg_pool_intern(pg_pool *pool, pg_view string);
uint32_t pg_pool_find(const pg_pool *pool, pg_view string); /* PG_NONE if absent */

/* Valid until the pool next grows; .at is a C string. */
static inline pg_view pg_pool_get(const pg_pool *pool, uint32_t id)
{
    uint32_t start = id ? pool->ends.at[id - 1] : 0;

    return (pg_view){pool->bytes.at + start, pool->ends.at[id] - start - 1};
}

/* Rebuilds the index from `bytes` and `ends` as read from a file. False if those are inconsistent. */
bool pg_pool_restore(pg_pool *pool);
void pg_pool_free(pg_pool *pool);
#endif
