/* compare/comparison.h: two graphs, the matches between them and the verdicts on those.
 *
 * Pairing, judging and ranking are separate passes over this one structure. One run alone is a comparison
 * without a golden graph: it has no matches, and its suspects are the origins of NaN and Inf.
 * The arrays go into result files as they are, so structs only grow at their end and enums only gain members.
 */
#ifndef PG_COMPARE_COMPARISON_H
#define PG_COMPARE_COMPARISON_H
#include "builder/graph.h"

typedef enum { PG_TARGET, PG_GOLDEN, PG_SIDE_COUNT } pg_side;

/* Why a pair was made. */
typedef enum {
    PG_RULE_SAME_NAME,
    PG_RULE_CALL_ORDER,
    PG_RULE_SAME_PLACE,
    PG_RULE_SAME_WEIGHTS,
    PG_RULE_SAME_INPUTS,
    PG_RULE_SAME_SHAPES,
    PG_RULE_SAME_OP,
    PG_RULE_FUSED,
    PG_RULE_FORWARD_TWIN,
    PG_RULE_RECOMPUTED,
    PG_RULE_SAME_MEMBERS,
    PG_RULE_LAYER_MAPPING,
    PG_RULE_MANUAL,
    PG_RULE_STORED,
    PG_RULE_RENUMBERED,
    PG_RULE_ORIGINAL_OPS,
    PG_RULE_ORIGINAL_OPS_INFERRED,
    PG_RULE_COUNT
} pg_rule;

/* A group of target nodes and golden nodes that do the same work. Mostly one of each; a fused op stands
 * against the run of siblings that it replaces. A call that only one side recomputes has a match of its own,
 * whose member on the other side also belongs to the original's match. */
typedef struct {
    pg_span members[PG_SIDE_COUNT];   /* in pg_comparison.members, in execution order */
    uint32_t boundary[PG_SIDE_COUNT]; /* the member that gives the group's output; links point to it */
    pg_span pairs;                    /* in pg_comparison.pairs; inputs come before outputs within a node */
    uint32_t rule;
} pg_match;

/* How the two slots of a pair differ, other than in their numbers. */
enum {
    PG_DIFFERS_IN_SHAPE = 1,
    PG_DIFFERS_IN_DTYPE = 2,
    PG_DIFFERS_IN_VALUE = 4, /* scalars; also a tensor against a scalar or null */
    PG_DIFFERS_IN_CHECKSUM = 8,
    PG_DIFFERS_IN_FINITENESS = 16,
    PG_DIFFERS_IN_REQUIRES_GRAD = 32,
    PG_DIFFERS_IN_FORMAT = 64, /* on the device; shapes and sizes then tell nothing */
};

typedef struct {
    uint32_t slot[PG_SIDE_COUNT]; /* PG_NONE on one side for a surplus slot */
    float error;                  /* relative to the tensor's magnitude; see compare/metrics.h */
    uint8_t differences;
    uint8_t stat;     /* the statistic that gave `error` */
    uint8_t measured; /* both sides had something to compare */
    uint8_t tensors;  /* a pg_tensor_outcome */
} pg_slot_pair;

/* What became of the two files of a pair of slots. */
typedef enum {
    PG_TENSORS_ABSENT, /* a side names none */
    PG_TENSORS_COMPARED,
    PG_TENSORS_UNREADABLE,
    PG_TENSORS_OTHER_SHAPE,
    PG_TENSORS_GONE, /* a manual match, made after the dumps were moved or changed */
    PG_TENSOR_OUTCOME_COUNT
} pg_tensor_outcome;

/* Two files, compared element by element. A NaN or Inf on either side counts as zero on both. */
typedef struct {
    uint32_t slot[PG_SIDE_COUNT];
    uint8_t outcome, faults[PG_SIDE_COUNT]; /* each a pg_file_fault */
    uint8_t is_imported; /* only msprobe's metrics are known, and `worst` is the largest error against 0 */
    uint8_t unused[4];
    uint64_t numbers;
    double cosine, distance, largest_error, largest_relative, within_thousandth, within_five_thousandths;
    /* The rest leave out the places that both sides mask. */
    uint64_t non_finite_mismatches;
    double rms_error, rms, magnitude; /* the last two are the golden's, unless that is all zeros */
    double worst[PG_SIDE_COUNT];
    uint64_t worst_place; /* in row-major order */
} pg_tensor_pair;

