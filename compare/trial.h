/* compare/trial.h: the state of the judging pass, shared by its walk (judge.c) and its rules (findings.c). */
#ifndef PG_COMPARE_TRIAL_H
#define PG_COMPARE_TRIAL_H
#include "compare/noise.h"

/* An error on its way through the graph. */
typedef struct {
    pg_level level;
    uint32_t from;  /* the target node that it came through, or PG_NONE */
    uint32_t cause; /* the suspect where it began, or PG_NONE for noise */
} pg_burden;

/* What one micro step has seen so far. It stands in for the edges that the dump does not show. */
typedef struct {
    pg_burden peak, recent;
    uint32_t latest;         /* the last node that gave a tensor, or PG_NONE */
    uint32_t discrete_cause; /* the suspect after which sizes and indices may differ, or PG_NONE */
    uint32_t latest_gate;    /* the order of the last backward of a ReLU or the like, or PG_NONE */
    bool is_half_precision, has_seen_backward;
} pg_ambience;

typedef struct {
    pg_comparison *comparison;
    const pg_graph *target, *golden;
    uint32_t *traits;        /* by target stem */
    pg_level *slot_levels;   /* by target result slot */
    pg_level *node_levels;   /* by target node: the most that went in or came out, in it or below it */
    uint32_t *blamed_on;     /* by target value: the node that has answered for its difference */
    uint32_t *chooser;       /* by target module: its last child that made a choice on inexact numbers */
    uint32_t *last_gradient; /* by target stem */
    pg_map garbage;          /* keys of pairs of uninitialised buffers */
    uint64_t dtypes_reported;
    pg_ambience *ambiences;
    pg_memo memo;
} pg_court;

/* One node while it is judged. */
typedef struct {
    pg_court *court;
    uint32_t node, traits;
    const pg_match *match;
    pg_ambience *ambience;
    pg_allowance allowance;
    float epsilon; /* of the narrowest float type among its tensors */
    pg_burden received;
    bool inputs_differ_in_size, inputs_differ_in_bits, inputs_are_non_finite;
    pg_state state;
    pg_verdict *verdict;
} pg_trial;

/* Whether the pair's numbers mean nothing: an uninitialised buffer, or a kernel's private notes. */
bool pg_is_excused(pg_trial *trial, const pg_slot_pair *pair);

typedef enum { PG_RESULTS_AGREE, PG_RESULTS_DIFFER, PG_RESULTS_UNMEASURED } pg_outcome;

/* The rules. Each may raise the trial's state and set its finding. */
void pg_try_input(pg_trial *trial, const pg_slot_pair *pair, pg_level measured, pg_burden source);
void pg_try_result(pg_trial *trial, const pg_slot_pair *pair, pg_level measured, float excess);
/* Scalars, surplus slots, dtypes and requires_grad; once the results have been measured. */
void pg_try_details(pg_trial *trial, const pg_slot_pair *pair, pg_outcome outcome);

/* What the user's allowance makes of an expected level. */
pg_level pg_allowed_level(const pg_trial *trial, pg_level expected);
float pg_room_for(const pg_trial *trial, uint32_t cause); /* pg_room_after() that node, or 1 for PG_NONE */
bool pg_follows_a_gate(const pg_trial *trial);
#endif
