/* base/memory.h: allocation and growable arrays with 32-bit counts.
 * Running out of memory ends the process with status 2; no caller checks for NULL. */
#ifndef PG_BASE_MEMORY_H
#define PG_BASE_MEMORY_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PG_NONE UINT32_MAX /* the id of nothing */
#define PG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PG_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PG_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A run of consecutive elements in some flat array. */
typedef struct {
    uint32_t first, count;
} pg_span;

static inline bool pg_span_fits(pg_span span, uint32_t count)
{
    return (uint64_t)span.first + span.count <= count;
}

static inline bool pg_is_id_or_none(uint32_t id, uint32_t count)
{
    return id < count || id == PG_NONE;
}

_Noreturn void pg_out_of_memory(void);

/* All of these are released with free(). */
void *pg_alloc(size_t count, size_t size); /* zeroed */
void *pg_realloc(void *block, size_t count, size_t size);
void *pg_alloc_to_fill(size_t size);  /* for a large block that is written whole, at once */
uint32_t *pg_alloc_ids(size_t count); /* filled with PG_NONE */
char *pg_copy_string(const char *string);
char *pg_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Zero-initialise, and free(vec.at). Growing moves the elements. */
#define PG_VEC(type)                                                                                         \
    struct {                                                                                                 \
        type *at;                                                                                            \
        uint32_t count, capacity;                                                                            \
    }
typedef PG_VEC(uint32_t) pg_ids;

void *pg_vec_grow(void *elements, uint32_t *capacity, size_t needed, size_t size);

#define PG_RESERVE(vec, more)                                                                                \
    ((size_t)(vec).count + (more) > (vec).capacity                                                           \
         ? (void)((vec).at = pg_vec_grow((vec).at, &(vec).capacity, (size_t)(vec).count + (more),            \
                                         sizeof *(vec).at))                                                  \
         : (void)0)
/* The element is evaluated first, so it may read from the vector. */
#define PG_PUSH(vec, ...)                                                                                    \
    do {                                                                                                     \
        __typeof__(*(vec).at) pushed_ = __VA_ARGS__;                                                         \
        PG_RESERVE(vec, 1);                                                                                  \
        (vec).at[(vec).count++] = pushed_;                                                                   \
    } while (0)
/* Replaces the contents with n zeroed elements. */
#define PG_FILL(vec, n)                                                                                      \
    (free((vec).at), (vec).at = pg_alloc(n, sizeof *(vec).at), (vec).count = (vec).capacity = (n))
#define PG_EACH(item, vec)                                                                                   \
    for (__typeof__((vec).at + 0) item = (vec).at; item && item < (vec).at + (vec).count; item++)
#endif
