/* The aligned tree: the target's tree, with the golden nodes that nothing stands opposite slotted in. */
#include "report/query_index.h"

uint32_t pg_child_towards(const pg_graph *graph, uint32_t ancestor, uint32_t node)
{
    while (node != PG_NONE && graph->nodes.at[node].parent != ancestor)
        node = graph->nodes.at[node].parent;
    return node;
}

static void make_target_rows(pg_query *query)
{
    const pg_comparison *comparison = query->comparison;

    for (uint32_t node = 0; node < query->target_count; node++) {
        const pg_match *match = pg_match_of(comparison, PG_TARGET, node);

        query->rows[node] = (pg_row){
            .parent = comparison->graph[PG_TARGET]->nodes.at[node].parent,
            .golden = match && match->boundary[PG_TARGET] == node ? match->boundary[PG_GOLDEN] : PG_NONE,
            .state = comparison->standing[PG_TARGET].at[node].state,
        };
    }
}

static void make_golden_rows(pg_query *query)
{
    const pg_comparison *comparison = query->comparison;
    const pg_graph *golden = comparison->graph[PG_GOLDEN];
    uint32_t *row_of = query->side[PG_GOLDEN].row = pg_alloc_ids(golden->nodes.count);

    row_of[PG_ROOT] = query->rows[PG_ROOT].golden = PG_ROOT;
    for (uint32_t node = 1; node < golden->nodes.count; node++) {
        uint32_t partner = pg_partner(comparison, PG_GOLDEN, node);
        bool shares_row = partner != PG_NONE && query->rows[partner].golden == node;

        row_of[node] = shares_row ? partner : query->target_count + node;
    }
    for (uint32_t node = 1; node < golden->nodes.count; node++)
        if (row_of[node] >= query->target_count)
            query->rows[row_of[node]] = (pg_row){.parent = row_of[golden->nodes.at[node].parent],
                                                 .golden = node,
                                                 .state = comparison->standing[PG_GOLDEN].at[node].state};
}

/* For each golden node, the last target row that it or something below it shares, or PG_NONE. This tells
 * where a wrapper that only the golden run has comes to an end. */
static uint32_t *find_last_shared_rows(const pg_query *query)
{
    const pg_graph *golden = query->comparison->graph[PG_GOLDEN];
    const uint32_t *row_of = query->side[PG_GOLDEN].row;
    uint32_t *last = pg_alloc_ids(golden->nodes.count);
    pg_ids nodes = {0};

    pg_node_subtree(&nodes, golden, PG_ROOT);
    for (uint32_t i = nodes.count; i-- > 0;) {
        uint32_t node = nodes.at[i];

        if (row_of[node] < query->target_count) {
            last[node] = row_of[node];
            continue;
        }
        PG_EACH_CHILD (child, golden, node)
            if (last[*child] != PG_NONE)
                last[node] = last[*child];
    }
    free(nodes.at);
    return last;
}

struct layout {
    pg_query *query;
    const uint32_t *last_shared;
    PG_VEC(uint64_t) extras; /* how many target rows go first, above the position among golden siblings */
};

/* Each golden child with a row of its own follows the row of the golden sibling before it. */
static void find_extras(struct layout *layout, uint32_t row, pg_list golden_children)
{
    const pg_query *query = layout->query;
    const pg_graph *target = query->comparison->graph[PG_TARGET];
    uint32_t after = 0;

    layout->extras.count = 0;
    for (uint32_t i = 0; i < golden_children.count; i++) {
        uint32_t child = golden_children.at[i];

        if (query->side[PG_GOLDEN].row[child] >= query->target_count &&
            !pg_is_filtered_out(query->comparison, PG_GOLDEN, child))
            PG_PUSH(layout->extras, pg_pack(after, i));
        uint32_t neighbour =
            row < query->target_count ? pg_child_towards(target, row, layout->last_shared[child]) : PG_NONE;
        if (neighbour != PG_NONE)
            after = query->side[PG_TARGET].position[neighbour] + 1;
    }
    pg_sort_keys(layout->extras.at, layout->extras.count);
}

static void place_children(struct layout *layout, uint32_t row)
{
    pg_query *query = layout->query;
    pg_graph *const *graphs = query->comparison->graph;
    uint32_t golden = row < query->target_count ? query->rows[row].golden : row - query->target_count;
    pg_ids *ids = &query->trees[false].children.ids;
    uint32_t next = 0;
    pg_list targets = {0}, goldens = {0};

    if (row < query->target_count)
        targets = pg_node_children(graphs[PG_TARGET], row);
    /* A recomputed copy shows its original's partner, whose children belong under the original. */
    if (golden != PG_NONE && query->side[PG_GOLDEN].row[golden] == row)
        goldens = pg_node_children(graphs[PG_GOLDEN], golden);
    find_extras(layout, row, goldens);
    for (uint32_t i = 0; i <= targets.count; i++) {
        for (; goldens.at && next < layout->extras.count && layout->extras.at[next] >> 32 == i; next++)
            PG_PUSH(*ids, query->target_count + goldens.at[(uint32_t)layout->extras.at[next]]);
        if (i < targets.count && !pg_is_filtered_out(query->comparison, PG_TARGET, targets.at[i]))
            PG_PUSH(*ids, targets.at[i]);
    }
}

