/* Error against execution order. Each record has a key that sorts the worst last, and each block of records
 * keeps its largest key, so a bucket costs little however many records it spans. */
#include <float.h>
#include <math.h>

#include "report/query_index.h"

enum { BLOCK = 128, MOST_MICRO_STEPS = 10000 };
#define ORDER_MASK 0x7fffffffU

static double largest_output_norm(const pg_graph *graph, uint32_t node)
{
    double largest = -1;

    PG_EACH_SLOT (slot, graph, node) {
        const pg_value *value = pg_slot_value(graph, slot);

        if (pg_slot_is_result(graph, slot) && pg_slot_is_tensor(graph, slot) &&
            value->stat_types[PG_NORM] != PG_STAT_NULL && !isnan(largest) &&
            !(value->stats[PG_NORM] <= largest))
            largest = value->stats[PG_NORM];
    }
    return largest;
}

/* Negative if the node has nothing to show. */
static double height_of(const pg_comparison *comparison, uint32_t node)
{
    if (!comparison->graph[PG_GOLDEN])
        return largest_output_norm(comparison->graph[PG_TARGET], node);
    return comparison->standing[PG_TARGET].at[node].state <= PG_ERROR
               ? comparison->verdicts.at[node].output_error
               : -1;
}

/* Errors before warnings before the rest, so that no consequence hides its cause; then the highest; then the
 * earliest. Zero for a record that is left out. */
static uint64_t key_of(const pg_comparison *comparison, uint32_t order)
{
    uint32_t node = comparison->graph[PG_TARGET]->records.at[order], bits;
    pg_state state = comparison->standing[PG_TARGET].at[node].state;
    double height = height_of(comparison, node);

    if (height < 0)
        return 0;
    float rounded = height <= FLT_MAX ? fabsf((float)height) : INFINITY;
    uint64_t severity = state == PG_ERROR ? 3 : state == PG_WARNING ? 2 : 1;
    memcpy(&bits, &rounded, sizeof bits);
    return severity << 62 | (uint64_t)bits << 31 | (~order & ORDER_MASK);
}

static void find_step_starts(pg_ids *starts, const pg_graph *graph)
{
    uint32_t steps = PG_MIN(graph->header.micro_steps, MOST_MICRO_STEPS), next = graph->records.count;

    *starts = (pg_ids){pg_alloc_ids(steps), steps, steps};
    for (uint32_t order = graph->records.count; order-- > 0;) {
        uint32_t step = graph->nodes.at[graph->records.at[order]].micro_step;

        if (step < steps)
            starts->at[step] = order;
    }
    /* A micro step without records starts where the next one does. */
    for (uint32_t step = steps; step-- > 0;)
        next = starts->at[step] = starts->at[step] == PG_NONE ? next : starts->at[step];
}

void pg_index_chart(pg_query *query)
{
    const pg_graph *target = query->comparison->graph[PG_TARGET];
    pg_chart_index *chart = &query->chart;

    chart->keys = pg_alloc(target->records.count, sizeof *chart->keys);
    chart->block_keys = pg_alloc(target->records.count / BLOCK + 1, sizeof *chart->block_keys);
    for (uint32_t order = 0; order < target->records.count; order++) {
        chart->keys[order] = key_of(query->comparison, order);
        chart->block_keys[order / BLOCK] = PG_MAX(chart->block_keys[order / BLOCK], chart->keys[order]);
    }
    find_step_starts(&chart->step_starts, target);
}

static uint64_t largest_key(const pg_chart_index *chart, uint32_t from, uint32_t to)
{
    uint64_t largest = 0;

    while (from < to) {
        bool whole_block = from % BLOCK == 0 && to - from >= BLOCK;
        uint64_t key = whole_block ? chart->block_keys[from / BLOCK] : chart->keys[from];

        largest = PG_MAX(largest, key);
        from += whole_block ? BLOCK : 1;
    }
    return largest;
}

static void write_point(pg_text *out, const pg_comparison *comparison, uint32_t order)
{
    uint32_t node = comparison->graph[PG_TARGET]->records.at[order];

    pg_json_object(out, NULL);
    pg_json_integer(out, "order", order);
    pg_write_name(out, "node", comparison->graph[PG_TARGET], node);
    pg_json_double(out, "error", height_of(comparison, node));
    pg_json_double(out, "noise", comparison->verdicts.at[node].noise);
    pg_json_string(out, "state", pg_state_names[comparison->standing[PG_TARGET].at[node].state]);
    pg_json_end_object(out);
}

void pg_query_chart(pg_text *out, const pg_query *query, uint32_t from, uint32_t to, uint32_t buckets)
{
    uint32_t records = query->comparison->graph[PG_TARGET]->records.count;

    to = PG_MIN(to, records);
    from = PG_MIN(from, to);
    uint64_t width = to - from;
    pg_json_object(out, NULL);
    pg_json_integer(out, "records", records);
    pg_json_integer(out, "from", from);
    pg_json_integer(out, "to", to);
    pg_json_array(out, "points");
    for (uint32_t i = 0; i < buckets; i++) {
        uint64_t key = largest_key(&query->chart, from + (uint32_t)(width * i / buckets),
                                   from + (uint32_t)(width * (i + 1) / buckets));

        if (key)
            write_point(out, query->comparison, ~(uint32_t)key & ORDER_MASK);
    }
    pg_json_end_array(out);
    pg_json_array(out, "micro_steps");
    for (uint32_t step = 0; step < query->chart.step_starts.count; step++)
        pg_json_integer(out, NULL, query->chart.step_starts.at[step]);
    pg_json_end_array(out);
    pg_json_end_object(out);
}
