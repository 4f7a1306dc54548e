#include "report/pair_state.h"

pg_state pg_pair_state(const pg_comparison *comparison, uint32_t node, const pg_slot_pair *pair)
{
    const pg_verdict *verdict = &comparison->verdicts.at[node];
    pg_state state = comparison->standing[PG_TARGET].at[node].state;

    if ((state == PG_WARNING || state == PG_ERROR) && verdict->pair == pair - comparison->pairs.at)
        return state;
    if (pair->slot[PG_TARGET] == PG_NONE || pair->slot[PG_GOLDEN] == PG_NONE)
        return PG_UNMATCHED;
    bool differs = pair->differences || pair->error > verdict->noise;
    if (!differs || state == PG_PASS || state == PG_NOT_COMPARED)
        return pair->measured && state != PG_NOT_COMPARED ? PG_PASS : PG_NOT_COMPARED;
    return pg_slot_is_result(comparison->graph[PG_TARGET], pair->slot[PG_TARGET]) ? state : PG_INHERITED;
}

const char *pg_requires_grad_text(const pg_graph *graph, uint32_t slot)
{
    pg_requires_grad flag = graph->slots.at[slot].requires_grad;

    return flag == PG_GRAD_ON ? "True" : flag == PG_GRAD_OFF ? "False" : NULL;
}
