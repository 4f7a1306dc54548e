/* The rules that turn one pair of slots into a finding. Within a node the gravest wins, and then the first.
 */
#include <math.h>

#include "builder/ops.h"
#include "compare/trial.h"

static void raise_finding(pg_trial *trial, const pg_slot_pair *pair, pg_state state, pg_finding finding,
                          float excess)
{
    pg_verdict *verdict = trial->verdict;
    bool stronger = state == trial->state && finding == verdict->finding && excess > 2 * verdict->excess;

    if (state <= trial->state && !stronger)
        return;
    trial->state = state;
    verdict->finding = (uint8_t)finding;
    verdict->excess = excess;
    verdict->pair = (uint32_t)(pair - trial->court->comparison->pairs.at);
}

static pg_state state_for(float excess)
{
    return excess >= pg_error_excess ? PG_ERROR : excess >= pg_warning_excess ? PG_WARNING : PG_PASS;
}

static const pg_form *form_on(const pg_trial *trial, const pg_slot_pair *pair, pg_side side)
{
    return pg_slot_form(trial->court->comparison->graph[side], pair->slot[side]);
}

static const pg_value *value_on(const pg_trial *trial, const pg_slot_pair *pair, pg_side side)
{
    return pg_slot_value(trial->court->comparison->graph[side], pair->slot[side]);
}

static bool is_discrete(const pg_form *form)
{
    return form->dtype == PG_DTYPE_INTEGER || form->dtype == PG_DTYPE_BOOL;
}

static bool differs_in_size(const pg_trial *trial, const pg_slot_pair *pair)
{
    return !(pair->differences & PG_DIFFERS_IN_FORMAT) &&
           form_on(trial, pair, PG_TARGET)->elements != form_on(trial, pair, PG_GOLDEN)->elements;
}

pg_level pg_allowed_level(const pg_trial *trial, pg_level expected)
{
    if (trial->allowance.noise == 0 && trial->allowance.tolerance == 0)
        return expected;
    float allowed = fmaxf(trial->allowance.noise, trial->allowance.tolerance / pg_warning_excess * 1.0001F);

    return pg_level_max(expected, (pg_level){allowed, 3 * allowed, allowed, 3 * allowed});
}

float pg_room_for(const pg_trial *trial, uint32_t cause)
{
    return cause == PG_NONE ? 1
                            : pg_room_after(trial->court->comparison->standing[PG_TARGET].at[cause].state);
}

static uint64_t garbage_key(const pg_trial *trial, const pg_slot_pair *pair)
{
    return pg_mix(pg_hash(value_on(trial, pair, PG_TARGET)->stats, 2 * sizeof(double)),
                  pg_hash(value_on(trial, pair, PG_GOLDEN)->stats, 2 * sizeof(double)) +
                      form_on(trial, pair, PG_TARGET)->elements);
}

bool pg_is_excused(pg_trial *trial, const pg_slot_pair *pair)
{
    pg_court *court = trial->court;
    uint32_t slot = pair->slot[PG_TARGET];

    if (slot == PG_NONE)
        return pg_slot_is_excused(court->golden, pair->slot[PG_GOLDEN], trial->traits);
    bool excused = pg_slot_is_excused(court->target, slot, trial->traits),
         is_result = pg_slot_is_result(court->target, slot);
    if (pair->slot[PG_GOLDEN] == PG_NONE || (pair->error == 0 && !pair->differences) ||
        !pg_slot_is_tensor(court->target, slot))
        return excused;
    /* A buffer stays garbage through views, and until its last part is written, which cannot be told. */
    if (is_result && !excused && trial->traits & (PG_OP_MOVES | PG_OP_WRITES_PART) &&
        court->garbage.entries.count) {
        const pg_slot_pair *first = &court->comparison->pairs.at[trial->match->pairs.first];

        excused = first != pair && first->slot[PG_TARGET] != PG_NONE && first->slot[PG_GOLDEN] != PG_NONE &&
                  pg_map_get(&court->garbage, garbage_key(trial, first)) != PG_NONE;
    }
    if (excused && is_result && !(trial->traits & PG_OP_COMMUNICATES))
        pg_map_at(&court->garbage, garbage_key(trial, pair), 0);
    return excused || (court->garbage.entries.count &&
                       (!is_result || court->target->slots.at[slot].producer != PG_NONE) &&
                       pg_map_get(&court->garbage, garbage_key(trial, pair)) != PG_NONE);
}

