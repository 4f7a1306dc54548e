/* Walks the target's records in order, carrying each tensor's error along the inferred edges, and puts every
 * matched node on trial: is the error in its results more than its inputs and rounding explain? */
#include "compare/judge.h"

#include <math.h>

#include "base/groups.h"
#include "builder/ops.h"
#include "compare/tensor_words.h"
#include "compare/trial.h"

enum { AMBIENCES = 1024 }; /* micro steps in flight at once */
static const pg_burden no_burden = {{0, 0}, PG_NONE, PG_NONE};

void pg_clear_verdicts(pg_comparison *comparison)
{
    PG_FILL(comparison->verdicts, comparison->graph[PG_TARGET]->nodes.count);
    PG_EACH (verdict, comparison->verdicts)
        verdict->pair = verdict->upstream = verdict->cause = PG_NONE;
    PG_EACH (standing, comparison->standing[PG_TARGET])
        standing->state = PG_NOT_COMPARED;
}

pg_ids pg_judging_order(const pg_graph *graph)
{
    uint32_t *turns = pg_alloc_ids(graph->nodes.count);

    /* Gradients are recorded before the backward call that made them; by older dumpers, during forward. */
    PG_EACH (id, graph->records) {
        const pg_node *node = &graph->nodes.at[*id];
        uint32_t after = node->kind == PG_GRADIENTS ? graph->nodes.at[node->parent].order : node->order;

        if (after == PG_NONE)
            after = node->call == PG_NONE ? graph->records.count - 1 : node->order;
        turns[*id] = 2 * PG_MAX(node->order, after) + (node->kind == PG_GRADIENTS);
    }
    pg_groups ordered = pg_group(graph->records.at, graph->records.count, turns, 2 * graph->records.count);
    free(ordered.starts);
    free(turns);
    return ordered.ids;
}

/* The larger error gives the path; an error with a known cause goes before noise of its own size. */
static void add_burden(pg_burden *sum, pg_burden part)
{
    float own = pg_level_error(sum->level), other = pg_level_error(part.level);
    bool leads = (sum->cause == PG_NONE) == (part.cause == PG_NONE) ? other > own
                 : part.cause != PG_NONE                            ? 2 * other >= own
                                                                    : other > 2 * own;

    if (leads) {
        sum->from = part.from;
        sum->cause = part.cause;
    }
    sum->level = pg_level_max(sum->level, part.level);
}

/* A weight that differs while the result agrees explains nothing that follows, and so must hide nothing. */
static uint32_t cause_after(const pg_court *court, uint32_t node)
{
    uint32_t cause = court->comparison->verdicts.at[node].cause;
    const pg_verdict *verdict = &court->comparison->verdicts.at[cause == PG_NONE ? node : cause];

    return verdict->finding == PG_FINDING_WEIGHT_DIFFERS &&
                   verdict->output_error <= pg_warning_excess * verdict->noise &&
                   court->target->header.basis != PG_BY_CHECKSUM
               ? PG_NONE
               : cause;
}

static pg_burden burden_of_node(const pg_court *court, uint32_t node)
{
    return (pg_burden){court->node_levels[node], node, cause_after(court, node)};
}

static pg_burden burden_of_slot(const pg_court *court, uint32_t slot)
{
    uint32_t node = court->target->slots.at[slot].node;

    return (pg_burden){court->slot_levels[slot], node, cause_after(court, node)};
}

/* What an input is taken to carry before it is measured. */
static pg_burden source_of(const pg_trial *trial, uint32_t slot, bool agrees)
{
    const pg_slot *input = &trial->court->target->slots.at[slot];

    if (input->producer != PG_NONE)
        return burden_of_slot(trial->court, input->producer);
    if (input->role == PG_PARAMETER ||
        (agrees && pg_slot_form(trial->court->target, slot)->dtype >= PG_DTYPE_FLOAT32))
        return no_burden;
    return trial->ambience->recent;
}

/* What reaches a node without being among its slots: the forward tensors that backward has saved, the work of
 * a module's children, the gradient summed so far. */
