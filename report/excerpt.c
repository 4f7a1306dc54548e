#include "report/excerpt.h"

#include "report/query_index.h"

enum { NEIGHBOURS = 6, LEADING_SUSPECTS = 10 };

struct excerpt {
    const pg_query *query;
    size_t budget, spent_on_rows;
    bool *is_kept; /* by row */
    pg_ids kept;
    pg_text nodes, flows, scratch;
};

static bool is_full(const struct excerpt *excerpt)
{
    return excerpt->nodes.size + excerpt->flows.size + excerpt->spent_on_rows > excerpt->budget;
}

static void write_address(pg_text *out, struct excerpt *excerpt, pg_node_ref ref)
{
    excerpt->scratch.size = 0;
    pg_text_add(&excerpt->scratch, pg_side_names[ref.side]);
    pg_text_add_char(&excerpt->scratch, ':');
    pg_text_add_view(&excerpt->scratch, pg_node_name(excerpt->query->comparison->graph[ref.side], ref.node));
    pg_json_key(out, pg_text_view(&excerpt->scratch));
}

/* A module with more children than a page holds shows those around `goal`, the row that it is kept for. */
static void add_flows(struct excerpt *excerpt, uint32_t row, uint32_t goal)
{
    const pg_query *query = excerpt->query;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        pg_node_ref ref = {side, pg_row_node(query, row, side)};

        if (ref.node == PG_NONE || pg_row_of(query, ref) != row)
            continue;
        uint32_t children = pg_node_children(query->comparison->graph[side], ref.node).count;
        if (!children && row != PG_ROOT)
            continue;
        write_address(&excerpt->flows, excerpt, ref);
        pg_query_flow(&excerpt->flows, query, ref, PG_ALL_ROWS, pg_row_node(query, goal, side),
                      (pg_paging){0, children <= PG_LARGEST_PAGE ? PG_LARGEST_PAGE : PG_DEFAULT_PAGE});
    }
}

static void keep_with_ancestors(struct excerpt *excerpt, uint32_t goal)
{
    const pg_query *query = excerpt->query;

    for (uint32_t row = goal; row != PG_NONE && !excerpt->is_kept[row]; row = query->rows[row].parent) {
        excerpt->is_kept[row] = true;
        PG_PUSH(excerpt->kept, row);
        write_address(&excerpt->nodes, excerpt, pg_row_address(query, row));
        pg_json_object(&excerpt->nodes, NULL);
        pg_write_detail_members(&excerpt->nodes, query, row, PG_ALL_ROWS, (pg_paging){0, PG_DEFAULT_PAGE});
        pg_json_end_object(&excerpt->nodes);
        add_flows(excerpt, row, goal);
        excerpt->scratch.size = 0;
        pg_write_row(&excerpt->scratch, NULL, query, row, PG_ALL_ROWS);
        excerpt->spent_on_rows += excerpt->scratch.size;
    }
}

static void keep(struct excerpt *excerpt, uint32_t row)
{
    if (!excerpt->kept.count || !is_full(excerpt))
        keep_with_ancestors(excerpt, row);
}

static uint32_t row_named(const struct excerpt *excerpt, const json_t *name)
{
    if (!json_is_string(name))
        return PG_NONE;
    return pg_find_node(excerpt->query->comparison->graph[PG_TARGET], pg_view_of(json_string_value(name)));
}

static void keep_named(struct excerpt *excerpt, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        keep(excerpt, row_named(excerpt, json_array_get(names, i)));
}

/* The row's first children, and the siblings on either side of it and of each of its ancestors. */
static void keep_surroundings(struct excerpt *excerpt, uint32_t row)
{
    const pg_query *query = excerpt->query;
    pg_list children = pg_row_children(query, row, PG_ALL_ROWS);

    for (uint32_t i = 0; i < PG_MIN(children.count, 2 * NEIGHBOURS); i++)
        keep(excerpt, children.at[i]);
    for (; row != PG_ROOT; row = query->rows[row].parent) {
        pg_list siblings = pg_row_children(query, query->rows[row].parent, PG_ALL_ROWS);
        uint32_t at = pg_list_find(siblings, query->visit, row);

        for (uint32_t i = at - PG_MIN(at, NEIGHBOURS); i < siblings.count && i <= at + NEIGHBOURS; i++)
            keep(excerpt, siblings.at[i]);
    }
}

