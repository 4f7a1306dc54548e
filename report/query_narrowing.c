/* The aligned tree as a filter of ops leaves it: the rows that pass, and the rows above those. */
#include "report/query_index.h"

struct question {
    const pg_query *query;
    pg_filter *filter;
};

static pg_tree narrow_rows(const pg_query *query, const pg_narrowing *narrowing, bool differences)
{
    uint32_t *parents = pg_alloc_ids(query->row_ids);

    for (uint32_t i = query->preorder.count; i-- > 1;) {
        uint32_t row = query->preorder.at[i];

        if (parents[row] == PG_NONE &&
            !(pg_row_passes(query, narrowing, row) && (!differences || query->rows[row].differs)))
            continue;
        uint32_t parent = parents[row] = query->rows[row].parent;
        parents[parent] = query->rows[parent].parent;
    }
    pg_tree tree = pg_tree_of(query, parents);
    free(parents);
    return tree;
}

static pg_status narrow(void **answer, void *context, pg_error *err)
{
    const struct question *question = context;
    const pg_query *query = question->query;
    pg_narrowing *narrowing = pg_alloc(1, sizeof *narrowing);
    pg_status status = pg_filter_mark(narrowing->marks, question->filter, query->comparison, err);
    uint32_t passing = 0;

    if (status != PG_OK) {
        pg_narrowing_free(narrowing);
        return status;
    }
    PG_EACH (row, query->preorder)
        passing += pg_row_passes(query, narrowing, *row);
    pg_json_object(&narrowing->sifting, NULL);
    pg_json_integer(&narrowing->sifting, "passing", passing);
    pg_filter_write_unused(&narrowing->sifting, "unused", question->filter);
    pg_json_end_object(&narrowing->sifting);
    for (size_t differences = 0; differences < PG_COUNT(narrowing->trees); differences++)
        narrowing->trees[differences] = narrow_rows(query, narrowing, differences);
    *answer = narrowing;
    return PG_OK;
}

pg_status pg_narrow(pg_answer **out, const pg_query *query, pg_filter *filter, pg_error *err)
{
    pg_text terms = {0};

    pg_filter_write_terms(&terms, filter);
    pg_status status = pg_recall(out, query->narrowings, pg_text_string(&terms), narrow,
                                 &(struct question){query, filter}, err);
    free(terms.at);
    return status;
}

void pg_query_sifting(pg_text *out, const pg_narrowing *narrowing)
{
    pg_text_add_view(out, pg_text_view(&narrowing->sifting));
}

void pg_narrowing_free(void *answer)
{
    pg_narrowing *narrowing = answer;

    for (size_t i = 0; i < PG_COUNT(narrowing->trees); i++)
        pg_tree_free(&narrowing->trees[i]);
    free(narrowing->marks[PG_TARGET]);
    free(narrowing->marks[PG_GOLDEN]);
    free(narrowing->sifting.at);
    free(narrowing);
}