/* Whether a top-k or the like ran on inexact numbers earlier in this module, or in its forward call. */
static bool follows_a_choice(const pg_trial *trial)
{
    enum { TOP_LEVEL_REACH = 1000 }; /* records; a dump without modules has nothing else to go by */
    const pg_graph *graph = trial->court->target;
    uint32_t node = trial->node;

    while (node != PG_ROOT && graph->nodes.at[node].direction == PG_BACKWARD)
        node =
            graph->nodes.at[node].twin != PG_NONE ? graph->nodes.at[node].twin : graph->nodes.at[node].parent;
    for (uint32_t scope = node; scope != PG_NONE; scope = graph->nodes.at[scope].parent) {
        uint32_t chooser = trial->court->chooser[scope];

        if (chooser != PG_NONE &&
            (scope != PG_ROOT ||
             (graph->nodes.at[chooser].micro_step == graph->nodes.at[trial->node].micro_step &&
              graph->nodes.at[chooser].order + TOP_LEVEL_REACH > graph->nodes.at[node].order)))
            return true;
    }
    return false;
}

bool pg_follows_a_gate(const pg_trial *trial)
{
    enum { REACH = 3 }; /* an in-place ReLU does its backward just after its record */
    const pg_node *node = &trial->court->target->nodes.at[trial->node];

    return node->direction == PG_BACKWARD && trial->ambience->latest_gate != PG_NONE &&
           node->order <= trial->ambience->latest_gate + REACH;
}

static bool is_weight(const pg_trial *trial, uint32_t slot)
{
    const pg_graph *graph = trial->court->target;

    if (graph->slots.at[slot].role == PG_PARAMETER)
        return true;
    if (graph->nodes.at[trial->node].kind != PG_API || graph->slots.at[slot].producer != PG_NONE)
        return false;
    PG_EACH_SLOT (other, graph, graph->nodes.at[trial->node].parent)
        if (graph->slots.at[other].role == PG_PARAMETER &&
            graph->slots.at[other].value == graph->slots.at[slot].value)
            return true;
    return false;
}

/* Sizes and indices differ. That is inherited once a choice has flipped or sizes have differed before. */
static void try_discrete(pg_trial *trial, const pg_slot_pair *pair, pg_finding finding, bool may_be_a_choice)
{
    pg_ambience *ambience = trial->ambience;
    uint32_t cause = ambience->discrete_cause != PG_NONE ? ambience->discrete_cause
                     : may_be_a_choice                   ? trial->received.cause
                                                         : PG_NONE;

    if (cause != PG_NONE && cause != trial->node) {
        ambience->discrete_cause = cause;
        if (trial->received.cause == PG_NONE)
            trial->received.cause = trial->received.from = cause;
        raise_finding(trial, pair, PG_INHERITED, PG_FINDING_INHERITED, 0);
        return;
    }
    raise_finding(trial, pair, may_be_a_choice ? PG_WARNING : PG_ERROR,
                  may_be_a_choice ? PG_FINDING_CHOICE_FLIPS : finding, INFINITY);
    ambience->discrete_cause = trial->node;
}

