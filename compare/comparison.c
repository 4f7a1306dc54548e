#include "compare/comparison.h"

#include "builder/ops.h"
#include "builder/tensor.h"
#include "compare/links.h"

const char *const pg_side_names[] = {"target", "golden"};
const char *const pg_state_names[] = {"pass", "inherited", "warning", "error", "unmatched", "not compared"};
const char *const pg_finding_names[] = {NULL,
                                        "error-jumps",
                                        "non-finite",
                                        "input-differs",
                                        "weight-differs",
                                        "scalar-differs",
                                        "shape-differs",
                                        "dtype-differs",
                                        "choice-flips",
                                        "gap",
                                        "surplus-slot",
                                        "checksum-differs",
                                        "requires-grad",
                                        "inherited",
                                        "ignored",
                                        "no-data",
                                        "drift",
                                        "transfer-differs",
                                        "replicas-disagree",
                                        "overflow",
                                        "format-differs",
                                        "sum-differs"};
const char *const pg_rule_names[] = {
    "same-name", "call-order", "same-place",   "same-weights", "same-inputs",          "same-shapes",
    "same-op",   "fused",      "forward-twin", "recomputed",   "same-members",         "layer-mapping",
    "manual",    "stored",     "renumbered",   "original-ops", "original-ops-inferred"};

pg_comparison *pg_comparison_new(pg_graph *target, pg_graph *golden)
{
    pg_comparison *comparison = pg_alloc(1, sizeof *comparison);

    comparison->graph[PG_TARGET] = target;
    comparison->graph[PG_GOLDEN] = golden;
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++) {
        PG_FILL(comparison->standing[side], comparison->graph[side]->nodes.count);
        PG_EACH (standing, comparison->standing[side])
            standing->match = PG_NONE;
    }
    return comparison;
}

void pg_comparison_free(pg_comparison *comparison)
{
    if (!comparison)
        return;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        if (!comparison->borrows_graphs)
            pg_graph_free(comparison->graph[side]);
        free(comparison->standing[side].at);
    }
    if (!comparison->borrows_graphs)
        pg_links_free(comparison->links);
    void *arrays[] = {comparison->tensors.at,
                      comparison->dump_stamps.at,
                      comparison->used_overrides.at,
                      comparison->matches.at,
                      comparison->members.at,
                      comparison->pairs.at,
                      comparison->verdicts.at,
                      comparison->suspects.at,
                      comparison->repeats.at,
                      comparison->allowances.at,
                      comparison};
    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        free(arrays[i]);
}

static bool side_is_sound(const pg_comparison *comparison, pg_side side)
{
    const pg_graph *graph = comparison->graph[side];

    if (!graph)
        return !comparison->standing[side].count && !comparison->matches.count && !comparison->pairs.count &&
               !comparison->tensors.count;
    bool sound = comparison->standing[side].count == graph->nodes.count;
    PG_EACH (standing, comparison->standing[side])
        sound &= pg_is_id_or_none(standing->match, comparison->matches.count) &&
                 standing->state < PG_STATE_COUNT && standing->worst < PG_STATE_COUNT;
    PG_EACH (match, comparison->matches) {
        pg_span members = match->members[side];

        sound &= members.count && pg_span_fits(members, comparison->members.count) &&
                 match->rule < PG_RULE_COUNT && pg_span_fits(match->pairs, comparison->pairs.count) &&
                 match->boundary[side] < graph->nodes.count;
        for (uint32_t i = 0; sound && i < members.count; i++)
            sound = comparison->members.at[members.first + i] < graph->nodes.count;
    }
    PG_EACH (pair, comparison->pairs)
        sound &= pg_is_id_or_none(pair->slot[side], graph->slots.count) && pair->stat < PG_STAT_COUNT &&
                 (pair->slot[PG_TARGET] != PG_NONE || pair->slot[PG_GOLDEN] != PG_NONE);
    PG_EACH (pair, comparison->tensors)
        sound &= pair->slot[side] < graph->slots.count && pair->outcome < PG_TENSOR_OUTCOME_COUNT &&
                 pair->faults[side] < PG_FILE_FAULT_COUNT;
    return sound;
}

bool pg_comparison_restore(pg_comparison *comparison)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    uint32_t nodes = target->nodes.count;
    uint32_t subjects = comparison->graph[PG_GOLDEN] ? comparison->pairs.count : target->slots.count;
    bool sound = side_is_sound(comparison, PG_TARGET) && side_is_sound(comparison, PG_GOLDEN) &&
                 comparison->verdicts.count == nodes &&
                 (!comparison->allowances.count || comparison->allowances.count == nodes);

    PG_EACH (verdict, comparison->verdicts)
        sound &= pg_is_id_or_none(verdict->pair, subjects) && pg_is_id_or_none(verdict->upstream, nodes) &&
                 pg_is_id_or_none(verdict->cause, nodes) && verdict->finding < PG_FINDING_COUNT;
    PG_EACH (suspect, comparison->suspects)
        sound &= suspect->node < nodes && pg_span_fits(suspect->repeats, comparison->repeats.count) &&
                 pg_is_id_or_none(suspect->last_consequence, nodes);
    PG_EACH (repeat, comparison->repeats)
        sound &= *repeat < nodes;
    return sound;
}

bool pg_is_same_call(const pg_comparison *comparison, const pg_match *match)
{
    const pg_graph *a = comparison->graph[PG_TARGET], *b = comparison->graph[PG_GOLDEN];
    uint32_t target = match->boundary[PG_TARGET], golden = match->boundary[PG_GOLDEN];

    return !pg_match_is_by_originals(match) &&
           !(pg_match_is_group(match) && a->nodes.at[target].kind == PG_API) &&
           pg_view_equal(pg_node_op(a, target), pg_node_op(b, golden)) &&
           pg_view_equal(pg_graph_string(a, a->header.framework), pg_graph_string(b, b->header.framework));
}

bool pg_takes_unseen_indices(const pg_comparison *comparison, uint32_t node)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    if (graph->header.basis != PG_BY_STATISTICS || graph->nodes.at[node].direction != PG_FORWARD)
        return false;
    PG_EACH_SLOT (slot, graph, node) {
        uint32_t producer = graph->slots.at[slot].producer;

        if (pg_slot_is_result(graph, slot) || pg_slot_form(graph, slot)->dtype != PG_DTYPE_INTEGER ||
            pg_slot_form(graph, slot)->elements <= 2 ||
            pg_slot_value(graph, slot)->stat_types[PG_MEAN] != PG_STAT_NULL)
            continue;
        if (producer == PG_NONE ||
            pg_op_traits(pg_node_op(graph, graph->slots.at[producer].node)) & PG_OP_MOVES)
            return true;
    }
    return false;
}

int pg_tensor_pair_order(const void *first, const void *second)
{
    const uint32_t *a = first, *b = second; /* a pg_tensor_pair begins with its slots */
    pg_side side = a[PG_TARGET] != b[PG_TARGET] ? PG_TARGET : PG_GOLDEN;

    return (a[side] > b[side]) - (a[side] < b[side]);
}

const pg_tensor_pair *pg_find_tensor_pair(const pg_comparison *comparison,
                                          const uint32_t slots[PG_SIDE_COUNT])
{
    return comparison->tensors.count ? bsearch(slots, comparison->tensors.at, comparison->tensors.count,
                                               sizeof(pg_tensor_pair), pg_tensor_pair_order)
                                     : NULL;
}
