/* The way from the root down to a node. */
#include "report/query_index.h"

/* The lists along the way are given only until they have this many items together, however deep it is. */
enum { MOST_ROWS = 300, MOST_FLOW_NODES = 2000 };

struct step {
    uint32_t row, index; /* among its siblings; PG_NONE if the filter hides it or a row above */
    pg_list siblings;
};

typedef PG_VEC(struct step) path; /* from the row upwards */

static path find_path(const pg_query *query, uint32_t row, pg_tree_filter filter)
{
    path steps = {0};
    bool hidden = false;

    for (; row != PG_ROOT; row = query->rows[row].parent)
        PG_PUSH(steps, {row, PG_NONE, pg_row_children(query, query->rows[row].parent, filter)});
    for (uint32_t i = steps.count; i-- > 0 && !hidden;) {
        steps.at[i].index = pg_list_find(steps.at[i].siblings, query->visit, steps.at[i].row);
        hidden = steps.at[i].index == PG_NONE;
    }
    return steps;
}

static void begin_step(pg_text *out, const pg_query *query, const struct step *step)
{
    pg_node_ref address = pg_row_address(query, step->row);

    pg_json_object(out, NULL);
    pg_json_string(out, "side", pg_side_names[address.side]);
    pg_write_name(out, "node", query->comparison->graph[address.side], address.node);
    pg_write_count(out, "index", step->index);
}

void pg_write_path(pg_text *out, const pg_query *query, uint32_t row, pg_tree_filter filter)
{
    path steps = find_path(query, row, filter);

    pg_json_array(out, "path");
    for (uint32_t i = steps.count; i-- > 0;) {
        begin_step(out, query, &steps.at[i]);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
    free(steps.at);
}

static pg_paging page_around(const struct step *step, uint32_t limit)
{
    return step->index == PG_NONE || !limit ? (pg_paging){0}
                                            : (pg_paging){step->index - step->index % limit, limit};
}

/* The rows nearest to the node are those on screen. Further up, a list's total is enough. */
void pg_query_children_towards(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                               pg_paging paging)
{
    path steps = find_path(query, pg_row_of(query, node), filter);
    uint32_t filled = 0;

    for (uint32_t rows = 0; filled < steps.count && rows < MOST_ROWS; filled++)
        rows +=
            pg_page_span(page_around(&steps.at[filled], paging.limit), steps.at[filled].siblings.count).count;
    pg_json_array(out, NULL);
    for (uint32_t i = steps.count; i-- > 0;) {
        begin_step(out, query, &steps.at[i]);
        pg_write_rows(out, "siblings", query, steps.at[i].siblings, filter,
                      page_around(&steps.at[i], i < filled ? paging.limit : 0));
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
    free(steps.at);
}

pg_ids pg_nodes_above(const pg_graph *graph, uint32_t node)
{
    pg_ids above = {0};

    for (; node != PG_ROOT; node = graph->nodes.at[node].parent)
        PG_PUSH(above, graph->nodes.at[node].parent);
    return above;
}

void pg_query_flows_towards(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                            pg_paging paging)
{
    const pg_graph *graph = query->comparison->graph[node.side];
    pg_ids above = pg_nodes_above(graph, node.node);

    pg_json_array(out, NULL);
    for (uint32_t i = above.count, nodes = 0; i-- > 0 && nodes < MOST_FLOW_NODES;) {
        pg_query_flow(out, query, (pg_node_ref){node.side, above.at[i]}, filter,
                      i ? above.at[i - 1] : node.node, (pg_paging){0, paging.limit});
        nodes += PG_MIN(graph->nodes.at[above.at[i]].children.count, paging.limit);
    }
    pg_json_end_array(out);
    free(above.at);
}
