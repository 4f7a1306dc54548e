/* The aligned tree as a filter of ops leaves it: the rows that pass, and the rows above those. */
#include "report/query_index.h"

pg_status pg_rows_passing(bool **out, const pg_query *query, pg_filter *filter, pg_error *err)
{
    uint8_t *marks[PG_SIDE_COUNT];
    pg_status status = pg_filter_mark(marks, filter, query->comparison, err);

    *out = pg_alloc(query->row_ids, sizeof **out);
    PG_EACH (row, query->preorder) {
        pg_node_ref address = pg_row_address(query, *row);

        (*out)[*row] = marks[address.side][address.node] == PG_SHOWN;
    }
    free(marks[PG_TARGET]);
    free(marks[PG_GOLDEN]);
    return status;
}

pg_status pg_query_sifting(pg_text *out, const pg_query *query, pg_filter *filter, pg_error *err)
{
    bool *passes;
    pg_status status = pg_rows_passing(&passes, query, filter, err);
    uint32_t count = 0;

    PG_EACH (row, query->preorder)
        count += passes[*row];
    pg_json_object(out, NULL);
    pg_json_integer(out, "passing", count);
    pg_filter_write_unused(out, "unused", filter);
    pg_json_end_object(out);
    free(passes);
    return status;
}

pg_status pg_narrow_tree(pg_narrowing **out, const pg_query *query, pg_filter *filter, pg_tree_filter rest,
                         pg_error *err)
{
    bool *passes;
    pg_status status = pg_rows_passing(&passes, query, filter, err);
    uint32_t *parents = pg_alloc_ids(query->row_ids);

    for (uint32_t i = query->preorder.count; i-- > 1;) {
        uint32_t row = query->preorder.at[i], parent = query->rows[row].parent;
        pg_node_ref address = pg_row_address(query, row);

        if (parents[row] == PG_NONE && !(passes[row] && (!rest.differences || query->rows[row].differs)))
            continue;
        bool in_step =
            parent != PG_ROOT || rest.micro_step == PG_NONE ||
            rest.micro_step == query->comparison->graph[address.side]->nodes.at[address.node].micro_step;
        parents[row] = in_step ? parent : PG_NONE;
        parents[parent] = query->rows[parent].parent;
    }
    *out = pg_alloc(1, sizeof **out);
    (*out)->children = pg_group(query->preorder.at, query->preorder.count, parents, query->row_ids);
    free(parents);
    free(passes);
    return status;
}

void pg_narrowing_free(pg_narrowing *narrowing)
{
    if (narrowing)
        pg_groups_free(&narrowing->children);
    free(narrowing);
}
