/* report/pair_state.h: verdicts belong to nodes, but msprobe's tables have a result for each slot. */
#ifndef PG_REPORT_PAIR_STATE_H
#define PG_REPORT_PAIR_STATE_H
#include "compare/comparison.h"

/* The share that one pair of slots has in the state of the target node `node`. */
pg_state pg_pair_state(const pg_comparison *comparison, uint32_t node, const pg_slot_pair *pair);

/* True, False, or NULL where the dump does not say. */
const char *pg_requires_grad_text(const pg_graph *graph, uint32_t slot);
#endif
