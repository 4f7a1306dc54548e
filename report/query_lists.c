/* Sorted lists of ids, so that a position among a million siblings is found by bisection. */
#include "report/query_index.h"

static int compare_keys(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

    return (left > right) - (left < right);
}

void pg_sort_keys(uint64_t *keys, size_t count)
{
    size_t sorted = 1;

    while (sorted < count && keys[sorted - 1] <= keys[sorted])
        sorted++;
    if (sorted < count)
        qsort(keys, count, sizeof *keys, compare_keys);
}

uint32_t pg_list_find(pg_list list, const uint32_t *rank, uint32_t id)
{
    uint32_t low = 0, high = list.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (rank[list.at[middle]] < rank[id])
            low = middle + 1;
        else
            high = middle;
    }
    return low < list.count && list.at[low] == id ? low : PG_NONE;
}

pg_step_index pg_step_index_new(pg_list list, pg_step_of *step_of, const void *context)
{
    pg_step_index index = {pg_alloc(list.count, sizeof(uint64_t)), pg_alloc_ids(list.count), list.count};

    for (uint32_t i = 0; i < list.count; i++)
        index.keys[i] = pg_pack(step_of(context, list.at[i]), i);
    pg_sort_keys(index.keys, list.count);
    for (uint32_t i = 0; i < list.count; i++)
        index.ids[i] = list.at[(uint32_t)index.keys[i]];
    return index;
}

static uint32_t keys_below(const pg_step_index *index, uint64_t key)
{
    uint32_t low = 0, high = index->count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (index->keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

pg_list pg_step_index_get(const pg_step_index *index, uint32_t micro_step)
{
    uint32_t first = keys_below(index, pg_pack(micro_step, 0));

    return (pg_list){index->ids + first, keys_below(index, pg_pack(micro_step, PG_NONE)) - first};
}

void pg_step_index_free(pg_step_index *index)
{
    free(index->keys);
    free(index->ids);
}
