/* One run alone: a suspect is where a NaN or an Inf first appears. Masks and uninitialised buffers do not
 * count. */
#include <math.h>

#include "builder/ops.h"
#include "compare/judge.h"
#include "compare/metrics.h"

struct watch {
    pg_comparison *comparison;
    const pg_graph *graph;
    uint32_t *traits;
    bool *garbage;       /* by value: an uninitialised buffer held this */
    uint32_t latest_bad; /* the last node that gave or took a NaN or Inf */
};

static bool is_non_finite(const pg_value *value)
{
    return !isfinite(value->stats[PG_MAXIMUM]) || !isfinite(value->stats[PG_MINIMUM]);
}

static bool holds_only_minus_infinity(const pg_value *value)
{
    return value->stats[PG_MINIMUM] == -INFINITY && value->stats[PG_MAXIMUM] < INFINITY;
}

struct sighting {
    uint32_t input, result; /* the first bad slot of each kind */
    bool takes_a_mask, takes_garbage, has_numbers;
};

static struct sighting look_at(struct watch *watch, uint32_t node)
{
    const pg_graph *graph = watch->graph;
    uint32_t traits = watch->traits[graph->nodes.at[node].stem];
    struct sighting seen = {PG_NONE, PG_NONE, traits & PG_OP_FILLS || graph->nodes.at[node].children.count};

    PG_EACH_SLOT (slot, graph, node) {
        const pg_value *value = pg_slot_value(graph, slot);
        bool is_result = pg_slot_is_result(graph, slot),
             *garbage = &watch->garbage[graph->slots.at[slot].value];
        uint32_t producer = graph->slots.at[slot].producer;

        seen.has_numbers |= value->stat_types[PG_MAXIMUM] != PG_STAT_NULL;
        if (!is_non_finite(value)) {
            seen.takes_a_mask |= !is_result && pg_value_is_masked(value);
        } else if (pg_slot_is_excused(graph, slot, traits) ||
                   (is_result && seen.takes_garbage && traits & (PG_OP_MOVES | PG_OP_WRITES_PART))) {
            *garbage |= is_result;
        } else if (is_result) {
            if (seen.result == PG_NONE && !(seen.takes_a_mask && holds_only_minus_infinity(value)) &&
                !(*garbage && graph->nodes.at[node].children.count) &&
                !(traits & PG_OP_FILLS && !pg_value_has_nan(value) && !seen.takes_garbage &&
                  seen.input == PG_NONE))
                seen.result = slot;
        } else if (*garbage) {
            seen.takes_garbage = true;
        } else if (!pg_slot_is_tensor(graph, slot) ||
                   (holds_only_minus_infinity(value) &&
                    (producer == PG_NONE ||
                     watch->comparison->verdicts.at[graph->slots.at[producer].node].cause == PG_NONE))) {
            seen.takes_a_mask = true;
        } else if (seen.input == PG_NONE) {
            seen.input = slot;
        }
    }
    return seen;
}

/* In a merged graph the sender is another node of the same graph. */
static bool talks_within_merge(const pg_graph *graph, uint32_t node)
{
    return pg_graph_is_merged(graph) &&
           pg_is_communication(pg_graph_string(graph, pg_node_stem(graph, node)->name));
}

/* The node that a NaN or Inf reached this one from, or PG_NONE. */
static uint32_t find_upstream(const struct watch *watch, uint32_t id, uint32_t bad_input)
{
    const pg_graph *graph = watch->graph;
    const pg_node *node = &graph->nodes.at[id];
    const pg_verdict *verdicts = watch->comparison->verdicts.at;

    PG_EACH_CHILD (child, graph, id)
        if (verdicts[*child].cause != PG_NONE)
            return *child;
    if (bad_input != PG_NONE) {
        uint32_t producer = graph->slots.at[bad_input].producer;

        return producer != PG_NONE && verdicts[graph->slots.at[producer].node].cause != PG_NONE
                   ? graph->slots.at[producer].node
                   : watch->latest_bad;
    }
    if (node->kind == PG_GRADIENTS || talks_within_merge(graph, id))
        return watch->latest_bad;
    return node->direction == PG_BACKWARD && node->twin != PG_NONE && verdicts[node->twin].cause != PG_NONE
               ? node->twin
               : PG_NONE;
}