static void receive_hidden_inputs(pg_trial *trial)
{
    pg_court *court = trial->court;
    const pg_node *node = &court->target->nodes.at[trial->node];

    if (node->direction == PG_BACKWARD) {
        uint32_t forward =
            node->kind == PG_GRADIENTS ? court->target->nodes.at[node->parent].twin : node->twin;
        bool known = forward != PG_NONE && court->target->nodes.at[forward].order != PG_NONE;

        add_burden(&trial->received, known ? burden_of_node(court, forward) : trial->ambience->peak);
    }
    if (node->kind == PG_GRADIENTS) {
        add_burden(&trial->received, trial->ambience->recent);
        add_burden(&trial->received, burden_of_node(court, node->parent));
        if (court->last_gradient[node->stem] != PG_NONE)
            add_burden(&trial->received, burden_of_node(court, court->last_gradient[node->stem]));
        court->last_gradient[node->stem] = trial->node;
    }
    PG_EACH_CHILD (child, court->target, trial->node)
        add_burden(&trial->received, burden_of_node(court, *child));
}

static pg_level measure(pg_court *court, const pg_slot_pair *pair)
{
    return pair->error == 0 ? (pg_level){0} : pg_measure_pair(&court->memo, court->comparison, pair);
}

/* A vector far smaller than the result, as a young bias or a running mean is, can be far off and matter
 * little. */
static float share_in_result(const pg_graph *graph, uint32_t slot)
{
    const pg_form *form = pg_slot_form(graph, slot);

    if (graph->slots.at[slot].producer != PG_NONE || strchr(pg_graph_string(graph, form->shape).at, ','))
        return 1;
    uint32_t result = pg_first_tensor(graph, graph->slots.at[slot].node, true);
    if (result == PG_NONE || pg_slot_form(graph, result)->elements <= form->elements)
        return 1;
    double share = pg_slot_value(graph, slot)->stats[PG_NORM] / pg_slot_value(graph, result)->stats[PG_NORM] *
                   sqrt((double)pg_slot_form(graph, result)->elements / (double)PG_MAX(form->elements, 1));
    return share > 0 && share < 0.1 && pg_slot_form(graph, slot)->dtype >= PG_DTYPE_FLOAT8 ? (float)share * 10
                                                                                           : 1;
}

static void hear_input(pg_trial *trial, const pg_slot_pair *pair)
{
    pg_court *court = trial->court;
    uint32_t slot = pair->slot[PG_TARGET];
    bool paired = pair->slot[PG_GOLDEN] != PG_NONE && !(pair->differences & PG_DIFFERS_IN_VALUE);
    pg_burden source = source_of(trial, slot, pair->measured && pair->error == 0);

    trial->inputs_are_non_finite |= pg_value_has_nan(pg_slot_value(court->target, slot));
    if (paired && (pair->error > 0 || pair->differences & (PG_DIFFERS_IN_SHAPE | PG_DIFFERS_IN_CHECKSUM))) {
        pg_level measured = measure(court, pair);
        uint32_t *blamed_on = &court->blamed_on[court->target->slots.at[slot].value];
        pg_state before = trial->state;
        uint64_t elements = pg_slot_form(court->target, slot)->elements;

        trial->verdict->input_error = fmaxf(trial->verdict->input_error, pair->error);
        trial->inputs_differ_in_size |= pair->differences & PG_DIFFERS_IN_SHAPE;
        trial->inputs_differ_in_bits |= pair->differences & PG_DIFFERS_IN_CHECKSUM;
        if (*blamed_on != PG_NONE) {
            source.from = source.cause = *blamed_on;
        } else {
            pg_try_input(trial, pair, measured, source);
            if (trial->state >= PG_WARNING &&
                (trial->state > before || court->target->slots.at[slot].producer == PG_NONE))
                *blamed_on = trial->node;
        }
        if (court->target->slots.at[slot].producer == PG_NONE && pg_follows_a_gate(trial))
            measured = pg_level_after_flips(measured, trial->epsilon, elements);
        if (pair->differences & PG_DIFFERS_IN_SHAPE)
            measured = pg_level_after_rerouting(measured, elements,
                                                pg_slot_form(court->golden, pair->slot[PG_GOLDEN])->elements);
        source.level =
            pg_level_max(source.level, pg_level_times(measured, share_in_result(court->target, slot)));
    }
    source.level = pg_level_max(source.level, pg_hidden_by_decimals(court->comparison, slot));
    add_burden(&trial->received, source);
}

