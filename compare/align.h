/* compare/align.h: pairs the items of two lists. Results are mates[i], a position in the second list or
 * PG_NONE. */
#ifndef PG_COMPARE_ALIGN_H
#define PG_COMPARE_ALIGN_H
#include "base/memory.h"

typedef PG_VEC(uint64_t) pg_keys; /* 0 is no key */

/* Pairs the k-th item of a key with the k-th item of the same key, in whatever order the keys come.
 * With `same_counts`, only for keys that both lists have equally often. free() the mates. */
uint32_t *pg_pair_by_key(const pg_keys keys[2], bool same_counts);

typedef struct {
    pg_keys signatures[2]; /* stretches with equal signatures pair without scoring */
    pg_keys landmarks[2];  /* keys telling enough to split long lists at */
    pg_ids families[2];    /* only items of one family are scored */
    float (*score)(void *context, uint32_t first, uint32_t second); /* 0 forbids the pair */
    void *context;
} pg_sequences;

/* Pairs in order, for the highest total score. Work is linear in the lengths: long lists are split at
 * landmarks, and what is still long is aligned through a sliding window. free() the mates. */
uint32_t *pg_align(const pg_sequences *sequences);
#endif
