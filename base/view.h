/* base/view.h: a borrowed run of bytes, not always followed by a NUL. */
#ifndef PG_BASE_VIEW_H
#define PG_BASE_VIEW_H
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"

typedef struct {
    const char *at;
    size_t size;
} pg_view;

#define PG_VIEW_ARGS(view) (int)(view).size, (view).at /* for "%.*s" */

static inline pg_view pg_view_of(const char *string)
{
    return (pg_view){string, strlen(string)};
}

static inline bool pg_view_equal(pg_view a, pg_view b)
{
    return a.size == b.size && memcmp(a.at, b.at, b.size) == 0;
}

static inline bool pg_view_is(pg_view view, const char *string)
{
    return pg_view_equal(view, pg_view_of(string));
}

static inline bool pg_view_starts(pg_view view, const char *prefix)
{
    return view.size >= strlen(prefix) && memcmp(view.at, prefix, strlen(prefix)) == 0;
}

static inline bool pg_view_ends(pg_view view, const char *suffix)
{
    size_t size = strlen(suffix);

    return view.size >= size && memcmp(view.at + view.size - size, suffix, size) == 0;
}

static inline bool pg_view_contains(pg_view view, const char *part)
{
    return memmem(view.at, view.size, part, strlen(part)) != NULL;
}

static inline bool pg_view_is_digits(pg_view view)
{
    for (size_t i = 0; i < view.size; i++)
        if (view.at[i] < '0' || view.at[i] > '9')
            return false;
    return view.size > 0;
}

/* The value of one to nine digits; PG_NONE for anything else. */
static inline uint32_t pg_view_number(pg_view digits)
{
    uint32_t number = 0;

    if (digits.size > 9 || !pg_view_is_digits(digits))
        return PG_NONE;
    for (size_t i = 0; i < digits.size; i++)
        number = number * 10 + (uint32_t)(digits.at[i] - '0');
    return number;
}

static inline uint32_t pg_number_after(const char *prefix, pg_view name)
{
    size_t size = strlen(prefix);

    return pg_view_starts(name, prefix) ? pg_view_number((pg_view){name.at + size, name.size - size})
                                        : PG_NONE;
}

/* Whether the view equals one of the words; the list ends with NULL. */
static inline bool pg_view_among(pg_view view, const char *const *words)
{
    while (*words && !pg_view_is(view, *words))
        words++;
    return *words != NULL;
}

/* Take the first or last dot-separated segment off *path and return it. */
static inline pg_view pg_take_first_segment(pg_view *path)
{
    const char *dot = memchr(path->at, '.', path->size);
    pg_view segment = {path->at, dot ? (size_t)(dot - path->at) : path->size};
    size_t taken = segment.size + (dot != NULL);

    *path = (pg_view){path->at + taken, path->size - taken};
    return segment;
}

static inline pg_view pg_take_last_segment(pg_view *path)
{
    size_t start = path->size;

    while (start && path->at[start - 1] != '.')
        start--;
    pg_view segment = {path->at + start, path->size - start};
    path->size = start ? start - 1 : 0;
    return segment;
}
#endif
