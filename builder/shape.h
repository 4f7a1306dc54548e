/* builder/shape.h: shapes, which a graph keeps as text: "[2, 16]". */
#ifndef PG_BUILDER_SHAPE_H
#define PG_BUILDER_SHAPE_H
#include "base/text.h"

uint64_t pg_count_elements(const char *shape); /* 0 if it is no shape */
/* Replaces *out with the usual spelling of [2.0, 16.0], (2, 16) or torch.Size([2, 16]). False for other text.
 */
bool pg_respell_shape(pg_text *out, const char *text);
#endif
