/* compare/compare.h: the entry points that run the passes. */
#ifndef PG_COMPARE_COMPARE_H
#define PG_COMPARE_COMPARE_H
#include "base/error.h"
#include "compare/comparison.h"

typedef enum { PG_MATCH_AUTO, PG_MATCH_EXACT, PG_MATCH_FUZZY } pg_match_mode;

/* A step of the element-wise pass. Work is counted in units of about one element. */
typedef struct {
    uint64_t planned;     /* all of one graph's, told first */
    uint64_t done, bytes; /* since the last step */
} pg_tensor_work;

/* Called from any thread. Returning false cancels the comparison. */
typedef struct {
    bool (*advance)(void *context, pg_tensor_work work);
    void *context;
} pg_watcher;

/* Each pointer may be NULL. Threads may share one set of these. */
typedef struct {
    pg_match_mode mode;
    struct pg_layer_mapping *layers;
    struct pg_pins *pins;
    struct pg_policy *policy;
    struct pg_filter *filter;
    const struct pg_stored_matches *stored; /* of this step and rank, from an imported file */
    pg_graph *noise;                        /* a second golden run of this step and rank */
    const pg_watcher *watcher;
    bool is_first_step; /* no weight has been updated yet */
} pg_compare_settings;

/* Pairs, judges and ranks a new comparison. Fails if the two dumps are of kinds that cannot be compared. */
pg_status pg_compare(pg_comparison *comparison, const pg_compare_settings *settings, pg_error *err);

/* A manual match, or with one node PG_NONE, the undoing of the other's match. */
typedef struct {
    uint32_t node[PG_SIDE_COUNT];
    bool descendants; /* also match automatically, or unmatch, everything below */
} pg_edit;

/* Applies the edits in order to a copy of `base`, then judges and ranks again. A node that is matched by hand
 * leaves its earlier match. The copy borrows the graphs: free it before `base`. */
pg_comparison *pg_comparison_edited(const pg_comparison *base, const pg_edit *edits, size_t count);
#endif
