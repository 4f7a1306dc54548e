/* compare/stored.h: the matches that a result file of msprobe's holds. */
#ifndef PG_COMPARE_STORED_H
#define PG_COMPARE_STORED_H
#include "compare/overrides.h"

typedef struct {
    uint32_t partner; /* or PG_NONE */
    uint8_t rule;     /* PG_RULE_MANUAL without a partner: unmatched by hand */
} pg_link_entry;

enum { PG_STORED_METRICS = 6 };

/* What msprobe found in the files of a target slot and its partner. */
typedef struct {
    uint32_t slot;
    double numbers[PG_STORED_METRICS]; /* as in pg_tensor_pair, from the cosine on; NaN where unknown */
} pg_stored_metrics;
typedef PG_VEC(pg_stored_metrics) pg_stored_metrics_list;

typedef struct pg_stored_matches {
    pg_stored_metrics_list metrics;      /* by rising slot */
    pg_link_entry *links[PG_SIDE_COUNT]; /* by node */
    pg_pins *saved;                      /* the .vis.config beside the file, or NULL */
    bool only_manual;                    /* the rules pair all other nodes anew */
} pg_stored_matches;

/* The file's manual matches come first, then the saved ones, then the rest. */
void pg_stored_matches_apply(const pg_stored_matches *stored, pg_matcher *matcher);
/* Follows pairing, in place of pg_compare_tensors(). Pairs that the file did not measure go by statistics. */
void pg_stored_metrics_apply(const pg_stored_matches *stored, pg_comparison *comparison);
void pg_stored_matches_free(pg_stored_matches *stored); /* the members */
#endif