/* Returns whether the result agrees as far as rounding can tell. */
static bool hear_result(pg_trial *trial, const pg_slot_pair *pair)
{
    pg_court *court = trial->court;
    uint32_t slot = pair->slot[PG_TARGET], producer = court->target->slots.at[slot].producer;
    const pg_node *node = &court->target->nodes.at[trial->node];
    pg_subject subject = {court->target, slot,
                          node->kind == PG_GRADIENTS ? node->parent : court->target->slots.at[slot].node,
                          trial->traits, trial->epsilon};
    uint64_t elements = pg_slot_form(court->target, slot)->elements;
    pg_level measured = measure(court, pair), received = trial->received.level;
    const pg_value *golden = pg_slot_value(court->golden, pair->slot[PG_GOLDEN]);
    float gain = pair->error > 0 ? pg_cancellation_gain(&subject, golden) : 1, excess = 0;

    if (pair->error >= trial->verdict->output_error) {
        trial->verdict->output_error = pair->error;
        trial->verdict->noise = pg_level_error(
            pg_allowed_level(trial, pg_level_times(pg_noise_floor(trial->epsilon, elements), gain)));
    }
    if (trial->traits & PG_OP_NORMALISES_STEPS) /* noise flips the sign of the gradients nearest to 0 */
        received.extreme = fmaxf(received.extreme, sqrtf(received.extreme));
    if (trial->traits & PG_OP_COMMUNICATES) /* the other ranks' rounding is no finding */
        received = pg_level_max(received, (pg_level){trial->epsilon / 2, 6 * trial->epsilon});
    if (producer != PG_NONE) /* only handed on */
        received = pg_level_max(received, court->slot_levels[producer]);
    if (pg_level_error(measured) > 0)
        excess = pg_excess(
            measured,
            pg_allowed_level(trial, pg_level_times(pg_expected_level(&subject, received),
                                                   gain * pg_room_for(trial, trial->received.cause))));
    if (pair->error > 0 || pair->differences || !pair->measured)
        pg_try_result(trial, pair, measured, excess);
    if (node->direction == PG_BACKWARD && trial->traits & PG_OP_GATES && producer == PG_NONE)
        measured = pg_level_after_flips(measured, trial->epsilon, elements);
    if (producer == PG_NONE && pg_level_error(pg_level_max(measured, received)) > 0) {
        pg_level latent = pg_latent_level(&subject, golden, received);

        measured = pg_level_max(measured, latent);
        court->node_levels[trial->node] = pg_level_max(court->node_levels[trial->node], latent);
    }
    court->slot_levels[slot] = pg_carried_level(
        measured, producer == PG_NONE ? received : court->slot_levels[producer], trial->epsilon);
    /* What is left after terms cancel is all noise, and says nothing of other tensors. */
    if (gain < 4)
        court->node_levels[trial->node] =
            pg_level_max(court->node_levels[trial->node], court->slot_levels[slot]);
    return !(pair->differences & PG_DIFFERS_IN_SHAPE) && !(excess >= pg_warning_excess);
}

static float narrowest_epsilon(const pg_court *court, uint32_t node)
{
    const pg_match *match = pg_match_of(court->comparison, PG_TARGET, node);
    pg_dtype narrowest = PG_DTYPE_FLOAT32;

    for (uint32_t i = 0; match && i < match->pairs.count; i++) {
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            uint32_t slot = court->comparison->pairs.at[match->pairs.first + i].slot[side];
            pg_dtype dtype =
                slot == PG_NONE ? narrowest : pg_slot_form(court->comparison->graph[side], slot)->dtype;

            narrowest = dtype >= PG_DTYPE_FLOAT8 && dtype < narrowest ? dtype : narrowest;
        }
    }
    /* Under autocast, a float32 gradient comes of half-precision work. */
    return court->target->nodes.at[node].kind == PG_GRADIENTS
               ? fmaxf(pg_dtype_epsilon(narrowest),
                       narrowest_epsilon(court, court->target->nodes.at[node].parent))
               : pg_dtype_epsilon(narrowest);
}

