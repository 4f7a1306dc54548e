/* Loading a thousand graphs would take a minute, so each file is asked for just the few elements needed. */
#include "report/trend.h"

#include <stddef.h>

#include "base/clock.h"
#include "base/json_write.h"
#include "report/edits.h"
#include "report/graph_file.h"

#define PEEK(out, peek, array, id)                                                                           \
    pg_peek_at(out, peek, PG_PEEK_COMPARISON, offsetof(pg_comparison, array), (pg_span){id, 1})
#define PEEK_GRAPH(out, peek, side, array, id)                                                               \
    pg_peek_at(out, peek, side, offsetof(pg_graph, array), (pg_span){id, 1})

pg_status pg_resolve_slot(uint32_t *slot, const pg_graph *graph, uint32_t node, const char *label,
                          pg_error *err)
{
    pg_text own = {0};

    *slot = PG_NONE;
    PG_EACH_SLOT (each, graph, node) {
        own.size = 0;
        pg_slot_label(&own, graph, each);
        if (*slot == PG_NONE && pg_view_is(pg_text_view(&own), label))
            *slot = each;
    }
    free(own.at);
    return *slot != PG_NONE ? PG_OK
                            : pg_fail(err, PG_NOT_FOUND, "%s has no slot '%s'; name one such as output.0",
                                      pg_node_name(graph, node).at, label);
}

/* `pool` is the offset of one in the target's pg_graph. */
static bool peek_ends(uint32_t *out, const pg_peek *peek, size_t pool, pg_span ids)
{
    return pg_peek_at(out, peek, PG_TARGET, pool + offsetof(pg_pool, ends), ids);
}

static bool pool_holds(const pg_peek *peek, size_t pool, uint32_t id, pg_view string)
{
    uint32_t start = 0, end = 0;

    if (!peek_ends(&end, peek, pool, (pg_span){id, 1}) ||
        (id && !peek_ends(&start, peek, pool, (pg_span){id - 1, 1})) || end - start != string.size + 1)
        return false;
    char *stored = pg_alloc(end - start, 1);
    bool equal =
        pg_peek_at(stored, peek, PG_TARGET, pool + offsetof(pg_pool, bytes), (pg_span){start, end - start}) &&
        memcmp(stored, string.at, string.size) == 0;
    free(stored);
    return equal;
}

/* Steps and replicas mostly run the same calls, so a node is likely to have the same id everywhere. */
static uint32_t find_node(const pg_peek *peek, pg_view name, uint32_t likely)
{
    size_t names = offsetof(pg_graph, names);

    if (pool_holds(peek, names, likely, name))
        return likely;
    uint32_t count = pg_peek_count(peek, PG_TARGET, names + offsetof(pg_pool, ends)), found = PG_NONE;
    uint32_t size = pg_peek_count(peek, PG_TARGET, names + offsetof(pg_pool, bytes));
    uint32_t *ends = pg_alloc(count, sizeof *ends);
    char *bytes = pg_alloc(size, 1);

    if (peek_ends(ends, peek, names, (pg_span){0, count}) &&
        pg_peek_at(bytes, peek, PG_TARGET, names + offsetof(pg_pool, bytes), (pg_span){0, size}))
        for (uint32_t id = 0, start = 0; id < count && found == PG_NONE; start = ends[id++])
            if (ends[id] <= size && ends[id] == start + name.size + 1 &&
                memcmp(bytes + start, name.at, name.size) == 0)
                found = id;
    free(ends);
    free(bytes);
    return found;
}

/* Of the node's slots, the one with the role and key of the trend's; most likely it has the same position. */
static uint32_t find_slot(const pg_peek *peek, const pg_trend *trend, uint32_t node)
{
    const pg_slot *wanted = &trend->graph->slots.at[trend->slot];
    uint32_t position = trend->slot - trend->graph->nodes.at[wanted->node].slots.first;
    pg_node facts;
    pg_slot slot;

    if (!PEEK_GRAPH(&facts, peek, PG_TARGET, nodes, node))
        return PG_NONE;
    for (uint32_t i = 0; i < facts.slots.count; i++) {
        uint32_t id = facts.slots.first + (position + i) % facts.slots.count;

        if (!PEEK_GRAPH(&slot, peek, PG_TARGET, slots, id))
            break;
        if (slot.role == wanted->role && pool_holds(peek, offsetof(pg_graph, strings), slot.key,
                                                    pg_graph_string(trend->graph, wanted->key)))
            return id;
    }
    return PG_NONE;
}