/* With only modules recorded, a router's choice shows as no more than a few rows gained or lost. */
static bool looks_rerouted(const pg_trial *trial, const pg_slot_pair *pair)
{
    const pg_graph *graph = trial->court->target;
    double a = (double)form_on(trial, pair, PG_TARGET)->elements,
           b = (double)form_on(trial, pair, PG_GOLDEN)->elements;

    return pg_view_is(pg_graph_string(graph, graph->header.level), "L0") && trial->epsilon > 1e-4F &&
           trial->ambience->latest != PG_NONE && fabs(a - b) < 0.25 * b;
}

void pg_try_input(pg_trial *trial, const pg_slot_pair *pair, pg_level measured, pg_burden source)
{
    pg_court *court = trial->court;
    uint32_t slot = pair->slot[PG_TARGET];
    const pg_form *form = form_on(trial, pair, PG_TARGET);
    bool weight = is_weight(trial, slot), has_producer = court->target->slots.at[slot].producer != PG_NONE;
    pg_finding finding = weight ? PG_FINDING_WEIGHT_DIFFERS
                         : !has_producer && (trial->ambience->latest == PG_NONE || is_discrete(form))
                             ? PG_FINDING_INPUT_DIFFERS
                             : PG_FINDING_GAP;
    pg_burden before = has_producer ? source : trial->ambience->peak;
    pg_level known = weight || is_discrete(form)
                         ? (pg_level){0}
                         : pg_level_times(before.level, pg_room_for(trial, before.cause));
    pg_subject subject = {court->target, slot, trial->node, weight ? 0 : trial->traits & PG_OP_KEEPS_AVERAGES,
                          is_discrete(form) ? 0 : trial->epsilon};
    float excess =
        pg_level_error(measured) > 0
            ? pg_excess(
                  measured,
                  pg_allowed_level(trial, pg_level_times(pg_expected_level(&subject, known),
                                                         subject.traits
                                                             ? pg_cancellation_gain(
                                                                   &subject, value_on(trial, pair, PG_GOLDEN))
                                                             : 1)))
            : 0;

    if (pair->differences & PG_DIFFERS_IN_FINITENESS) {
        if (isfinite(known.bulk))
            raise_finding(trial, pair, PG_ERROR,
                          weight ? finding
                          : has_producer || court->golden->slots.at[pair->slot[PG_GOLDEN]].producer != PG_NONE
                              ? PG_FINDING_GAP
                              : PG_FINDING_NON_FINITE,
                          INFINITY);
    } else if (weight && differs_in_size(trial, pair)) {
        raise_finding(trial, pair, PG_ERROR, finding, INFINITY);
    } else if (differs_in_size(trial, pair) || (is_discrete(form) && excess >= pg_warning_excess)) {
        try_discrete(trial, pair, finding, follows_a_choice(trial) || looks_rerouted(trial, pair));
    } else if (excess >= pg_warning_excess) {
        if (!weight && (follows_a_choice(trial) && !has_producer))
            try_discrete(trial, pair, finding, true);
        else if (!weight && pg_follows_a_gate(trial) &&
                 pg_flips_explain(measured, known, trial->epsilon, form->elements))
            raise_finding(trial, pair, PG_WARNING, PG_FINDING_CHOICE_FLIPS, excess);
        else
            raise_finding(trial, pair, state_for(excess), finding, excess);
    } else if (pair->differences & PG_DIFFERS_IN_CHECKSUM && !(pair->differences & PG_DIFFERS_IN_DTYPE) &&
               (weight || trial->ambience->peak.cause == PG_NONE) && !trial->allowance.tolerance) {
        raise_finding(trial, pair, PG_ERROR, PG_FINDING_CHECKSUM_DIFFERS, excess);
    }
}

static bool takes_indices(const pg_trial *trial)
{
    const pg_graph *graph = trial->court->target;
    uint32_t node = graph->nodes.at[trial->node].direction == PG_BACKWARD ? graph->nodes.at[trial->node].twin
                                                                          : trial->node;

    if (node == PG_NONE)
        return false;
    PG_EACH_SLOT (slot, graph, node)
        if (pg_slot_is_tensor(graph, slot) && is_discrete(pg_slot_form(graph, slot)))
            return true;
    return false;
}