struct evidence {
    bool has_results, results_measured, inputs_measured, any_tensors, any_excused, results_agree;
};

static struct evidence hear_pairs(pg_trial *trial)
{
    pg_court *court = trial->court;
    const pg_slot_pair *pairs = court->comparison->pairs.at + trial->match->pairs.first;
    uint32_t count = trial->match->pairs.count;
    struct evidence evidence = {.results_agree = true};
    bool has_details = false;

    trial->epsilon = narrowest_epsilon(court, trial->node);
    for (const pg_slot_pair *pair = pairs; pair < pairs + count; pair++) {
        pg_side side = pair->slot[PG_TARGET] != PG_NONE ? PG_TARGET : PG_GOLDEN;
        const pg_graph *graph = court->comparison->graph[side];
        bool is_result = pg_slot_is_result(graph, pair->slot[side]),
             is_tensor = pg_slot_is_tensor(graph, pair->slot[side]);
        bool paired = pair->slot[pg_other_side(side)] != PG_NONE;

        if (pg_is_excused(trial, pair)) {
            evidence.any_excused |= is_result;
            continue;
        }
        has_details |= !paired || pair->differences;
        evidence.any_tensors |= is_tensor;
        if (!is_result) {
            evidence.inputs_measured |= is_tensor && pair->measured;
            if (is_tensor && side == PG_TARGET)
                hear_input(trial, pair);
        } else if (pg_slot_form(graph, pair->slot[side])->kind != PG_NULL || pair->differences) {
            evidence.has_results = true;
            evidence.results_measured |= pair->measured;
            if (paired && (pair->measured || !(pair->differences & PG_DIFFERS_IN_VALUE)))
                evidence.results_agree &= hear_result(trial, pair);
            else if (side == PG_TARGET)
                court->slot_levels[pair->slot[side]] = trial->received.level;
        }
    }
    has_details &= court->golden->nodes.at[trial->match->boundary[PG_GOLDEN]].order != PG_NONE;
    for (const pg_slot_pair *pair = pairs; has_details && pair < pairs + count; pair++)
        if (!pg_is_excused(trial, pair))
            pg_try_details(trial, pair,
                           !evidence.results_agree                              ? PG_RESULTS_DIFFER
                           : evidence.has_results && !evidence.results_measured ? PG_RESULTS_UNMEASURED
                                                                                : PG_RESULTS_AGREE);
    return evidence;
}

static bool is_a_cause(const pg_trial *trial)
{
    pg_finding finding = trial->verdict->finding;

    return trial->state >= PG_WARNING && finding != PG_FINDING_DTYPE_DIFFERS &&
           finding != PG_FINDING_SURPLUS_SLOT && finding != PG_FINDING_REQUIRES_GRAD;
}

/* The gradients of a fused backward cannot be told from the partial ones of the run that it replaces, so its
 * error first shows where they are read. It is still the one to blame. */
static void shift_blame_to_fused_producer(pg_trial *trial)
{
    pg_comparison *comparison = trial->court->comparison;
    const pg_graph *graph = trial->court->target;
    uint32_t slot = comparison->pairs.at[trial->verdict->pair].slot[PG_TARGET],
             producer = graph->slots.at[slot].producer;
    const pg_match *match =
        producer == PG_NONE ? NULL : pg_match_of(comparison, PG_TARGET, graph->slots.at[producer].node);

    if (!match || match == trial->match || pg_is_same_call(comparison, match) ||
        graph->nodes.at[match->boundary[PG_TARGET]].direction != PG_BACKWARD ||
        comparison->verdicts.at[match->boundary[PG_TARGET]].finding == PG_FINDING_IGNORED)
        return;
    uint32_t fused = match->boundary[PG_TARGET];
    pg_verdict *verdict = &comparison->verdicts.at[fused];
    if (comparison->standing[PG_TARGET].at[fused].state != PG_ERROR) {
        *verdict = (pg_verdict){
            verdict->input_error, trial->verdict->input_error, verdict->noise, trial->verdict->excess,
            trial->verdict->pair, verdict->upstream,           fused,          PG_FINDING_GAP};
        comparison->standing[PG_TARGET].at[fused].state = (uint8_t)trial->state;
    }
    trial->court->blamed_on[graph->slots.at[slot].value] = trial->received.from = trial->received.cause =
        fused;
    trial->state = PG_INHERITED;
}

