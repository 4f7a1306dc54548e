/* compare/reconcile.h: merged graphs in a comparison. */
#ifndef PG_COMPARE_RECONCILE_H
#define PG_COMPARE_RECONCILE_H
#include "compare/comparison.h"

/* Changes the values of merged graphs by what the slot pairs show; the slots must then be paired again. */
void pg_reconcile_merged(pg_comparison *comparison);

/* The one rank whose piece is behind a merged suspect's finding, or PG_NONE if that cannot be told. */
uint32_t pg_rank_at_fault(const pg_comparison *comparison, uint32_t node);
#endif
