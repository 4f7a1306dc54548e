/* builder/exchanges.h: what a communication call says of whom it talks to. */
#ifndef PG_BUILDER_EXCHANGES_H
#define PG_BUILDER_EXCHANGES_H
#include "builder/graph.h"

typedef enum { PG_SENDS, PG_RECEIVES, PG_SENDS_AND_RECEIVES, PG_EXCHANGE_ROLE_COUNT } pg_exchange_role;
extern const char
    *const pg_exchange_role_names[PG_EXCHANGE_ROLE_COUNT]; /* as msprobe's communications_type */

/* One rank's end of a transfer or a collective. A batch_isend_irecv has one for each operation. */
typedef struct {
    uint32_t node, operation;
    uint32_t tensor;     /* the slot that a transfer sent or received, if that is known; else PG_NONE */
    uint32_t root;       /* of a rooted collective, or PG_NONE */
    uint32_t group_size; /* 0 if the dump does not say */
    uint64_t call;       /* equal on all the ends of one call, and on no others of the step */
    pg_exchange_role role;
    bool is_transfer;
} pg_exchange;
typedef PG_VEC(pg_exchange) pg_exchanges;

/* Appends those of a graph, in dump order. */
void pg_list_exchanges(pg_exchanges *out, const pg_graph *graph, uint32_t rank);

/* Replaces *out with the ranks of a call's group; none for the default group. */
void pg_exchange_group(pg_ids *out, const pg_graph *graph, uint32_t node);
#endif
