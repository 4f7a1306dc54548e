/* compare/filter.h: picks nodes by op type, op name and task class, in API and kernel graphs alike.
 *
 * A node passes if its type or its name is among the terms, and its task class among those asked for. A
 * filter comes after pairing and judging: it changes what is shown and counted, never a node's own verdict.
 */
#ifndef PG_COMPARE_FILTER_H
#define PG_COMPARE_FILTER_H
#include "base/error.h"
#include "compare/comparison.h"

enum { PG_MOST_TERM_LISTS = 64 };

/* Borrowed lists of terms, each joined by commas. A term is exact, or name-regex(PATTERN) for a whole name.
 */
typedef struct {
    const char *at[PG_MOST_TERM_LISTS];
    uint32_t count;
} pg_terms;

pg_view pg_take_term(const char **list); /* moves on to the next */

typedef struct {
    pg_terms types, names, task_classes;
} pg_filter_terms;

uint64_t pg_mix_filter_terms(uint64_t hash, const pg_filter_terms *terms); /* no terms leave it as it is */

typedef struct pg_filter pg_filter; /* threads may share one; it remembers which terms were ever of use */

/* *out is NULL if there are no terms. Unless `seconds` is 0, patterns fail with PG_TOO_LARGE after that time.
 */
pg_status pg_filter_new(pg_filter **out, const pg_filter_terms *terms, double seconds, pg_error *err);
void pg_filter_free(pg_filter *filter); /* accepts NULL */

/* Gives each node of each side a pg_showing. The members of a match pass together. free() both, also after a
 * failure. */
pg_status pg_filter_mark(uint8_t *marks[PG_SIDE_COUNT], pg_filter *filter, const pg_comparison *comparison,
                         pg_error *err);
/* Puts those marks into the standings of a comparison that is judged, and not yet ranked. */
pg_status pg_filter_apply(pg_filter *filter, pg_comparison *comparison, pg_error *err);

void pg_filter_write_terms(pg_text *out, const pg_filter *filter); /* text that tells it from any other */
void pg_filter_write_unused(pg_text *out, const char *key,
                            const pg_filter *filter); /* a JSON array of terms */
/* Sentences for the user, to free(), about all that the filter has seen; NULL if there is nothing to say. */
char *pg_filter_unused(const pg_filter *filter);
char *pg_filter_hidden(const pg_filter *filter);
char *pg_filter_problem(const pg_filter *filter); /* nothing that could be judged has passed */
#endif
