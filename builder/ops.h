/* builder/ops.h: what is known of the frameworks' operations, by name. */
#ifndef PG_BUILDER_OPS_H
#define PG_BUILDER_OPS_H
#include "builder/graph.h"

enum {
    PG_OP_ALLOCATES = 1 << 0, /* returns uninitialised memory */
    PG_OP_IGNORES_FIRST =
        1 << 1,                  /* its first argument is only a buffer to fill, or a pattern for the shape */
    PG_OP_WRITES_PART = 1 << 2,  /* leaves part of its first argument as it was */
    PG_OP_MOVES = 1 << 3,        /* only rearranges, selects or casts values */
    PG_OP_CHOOSES = 1 << 4,      /* a tiny change of input can flip a discrete choice */
    PG_OP_GATES = 1 << 5,        /* its backward passes or drops each element by such a choice */
    PG_OP_CANCELS = 1 << 6,      /* its result can be far smaller than its terms */
    PG_OP_CANCELS_BACK = 1 << 7, /* so can its backward's */
    PG_OP_FILLS = 1 << 8,        /* builds masks, so an infinite constant is meant */
    PG_OP_RANDOM = 1 << 9,
    PG_OP_WORKSPACE = 1 << 10, /* outputs after the first are the kernel's own notes, not results */
    PG_OP_COMMUTES = 1 << 11,
    PG_OP_AVERAGES = 1 << 12,
    PG_OP_LOSS = 1 << 13,
    PG_OP_KEEPS_AVERAGES = 1 << 14, /* takes running statistics, which can be all noise */
    PG_OP_COMMUNICATES = 1 << 15,
    PG_OP_SUMS_RANKS = 1 << 16,
    PG_OP_STEEP = 1 << 17, /* the absolute error of its input becomes the relative error of its result */
    PG_OP_NORMALISES_STEPS = 1 << 18, /* in an optimizer, makes a full step of a gradient however small */
    PG_OP_POWER = 1 << 19,
};

/* Appends one spelling for all of Torch.add, Tensor.__radd__, Tensor.add_, Mint.add and Primitive.Add. */
void pg_canonical_op(pg_text *out, pg_view op);

bool pg_is_communication(pg_view name); /* of a node or a stem */

/* The flags above, for one op and for each stem; free() the array. */
uint32_t pg_op_traits(pg_view op);
uint32_t *pg_stem_traits(const pg_graph *graph);

/* Whether the slot's numbers mean nothing, given its node's traits. */
bool pg_slot_is_excused(const pg_graph *graph, uint32_t slot, uint32_t traits);
#endif