/* Each op may add a little and none a lot; yet no rounding leaves a large forward tensor this far off. */
static bool has_crept_up(const pg_trial *trial, const pg_slot_pair *pair, pg_level measured)
{
    enum { LARGE = 256 };
    const pg_court *court = trial->court;
    float limit = trial->ambience->is_half_precision ? 0.2F : 0.01F;

    return measured.bulk > fmaxf(limit, pg_warning_excess * pg_allowed_level(trial, (pg_level){0}).bulk) &&
           trial->received.cause == PG_NONE && form_on(trial, pair, PG_TARGET)->elements >= LARGE &&
           court->target->nodes.at[trial->node].direction == PG_FORWARD &&
           !trial->ambience->has_seen_backward &&
           pg_cancellation_gain(
               &(pg_subject){court->target, pair->slot[PG_TARGET], trial->node, trial->traits},
               value_on(trial, pair, PG_GOLDEN)) < 2;
}

/* A few rows more or fewer change a tensor's RMS by little, so a fault in an expert still shows. */
static bool outweighs_rerouting(const pg_trial *trial, const pg_slot_pair *pair, pg_level measured)
{
    enum { LARGE = 256 };
    const pg_court *court = trial->court;
    uint32_t cause = trial->received.cause;
    double a = (double)form_on(trial, pair, PG_TARGET)->elements,
           b = (double)form_on(trial, pair, PG_GOLDEN)->elements;
    /* With equal sizes, rows may have been exchanged. */
    double share = a == b ? 0.1 : fabs(a - b) / fmax(a, b);
    pg_subject subject = {court->target, pair->slot[PG_TARGET], trial->node, trial->traits};

    return cause != PG_NONE && court->comparison->standing[PG_TARGET].at[cause].state != PG_ERROR &&
           fmin(a, b) >= LARGE && !is_discrete(form_on(trial, pair, PG_TARGET)) &&
           measured.bulk > pg_cancellation_gain(&subject, value_on(trial, pair, PG_GOLDEN)) *
                               (0.05 + 2 * share + 3 * pg_allowed_level(trial, trial->received.level).bulk);
}

