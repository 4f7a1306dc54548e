/* report/peers.h: what msprobe's formats say of other ranks: matched_distributed and parallel_merge_info. */
#ifndef PG_REPORT_PEERS_H
#define PG_REPORT_PEERS_H
#include "compare/comparison.h"

/* Appends one JSON value; the node must have links. A peer's mark is its precision_index: that of 1.2.1 or,
 * with `by_state`, that of 26.x. */
void pg_write_matched_distributed(pg_text *out, const char *key, const pg_comparison *comparison,
                                  pg_side side, uint32_t node, bool by_state);

/* Whether the node stands for calls on several ranks, and a JSON list of sentences on how they were merged.
 */
bool pg_node_is_merged(const pg_graph *graph, uint32_t node);
void pg_write_merge_info(pg_text *out, const char *key, const pg_graph *graph, uint32_t node);
#endif
