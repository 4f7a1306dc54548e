#include "report/query_index.h"

#include "base/parallel.h"

static uint32_t *find_positions(const pg_graph *graph)
{
    uint32_t *positions = pg_alloc(graph->nodes.count, sizeof *positions);

    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        pg_list children = pg_node_children(graph, node);

        for (uint32_t i = 0; i < children.count; i++)
            positions[children.at[i]] = i;
    }
    return positions;
}

static pg_groups find_consumers(const pg_graph *graph)
{
    uint32_t *producers = pg_alloc(graph->slots.count, sizeof *producers);

    for (uint32_t slot = 0; slot < graph->slots.count; slot++)
        producers[slot] = graph->slots.at[slot].producer;
    pg_groups consumers = pg_group(NULL, graph->slots.count, producers, graph->slots.count);
    free(producers);
    return consumers;
}

static uint32_t *find_slot_pairs(const pg_comparison *comparison, pg_side side)
{
    const pg_graph *graph = comparison->graph[side];
    uint32_t *pair_of = pg_alloc_ids(graph->slots.count);

    for (uint32_t match = 0; match < comparison->matches.count; match++) {
        pg_span pairs = comparison->matches.at[match].pairs;

        for (uint32_t pair = pairs.first; pair < pairs.first + pairs.count; pair++) {
            uint32_t slot = comparison->pairs.at[pair].slot[side];

            if (slot != PG_NONE && comparison->standing[side].at[graph->slots.at[slot].node].match == match)
                pair_of[slot] = pair;
        }
    }
    return pair_of;
}

static uint32_t step_of_node(const void *graph, uint32_t node)
{
    return ((const pg_graph *)graph)->nodes.at[node].micro_step;
}

static void index_side(pg_query *query, pg_side side)
{
    const pg_graph *graph = query->comparison->graph[side];

    query->side[side].consumers = find_consumers(graph);
    query->side[side].pair = find_slot_pairs(query->comparison, side);
    query->side[side].top = pg_step_index_new(pg_node_children(graph, PG_ROOT), step_of_node, graph);
}

static uint32_t op_of_row(const pg_query *query, uint32_t row, pg_side side)
{
    uint32_t node = pg_row_node(query, row, side);

    return node == PG_NONE ? PG_NONE
                           : query->side[side].op[query->comparison->graph[side]->nodes.at[node].stem];
}

/* Counts rows, as a search for the op would. */
static void count_ops(pg_query *query)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT && query->comparison->graph[side]; side++) {
        const pg_graph *graph = query->comparison->graph[side];

        query->side[side].op = pg_alloc_ids(graph->stems.count);
        for (uint32_t stem = 0; stem < graph->stems.count; stem++)
            query->side[side].op[stem] =
                pg_pool_intern(&query->ops, pg_graph_string(graph, graph->stems.at[stem].op));
    }
    uint32_t *counts = pg_alloc(query->ops.ends.count, sizeof *counts);
    for (uint32_t i = 1; i < query->preorder.count; i++) {
        uint32_t target = op_of_row(query, query->preorder.at[i], PG_TARGET);
        uint32_t golden = op_of_row(query, query->preorder.at[i], PG_GOLDEN);

        if (target != PG_NONE)
            counts[target]++;
        if (golden != PG_NONE && golden != target)
            counts[golden]++;
    }
    for (uint32_t op = 0; op < query->ops.ends.count; op++)
        if (counts[op] && pg_pool_get(&query->ops, op).size)
            PG_PUSH(query->op_ranking, pg_pack(~counts[op], op));
    pg_sort_keys(query->op_ranking.at, query->op_ranking.count);
    free(counts);
}

static pg_status build_part(void *context, uint32_t part, pg_error *err)
{
    pg_query *query = context;

    (void)err;
    if (part == 0) {
        pg_align_rows(query);
        count_ops(query);
        pg_index_chart(query);
    } else if (query->comparison->graph[part - 1]) {
        index_side(query, part - 1);
    }
    return PG_OK;
}

pg_query *pg_query_new(const pg_comparison *comparison)
{
    pg_query *query = pg_alloc(1, sizeof *query);
    pg_error unused;

    query->comparison = comparison;
    query->narrowings = pg_answers_new(pg_narrowing_free);
    query->searches = pg_answers_new(free);
    query->target_count = comparison->graph[PG_TARGET]->nodes.count;
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++)
        query->side[side].position = find_positions(comparison->graph[side]);
    pg_parallel(1 + PG_SIDE_COUNT, build_part, query, &unused);
    return query;
}

void pg_query_free(pg_query *query)
{
    if (!query)
        return;
    pg_answers_free(query->narrowings);
    pg_answers_free(query->searches);
    for (size_t i = 0; i < PG_COUNT(query->trees); i++)
        pg_tree_free(&query->trees[i]);
    for (pg_side_index *side = query->side; side < query->side + PG_SIDE_COUNT; side++) {
        pg_groups_free(&side->consumers);
        pg_step_index_free(&side->top);
        free(side->row);
        free(side->position);
        free(side->pair);
        free(side->op);
    }
    free(query->rows);
    free(query->preorder.at);
    free(query->visit);
    pg_pool_free(&query->ops);
    free(query->op_ranking.at);
    free(query->chart.keys);
    free(query->chart.block_keys);
    free(query->chart.step_starts.at);
    free(query);
}

#define BYTES_OF(vec) ((size_t)(vec).count * sizeof *(vec).at)

size_t pg_query_size(const pg_query *query)
{
    /* The small arrays, the indexes and the remembered filters. */
    enum { OTHER_BYTES_PER_NODE = 96 + 12 * PG_REMEMBERED, OTHER_BYTES_PER_SLOT = 12 };
    const pg_comparison *comparison = query->comparison;
    size_t size =
        BYTES_OF(comparison->matches) + BYTES_OF(comparison->pairs) + BYTES_OF(comparison->verdicts);

    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++) {
        const pg_graph *graph = comparison->graph[side];

        size += BYTES_OF(graph->nodes) + BYTES_OF(graph->slots) + BYTES_OF(graph->values) +
                BYTES_OF(graph->names.bytes) + BYTES_OF(graph->strings.bytes) + BYTES_OF(graph->frames) +
                (size_t)graph->nodes.count * OTHER_BYTES_PER_NODE +
                (size_t)graph->slots.count * OTHER_BYTES_PER_SLOT;
    }
    return size;
}

pg_status pg_resolve_node(uint32_t *node, const pg_comparison *comparison, pg_side side, const char *name,
                          pg_error *err)
{
    if (!comparison->graph[side])
        return pg_fail(err, PG_NOT_FOUND, "this result holds one run alone, so it has no golden side");
    *node = pg_find_node(comparison->graph[side], pg_view_of(name));
    if (*node == PG_NONE)
        return pg_fail(err, PG_NOT_FOUND, "the %s run has no node named '%s' in this step and rank",
                       pg_side_names[side], name);
    return PG_OK;
}

void pg_query_ops(pg_text *out, const pg_query *query)
{
    pg_json_array(out, NULL);
    for (uint32_t i = 0; i < PG_MIN(query->op_ranking.count, PG_LARGEST_PAGE); i++) {
        uint64_t key = query->op_ranking.at[i];

        pg_json_object(out, NULL);
        pg_json_view(out, "op", pg_pool_get(&query->ops, (uint32_t)key));
        pg_json_integer(out, "count", (uint32_t) ~(key >> 32));
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
}