static void reach_verdict(pg_trial *trial, struct evidence evidence)
{
    pg_verdict *verdict = trial->verdict;
    const pg_court *court = trial->court;
    float floor = pg_level_error(pg_allowed_level(trial, pg_noise_floor(trial->epsilon, 1)));
    bool recorded = court->golden->nodes.at[trial->match->boundary[PG_GOLDEN]].order != PG_NONE;
    bool compared = recorded && !pg_first_unreadable(court->comparison, trial->match) &&
                    (evidence.has_results ? evidence.results_measured
                                          : evidence.inputs_measured || !evidence.any_tensors);
    bool differs = fmaxf(verdict->input_error, verdict->output_error) > floor ||
                   trial->inputs_differ_in_size || trial->inputs_differ_in_bits;

    if (verdict->finding == PG_FINDING_GAP)
        shift_blame_to_fused_producer(trial);
    if (trial->state < PG_WARNING && trial->received.cause != PG_NONE &&
        (differs || trial->state == PG_INHERITED)) {
        trial->state = PG_INHERITED;
        verdict->finding = PG_FINDING_INHERITED;
    } else if (trial->state < PG_WARNING) {
        bool ignored = evidence.any_excused && !evidence.has_results;

        trial->state = compared && !ignored ? PG_PASS : PG_NOT_COMPARED;
        verdict->finding = ignored ? PG_FINDING_IGNORED : compared ? PG_FINDING_NONE : PG_FINDING_NO_DATA;
    }
    verdict->cause = is_a_cause(trial) ? trial->node : trial->received.cause;
    if (verdict->finding == PG_FINDING_GAP && trial->received.from == PG_NONE)
        trial->received.from = trial->ambience->latest;
    if (trial->state == PG_PASS && pg_level_error(court->node_levels[trial->node]) <= floor)
        verdict->cause = PG_NONE; /* the error has died out */
    if (trial->allowance.ignored) {
        trial->state = PG_NOT_COMPARED;
        verdict->finding = PG_FINDING_IGNORED;
    }
}

/* A node without a partner hands on what it receives. */
static void pass_through(pg_trial *trial)
{
    pg_court *court = trial->court;

    add_burden(&trial->received, trial->ambience->recent);

    PG_EACH_SLOT (slot, court->target, trial->node) {
        if (pg_slot_is_result(court->target, slot))
            court->slot_levels[slot] = trial->received.level;
        else if (pg_slot_is_tensor(court->target, slot))
            add_burden(&trial->received, source_of(trial, slot, false));
    }
    trial->verdict->cause = trial->received.cause;
}

static void note_choice(const pg_trial *trial)
{
    const pg_graph *graph = trial->court->target;
    bool takes_floats = false, gives_indices = false;

    PG_EACH_SLOT (slot, graph, trial->node) {
        pg_dtype dtype = pg_slot_form(graph, slot)->dtype;

        if (pg_slot_is_result(graph, slot))
            gives_indices |= dtype == PG_DTYPE_INTEGER || dtype == PG_DTYPE_BOOL;
        else
            takes_floats |= dtype >= PG_DTYPE_FLOAT8 && pg_slot_form(graph, slot)->elements > 1;
    }
    if (takes_floats && gives_indices &&
        (pg_level_error(trial->received.level) > 0 || trial->epsilon > 1e-4F))
        trial->court
            ->chooser[pg_node_owner(graph, trial->node) == PG_NONE ? PG_ROOT
                                                                   : pg_node_owner(graph, trial->node)] =
            trial->node;
}

