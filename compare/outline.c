#include "compare/outline.h"

#include <math.h>

#include "builder/ops.h"
#include "compare/matcher.h"

static uint64_t hash_of(pg_view text)
{
    return pg_hash(text.at, text.size);
}

/* The slot that a suspect's finding is about, on the target side; else PG_NONE. */
static uint32_t blamed_slot(const pg_comparison *comparison, uint32_t node)
{
    pg_state state = comparison->standing[PG_TARGET].at[node].state;
    const pg_verdict *verdict = &comparison->verdicts.at[node];

    if ((state != PG_WARNING && state != PG_ERROR) || verdict->cause != node || verdict->pair == PG_NONE)
        return PG_NONE;
    return comparison->graph[PG_GOLDEN] ? comparison->pairs.at[verdict->pair].slot[PG_TARGET] : verdict->pair;
}

static uint64_t payload_key(const pg_graph *graph, uint32_t slot)
{
    if (slot == PG_NONE || !pg_slot_value(graph, slot)->stat_types[PG_MAXIMUM])
        return 0;
    const pg_value *value = pg_slot_value(graph, slot);
    /* Adding 0 makes -0 and 0 one number. */
    double extremes[] = {value->stats[PG_MAXIMUM] + 0.0, value->stats[PG_MINIMUM] + 0.0};
    return pg_mix(pg_value_has_nan(value) ? 1 : pg_hash(extremes, sizeof extremes),
                  pg_slot_form(graph, slot)->elements);
}

static void add_verdict(pg_outlined_exchange *end, const pg_comparison *comparison)
{
    uint32_t node = end->exchange.node, blamed = blamed_slot(comparison, node);
    const pg_verdict *verdict = &comparison->verdicts.at[node];
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);

    end->is_arrival = blamed != PG_NONE && pg_slot_is_result(comparison->graph[PG_TARGET], blamed) &&
                      (end->exchange.role != PG_SENDS || !end->exchange.is_transfer);
    end->state = end->is_arrival ? PG_INHERITED : end->state;
    end->sent_error = verdict->input_error;
    end->arrived_error = verdict->output_error;
    end->sends_a_fault =
        verdict->cause != PG_NONE &&
        (verdict->cause != node || !end->is_arrival ||
         (verdict->upstream != PG_NONE && comparison->verdicts.at[verdict->upstream].cause != PG_NONE));
    /* Another size, other indices or other bits have no measure, but explain the like at the far end. */
    for (uint32_t i = 0; match && i < match->pairs.count; i++) {
        const pg_slot_pair *pair = &comparison->pairs.at[match->pairs.first + i];

        if (pair->differences & (PG_DIFFERS_IN_SHAPE | PG_DIFFERS_IN_CHECKSUM) && end->sends_a_fault &&
            !pg_slot_is_result(comparison->graph[PG_TARGET], pair->slot[PG_TARGET]))
            end->sent_error = fmaxf(end->sent_error, pair->differences & PG_DIFFERS_IN_SHAPE ? 1 : 1e-6F);
    }
}

static void outline_exchanges(pg_outline *outline, const pg_comparison *comparison, pg_side side,
                              double (*index_of)(const pg_comparison *, uint32_t))
{
    const pg_graph *graph = comparison->graph[side];
    pg_exchanges exchanges = {0};

    pg_list_exchanges(&exchanges, graph, outline->rank);
    PG_EACH (exchange, exchanges) {
        pg_outlined_exchange end = {*exchange,
                                    pg_pool_intern(&outline->names, pg_node_name(graph, exchange->node)),
                                    payload_key(graph, exchange->tensor),
                                    .index = NAN,
                                    .state = comparison->standing[side].at[exchange->node].state,
                                    .overflow = graph->nodes.at[exchange->node].overflow};

        if (side == PG_TARGET) {
            end.index = (float)index_of(comparison, exchange->node);
            add_verdict(&end, comparison);
        }
        PG_PUSH(outline->exchanges[side], end);
    }
    free(exchanges.at);
}

static uint64_t module_key(const pg_graph *graph, uint32_t node)
{
    node = graph->nodes.at[node].kind == PG_API ? graph->nodes.at[node].parent : node;
    return hash_of(pg_graph_string(graph, pg_node_stem(graph, node)->path));
}

static bool comes_from_outside(const pg_graph *graph, uint32_t slot)
{
    uint32_t producer = graph->slots.at[slot].producer;

    return producer == PG_NONE || pg_is_communication(pg_node_name(graph, graph->slots.at[producer].node));
}

