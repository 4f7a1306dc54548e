#include "base/groups.h"

pg_groups pg_group(const uint32_t *ids, uint32_t count, const uint32_t *keys, uint32_t group_count)
{
    pg_groups groups = {.starts = pg_alloc((size_t)group_count + 2, sizeof(uint32_t))};

    for (uint32_t i = 0; i < count; i++)
        if (keys[ids ? ids[i] : i] != PG_NONE)
            groups.starts[keys[ids ? ids[i] : i] + 2]++;
    for (uint32_t group = 0; group < group_count; group++)
        groups.starts[group + 2] += groups.starts[group + 1];
    PG_FILL(groups.ids, groups.starts[group_count + 1]);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t id = ids ? ids[i] : i;

        if (keys[id] != PG_NONE)
            groups.ids.at[groups.starts[keys[id] + 1]++] = id;
    }
    return groups;
}

void pg_groups_free(pg_groups *groups)
{
    free(groups->ids.at);
    free(groups->starts);
}
