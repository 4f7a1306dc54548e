#include "compare/links.h"

#include "compare/judge.h"

void pg_links_free(pg_links *links)
{
    if (!links)
        return;
    pg_pool_free(&links->strings);
    free(links->ends.at);
    free(links->rulings.at);
    free(links);
}

bool pg_links_fit(const pg_links *links, const pg_comparison *comparison)
{
    const pg_graph *target = comparison->graph[PG_TARGET];
    bool sound = true;

    PG_EACH (end, links->ends)
        sound &= end->side < PG_SIDE_COUNT && end->node < comparison->standing[end->side].count &&
                 end->peer_node < links->strings.ends.count && end->role < PG_EXCHANGE_ROLE_COUNT &&
                 end->peer_state < PG_STATE_COUNT && end->peer_overflow < PG_OVERFLOW_COUNT;
    PG_EACH (ruling, links->rulings)
        sound &= ruling->node < target->nodes.count && pg_is_id_or_none(ruling->slot, target->slots.count) &&
                 ruling->other_node < links->strings.ends.count && ruling->state <= PG_ERROR &&
                 ruling->finding < PG_FINDING_COUNT;
    return sound;
}

pg_span pg_links_of(const pg_comparison *comparison, pg_side side, uint32_t node)
{
    const pg_links *links = comparison->links;
    uint32_t low = 0, high = links ? links->ends.count : 0, count = 0;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (pg_pack(links->ends.at[middle].side, links->ends.at[middle].node) < pg_pack(side, node))
            low = middle + 1;
        else
            high = middle;
    }
    while (links && low + count < links->ends.count && links->ends.at[low + count].side == side &&
           links->ends.at[low + count].node == node)
        count++;
    return (pg_span){low, count};
}

static int against_ruling(const void *node, const void *ruling)
{
    uint32_t a = *(const uint32_t *)node, b = ((const pg_ruling *)ruling)->node;

    return (a > b) - (a < b);
}

const pg_ruling *pg_ruling_on(const pg_comparison *comparison, uint32_t node)
{
    const pg_links *links = comparison->links;

    return links && links->rulings.count
               ? bsearch(&node, links->rulings.at, links->rulings.count, sizeof(pg_ruling), against_ruling)
               : NULL;
}

void pg_apply_rulings(pg_comparison *comparison)
{
    for (uint32_t i = 0; comparison->links && i < comparison->links->rulings.count; i++) {
        const pg_ruling *ruling = &comparison->links->rulings.at[i];
        pg_verdict *verdict = &comparison->verdicts.at[ruling->node];
        uint8_t *state = &comparison->standing[PG_TARGET].at[ruling->node].state;

        /* After a manual match there may be nothing left to explain. */
        if (ruling->slot == PG_NONE && *state != PG_WARNING && *state != PG_ERROR)
            continue;
        if (ruling->slot != PG_NONE)
            verdict->pair = comparison->graph[PG_GOLDEN] ? PG_NONE : ruling->slot;
        *state = ruling->state;
        verdict->finding = ruling->finding;
        verdict->cause = ruling->node;
    }
}

void pg_attach_links(pg_comparison *comparison, pg_links *links)
{
    comparison->links = links;
    if (!links->rulings.count)
        return;
    pg_apply_rulings(comparison);
    pg_rank(comparison);
}