static void update_ambience(const pg_trial *trial)
{
    const pg_node *node = &trial->court->target->nodes.at[trial->node];
    pg_ambience *ambience = trial->ambience;
    pg_burden own = burden_of_node(trial->court, trial->node);

    ambience->is_half_precision |= trial->epsilon > pg_dtype_epsilon(PG_DTYPE_FLOAT32);
    ambience->has_seen_backward |= node->direction == PG_BACKWARD;
    if (node->direction == PG_BACKWARD && trial->traits & PG_OP_GATES)
        ambience->latest_gate = node->order;
    if (node->direction != PG_BACKWARD && trial->traits & PG_OP_CHOOSES)
        note_choice(trial);
    if (node->kind == PG_GRADIENTS || node->children.count)
        return;
    ambience->recent.level = pg_carried_level((pg_level){0}, ambience->recent.level, 0);
    add_burden(&ambience->recent, own);
    add_burden(&ambience->peak, own);
    PG_EACH_SLOT (slot, trial->court->target, trial->node)
        if (pg_slot_is_result(trial->court->target, slot) &&
            pg_slot_form(trial->court->target, slot)->dtype >= PG_DTYPE_FLOAT8)
            ambience->latest = trial->node;
}

static void judge_node(pg_court *court, uint32_t id)
{
    pg_comparison *comparison = court->comparison;
    const pg_node *node = &court->target->nodes.at[id];
    pg_trial trial = {court,
                      id,
                      court->traits[node->stem],
                      pg_match_of(comparison, PG_TARGET, id),
                      &court->ambiences[node->micro_step % AMBIENCES],
                      .received = no_burden,
                      .verdict = &comparison->verdicts.at[id]};

    if (comparison->allowances.count)
        trial.allowance = comparison->allowances.at[id];
    receive_hidden_inputs(&trial);
    if (trial.match && trial.match->boundary[PG_TARGET] == id) {
        reach_verdict(&trial, hear_pairs(&trial));
        comparison->standing[PG_TARGET].at[id].state = (uint8_t)trial.state;
    } else {
        pass_through(&trial);
        court->node_levels[id] = trial.received.level;
    }
    trial.verdict->upstream = trial.received.from == id ? PG_NONE : trial.received.from;
    update_ambience(&trial);
    court->node_levels[id] = pg_level_max(court->node_levels[id], trial.received.level);
}

/* Nodes without a record of their own, and the members of groups. */
static void judge_the_rest(pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const pg_match *match = pg_match_of(comparison, PG_TARGET, node);
        pg_standing *standing = &comparison->standing[PG_TARGET].at[node];
        pg_verdict *verdict = &comparison->verdicts.at[node];

        if (!match) {
            standing->state = PG_UNMATCHED;
        } else if (graph->header.basis == PG_BY_STRUCTURE) {
            standing->state = PG_PASS;
        } else if (graph->nodes.at[match->boundary[PG_TARGET]].order == PG_NONE) {
            verdict->finding = PG_FINDING_NO_DATA;
        } else if (match->boundary[PG_TARGET] != node) {
            *verdict = comparison->verdicts.at[match->boundary[PG_TARGET]];
            standing->state = comparison->standing[PG_TARGET].at[match->boundary[PG_TARGET]].state;
        }
    }
}

void pg_judge(pg_comparison *comparison)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    pg_court court = {
        .comparison = comparison,
        .target = target,
        .golden = comparison->graph[PG_GOLDEN],
        .traits = pg_stem_traits(target),
        .slot_levels = pg_alloc(target->slots.count, sizeof(pg_level)),
        .node_levels = pg_alloc(target->nodes.count, sizeof(pg_level)),
        .blamed_on = pg_alloc_ids(target->values.count),
        .chooser = pg_alloc_ids(target->nodes.count),
        .last_gradient = pg_alloc_ids(target->stems.count),
        .ambiences = pg_alloc(AMBIENCES, sizeof(pg_ambience)),
    };
    pg_ids order = pg_judging_order(target);

    for (int i = 0; i < AMBIENCES; i++)
        court.ambiences[i] = (pg_ambience){no_burden, no_burden, PG_NONE, PG_NONE, PG_NONE};
    pg_clear_verdicts(comparison);
    PG_EACH (node, order)
        judge_node(&court, *node);
    judge_the_rest(comparison);
    pg_judge_unmatched(comparison);
    if (pg_graph_is_merged(target))
        pg_judge_sums(comparison);
    void *arrays[] = {court.traits,  court.slot_levels,   court.node_levels, court.blamed_on,
                      court.chooser, court.last_gradient, court.ambiences,   order.at};
    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        free(arrays[i]);
    pg_map_free(&court.garbage);
}