void pg_try_result(pg_trial *trial, const pg_slot_pair *pair, pg_level measured, float excess)
{
    const pg_court *court = trial->court;
    const pg_node *node = &court->target->nodes.at[trial->node];
    const pg_form *form = form_on(trial, pair, PG_TARGET);
    bool inexact = pg_level_error(trial->received.level) > 0 || trial->epsilon > 1e-4F;
    bool discrete = is_discrete(form) || (form->kind == PG_SCALAR &&
                                          value_on(trial, pair, PG_TARGET)->stat_types[0] != PG_STAT_FLOAT);

    if (pair->differences & PG_DIFFERS_IN_FINITENESS) {
        if (isfinite(trial->received.level.bulk))
            raise_finding(trial, pair, PG_ERROR, PG_FINDING_NON_FINITE, INFINITY);
    } else if (pg_value_has_nan(value_on(trial, pair, PG_TARGET))) {
        if (!trial->inputs_are_non_finite) /* in both runs: no fault of the port, but it hides all that
                                              follows */
            raise_finding(trial, pair, PG_WARNING, PG_FINDING_NON_FINITE, INFINITY);
    } else if (differs_in_size(trial, pair)) {
        if (trial->inputs_differ_in_size && outweighs_rerouting(trial, pair, measured))
            raise_finding(trial, pair, PG_ERROR, PG_FINDING_ERROR_JUMPS, excess);
        else if (trial->inputs_differ_in_size && trial->received.cause != PG_NONE)
            raise_finding(trial, pair, PG_INHERITED, PG_FINDING_INHERITED, 0);
        else
            try_discrete(trial, pair, PG_FINDING_SHAPE_DIFFERS,
                         follows_a_choice(trial) || (trial->traits & PG_OP_CHOOSES && inexact));
    } else if (discrete && (pair->differences & PG_DIFFERS_IN_VALUE ||
                            pg_excess(measured, pg_allowed_level(trial, pg_noise_floor(0, form->elements))) >=
                                pg_warning_excess)) {
        try_discrete(trial, pair, PG_FINDING_ERROR_JUMPS, follows_a_choice(trial) || inexact);
    } else if (pair->differences & PG_DIFFERS_IN_SHAPE && pg_is_same_call(court->comparison, trial->match) &&
               node->direction == PG_FORWARD && !trial->inputs_differ_in_size) {
        raise_finding(trial, pair, PG_ERROR, PG_FINDING_SHAPE_DIFFERS, INFINITY);
    } else if (excess >= pg_warning_excess) {
        if (follows_a_choice(trial) && takes_indices(trial) && !outweighs_rerouting(trial, pair, measured))
            try_discrete(trial, pair, PG_FINDING_ERROR_JUMPS, true);
        else if (node->direction == PG_BACKWARD && trial->traits & PG_OP_GATES &&
                 pg_flips_explain(measured, trial->received.level, trial->epsilon, form->elements))
            raise_finding(trial, pair, PG_WARNING, PG_FINDING_CHOICE_FLIPS, excess);
        else
            raise_finding(trial, pair, state_for(excess), PG_FINDING_ERROR_JUMPS, excess);
    } else if (has_crept_up(trial, pair, measured)) {
        raise_finding(trial, pair, PG_ERROR, PG_FINDING_DRIFT, INFINITY);
    } else if (pair->differences & PG_DIFFERS_IN_CHECKSUM && !(pair->differences & PG_DIFFERS_IN_DTYPE) &&
               !trial->inputs_differ_in_bits && trial->received.cause == PG_NONE &&
               !trial->allowance.tolerance) {
        raise_finding(trial, pair, PG_ERROR, PG_FINDING_CHECKSUM_DIFFERS, excess);
    }
}

/* dim=-1 against dim=3, or inplace=True: another way to say the same, if the results agree. */
static bool may_mean_the_same(const pg_trial *trial, const pg_slot_pair *pair)
{
    static const char *const neutral[] = {"inplace",   "async_op", "non_blocking", "foreach", "group",
                                          "use_cache", NULL};
    const pg_graph *graph = trial->court->target;
    const pg_value *a = value_on(trial, pair, PG_TARGET), *b = value_on(trial, pair, PG_GOLDEN);

    return pg_view_among(pg_graph_string(graph, graph->slots.at[pair->slot[PG_TARGET]].key), neutral) ||
           !pg_is_same_call(trial->court->comparison, trial->match) || trial->traits & PG_OP_MOVES ||
           a->extra ||
           (a->stat_types[0] == PG_STAT_INTEGER && b->stat_types[0] == PG_STAT_INTEGER &&
            (a->stats[0] < 0) != (b->stats[0] < 0));
}

