/* Rows of the aligned tree as JSON, and the answers that are pages of them. */
#include "compare/explain.h"
#include "report/query_index.h"

enum { LONGEST_TRACE = 20000 };

void pg_begin_page(pg_text *out, const char *key, uint64_t total, uint32_t offset)
{
    pg_json_object(out, key);
    pg_json_integer(out, "total", (int64_t)total);
    pg_json_integer(out, "offset", offset);
    pg_json_array(out, "items");
}

void pg_end_page(pg_text *out)
{
    pg_json_end_array(out);
    pg_json_end_object(out);
}

void pg_write_name(pg_text *out, const char *key, const pg_graph *graph, uint32_t node)
{
    if (node == PG_NONE)
        pg_json_null(out, key);
    else
        pg_json_view(out, key, pg_node_name(graph, node));
}

void pg_write_count(pg_text *out, const char *key, uint32_t count)
{
    if (count == PG_NONE)
        pg_json_null(out, key);
    else
        pg_json_integer(out, key, count);
}

static const pg_form *first_output_form(const pg_graph *graph, uint32_t node)
{
    PG_EACH_SLOT (slot, graph, node)
        if (pg_slot_is_result(graph, slot) && pg_slot_is_tensor(graph, slot))
            return pg_slot_form(graph, slot);
    return NULL;
}

void pg_write_brief(pg_text *out, const char *key, const pg_graph *graph, uint32_t node)
{
    if (node == PG_NONE) {
        pg_json_null(out, key);
        return;
    }
    const pg_node *facts = &graph->nodes.at[node];
    const pg_form *form = first_output_form(graph, node);

    pg_json_object(out, key);
    pg_write_name(out, "name", graph, node);
    pg_json_string(out, "kind", pg_kind_names[facts->kind]);
    pg_json_view(out, "op", pg_node_op(graph, node));
    pg_json_view(out, "path", pg_graph_string(graph, pg_node_stem(graph, node)->path));
    pg_json_string(out, "direction", pg_direction_names[facts->direction]);
    pg_write_count(out, "call", facts->call);
    pg_write_count(out, "micro_step", facts->micro_step);
    pg_write_count(out, "order", facts->order);
    pg_json_string(out, "overflow", pg_overflow_names[facts->overflow]);
    pg_json_bool(out, "recomputed", facts->recomputed);
    pg_json_string(out, "dtype", form ? pg_graph_string(graph, form->dtype_name).at : NULL);
    pg_json_string(out, "shape", form ? pg_graph_string(graph, form->shape).at : NULL);
    pg_json_integer(out, "children", facts->children.count);
    pg_write_kernel_brief(out, graph, node);
    pg_json_end_object(out);
}

uint32_t pg_judged_node(const pg_comparison *comparison, pg_node_ref ref)
{
    if (ref.side == PG_TARGET)
        return ref.node;
    uint32_t partner = pg_partner(comparison, PG_GOLDEN, ref.node);

    /* The partner of a call that only the golden run recomputes was judged against the original. */
    if (partner == PG_NONE ||
        pg_match_of(comparison, PG_TARGET, partner) != pg_match_of(comparison, PG_GOLDEN, ref.node))
        return PG_NONE;
    return partner;
}

const pg_match *pg_group_of(const pg_comparison *comparison, pg_node_ref ref)
{
    const pg_match *match = pg_match_of(comparison, ref.side, ref.node);

    return match && pg_match_is_group(match) ? match : NULL;
}

void pg_write_pair_error(pg_text *out, const pg_comparison *comparison, uint32_t pair)
{
    if (pair != PG_NONE && comparison->pairs.at[pair].measured)
        pg_json_double(out, "error", comparison->pairs.at[pair].error);
    else
        pg_json_null(out, "error");
}

