/* builder/stacks.h: call stacks. A frame reads "File a.py, line 9, in forward, \n y = f(x)". */
#ifndef PG_BUILDER_STACKS_H
#define PG_BUILDER_STACKS_H
#include "builder/graph.h"

/* The frames that msprobe 1.2.1 shows: the one that made the call, or all if that cannot be told. */
pg_span pg_short_stack(const pg_graph *graph, uint32_t node);

/* Whether the stack was taken while activation checkpointing ran a forward pass again. */
bool pg_stack_is_recomputation(const pg_graph *graph, const pg_stack *stack);

/* Finds each stack's source line, and gives backward nodes their forward twins' stacks. */
void pg_finish_stacks(pg_graph *graph);
#endif
