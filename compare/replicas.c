/* Finds the data-parallel replicas among the ranks of one run: those with the same parameters by name that
 * either sum their gradients together or have mostly the same weights. Tensor-parallel peers share only a
 * few. */
#include "compare/outline.h"

static bool are_replicas(const pg_outline *a, const pg_outline *b)
{
    uint64_t all = 0, equal = 0;

    if (a->weights.count != b->weights.count)
        return false;
    for (uint32_t i = 0; i < a->weights.count; i++) {
        if (a->weights.at[i].name != b->weights.at[i].name)
            return false;
        all += a->weights.at[i].elements;
        equal += a->weights.at[i].values == b->weights.at[i].values ? a->weights.at[i].elements : 0;
    }
    if (a->gradient_group && b->gradient_group)
        return a->gradient_group == b->gradient_group;
    return equal > all / 4 * 3;
}

uint32_t *pg_find_model_replicas(pg_outline *const *outlines, uint32_t count)
{
    uint32_t *family = pg_alloc_ids(count), *model = pg_alloc_ids(count),
             *votes = pg_alloc(count, sizeof *votes);
    pg_ids founders = {0};
    pg_map first_alike = {0};

    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t k = 0; k < founders.count && family[i] == PG_NONE; k++)
            family[i] = are_replicas(outlines[founders.at[k]], outlines[i]) ? founders.at[k] : PG_NONE;
        if (family[i] == PG_NONE)
            PG_PUSH(founders, model[i] = family[i] = i);
        uint64_t key = family[i];
        PG_EACH (weight, outlines[i]->weights)
            key = pg_mix(key, weight->values);
        uint32_t alike = *pg_map_at(&first_alike, key, i);
        if (++votes[alike] > votes[model[family[i]]])
            model[family[i]] = alike;
    }
    for (uint32_t i = 0; i < count; i++)
        family[i] = model[family[i]];
    free(model);
    free(votes);
    free(founders.at);
    pg_map_free(&first_alike);
    return family;
}
