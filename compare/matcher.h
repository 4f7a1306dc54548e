/* compare/matcher.h: what the pairing rules share: keys that compare across the two graphs, and making
 * matches. */
#ifndef PG_COMPARE_MATCHER_H
#define PG_COMPARE_MATCHER_H
#include "compare/align.h"
#include "compare/comparison.h"

/* All that lies in and below a node. */
typedef struct {
    uint64_t weights; /* a key of the parameters' values that ignores their order; 0 if none tells anything */
    uint64_t parameters; /* their elements */
    uint64_t place; /* a key of a module's own path below its parent's, so that wrappers further out do not
                       matter */
    uint32_t nodes;
    bool feeds_another; /* an inferred edge leaves the node itself */
} pg_contents;

typedef struct {
    const pg_graph *graph;
    uint64_t *strings;     /* by string: its hash */
    uint64_t *ops;         /* by stem: the hash of the canonical op */
    uint32_t *traits;      /* by stem */
    pg_contents *contents; /* by node */
} pg_features;

typedef struct {
    pg_comparison *comparison;
    pg_features side[PG_SIDE_COUNT];
    bool *barred[PG_SIDE_COUNT]; /* by node: it is to stay unmatched */
} pg_matcher;

pg_matcher pg_matcher_open(pg_comparison *comparison);
void pg_matcher_close(pg_matcher *matcher);

static inline const pg_node *pg_node_on(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return &matcher->side[side].graph->nodes.at[node];
}

static inline uint64_t pg_op_key(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return matcher->side[side].ops[pg_node_on(matcher, side, node)->stem];
}

static inline uint32_t pg_traits_on(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return matcher->side[side].traits[pg_node_on(matcher, side, node)->stem];
}

static inline uint64_t pg_shape_key(const pg_matcher *matcher, pg_side side, uint32_t slot)
{
    return matcher->side[side].strings[pg_slot_form(matcher->side[side].graph, slot)->shape];
}

/* Whether the node may still be given a partner. */
static inline bool pg_is_free(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return matcher->comparison->standing[side].at[node].match == PG_NONE && !matcher->barred[side][node];
}

/* A key of a tensor's size and extremes, which every device computes alike; 0 for a constant. */
uint64_t pg_values_key(const pg_graph *graph, uint32_t slot);
/* The largest pg_dissimilarity() among the tensors that two nodes receive, or -1 if they cannot be told. */
float pg_input_distance(const pg_matcher *matcher, uint32_t target, uint32_t golden);
/* The same for the second tensor argument alone, if no recorded op made it. */
float pg_weight_distance(const pg_matcher *matcher, uint32_t target, uint32_t golden);

/* Does nothing unless both nodes are free. */
void pg_link(pg_matcher *matcher, uint32_t target, uint32_t golden, pg_rule rule);
/* A member that has a match already keeps it as its own. */
void pg_link_group(pg_matcher *matcher, const pg_ids members[2], const uint32_t boundary[2], pg_rule rule);

/* The rules. Each adds to the matches that exist. */
void pg_match_exact(pg_matcher *matcher);
void pg_match_fuzzy(pg_matcher *matcher);
void pg_match_auto(pg_matcher *matcher);
void pg_match_below(pg_matcher *matcher, uint32_t match); /* automatically, inside one new match */
/* Recomputed copies, backward calls and gradients follow the forward matches. */
void pg_match_followers(pg_matcher *matcher);
void pg_match_collections(pg_matcher *matcher);
/* Looks for one op against the run of ops that it replaces, in two stretches of siblings that found no
 * partners. */
void pg_match_fused(pg_matcher *matcher, const pg_ids stretches[2]);
/* Whether the node has a record and computes something. */
bool pg_does_work(const pg_matcher *matcher, pg_side side, uint32_t node);

/* Pairs and measures the slots of every match. */
void pg_pair_slots(pg_matcher *matcher);
#endif
