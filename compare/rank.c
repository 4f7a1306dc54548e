/* From verdicts to the ranked list of suspects, and the states that the trees show. */
#include "base/groups.h"
#include "compare/judge.h"

static pg_state sum_up(pg_comparison *comparison, pg_side side, uint32_t node)
{
    const pg_graph *graph = comparison->graph[side];
    pg_standing *standing = &comparison->standing[side].at[node];
    pg_state worst = standing->showing == PG_SHOWN ? standing->state : PG_NOT_COMPARED;

    PG_EACH_CHILD (child, graph, node) {
        pg_state inside = sum_up(comparison, side, *child);

        if (inside <= PG_ERROR && (worst > PG_ERROR || inside > worst))
            worst = inside;
    }
    standing->worst = (uint8_t)worst;
    return worst;
}

static void carry_to_golden(pg_comparison *comparison)
{
    for (uint32_t node = 0; node < comparison->standing[PG_GOLDEN].count; node++) {
        uint32_t partner = pg_partner(comparison, PG_GOLDEN, node);

        comparison->standing[PG_GOLDEN].at[node].state =
            partner == PG_NONE ? PG_UNMATCHED : comparison->standing[PG_TARGET].at[partner].state;
    }
}

enum tier { ERRORS, BITWISE_ERRORS, NUMERIC_WARNINGS, FLIPS, REMARKS };

static enum tier tier_of(const pg_comparison *comparison, uint32_t node)
{
    pg_finding finding = comparison->verdicts.at[node].finding;

    if (comparison->standing[PG_TARGET].at[node].state == PG_ERROR)
        return finding == PG_FINDING_CHECKSUM_DIFFERS ? BITWISE_ERRORS : ERRORS;
    return finding == PG_FINDING_CHOICE_FLIPS            ? FLIPS
           : comparison->verdicts.at[node].cause == node ? NUMERIC_WARNINGS
                                                         : REMARKS;
}

static bool is_suspect(const pg_comparison *comparison, uint32_t node)
{
    pg_state state = comparison->standing[PG_TARGET].at[node].state;
    const pg_match *match = pg_match_of(comparison, PG_TARGET, node);

    return (state == PG_WARNING || state == PG_ERROR) &&
           comparison->standing[PG_TARGET].at[node].showing == PG_SHOWN &&
           (!match || match->boundary[PG_TARGET] == node);
}

struct candidate {
    uint32_t node, tier, turn;
    float excess;
};

/* Of two errors the earlier is the likelier cause, since it may have brought on the later. Of two warnings,
 * the one that stands out more from the noise. */
static int likeliest_first(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;

    if (a->tier != b->tier)
        return a->tier < b->tier ? -1 : 1;
    if (a->tier == NUMERIC_WARNINGS && a->excess != b->excess)
        return a->excess > b->excess ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

/* Suspects fold when the same is found at one op and line. Weights fold whatever reads them. */
static uint64_t folding_key(const pg_comparison *comparison, const struct candidate *candidate)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    pg_finding finding = comparison->verdicts.at[candidate->node].finding;
    uint64_t key = pg_mix(finding, candidate->tier);

    if (finding == PG_FINDING_WEIGHT_DIFFERS || finding == PG_FINDING_REPLICAS_DISAGREE ||
        finding == PG_FINDING_REQUIRES_GRAD)
        return key;
    key = pg_mix(
        key, pg_pack(pg_node_stem(graph, candidate->node)->op, graph->nodes.at[candidate->node].direction));
    return pg_mix(key, pg_node_stack(graph, candidate->node)->source);
}

static void count_consequences(pg_comparison *comparison, const pg_ids *order, const uint32_t *suspect_of)
{
    PG_EACH (node, *order) {
        uint32_t cause = comparison->verdicts.at[*node].cause;

        if (comparison->standing[PG_TARGET].at[*node].state != PG_INHERITED || cause == PG_NONE ||
            suspect_of[cause] == PG_NONE)
            continue;
        pg_suspect *suspect = &comparison->suspects.at[suspect_of[cause]];
        suspect->consequences++;
        if (cause == suspect->node)
            suspect->last_consequence = *node;
    }
}

static void list_suspects(pg_comparison *comparison)
{
    const pg_graph *graph = comparison->graph[PG_TARGET];
    pg_ids order = pg_judging_order(graph), repeats = {0};
    uint32_t *suspect_of = pg_alloc_ids(graph->nodes.count);
    PG_VEC(struct candidate) candidates = {0};
    pg_map folded = {0};

    for (uint32_t turn = 0; turn < order.count; turn++)
        if (is_suspect(comparison, order.at[turn]))
            PG_PUSH(candidates, {order.at[turn], tier_of(comparison, order.at[turn]), turn,
                                 comparison->verdicts.at[order.at[turn]].excess});
    if (candidates.count)
        qsort(candidates.at, candidates.count, sizeof *candidates.at, likeliest_first);
    PG_EACH (candidate, candidates) {
        suspect_of[candidate->node] =
            *pg_map_at(&folded, folding_key(comparison, candidate), comparison->suspects.count);
        if (suspect_of[candidate->node] == comparison->suspects.count)
            PG_PUSH(comparison->suspects,
                    {candidate->node, .last_consequence = PG_NONE, .tier = candidate->tier});
        else
            PG_PUSH(repeats, candidate->node);
    }
    pg_groups by_suspect = pg_group(repeats.at, repeats.count, suspect_of, comparison->suspects.count);
    for (uint32_t i = 0; i < comparison->suspects.count; i++)
        comparison->suspects.at[i].repeats = pg_group_span(&by_suspect, i);
    comparison->repeats = by_suspect.ids;
    count_consequences(comparison, &order, suspect_of);
    free(by_suspect.starts);
    free(order.at);
    free(repeats.at);
    free(suspect_of);
    free(candidates.at);
    pg_map_free(&folded);
}

void pg_rank(pg_comparison *comparison)
{
    comparison->suspects.count = 0;
    free(comparison->repeats.at);
    carry_to_golden(comparison);
    for (pg_side side = 0; side < PG_SIDE_COUNT && comparison->graph[side]; side++)
        sum_up(comparison, side, PG_ROOT);
    list_suspects(comparison);
}
