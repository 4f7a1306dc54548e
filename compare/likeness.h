/* compare/likeness.h: how alike two siblings are. Outputs only ever break a tie, or the faulty node would be
 * the one left without a partner. */
#ifndef PG_COMPARE_LIKENESS_H
#define PG_COMPARE_LIKENESS_H
#include "compare/matcher.h"

/* Equal for calls that pair without further thought: an API's op, shapes and scalars; a module's place and
 * class. */
uint64_t pg_signature(const pg_matcher *matcher, pg_side side, uint32_t node);

/* Set only for nodes that say where in the model they are, by their name or the weights they take. */
uint64_t pg_landmark(const pg_matcher *matcher, pg_side side, uint32_t node, uint64_t signature);

/* Equal for any two calls that have a likeness at all. */
uint64_t pg_family(const pg_matcher *matcher, pg_side side, uint32_t node);

/* 0 if the two cannot be the same call; up to about 10. */
float pg_likeness(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool same_signature);

/* The best reason that holds for pairing the two. */
pg_rule pg_rule_for(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool same_signature);
#endif
