/* builder/merge.h: the graphs of one replica's ranks as one graph of the whole model. */
#ifndef PG_BUILDER_MERGE_H
#define PG_BUILDER_MERGE_H
#include "builder/graph.h"
#include "builder/layout.h"

typedef struct {
    pg_graph *graph;
    pg_seat seat;
} pg_rank_graph;

/* The ranks are in rising order, and stay the caller's. */
pg_status pg_merge_graphs(pg_graph **out, const pg_rank_graph *ranks, uint32_t count, const pg_layout *layout,
                          pg_error *err);

/* Adds to a merged graph's values; it knows nothing of those that were there before. Zero-initialise the
 * rest. */
typedef struct {
    pg_graph *graph;
    pg_map values, forms;
} pg_value_maker;

uint32_t pg_make_value(pg_value_maker *maker, pg_value value, pg_form form);
uint32_t pg_value_without_numbers(pg_value_maker *maker, uint32_t id);
/* The pieces side by side as one tensor: all of them, or with `distinct` one of each that recurs. */
uint32_t pg_join_pieces(pg_value_maker *maker, pg_span span, bool distinct);
/* The tensor `times` over, side by side. */
uint32_t pg_repeat_value(pg_value_maker *maker, uint32_t value, uint32_t times);
void pg_value_maker_free(pg_value_maker *maker);
#endif
