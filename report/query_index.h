/* report/query_index.h: what is worked out once for an opened graph, and the parts that answers share.
 *
 * The aligned tree is made of rows. A target node's row has that node's id. A golden node that no target node
 * stands opposite has the row `target_count` + its id; the other ids in that range are unused. */
#ifndef PG_REPORT_QUERY_INDEX_H
#define PG_REPORT_QUERY_INDEX_H
#include "base/groups.h"
#include "base/json_write.h"
#include "report/query.h"

/* Borrowed ids. */
typedef struct {
    const uint32_t *at;
    uint32_t count;
} pg_list;

/* A list sorted by micro step, and otherwise in its own order. */
typedef struct {
    uint64_t *keys;
    uint32_t *ids, count;
} pg_step_index;

/* Some of the rows, each with all that lie above it. */
typedef struct {
    pg_groups children; /* by row */
    pg_step_index top;  /* the root's */
} pg_tree;

typedef struct {
    uint32_t parent, golden; /* PG_NONE without one */
    uint8_t state, worst;
    bool differs; /* here or below */
} pg_row;

typedef struct {
    uint32_t *row;       /* by node; only for the golden side */
    uint32_t *position;  /* by node: among its siblings */
    uint32_t *pair;      /* by slot: in its node's match, or PG_NONE */
    uint32_t *op;        /* by stem: in pg_query.ops */
    pg_groups consumers; /* by slot */
    pg_step_index top;   /* the root's children */
} pg_side_index;

typedef struct {
    uint64_t *keys, *block_keys; /* by record and by block of records; the worst has the largest key */
    pg_ids step_starts;
} pg_chart_index;

struct pg_query {
    const pg_comparison *comparison;
    uint32_t target_count, row_ids;
    pg_row *rows;
    pg_ids preorder;
    uint32_t *visit;  /* by row: its position in `preorder` */
    pg_tree trees[2]; /* of all rows, and of those that differ */
    pg_side_index side[PG_SIDE_COUNT];
    pg_pool ops;
    PG_VEC(uint64_t) op_ranking; /* the complement of an op's count above its id, so commonest first */
    pg_chart_index chart;
    pg_answers *narrowings, *searches;
};

struct pg_narrowing {
    uint8_t *marks[PG_SIDE_COUNT]; /* by node: a pg_showing */
    pg_tree trees[2];              /* as in pg_query */
    pg_text sifting;               /* JSON */
};

static inline pg_list pg_group_list(const pg_groups *groups, uint32_t group)
{
    pg_span span = pg_group_span(groups, group);

    return (pg_list){groups->ids.at + span.first, span.count};
}

static inline pg_list pg_node_children(const pg_graph *graph, uint32_t node)
{
    pg_span span = graph->nodes.at[node].children;

    return (pg_list){span.count ? graph->children.at + span.first : NULL, span.count};
}

static inline uint32_t pg_row_of(const pg_query *query, pg_node_ref ref)
{
    return ref.side == PG_TARGET ? ref.node : query->side[PG_GOLDEN].row[ref.node];
}

/* The row's node on one side, or PG_NONE. */
static inline uint32_t pg_row_node(const pg_query *query, uint32_t row, pg_side side)
{
    if (side == PG_GOLDEN)
        return query->rows[row].golden;
    return row < query->target_count ? row : PG_NONE;
}

static inline pg_node_ref pg_row_address(const pg_query *query, uint32_t row)
{
    return row < query->target_count ? (pg_node_ref){PG_TARGET, row}
                                     : (pg_node_ref){PG_GOLDEN, row - query->target_count};
}

static inline bool pg_row_passes(const pg_query *query, const pg_narrowing *narrowing, uint32_t row)
{
    pg_node_ref address = pg_row_address(query, row);

    return narrowing->marks[address.side][address.node] == PG_SHOWN;
}

/* query_lists.c */
void pg_sort_keys(uint64_t *keys, size_t count);
/* The position of `id` in a list that is sorted by rank[id], or PG_NONE. */
uint32_t pg_list_find(pg_list list, const uint32_t *rank, uint32_t id);
typedef uint32_t pg_step_of(const void *context, uint32_t id);
pg_step_index pg_step_index_new(pg_list list, pg_step_of *step_of, const void *context);
pg_list pg_step_index_get(const pg_step_index *index, uint32_t micro_step);
void pg_step_index_free(pg_step_index *index);

/* query_tree.c */
pg_tree pg_tree_of(const pg_query *query, const uint32_t *parents); /* by row; PG_NONE leaves it out */
void pg_tree_free(pg_tree *tree);
void pg_align_rows(pg_query *query);
pg_list pg_row_children(const pg_query *query, uint32_t row, pg_tree_filter filter);
/* The child of `ancestor` that is or holds `node`, or PG_NONE. */
uint32_t pg_child_towards(const pg_graph *graph, uint32_t ancestor, uint32_t node);

/* query_narrowing.c */
void pg_narrowing_free(void *answer);

/* query_kernel.c: the member "kernel" of a brief and of a side's detail; nothing for other nodes. */
void pg_write_kernel_brief(pg_text *out, const pg_graph *graph, uint32_t node);
void pg_write_kernel_detail(pg_text *out, const pg_graph *graph, uint32_t node);

/* query_chart.c */
void pg_index_chart(pg_query *query);

/* query_rows.c */
void pg_write_name(pg_text *out, const char *key, const pg_graph *graph, uint32_t node); /* null if none */
void pg_write_count(pg_text *out, const char *key, uint32_t count);                      /* null if none */
void pg_write_brief(pg_text *out, const char *key, const pg_graph *graph, uint32_t node);
void pg_write_output_error(pg_text *out, const pg_comparison *comparison, pg_node_ref ref);
void pg_write_pair_error(pg_text *out, const pg_comparison *comparison, uint32_t pair);
void pg_write_row(pg_text *out, const char *key, const pg_query *query, uint32_t row, pg_tree_filter filter);
void pg_write_rows(pg_text *out, const char *key, const pg_query *query, pg_list rows, pg_tree_filter filter,
                   pg_paging paging);
/* The target node whose verdict speaks for this node, or PG_NONE. */
uint32_t pg_judged_node(const pg_comparison *comparison, pg_node_ref ref);
/* The node's match if that has several members on a side, else NULL. */
const pg_match *pg_group_of(const pg_comparison *comparison, pg_node_ref ref);

/* query_ranks.c: the members "comes_from", "peers" and "merge" of a node's detail. */
void pg_write_arrival(pg_text *out, const pg_comparison *comparison, uint32_t cause);
void pg_write_peers(pg_text *out, const pg_comparison *comparison, pg_node_ref ref);
void pg_write_merge(pg_text *out, const pg_comparison *comparison, pg_node_ref ref);

/* query_path.c */
void pg_write_path(pg_text *out, const pg_query *query, uint32_t row, pg_tree_filter filter); /* a member */
pg_ids pg_nodes_above(const pg_graph *graph, uint32_t node); /* from its parent up to the root, to free() */

/* query_node.c: the members of a node's detail, less its path. */
void pg_write_detail_members(pg_text *out, const pg_query *query, uint32_t row, pg_tree_filter filter,
                             pg_paging slots);

#define PG_ALL_ROWS ((pg_tree_filter){false, PG_NONE})
#endif