typedef enum {
    PG_PASS,
    PG_INHERITED,
    PG_WARNING,
    PG_ERROR,
    PG_UNMATCHED,
    PG_NOT_COMPARED,
    PG_STATE_COUNT
} pg_state;

/* What a verdict rests on. */
typedef enum {
    PG_FINDING_NONE,
    PG_FINDING_ERROR_JUMPS,
    PG_FINDING_NON_FINITE,
    PG_FINDING_INPUT_DIFFERS,
    PG_FINDING_WEIGHT_DIFFERS,
    PG_FINDING_SCALAR_DIFFERS,
    PG_FINDING_SHAPE_DIFFERS,
    PG_FINDING_DTYPE_DIFFERS,
    PG_FINDING_CHOICE_FLIPS,
    PG_FINDING_GAP,
    PG_FINDING_SURPLUS_SLOT,
    PG_FINDING_CHECKSUM_DIFFERS,
    PG_FINDING_REQUIRES_GRAD,
    PG_FINDING_INHERITED,
    PG_FINDING_IGNORED,
    PG_FINDING_NO_DATA,
    PG_FINDING_DRIFT,
    PG_FINDING_TRANSFER,
    PG_FINDING_REPLICAS_DISAGREE,
    PG_FINDING_OVERFLOW,
    PG_FINDING_FORMAT_DIFFERS,
    PG_FINDING_SUM_DIFFERS,
    PG_FINDING_COUNT
} pg_finding;

/* One for each target node. The members of a group share their boundary's numbers. */
typedef struct {
    float input_error, output_error; /* the largest among its tensors; infinite for a new NaN or Inf */
    float noise;                     /* the output error that rounding alone would explain */
    float excess;                    /* the finding's size over what noise and inputs explain */
    uint32_t pair;     /* the slot pair that the finding is about (for one run alone, the slot), or PG_NONE */
    uint32_t upstream; /* the target node that handed this one its largest error, or PG_NONE */
    uint32_t cause;    /* the target node where that error began (itself, for a suspect), or PG_NONE */
    uint8_t finding;
    uint8_t unused[3];
} pg_verdict;

/* What the user's policy and a second golden run allow a target node. */
typedef struct {
    float tolerance; /* errors up to this pass */
    float noise;     /* the error between two golden runs here */
    uint32_t ignored;
} pg_allowance;

/* A cause, with the later causes at the same op or source line folded into it. */
typedef struct {
    uint32_t node;
    pg_span repeats;           /* in pg_comparison.repeats: the target nodes folded in */
    uint32_t consequences;     /* how many nodes inherit from it and its repeats */
    uint32_t last_consequence; /* the farthest of them; `upstream` leads back from there. Or PG_NONE */
    uint32_t tier;             /* lower tiers rank first, across graphs too */
} pg_suspect;

/* What a filter makes of a node. Only those that are shown count towards the verdict. */
typedef enum { PG_SHOWN, PG_HOLDS_SHOWN, PG_FILTERED_OUT } pg_showing;

typedef struct {
    uint32_t match; /* or PG_NONE */
    uint8_t state;
    uint8_t worst; /* the worst of pass, inherited, warning and error in the subtree; else its own state */
    uint8_t showing;
    uint8_t unused;
} pg_standing;

typedef struct {
    pg_graph *graph[PG_SIDE_COUNT]; /* no golden for one run alone */
    bool borrows_graphs;
    PG_VEC(pg_standing) standing[PG_SIDE_COUNT]; /* by node */
    PG_VEC(pg_match) matches;
    pg_ids members;
    PG_VEC(pg_slot_pair) pairs;
    PG_VEC(pg_verdict) verdicts;
    PG_VEC(pg_allowance) allowances; /* by target node; empty if there are none */
    PG_VEC(pg_suspect) suspects;     /* likeliest cause first */
    pg_ids repeats;
    PG_VEC(pg_tensor_pair) tensors; /* in pg_tensor_pair_order() */
    PG_VEC(uint64_t) dump_stamps;   /* by side, where there are tensors: tells a dump from a later one */
    pg_ids used_overrides;  /* the entries of the user's files that applied; see compare/overrides.h */
    struct pg_links *links; /* to the job's other graphs, or NULL; borrowed if the graphs are */
} pg_comparison;