static void list_children(pg_query *query)
{
    uint32_t *last_shared = query->comparison->graph[PG_GOLDEN] ? find_last_shared_rows(query) : NULL;
    struct layout layout = {query, last_shared};

    PG_RESERVE(query->trees[false].children.ids, query->target_count);
    query->trees[false].children.starts = pg_alloc_ids((size_t)query->row_ids + 1);
    for (uint32_t row = 0; row < query->row_ids; row++) {
        query->trees[false].children.starts[row] = query->trees[false].children.ids.count;
        place_children(&layout, row);
    }
    query->trees[false].children.starts[query->row_ids] = query->trees[false].children.ids.count;
    free(layout.extras.at);
    free(last_shared);
}

static void order_rows(pg_query *query)
{
    pg_ids waiting = {0};

    query->visit = pg_alloc(query->row_ids, sizeof *query->visit);
    PG_PUSH(waiting, PG_ROOT);
    while (waiting.count) {
        uint32_t row = waiting.at[--waiting.count];
        pg_list children = pg_group_list(&query->trees[false].children, row);

        query->visit[row] = query->preorder.count;
        PG_PUSH(query->preorder, row);
        for (uint32_t i = children.count; i-- > 0;)
            PG_PUSH(waiting, children.at[i]);
    }
    free(waiting.at);
}

/* A row's worst state is that of the rows below it, which for a golden wrapper are not all its nodes. */
static void roll_up_states(pg_query *query)
{
    for (pg_row *row = query->rows; row < query->rows + query->row_ids; row++)
        row->worst = row->state;
    for (uint32_t i = query->preorder.count; i-- > 0;) {
        pg_row *row = &query->rows[query->preorder.at[i]];

        row->differs |= row->state != PG_PASS && row->state != PG_NOT_COMPARED;
        if (row->parent == PG_NONE)
            continue;
        pg_row *parent = &query->rows[row->parent];
        parent->differs |= row->differs;
        if (row->worst <= PG_ERROR && (parent->worst > PG_ERROR || parent->worst < row->worst))
            parent->worst = row->worst;
    }
}

static uint32_t step_of_row(const void *context, uint32_t row)
{
    const pg_query *query = context;
    pg_node_ref address = pg_row_address(query, row);

    return query->comparison->graph[address.side]->nodes.at[address.node].micro_step;
}

static void index_top(pg_tree *tree, const pg_query *query)
{
    tree->top = pg_step_index_new(pg_group_list(&tree->children, PG_ROOT), step_of_row, query);
}

pg_tree pg_tree_of(const pg_query *query, const uint32_t *parents)
{
    pg_tree tree = {pg_group(query->preorder.at, query->preorder.count, parents, query->row_ids)};

    index_top(&tree, query);
    return tree;
}

void pg_tree_free(pg_tree *tree)
{
    pg_groups_free(&tree->children);
    pg_step_index_free(&tree->top);
}

static void list_differing_children(pg_query *query)
{
    uint32_t *parents = pg_alloc_ids(query->row_ids);

    PG_EACH (row, query->preorder)
        if (query->rows[*row].differs)
            parents[*row] = query->rows[*row].parent;
    query->trees[true] = pg_tree_of(query, parents);
    free(parents);
}

void pg_align_rows(pg_query *query)
{
    const pg_graph *golden = query->comparison->graph[PG_GOLDEN];

    query->row_ids = query->target_count + (golden ? golden->nodes.count : 0);
    query->rows = pg_alloc(query->row_ids, sizeof *query->rows);
    make_target_rows(query);
    if (golden)
        make_golden_rows(query);
    list_children(query);
    index_top(&query->trees[false], query);
    order_rows(query);
    roll_up_states(query);
    list_differing_children(query);
}

pg_list pg_row_children(const pg_query *query, uint32_t row, pg_tree_filter filter)
{
    const pg_tree *tree = &(filter.narrowing ? filter.narrowing->trees : query->trees)[filter.differences];

    if (row == PG_ROOT && filter.micro_step != PG_NONE)
        return pg_step_index_get(&tree->top, filter.micro_step);
    return pg_group_list(&tree->children, row);
}
