/* How much of the two runs was compared, and whether one of them stops short. */
#include "builder/ops.h"
#include "compare/comparison.h"
#include "compare/tensor_words.h"

static double coverage_of_side(const pg_comparison *comparison, pg_side side)
{
    const pg_graph *graph = comparison->graph[side];
    bool counts_nodes = graph->header.basis == PG_BY_STRUCTURE;
    uint32_t total = 0, compared = 0, *traits = pg_has_merged_side(comparison) ? pg_stem_traits(graph) : NULL;

    for (uint32_t node = 1; node < graph->nodes.count; node++) {
        const pg_match *match = pg_match_of(comparison, side, node);

        if (counts_nodes ? graph->nodes.at[node].kind == PG_COLLECTION
                         : graph->nodes.at[node].order == PG_NONE)
            continue;
        if (match && comparison->verdicts.at[match->boundary[PG_TARGET]].finding == PG_FINDING_IGNORED)
            continue;
        if (traits && traits[graph->nodes.at[node].stem] & PG_OP_COMMUNICATES) /* belongs to the layout */
            continue;
        total++;
        compared += match && !pg_first_unreadable(comparison, match) &&
                    (pg_match_is_group(match) || comparison->standing[side].at[node].state <= PG_ERROR);
    }
    free(traits);
    return total ? (double)compared / total : 0;
}

double pg_coverage(const pg_comparison *comparison)
{
    double target = coverage_of_side(comparison, PG_TARGET), golden = coverage_of_side(comparison, PG_GOLDEN);

    /* Records without a single slot agree in nothing. */
    return comparison->pairs.count || comparison->graph[PG_TARGET]->header.basis == PG_BY_STRUCTURE
               ? PG_MIN(target, golden)
               : 0;
}

static bool is_recorded_opposite(const pg_comparison *comparison, pg_side side, uint32_t node)
{
    uint32_t partner = pg_partner(comparison, side, node);

    return partner != PG_NONE && comparison->graph[pg_other_side(side)]->nodes.at[partner].order != PG_NONE;
}

/* The records after the last one that the other run has too. */
struct tail {
    uint32_t first;        /* its place among the records */
    uint32_t of_the_model; /* modules and backward calls; optimizers make different calls in any port */
};

static struct tail tail_of(const pg_comparison *comparison, pg_side side)
{
    const pg_graph *graph = comparison->graph[side];
    struct tail tail = {graph->records.count};

    for (; tail.first && !is_recorded_opposite(comparison, side, graph->records.at[tail.first - 1]);
         tail.first--) {
        const pg_node *node = &graph->nodes.at[graph->records.at[tail.first - 1]];

        tail.of_the_model += node->kind == PG_MODULE ? node->direction != PG_NO_DIRECTION
                                                     : node->kind == PG_API && node->direction == PG_BACKWARD;
    }
    return tail;
}

uint32_t pg_first_record_past_end(const pg_comparison *comparison, pg_side side)
{
    enum { LEAST = 8, LEAST_PERCENT = 2 }; /* one run may well lack the backward of its first few calls */
    const pg_graph *graph = comparison->graph[side];
    struct tail own = tail_of(comparison, side), other = tail_of(comparison, pg_other_side(side));

    return own.first && own.of_the_model >= PG_MAX(LEAST, graph->records.count / 100 * LEAST_PERCENT) &&
                   own.of_the_model / 4 > other.of_the_model
               ? graph->records.at[own.first]
               : PG_NONE;
}