/* Takes the graphs; `golden` may be NULL. Nothing is matched or judged yet. */
pg_comparison *pg_comparison_new(pg_graph *target, pg_graph *golden);
void pg_comparison_free(pg_comparison *comparison); /* accepts NULL */
/* Checks every id in a comparison that came from a file. */
bool pg_comparison_restore(pg_comparison *comparison);

/* Ids appear in reports: never rename one. The finding "none" is NULL. */
extern const char *const pg_side_names[PG_SIDE_COUNT];
extern const char *const pg_state_names[PG_STATE_COUNT];
extern const char *const pg_finding_names[PG_FINDING_COUNT];
extern const char *const pg_rule_names[PG_RULE_COUNT];

static inline pg_side pg_other_side(pg_side side)
{
    return side == PG_TARGET ? PG_GOLDEN : PG_TARGET;
}

static inline const pg_match *pg_match_of(const pg_comparison *comparison, pg_side side, uint32_t node)
{
    uint32_t match = comparison->standing[side].at[node].match;

    return match == PG_NONE ? NULL : &comparison->matches.at[match];
}

static inline bool pg_is_filtered_out(const pg_comparison *comparison, pg_side side, uint32_t node)
{
    return node != PG_ROOT && comparison->standing[side].at[node].showing == PG_FILTERED_OUT;
}

static inline bool pg_match_is_by_originals(const pg_match *match)
{
    return match->rule == PG_RULE_ORIGINAL_OPS || match->rule == PG_RULE_ORIGINAL_OPS_INFERRED;
}

static inline bool pg_has_merged_side(const pg_comparison *comparison)
{
    return pg_graph_is_merged(comparison->graph[PG_TARGET]) ||
           (comparison->graph[PG_GOLDEN] && pg_graph_is_merged(comparison->graph[PG_GOLDEN]));
}

static inline bool pg_match_is_group(const pg_match *match)
{
    return match->members[PG_TARGET].count > 1 || match->members[PG_GOLDEN].count > 1;
}

/* The boundary node on the other side, or PG_NONE. */
static inline uint32_t pg_partner(const pg_comparison *comparison, pg_side side, uint32_t node)
{
    const pg_match *match = pg_match_of(comparison, side, node);

    return match ? match->boundary[pg_other_side(side)] : PG_NONE;
}

/* Whether the match is one API, or one class of module, of one framework: its arguments then mean the same.
 */
bool pg_is_same_call(const pg_comparison *comparison, const pg_match *match);

/* Whether a forward call takes integers, such as token ids, that no recorded op made and of which only the
 * extremes were compared. */
bool pg_takes_unseen_indices(const pg_comparison *comparison, uint32_t node);

int pg_tensor_pair_order(const void *first, const void *second);
/* What is known of the files of two slots, or NULL. */
const pg_tensor_pair *pg_find_tensor_pair(const pg_comparison *comparison,
                                          const uint32_t slots[PG_SIDE_COUNT]);

/* The same, but NULL unless the elements were compared. */
static inline const pg_tensor_pair *pg_compared_tensors(const pg_comparison *comparison,
                                                        const pg_slot_pair *pair)
{
    return pair->tensors == PG_TENSORS_COMPARED ? pg_find_tensor_pair(comparison, pair->slot) : NULL;
}

/* The share of records that were compared, on the side where it is lower. Structure dumps count nodes. */
double pg_coverage(const pg_comparison *comparison);
/* If the other run stops well before this side's does, this side's first record after that; else PG_NONE. */
uint32_t pg_first_record_past_end(const pg_comparison *comparison, pg_side side);
#endif