static void try_scalar(pg_trial *trial, const pg_slot_pair *pair, bool results_agree)
{
    enum { TYPED_BY_HAND = 8 }; /* characters */
    const pg_court *court = trial->court;
    const pg_value *a = value_on(trial, pair, PG_TARGET), *b = value_on(trial, pair, PG_GOLDEN);
    bool is_float = a->stat_types[0] && b->stat_types[0] &&
                    (a->stat_types[0] == PG_STAT_FLOAT || b->stat_types[0] == PG_STAT_FLOAT);

    if (is_float) { /* one with many digits may be computed from the data, as a clipping factor is */
        bool computed = pg_graph_string(court->target, a->text).size > TYPED_BY_HAND &&
                        pg_graph_string(court->golden, b->text).size > TYPED_BY_HAND;
        pg_subject subject = {court->target, pair->slot[PG_TARGET], trial->node, 0,
                              computed ? trial->epsilon : 0};
        pg_level expected =
            pg_expected_level(&subject, computed ? trial->ambience->peak.level : (pg_level){0});

        if (pair->error / pg_allowed_level(trial, expected).bulk < pg_warning_excess)
            return;
    }
    if (results_agree && !is_float && may_mean_the_same(trial, pair))
        return;
    if (!is_float && a->stat_types[0] &&
        (trial->ambience->discrete_cause != PG_NONE || follows_a_choice(trial)) &&
        trial->ambience->discrete_cause != trial->node) {
        try_discrete(trial, pair, PG_FINDING_SCALAR_DIFFERS, true);
        return;
    }
    /* The argument explains a jump or another shape better than the kernel does. */
    if (trial->verdict->finding == PG_FINDING_ERROR_JUMPS ||
        trial->verdict->finding == PG_FINDING_SHAPE_DIFFERS)
        trial->state = PG_PASS;
    raise_finding(trial, pair, PG_ERROR, PG_FINDING_SCALAR_DIFFERS, INFINITY);
}

/* Each pair of float types is reported once, where it first appears. */
static void try_dtype(pg_trial *trial, const pg_slot_pair *pair)
{
    pg_dtype a = form_on(trial, pair, PG_TARGET)->dtype, b = form_on(trial, pair, PG_GOLDEN)->dtype;
    uint64_t bit = 1ULL << (a % 8 * 8 + b % 8);

    if (PG_MAX(a, b) <= PG_DTYPE_INTEGER || trial->court->dtypes_reported & bit || trial->state >= PG_WARNING)
        return;
    trial->court->dtypes_reported |= bit;
    raise_finding(trial, pair, PG_WARNING, PG_FINDING_DTYPE_DIFFERS, 0);
}

void pg_try_details(pg_trial *trial, const pg_slot_pair *pair, pg_outcome outcome)
{
    const pg_comparison *comparison = trial->court->comparison;
    pg_side side = pair->slot[PG_TARGET] != PG_NONE ? PG_TARGET : PG_GOLDEN;
    const pg_form *form = form_on(trial, pair, side);
    const pg_slot *slot = &comparison->graph[side]->slots.at[pair->slot[side]];
    bool alone = pair->slot[pg_other_side(side)] == PG_NONE;
    bool gives_nothing = slot->role == PG_OUTPUT && outcome == PG_RESULTS_UNMEASURED &&
                         comparison->graph[side]->nodes.at[slot->node].direction == PG_FORWARD;

    if (alone ||
        (pair->differences & PG_DIFFERS_IN_VALUE && form->kind != form_on(trial, pair, PG_GOLDEN)->kind)) {
        /* Checkpointing stops a recomputation as soon as it has what backward needs. */
        if ((!alone || form->kind != PG_NULL) && trial->match->rule != PG_RULE_RECOMPUTED &&
            pg_is_same_call(comparison, trial->match) &&
            !(form->kind == PG_SCALAR && pg_has_merged_side(comparison)))
            raise_finding(trial, pair, gives_nothing ? PG_ERROR : PG_WARNING, PG_FINDING_SURPLUS_SLOT, 0);
    } else if (form->kind == PG_SCALAR) {
        if (pair->differences & PG_DIFFERS_IN_VALUE && slot->role != PG_OUTPUT)
            try_scalar(trial, pair, outcome == PG_RESULTS_AGREE);
    } else if (pair->differences & PG_DIFFERS_IN_DTYPE) {
        try_dtype(trial, pair);
    } else if (pair->differences & PG_DIFFERS_IN_REQUIRES_GRAD && slot->role == PG_PARAMETER) {
        /* Activations differ in this whenever one side recomputes them. */
        raise_finding(trial, pair, PG_ERROR, PG_FINDING_REQUIRES_GRAD, 0);
    }
}
