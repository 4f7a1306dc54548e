/* compare/judge.h: the passes that follow pairing. */
#ifndef PG_COMPARE_JUDGE_H
#define PG_COMPARE_JUDGE_H
#include "compare/comparison.h"

/* Each gives every target node a verdict and a state. */
void pg_judge(pg_comparison *comparison);
void pg_judge_alone(pg_comparison *comparison); /* one run: where do NaN and Inf begin? */

/* Part of pg_judge(): a NaN or Inf needs no partner to be an error. */
void pg_judge_unmatched(pg_comparison *comparison);

/* Part of pg_judge() for a merged target: a collective that adds right parts up wrongly takes the blame. */
void pg_judge_sums(pg_comparison *comparison);

/* Carries the states to the golden side and up the trees, and ranks the suspects. */
void pg_rank(pg_comparison *comparison);

/* Blank verdicts, and the state "not compared", for all target nodes. */
void pg_clear_verdicts(pg_comparison *comparison);

/* The target's records in the order in which their values came about; free(.at). */
pg_ids pg_judging_order(const pg_graph *graph);
#endif
