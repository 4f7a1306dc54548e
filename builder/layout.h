/* builder/layout.h: how a model is split over ranks. A rank is a mixed-radix number, one digit an axis. */
#ifndef PG_BUILDER_LAYOUT_H
#define PG_BUILDER_LAYOUT_H
#include "base/error.h"
#include "base/memory.h"

typedef enum { PG_TP, PG_CP, PG_EP, PG_DP, PG_PP, PG_AXIS_COUNT } pg_axis;
enum { PG_MAX_MERGED_RANKS = 4096 };

typedef struct {
    uint32_t sizes[PG_AXIS_COUNT];
    pg_axis order[PG_AXIS_COUNT]; /* the first varies fastest */
    uint32_t chunks;              /* virtual pipeline stages on each rank */
    uint32_t pooled;              /* data-parallel replicas that are merged as shards of one batch */
} pg_layout;

/* Where a rank stands. The ranks of one replica are merged into one graph. */
typedef struct {
    uint32_t rank, replica, stage, expert_group;
} pg_seat;

/* Reads "tp=2,pp=2,vpp=2,cp=1,ep=1,order=tp-cp-ep-dp-pp"; NULL is one rank. The dp size is left at 1. */
pg_status pg_parse_layout(pg_layout *out, const char *text, pg_error *err);
uint32_t pg_layout_replica_size(const pg_layout *layout); /* ranks */
pg_seat pg_seat_of(const pg_layout *layout, uint32_t rank);
uint32_t pg_rank_of_replica(const pg_layout *layout, uint32_t replica, uint32_t index); /* lowest first */

static inline bool pg_layout_merges(const pg_layout *layout)
{
    return pg_layout_replica_size(layout) > 1 || layout->chunks > 1;
}
#endif
