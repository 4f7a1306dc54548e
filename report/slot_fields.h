/* report/slot_fields.h: a slot's fields and metrics as JSON members, the same in exports and in the API.
 * Every value is a string in Python's spelling, as msprobe has them. */
#ifndef PG_REPORT_SLOT_FIELDS_H
#define PG_REPORT_SLOT_FIELDS_H
#include "compare/comparison.h"

/* type, dtype, shape, Max, Min, Mean, Norm, md5, value and the leaf's other keys, where it has them.
 * Null is just "value":"null". */
void pg_write_value_fields(pg_text *out, const pg_graph *graph, uint32_t id);

/* "Max diff" to "NormRelativeErr"; for checksum dumps, "Result"; for files, "Cosine" and the rest.
 * Both slots of the pair must exist. */
void pg_write_pair_metrics(pg_text *out, const pg_comparison *comparison, const pg_slot_pair *pair);

/* msprobe 1.2.1's precision_index of a target node, or NaN where it has none. */
double pg_precision_index(const pg_comparison *comparison, uint32_t node);
#endif
