/* compare/kernel_rules.h: what pairing and judging add for kernel dumps. */
#ifndef PG_COMPARE_KERNEL_RULES_H
#define PG_COMPARE_KERNEL_RULES_H
#include "builder/kernel.h"
#include "compare/matcher.h"

/* match_kernels.c. With `by_name_alone`, neither op numbers nor fusion are seen through. */
void pg_match_kernels(pg_matcher *matcher, bool by_name_alone);

/* match_originals.c: pairs the groups of kernels that replace the same ops of the model. */
void pg_match_originals(pg_matcher *matcher);
/* For such a match, fills mates[i] for slots[PG_TARGET].at[i], and taken[j] for the golden's; notes in its
 * rule whether the outputs had to be inferred. */
void pg_pair_by_origin(const pg_matcher *matcher, pg_match *match, const pg_ids slots[2], uint32_t *mates,
                       uint32_t *taken);

/* judge_kernels.c: adds overflow records and differing formats to the verdicts. */
void pg_judge_kernels(pg_comparison *comparison);
/* Raises the allowances by what printing statistics with few digits may cost. */
void pg_allow_for_printing(pg_comparison *comparison);
/* Whether two tensors have their elements in different orders on the device. */
bool pg_formats_differ(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT]);
/* For a node with the finding PG_FINDING_OVERFLOW: a sentence, and the members of its Facts. */
void pg_explain_overflow(pg_text *out, const pg_comparison *comparison, uint32_t node);
void pg_write_overflow_facts(pg_text *out, const pg_comparison *comparison, uint32_t node);
#endif
