/* report/query.h: the questions that the page asks of one graph, answered as JSON.
 *
 * static/src/data/types.ts describes each answer. The server and the HTML export both use these functions.
 * Threads may share a query. Only a search or a filter of ops takes a pass over the graph, and the latest few
 * of each are remembered. */
#ifndef PG_REPORT_QUERY_H
#define PG_REPORT_QUERY_H
#include "report/answers.h"
#include "report/summary.h"

typedef struct pg_query pg_query; /* borrows the comparison */

typedef struct {
    pg_side side;
    uint32_t node;
} pg_node_ref;

typedef struct {
    uint32_t offset, limit;
} pg_paging;

typedef struct pg_narrowing pg_narrowing;

typedef struct {
    bool differences;
    uint32_t micro_step;           /* picks among the root's children; PG_NONE for all */
    const pg_narrowing *narrowing; /* or NULL */
} pg_tree_filter;

enum { PG_DEFAULT_PAGE = 200, PG_LARGEST_PAGE = 1000, PG_DEFAULT_BUCKETS = 600, PG_MOST_BUCKETS = 4000 };

/* The part of `total` items that a page covers. */
static inline pg_span pg_page_span(pg_paging paging, uint32_t total)
{
    uint32_t first = PG_MIN(paging.offset, total);

    return (pg_span){first, PG_MIN(paging.limit, total - first)};
}

void pg_begin_page(pg_text *out, const char *key, uint64_t total, uint32_t offset); /* leaves "items" open */
void pg_end_page(pg_text *out);

pg_query *pg_query_new(const pg_comparison *comparison);
void pg_query_free(pg_query *query);         /* accepts NULL */
size_t pg_query_size(const pg_query *query); /* bytes held, roughly, with those of the comparison */

/* Fails with PG_NOT_FOUND. */
pg_status pg_resolve_node(uint32_t *node, const pg_comparison *comparison, pg_side side, const char *name,
                          pg_error *err);

/* The answer is a pg_narrowing: the rows that pass the filter, and those above them. Release *out even after
 * a failure. */
pg_status pg_narrow(pg_answer **out, const pg_query *query, pg_filter *filter, pg_error *err);

/* Each appends one JSON value. */
void pg_query_children(pg_text *out, const pg_query *query, pg_node_ref parent, pg_tree_filter filter,
                       pg_paging paging);
void pg_query_node(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                   pg_paging slots);
/* Unless it is PG_NONE, `around` is a node in the module, and picks the page instead of the offset. Edges
 * need every child, so the filter's narrowing only marks those that it leaves out, and `differences` is
 * ignored. */
void pg_query_flow(pg_text *out, const pg_query *query, pg_node_ref module, pg_tree_filter filter,
                   uint32_t around, pg_paging paging);
/* What shows a node in one request: a page of each list of children from the root down to it.
 * The way there picks each page, so the offset is ignored. */
void pg_query_children_towards(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                               pg_paging paging);
void pg_query_flows_towards(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                            pg_paging paging);
void pg_query_trace(pg_text *out, const pg_query *query, uint32_t target_node, pg_paging paging);
void pg_query_sifting(pg_text *out, const pg_narrowing *narrowing);
void pg_query_ops(pg_text *out, const pg_query *query);
void pg_query_chart(pg_text *out, const pg_query *query, uint32_t from, uint32_t to, uint32_t buckets);

/* In each set, bit i stands for member i of the enum; an empty set asks for nothing in particular. */
typedef struct {
    const char *text, *op; /* or NULL */
    bool regex;
    unsigned states, overflows, directions, sides;
    uint32_t micro_step; /* or PG_NONE */
    pg_filter *filter;   /* or NULL */
} pg_search_terms;

/* One page of hits, gathered from any number of graphs in turn. */
typedef struct pg_search pg_search;

/* Borrows the terms' strings. After `seconds`, searching fails with PG_TOO_LARGE. */
pg_status pg_search_new(pg_search **out, const pg_search_terms *terms, pg_paging paging, double seconds,
                        pg_error *err);
pg_status pg_search_graph(pg_search *search, const pg_query *query, pg_place place, pg_error *err);
/* For a graph that is known to have `count` hits. False if it must be searched, as some are on the page. */
bool pg_search_skips(pg_search *search, uint32_t count);
uint64_t pg_search_total(const pg_search *search); /* so far */
const char *pg_search_question(pg_search *search); /* text that tells its terms from any others */
void pg_search_write(pg_text *out, const pg_search *search);
void pg_search_free(pg_search *search); /* accepts NULL */
#endif
