/* base/groups.h: ids sorted into numbered groups in linear time, keeping their order within each. */
#ifndef PG_BASE_GROUPS_H
#define PG_BASE_GROUPS_H
#include "base/memory.h"

typedef struct {
    pg_ids ids;
    uint32_t *starts; /* one for each group, and one more */
} pg_groups;

/* Puts each of the `count` ids (0 to count - 1, if `ids` is NULL) into group keys[id]; PG_NONE leaves it out.
 */
pg_groups pg_group(const uint32_t *ids, uint32_t count, const uint32_t *keys, uint32_t group_count);
void pg_groups_free(pg_groups *groups);

static inline pg_span pg_group_span(const pg_groups *groups, uint32_t group)
{
    return (pg_span){groups->starts[group], groups->starts[group + 1] - groups->starts[group]};
}
#endif
