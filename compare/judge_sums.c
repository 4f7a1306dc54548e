/* In a merged graph, an op that gives partial sums is judged by the total that a later collective makes of
 * them. Of the four statistics only the Mean adds up, and it tells whose fault a wrong total is. */
#include <math.h>

#include "builder/ops.h"
#include "compare/judge.h"
#include "compare/metrics.h"

static double sum_of_elements(const pg_graph *graph, const pg_value *value)
{
    return value->stat_types[PG_MEAN] == PG_STAT_NULL
               ? NAN
               : value->stats[PG_MEAN] * (double)graph->forms.at[value->form].elements;
}

/* Whether the ranks' parts add up to the golden tensor, and the total that was made of them does not. */
static bool only_total_is_wrong(const pg_comparison *comparison, const pg_slot_pair *pair)
{
    enum { CLEARLY = 10 };
    const pg_graph *target = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    pg_slot_merge merge = target->merging.slots.at[pair->slot[PG_TARGET]];
    double parts = 0, rounding = 0;

    for (uint32_t i = 0; merge.kind == PG_MERGE_SUM && i < merge.pieces.count; i++) {
        const pg_value *part = &target->values.at[target->merging.pieces.at[merge.pieces.first + i].value];

        parts += sum_of_elements(target, part);
        rounding += pg_dtype_epsilon(target->forms.at[part->form].dtype) *
                    (fabs(sum_of_elements(target, part)) + part->stats[PG_NORM]);
    }
    double total = sum_of_elements(target, pg_slot_value(target, pair->slot[PG_TARGET])),
           right = sum_of_elements(golden, pg_slot_value(golden, pair->slot[PG_GOLDEN]));
    return merge.kind == PG_MERGE_SUM && fabs(total - parts) > 4 * rounding + CLEARLY * fabs(right - parts);
}

static uint64_t key_of_total(const pg_graph *graph, uint32_t slot)
{
    return pg_hash(pg_slot_value(graph, slot)->stats, sizeof(double[PG_STAT_COUNT]));
}

static void shift_blame(pg_comparison *comparison, uint32_t op, uint32_t collective)
{
    pg_verdict *verdicts = comparison->verdicts.at;
    pg_standing *standing = comparison->standing[PG_TARGET].at;

    verdicts[collective] = verdicts[op];
    verdicts[collective].finding = PG_FINDING_SUM_DIFFERS;
    verdicts[collective].upstream = op;
    standing[collective].state = standing[op].state;
    verdicts[op] = (pg_verdict){verdicts[op].input_error, .pair = PG_NONE, verdicts[op].upstream, PG_NONE,
                                PG_FINDING_NO_DATA};
    standing[op].state = PG_NOT_COMPARED;
}

void pg_judge_sums(pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    uint32_t *traits = pg_stem_traits(graph), *blamed_instead = pg_alloc_ids(graph->nodes.count);
    pg_map wronged = {0}; /* totals to the ops that stand accused of them */

    PG_EACH (node, graph->records) {
        const pg_verdict *verdict = &comparison->verdicts.at[*node];

        if (verdict->finding == PG_FINDING_ERROR_JUMPS && verdict->cause == *node &&
            only_total_is_wrong(comparison, &comparison->pairs.at[verdict->pair]))
            *pg_map_at(&wronged, key_of_total(graph, comparison->pairs.at[verdict->pair].slot[PG_TARGET]),
                       0) = *node;
        uint32_t total = traits[graph->nodes.at[*node].stem] & PG_OP_SUMS_RANKS
                             ? pg_first_tensor(graph, *node, true)
                             : PG_NONE;
        uint32_t op = total == PG_NONE ? PG_NONE : pg_map_get(&wronged, key_of_total(graph, total));
        if (op != PG_NONE && blamed_instead[op] == PG_NONE)
            shift_blame(comparison, op, blamed_instead[op] = *node);
    }
    PG_EACH (verdict, comparison->verdicts)
        if (verdict->cause != PG_NONE && blamed_instead[verdict->cause] != PG_NONE)
            verdict->cause = blamed_instead[verdict->cause];
    pg_map_free(&wronged);
    free(blamed_instead);
    free(traits);
}