static void outline_carry_overs(pg_outline *outline, const pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];

    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        const pg_verdict *verdict = &comparison->verdicts.at[node];
        uint32_t slot = blamed_slot(comparison, node), bits;

        if (graph->nodes.at[node].kind == PG_GRADIENTS) {
            uint32_t *largest = pg_map_at(&outline->gradient_errors, module_key(graph, node), 0);

            memcpy(&bits, &verdict->output_error, sizeof bits); /* these order as the numbers do */
            *largest = PG_MAX(*largest, bits);
        }
        if (slot != PG_NONE && graph->slots.at[slot].node == node && !pg_slot_is_result(graph, slot) &&
            comes_from_outside(graph, slot) && pg_slot_form(graph, slot)->dtype >= PG_DTYPE_FLOAT8 &&
            verdict->finding != PG_FINDING_CHOICE_FLIPS)
            PG_PUSH(outline->carry_overs, {node, payload_key(graph, slot), module_key(graph, node),
                                           verdict->input_error, verdict->finding});
        else if (slot != PG_NONE && comparison->standing[PG_TARGET].at[node].state == PG_WARNING &&
                 (verdict->finding == PG_FINDING_ERROR_JUMPS || verdict->finding == PG_FINDING_GAP))
            PG_PUSH(outline->faint_suspects, node);
    }
}

/* Data-parallel replicas sum their gradients after backward, outside every module. */
static void find_gradient_group(pg_outline *outline, const pg_graph *graph, uint64_t parameters)
{
    uint32_t *traits = pg_stem_traits(graph);
    uint64_t summed = 0, group = 0;
    pg_ids ranks = {0};

    for (uint32_t i = graph->records.count;
         i-- > 0 && graph->nodes.at[graph->records.at[i]].direction != PG_BACKWARD;) {
        uint32_t node = graph->records.at[i], input = pg_first_tensor(graph, node, false);

        if (!(traits[graph->nodes.at[node].stem] & PG_OP_SUMS_RANKS) || input == PG_NONE ||
            pg_node_owner(graph, node) != PG_ROOT || pg_slot_form(graph, input)->elements < 2)
            continue;
        pg_exchange_group(&ranks, graph, node);
        uint64_t key = pg_hash(ranks.count ? (const void *)ranks.at : "", ranks.count * sizeof *ranks.at);
        summed = (key == group ? summed : 0) + pg_slot_form(graph, input)->elements;
        group = key;
        outline->gradient_group = summed > parameters / 4 * 3 ? group : outline->gradient_group;
    }
    free(ranks.at);
    free(traits);
}

static void outline_weights(pg_outline *outline, const pg_graph *graph)
{
    bool *seen = pg_alloc(graph->stems.count, sizeof *seen);
    uint64_t parameters = 0;

    PG_EACH (node, graph->records) {
        pg_view path = pg_graph_string(graph, pg_node_stem(graph, *node)->path);

        /* Under expert parallelism, replicas hold different experts under one name. */
        if (graph->nodes.at[*node].direction != PG_FORWARD || seen[graph->nodes.at[*node].stem] ||
            pg_view_contains(path, "expert"))
            continue;
        seen[graph->nodes.at[*node].stem] = true;
        PG_EACH_SLOT (slot, graph, *node) {
            if (graph->slots.at[slot].role != PG_PARAMETER || !pg_slot_is_tensor(graph, slot))
                continue;
            parameters += pg_slot_form(graph, slot)->elements;
            PG_PUSH(outline->weights,
                    {pg_mix(hash_of(path), hash_of(pg_graph_string(graph, graph->slots.at[slot].key))),
                     pg_hash(pg_slot_value(graph, slot)->stats, sizeof(double[PG_STAT_COUNT])),
                     pg_values_key(graph, slot) ? pg_slot_form(graph, slot)->elements : 0, *node, slot});
        }
    }
    find_gradient_group(outline, graph, parameters);
    free(seen);
}

pg_outline *pg_outline_graph(const pg_comparison *comparison, uint32_t step, uint32_t rank,
                             double (*index_of)(const pg_comparison *, uint32_t))
{
    pg_outline *outline = pg_alloc(1, sizeof *outline);

    outline->step = step;
    outline->rank = rank;
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side] && !pg_has_merged_side(comparison);
         side++)
        outline_exchanges(outline, comparison, side, index_of);
    outline_carry_overs(outline, comparison);
    if (!comparison->graph[PG_GOLDEN])
        outline_weights(outline, comparison->graph[PG_TARGET]);
    if (pg_has_merged_side(comparison)) /* each merged graph is a replica */
        outline->gradient_group = 1;
    return outline;
}

void pg_outline_free(pg_outline *outline)
{
    if (!outline)
        return;
    pg_pool_free(&outline->names);
    free(outline->exchanges[PG_TARGET].at);
    free(outline->exchanges[PG_GOLDEN].at);
    free(outline->carry_overs.at);
    free(outline->faint_suspects.at);
    free(outline->weights.at);
    pg_map_free(&outline->gradient_errors);
    free(outline);
}

void pg_history_add(pg_history *history, const pg_outline *outline)
{
    history->has_steps = true;
    history->last_step = outline->step;
    PG_EACH (entry, outline->gradient_errors.entries) {
        uint32_t *largest = pg_map_at(&history->gradient_errors, entry->key, 0);

        *largest = PG_MAX(*largest, entry->value);
    }
}

void pg_history_free(pg_history *history)
{
    free(history->fault_node);
    pg_map_free(&history->gradient_errors);
}
