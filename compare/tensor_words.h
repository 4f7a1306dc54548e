/* compare/tensor_words.h: what the element-wise pass found, in words. */
#ifndef PG_COMPARE_TENSOR_WORDS_H
#define PG_COMPARE_TENSOR_WORDS_H
#include "compare/comparison.h"

/* The index of the element at a row-major place. */
void pg_unravel(uint64_t *index, uint64_t place, const uint64_t *shape, uint32_t rank);

/* Appends the index of the worst element, such as [1, 0, 7]. */
void pg_add_worst_index(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair);

/* Appends why the files were not compared: "the golden run's x.pt is missing". */
void pg_add_why_not_compared(pg_text *out, const pg_comparison *comparison, const pg_tensor_pair *pair);

/* The match's first pair with a file that cannot be read, or NULL. Accepts a NULL match. */
const pg_tensor_pair *pg_first_unreadable(const pg_comparison *comparison, const pg_match *match);

/* Appends the JSON member "tensors": how many pairs were compared, and how many could not be read. */
void pg_write_tensor_counts(pg_text *out, const pg_comparison *comparison);
/* Appends a JSON string on the files that could not be read, if there are any. */
void pg_write_tensor_notice(pg_text *out, const pg_comparison *comparison);
#endif
