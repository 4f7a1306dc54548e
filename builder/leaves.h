/* builder/leaves.h: reads the leaves of dump.json, its tensors and scalars, into interned values. */
#ifndef PG_BUILDER_LEAVES_H
#define PG_BUILDER_LEAVES_H
#include "builder/graph.h"
#include "builder/reader.h"

typedef struct pg_leaves pg_leaves;

/* What a leaf gives its slot. */
typedef struct {
    uint32_t value;
    pg_string data_name;
    uint8_t requires_grad;
} pg_leaf;

pg_leaves *pg_leaves_new(pg_graph *graph, pg_reader *reader);
void pg_leaves_free(pg_leaves *leaves);

/* These two need a reader that has just peeked at the value. A tensor is written out again wherever it is
 * used, so most leaves are known by their text, or by its beginning; if this one is not, the reader stays
 * where it is. */
bool pg_recall_leaf(pg_leaves *leaves, pg_leaf *out);
pg_leaf pg_read_leaf(pg_leaves *leaves); /* an object with a type, or a bare number, bool or string */

/* Those two leave equal values apart, as a pass over many waits far less for memory. Call this after each
 * record and at the end; it renumbers the slots' values. */
void pg_intern_read_values(pg_leaves *leaves, bool is_last);

/* For a leaf from elsewhere. Fills in value->form and form->dtype. */
uint32_t pg_intern_value(pg_leaves *leaves, pg_value *value, pg_form *form);

bool pg_leaves_have_checksums(const pg_leaves *leaves);
#endif