static pg_slot_pair find_pair(const pg_peek *peek, uint32_t node, uint32_t slot)
{
    pg_standing standing;
    pg_match match;
    pg_slot_pair pair;

    if (slot != PG_NONE && PEEK(&standing, peek, standing[PG_TARGET], node) &&
        PEEK(&match, peek, matches, standing.match))
        for (uint32_t i = 0; i < match.pairs.count && PEEK(&pair, peek, pairs, match.pairs.first + i); i++)
            if (pair.slot[PG_TARGET] == slot)
                return pair;
    return (pg_slot_pair){{slot, PG_NONE}};
}

static void write_statistics(pg_text *out, const pg_peek *peek, pg_side side, uint32_t id)
{
    pg_slot slot;
    pg_value value;

    if (!PEEK_GRAPH(&slot, peek, side, slots, id) || !PEEK_GRAPH(&value, peek, side, values, slot.value)) {
        pg_json_null(out, pg_side_names[side]);
        return;
    }
    pg_json_object(out, pg_side_names[side]);
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        if (value.stat_types[stat] == PG_STAT_NULL)
            pg_json_null(out, pg_stat_names[stat]);
        else
            pg_json_double(out, pg_stat_names[stat], value.stats[stat]);
    }
    pg_json_end_object(out);
}

static void write_point(pg_text *out, const pg_peek *peek, const pg_trend *trend, pg_place place)
{
    uint32_t own = trend->graph->slots.at[trend->slot].node;
    uint32_t node = find_node(peek, pg_node_name(trend->graph, own), own);
    pg_slot_pair pair = find_pair(peek, node, find_slot(peek, trend, node));

    pg_json_object(out, NULL);
    pg_json_integer(out, "step", place.step);
    pg_json_integer(out, "rank", place.rank);
    if (pair.measured)
        pg_json_double(out, "error", pair.error);
    else
        pg_json_null(out, "error");
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        write_statistics(out, peek, side, pair.slot[side]);
    pg_json_end_object(out);
}

/* Manual matches are not in the file, so a graph that has some is loaded whole. */
static pg_status add_graph(pg_text *out, const pg_result *result, uint32_t index, const pg_trend *trend,
                           pg_error *err)
{
    pg_edited edited = {0};
    pg_peek *peek = NULL;
    pg_status status =
        pg_graph_has_edits(result, index) ? pg_edited_load(&edited, result, index, err) : PG_OK;

    if (status == PG_OK)
        status = pg_peek_open(&peek, result->graphs.at[index].path, edited.comparison, err);
    if (status == PG_OK)
        write_point(out, peek, trend, result->graphs.at[index].place);
    pg_peek_close(peek);
    pg_edited_free(&edited);
    return status;
}

pg_status pg_write_trend(pg_text *out, const pg_result *result, const pg_trend *trend, pg_paging paging,
                         double seconds, pg_error *err)
{
    double deadline = pg_seconds() + seconds;
    pg_ids line = {0};
    pg_status status = PG_OK;

    for (uint32_t index = 0; index < result->graphs.count; index++) {
        pg_place place = result->graphs.at[index].place;

        if (trend->along_steps ? place.rank == trend->place.rank : place.step == trend->place.step)
            PG_PUSH(line, index);
    }
    pg_span page = pg_page_span(paging, line.count);
    pg_begin_page(out, NULL, line.count, paging.offset);
    for (uint32_t i = 0; i < page.count && status == PG_OK && (i == 0 || pg_seconds() < deadline); i++)
        status = add_graph(out, result, line.at[page.first + i], trend, err);
    pg_end_page(out);
    free(line.at);
    return status;
}