static void keep_context(struct excerpt *excerpt, const json_t *suspect)
{
    keep_surroundings(excerpt, row_named(excerpt, json_object_get(suspect, "node")));
    keep_named(excerpt, json_object_get(suspect, "path"));
    keep_named(excerpt, json_object_get(suspect, "repeated_at"));
}

/* The leading suspects, the first one's context, the other suspects, and then their contexts. */
static void keep_suspects(struct excerpt *excerpt, const json_t *suspects, pg_place place)
{
    PG_VEC(const json_t *) chosen = {0};

    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        uint32_t row = row_named(excerpt, json_object_get(suspect, "node"));
        pg_place own = pg_place_of(suspect);

        if (row != PG_NONE && i < LEADING_SUSPECTS)
            keep(excerpt, row); /* in every graph, for its trend */
        if (row == PG_NONE || own.step != place.step || own.rank != place.rank)
            continue;
        keep(excerpt, row);
        PG_PUSH(chosen, suspect);
        if (chosen.count == LEADING_SUSPECTS)
            keep_context(excerpt, chosen.at[0]);
    }
    PG_EACH (suspect, chosen)
        keep_context(excerpt, *suspect);
    free(chosen.at);
}

/* Breadth first from the root, which keeps a small graph whole. */
static void keep_the_rest(struct excerpt *excerpt)
{
    pg_ids waiting = {0};

    keep(excerpt, PG_ROOT);
    PG_PUSH(waiting, PG_ROOT);
    for (uint32_t next = 0; next < waiting.count; next++) {
        pg_list children = pg_row_children(excerpt->query, waiting.at[next], PG_ALL_ROWS);

        for (uint32_t i = 0; i < children.count && !is_full(excerpt); i++) {
            keep(excerpt, children.at[i]);
            PG_PUSH(waiting, children.at[i]);
        }
    }
    free(waiting.at);
}

static void write_children(pg_text *out, struct excerpt *excerpt)
{
    pg_json_object(out, "children");
    PG_EACH (row, excerpt->kept) {
        pg_list children = pg_row_children(excerpt->query, *row, PG_ALL_ROWS);

        if (!children.count && *row != PG_ROOT)
            continue;
        write_address(out, excerpt, pg_row_address(excerpt->query, *row));
        pg_json_array(out, NULL);
        for (uint32_t i = 0; i < children.count; i++)
            if (excerpt->is_kept[children.at[i]])
                pg_write_row(out, NULL, excerpt->query, children.at[i], PG_ALL_ROWS);
        pg_json_end_array(out);
    }
    pg_json_end_object(out);
}

static void write_members(pg_text *out, const char *key, const pg_text *members)
{
    pg_json_object(out, key);
    pg_text_add_view(out, pg_text_view(members));
    pg_json_end_object(out);
}

void pg_write_excerpt(pg_text *out, const pg_comparison *comparison, pg_place place, const json_t *summary,
                      size_t budget)
{
    pg_query *query = pg_query_new(comparison);
    struct excerpt excerpt = {query, .is_kept = pg_alloc(query->row_ids, sizeof(bool))};
    size_t start = out->size;

    pg_json_object(out, NULL);
    pg_json_integer(out, "step", place.step);
    pg_json_integer(out, "rank", place.rank);
    pg_json_begin(out, "chart");
    pg_query_chart(out, query, 0, PG_NONE, PG_DEFAULT_BUCKETS);
    excerpt.budget = budget - PG_MIN(budget, out->size - start);
    keep_suspects(&excerpt, json_object_get(summary, "suspects"), place);
    keep_the_rest(&excerpt);
    write_children(out, &excerpt);
    write_members(out, "nodes", &excerpt.nodes);
    write_members(out, "flows", &excerpt.flows);
    pg_json_integer(out, "rows_kept", excerpt.kept.count);
    pg_json_integer(out, "rows_total", query->preorder.count);
    pg_json_end_object(out);

    free(excerpt.is_kept);
    free(excerpt.kept.at);
    free(excerpt.nodes.at);
    free(excerpt.flows.at);
    free(excerpt.scratch.at);
    pg_query_free(query);
}
