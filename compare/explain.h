/* compare/explain.h: verdicts in words. */
#ifndef PG_COMPARE_EXPLAIN_H
#define PG_COMPARE_EXPLAIN_H
#include "compare/comparison.h"

/* Appends one sentence, with its numbers, on why a target node has its state. */
void pg_explain(pg_text *out, const pg_comparison *comparison, uint32_t node);

/* Appends the JSON member "facts": the parts of that sentence, for those who phrase it themselves. */
void pg_explain_facts(pg_text *out, const pg_comparison *comparison, uint32_t node);

/* Appends the target nodes from `node` back along `upstream` to where its error began, at most `limit`.
 * The last is always that origin, even where the limit cuts the way short. */
void pg_trace_back(pg_ids *out, const pg_comparison *comparison, uint32_t node, uint32_t limit);
#endif
