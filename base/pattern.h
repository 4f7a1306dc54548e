/* base/pattern.h: users' regular expressions (PCRE2), with caps on length, steps and memory. */
#ifndef PG_BASE_PATTERN_H
#define PG_BASE_PATTERN_H
#include "base/error.h"
#include "base/view.h"

typedef struct pg_pattern pg_pattern; /* holds its match state: one thread at a time */

enum { PG_PATTERN_ANY_CASE = 1, PG_PATTERN_LITERAL = 2, PG_PATTERN_MAX_LENGTH = 1024 };

pg_status pg_pattern_compile(pg_pattern **out, const char *source, unsigned flags, pg_error *err);
/* Searches anywhere in the subject. Fails with PG_TOO_LARGE if the pattern needs too many steps. */
pg_status pg_pattern_find(bool *found, pg_pattern *pattern, pg_view subject, pg_error *err);
void pg_pattern_free(pg_pattern *pattern); /* accepts NULL */
#endif