static void judge_node(struct watch *watch, uint32_t node)
{
    struct sighting seen = look_at(watch, node);
    pg_verdict *verdict = &watch->comparison->verdicts.at[node];
    uint8_t *state = &watch->comparison->standing[PG_TARGET].at[node].state;

    if (seen.input == PG_NONE && seen.result == PG_NONE) {
        *state = seen.has_numbers ? PG_PASS : PG_NOT_COMPARED;
        verdict->finding = seen.has_numbers ? PG_FINDING_NONE : PG_FINDING_NO_DATA;
        return;
    }
    verdict->pair = seen.input != PG_NONE ? seen.input : seen.result;
    verdict->input_error = seen.input != PG_NONE ? INFINITY : 0;
    verdict->output_error = seen.result != PG_NONE ? INFINITY : 0;
    verdict->upstream = find_upstream(watch, node, seen.input);
    if (verdict->upstream != PG_NONE) {
        *state = PG_INHERITED;
        verdict->finding = PG_FINDING_INHERITED;
        verdict->cause = watch->comparison->verdicts.at[verdict->upstream].cause;
        /* A -inf, as of log(0), is often harmless; not so once it has become a NaN. */
        if (seen.result != PG_NONE && pg_value_has_nan(pg_slot_value(watch->graph, seen.result)))
            watch->comparison->standing[PG_TARGET].at[verdict->cause].state = PG_ERROR;
    } else {
        *state =
            holds_only_minus_infinity(pg_slot_value(watch->graph, verdict->pair)) ? PG_WARNING : PG_ERROR;
        verdict->finding = PG_FINDING_NON_FINITE;
        verdict->excess = INFINITY;
        verdict->cause = node;
    }
    watch->latest_bad = node;
}

void pg_judge_alone(pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    struct watch watch = {comparison, graph, pg_stem_traits(graph),
                          pg_alloc(graph->values.count, sizeof(bool)), PG_NONE};
    pg_ids order = pg_judging_order(graph);

    pg_clear_verdicts(comparison);
    PG_EACH (node, order)
        judge_node(&watch, *node);
    free(order.at);
    free(watch.traits);
    free(watch.garbage);
}

static bool is_unmatched_and_bad(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (comparison->standing[PG_TARGET].at[node].state != PG_UNMATCHED ||
        (comparison->allowances.count && comparison->allowances.at[node].ignored))
        return false;
    PG_EACH_SLOT (slot, graph, node)
        if (pg_slot_is_result(graph, slot) && is_non_finite(pg_slot_value(graph, slot)))
            return !talks_within_merge(graph, node);
    return false;
}

void pg_judge_unmatched(pg_comparison *comparison)
{
    pg_graph *graph = comparison->graph[PG_TARGET];
    pg_comparison *alone = NULL;

    PG_EACH (node, graph->records) {
        if (!is_unmatched_and_bad(comparison, *node))
            continue;
        if (!alone) {
            alone = pg_comparison_new(graph, NULL);
            alone->borrows_graphs = true;
            pg_judge_alone(alone);
        }
        if (alone->standing[PG_TARGET].at[*node].state != PG_ERROR ||
            !pg_slot_is_result(graph, alone->verdicts.at[*node].pair))
            continue;
        comparison->verdicts.at[*node] = alone->verdicts.at[*node];
        comparison->verdicts.at[*node].pair = PG_NONE;
        comparison->standing[PG_TARGET].at[*node].state = PG_ERROR;
    }
    pg_comparison_free(alone);
}