/* The measured pair of output tensors with the largest error, or PG_NONE. */
static uint32_t worst_output_pair(const pg_comparison *comparison, const pg_match *match)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    const pg_slot_pair *pairs = comparison->pairs.at;
    uint32_t worst = PG_NONE;

    for (uint32_t pair = match->pairs.first; pair < match->pairs.first + match->pairs.count; pair++) {
        uint32_t slot = pairs[pair].slot[PG_TARGET];

        if (pairs[pair].measured && slot != PG_NONE && pg_slot_is_result(target, slot) &&
            (worst == PG_NONE || pairs[pair].error > pairs[worst].error))
            worst = pair;
    }
    return worst;
}

void pg_write_output_error(pg_text *out, const pg_comparison *comparison, pg_node_ref ref)
{
    const pg_match *match = pg_match_of(comparison, ref.side, ref.node);
    uint32_t judged = pg_judged_node(comparison, ref);
    uint32_t pair = match ? worst_output_pair(comparison, match) : PG_NONE;

    if (pair != PG_NONE && judged != PG_NONE)
        pg_json_double(out, "error", comparison->verdicts.at[judged].output_error);
    else
        pg_write_pair_error(out, comparison, pair);
}

static void write_group(pg_text *out, const pg_comparison *comparison, const pg_match *group)
{
    if (!group) {
        pg_json_null(out, "group");
        return;
    }
    pg_json_object(out, "group");
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        pg_json_integer(out, pg_side_names[side], group->members[side].count);
    pg_write_name(out, "boundary", comparison->graph[PG_TARGET], group->boundary[PG_TARGET]);
    pg_json_end_object(out);
}

void pg_write_row(pg_text *out, const char *key, const pg_query *query, uint32_t row, pg_tree_filter filter)
{
    const pg_comparison *comparison = query->comparison;
    pg_node_ref address = pg_row_address(query, row);
    const pg_match *match = pg_match_of(comparison, address.side, address.node);
    uint32_t judged = pg_judged_node(comparison, address);

    pg_json_object(out, key);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        pg_write_brief(out, pg_side_names[side], comparison->graph[side], pg_row_node(query, row, side));
    pg_json_string(out, "state", pg_state_names[query->rows[row].state]);
    pg_json_string(out, "worst", pg_state_names[query->rows[row].worst]);
    pg_json_string(out, "finding",
                   judged == PG_NONE ? NULL : pg_finding_names[comparison->verdicts.at[judged].finding]);
    pg_write_output_error(out, comparison, address);
    pg_json_string(out, "rule", match ? pg_rule_names[match->rule] : NULL);
    write_group(out, comparison, pg_group_of(comparison, address));
    pg_json_integer(out, "children", pg_row_children(query, row, filter).count);
    pg_json_end_object(out);
}

void pg_write_rows(pg_text *out, const char *key, const pg_query *query, pg_list rows, pg_tree_filter filter,
                   pg_paging paging)
{
    pg_span page = pg_page_span(paging, rows.count);

    pg_begin_page(out, key, rows.count, paging.offset);
    for (uint32_t i = 0; i < page.count; i++)
        pg_write_row(out, NULL, query, rows.at[page.first + i], filter);
    pg_end_page(out);
}

void pg_query_children(pg_text *out, const pg_query *query, pg_node_ref parent, pg_tree_filter filter,
                       pg_paging paging)
{
    pg_write_rows(out, NULL, query, pg_row_children(query, pg_row_of(query, parent), filter), filter, paging);
}

void pg_query_trace(pg_text *out, const pg_query *query, uint32_t target_node, pg_paging paging)
{
    uint32_t cause = query->comparison->verdicts.at[target_node].cause;
    pg_ids nodes = {0};

    pg_trace_back(&nodes, query->comparison, target_node, LONGEST_TRACE);
    /* A trace that is cut short still ends where the error began. */
    if (nodes.count == LONGEST_TRACE && cause != PG_NONE)
        nodes.at[nodes.count - 1] = cause;
    pg_write_rows(out, NULL, query, (pg_list){nodes.at, nodes.count}, PG_ALL_ROWS, paging);
    free(nodes.at);
}
