/* compare/stored.h: the matches that a result file of msprobe's holds. */
#ifndef PG_COMPARE_STORED_H
#define PG_COMPARE_STORED_H
#include "compare/overrides.h"

typedef struct {
    uint32_t partner; /* or PG_NONE */
    uint8_t rule;     /* PG_RULE_MANUAL without a partner: unmatched by hand */
} pg_link_entry;

typedef struct pg_stored_matches {
    pg_link_entry *links[PG_SIDE_COUNT]; /* by node */
    pg_pins *saved;                      /* the .vis.config beside the file, or NULL */
    bool only_manual;                    /* the rules pair all other nodes anew */
} pg_stored_matches;

/* The file's manual matches come first, then the saved ones, then the rest. */
void pg_stored_matches_apply(const pg_stored_matches *stored, pg_matcher *matcher);
void pg_stored_matches_free(pg_stored_matches *stored); /* the members */
#endif
