/* A file has one link for each node. Two nodes that link to each other are the boundary of a match; a node
 * that links to a boundary is another member of its group, or a recomputed copy. */
#include "compare/stored.h"

#include <math.h>

#include "base/groups.h"
#include "compare/elementwise.h"
#include "compare/metrics.h"

static bool is_mutual(const pg_stored_matches *stored, pg_side side, uint32_t node)
{
    uint32_t partner = stored->links[side][node].partner;

    return partner != PG_NONE && stored->links[pg_other_side(side)][partner].partner == node;
}

/* The boundary on its own side of the group that the node belongs to, or PG_NONE. */
static uint32_t boundary_of(const pg_stored_matches *stored, const pg_graph *graph, pg_side side,
                            uint32_t node)
{
    uint32_t partner = stored->links[side][node].partner;

    if (node == PG_ROOT || partner == PG_NONE || !is_mutual(stored, pg_other_side(side), partner))
        return PG_NONE;
    uint32_t boundary = stored->links[pg_other_side(side)][partner].partner;
    const pg_node *own = &graph->nodes.at[node], *other = &graph->nodes.at[boundary];
    bool is_member = own->recomputed == other->recomputed && own->direction == other->direction &&
                     own->kind == other->kind && own->micro_step == other->micro_step &&
                     stored->links[side][node].rule != PG_RULE_RECOMPUTED &&
                     stored->links[side][boundary].rule != PG_RULE_MANUAL;
    /* A shortened stack does not show recomputation, but a copy is the same call in another place. */
    bool is_copy = own->stem == other->stem && pg_node_owner(graph, node) != pg_node_owner(graph, boundary);
    return node == boundary || (is_member && !is_copy) ? boundary : PG_NONE;
}

static pg_groups list_groups(const pg_stored_matches *stored, const pg_matcher *matcher, pg_side side)
{
    const pg_graph *graph = matcher->side[side].graph;
    uint32_t *boundaries = pg_alloc_ids(graph->nodes.count);

    for (uint32_t node = 0; node < graph->nodes.count; node++) /* imported ids are in execution order */
        if (pg_is_free(matcher, side, node))
            boundaries[node] = boundary_of(stored, graph, side, node);
    pg_groups groups = pg_group(NULL, graph->nodes.count, boundaries, graph->nodes.count);
    free(boundaries);
    return groups;
}

static void link_groups(const pg_stored_matches *stored, pg_matcher *matcher)
{
    pg_groups groups[] = {list_groups(stored, matcher, PG_TARGET), list_groups(stored, matcher, PG_GOLDEN)};

    for (uint32_t node = 0; node < matcher->side[PG_TARGET].graph->nodes.count; node++) {
        const pg_link_entry *link = &stored->links[PG_TARGET][node];
        uint32_t boundary[] = {node, link->partner};
        pg_ids members[PG_SIDE_COUNT];

        if (!is_mutual(stored, PG_TARGET, node) || !pg_is_free(matcher, PG_TARGET, node) ||
            !pg_is_free(matcher, PG_GOLDEN, link->partner))
            continue;
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            pg_span span = pg_group_span(&groups[side], boundary[side]);

            members[side] = (pg_ids){groups[side].ids.at + span.first, span.count};
        }
        pg_link_group(matcher, members, boundary, link->rule);
    }
    pg_groups_free(&groups[PG_TARGET]);
    pg_groups_free(&groups[PG_GOLDEN]);
}

/* A link that is not returned. The partner keeps its own match, unless that was made by hand, and then the
 * link is only a leftover of the match that it replaced. */
static void link_the_rest(const pg_stored_matches *stored, pg_matcher *matcher, pg_side side)
{
    pg_side other = pg_other_side(side);

    for (uint32_t node = 0; node < matcher->side[side].graph->nodes.count; node++) {
        const pg_link_entry *link = &stored->links[side][node];
        uint32_t nodes[PG_SIDE_COUNT];

        if (link->partner == PG_NONE || link->partner == PG_ROOT || !pg_is_free(matcher, side, node))
            continue;
        const pg_match *taken = pg_match_of(matcher->comparison, other, link->partner);
        if (taken ? taken->rule == PG_RULE_MANUAL
                  : !pg_is_free(matcher, other, link->partner) ||
                        stored->links[other][link->partner].rule == PG_RULE_MANUAL)
            continue;
        nodes[side] = node;
        nodes[other] = link->partner;
        pg_link_group(matcher, (pg_ids[]){{&nodes[PG_TARGET], 1}, {&nodes[PG_GOLDEN], 1}}, nodes,
                      pg_node_on(matcher, side, node)->recomputed ? PG_RULE_RECOMPUTED : link->rule);
    }
}

void pg_stored_matches_apply(const pg_stored_matches *stored, pg_matcher *matcher)
{
    for (uint32_t node = 0; node < matcher->side[PG_TARGET].graph->nodes.count; node++) {
        const pg_link_entry *link = &stored->links[PG_TARGET][node];

        if (link->rule == PG_RULE_MANUAL && link->partner == PG_NONE)
            matcher->barred[PG_TARGET][node] = true;
        else if (link->rule == PG_RULE_MANUAL && is_mutual(stored, PG_TARGET, node))
            pg_link(matcher, node, link->partner, PG_RULE_MANUAL);
    }
    if (stored->saved)
        pg_pins_apply(stored->saved, matcher);
    if (stored->only_manual)
        return;
    link_groups(stored, matcher);
    link_the_rest(stored, matcher, PG_TARGET);
    link_the_rest(stored, matcher, PG_GOLDEN);
}

/* The golden slot that the file compared this one with, or PG_NONE. */
static uint32_t counterpart(const pg_stored_matches *stored, const pg_comparison *comparison, uint32_t slot)
{
    const pg_graph *target = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    uint32_t node = target->slots.at[slot].node, partner = stored->links[PG_TARGET][node].partner;
    uint32_t position = slot - target->nodes.at[node].slots.first;

    if (partner == PG_NONE || position >= golden->nodes.at[partner].slots.count)
        return PG_NONE;
    uint32_t other = golden->nodes.at[partner].slots.first + position;
    bool fits = pg_slot_is_tensor(target, slot) && pg_slot_is_tensor(golden, other) &&
                target->slots.at[slot].role == golden->slots.at[other].role &&
                pg_slot_form(target, slot)->elements == pg_slot_form(golden, other)->elements;
    return fits ? other : PG_NONE;
}

/* The scales come from the statistics. False where those have none, as for masks and NaN. */
static bool complete_pair(pg_tensor_pair *pair, const pg_comparison *comparison)
{
    pg_side side =
        pg_slot_value(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN])->stats[PG_NORM] == 0 &&
                pg_slot_value(comparison->graph[PG_GOLDEN], pair->slot[PG_GOLDEN])->stats[PG_MAXIMUM] == 0
            ? PG_TARGET
            : PG_GOLDEN;
    const pg_value *value = pg_slot_value(comparison->graph[side], pair->slot[side]);

    pair->numbers = pg_slot_form(comparison->graph[side], pair->slot[side])->elements;
    double root = sqrt((double)PG_MAX(pair->numbers, 1));
    pair->magnitude = fmax(fabs(value->stats[PG_MAXIMUM]), fabs(value->stats[PG_MINIMUM]));
    pair->rms = value->stat_types[PG_NORM] && isfinite(value->stats[PG_NORM]) ? value->stats[PG_NORM] / root
                                                                              : pair->magnitude;
    pair->worst[PG_TARGET] = pair->largest_error;
    /* 1.2.1 has no EucDist, and too few digits of the cosine; this is the least that it can be. */
    double stated = pg_measure(comparison, pair->slot, PG_BEYOND_ROUNDING).level.bulk * pair->rms;
    pair->rms_error = isnan(pair->distance)
                          ? fmax(pair->largest_error / root, fmin(stated, pair->largest_error))
                          : pair->distance / root;
    if (pg_value_is_masked(value) && isfinite(value->stats[PG_MINIMUM]))
        return false;
    return pair->largest_error == 0 || (isfinite(pair->magnitude) && isfinite(pair->rms_error) &&
                                        !pg_value_is_bad(pg_slot_value(comparison->graph[pg_other_side(side)],
                                                                       pair->slot[pg_other_side(side)])));
}

void pg_stored_metrics_apply(const pg_stored_matches *stored, pg_comparison *comparison)
{
    pg_comparison known = {0};

    if (comparison->graph[PG_TARGET]->header.basis != PG_BY_TENSOR)
        return;
    PG_EACH (metrics, stored->metrics) {
        const double *numbers = metrics->numbers;
        pg_tensor_pair pair = {{metrics->slot, counterpart(stored, comparison, metrics->slot)},
                               PG_TENSORS_COMPARED,
                               .is_imported = true,
                               .cosine = numbers[0],
                               .distance = numbers[1],
                               .largest_error = numbers[2],
                               .largest_relative = numbers[3],
                               .within_thousandth = numbers[4],
                               .within_five_thousandths = numbers[5]};

        if (pair.slot[PG_GOLDEN] != PG_NONE && pair.largest_error >= 0 && complete_pair(&pair, comparison))
            PG_PUSH(known.tensors, pair);
    }
    PG_FILL(known.dump_stamps, PG_SIDE_COUNT); /* of no dump, so no file is ever read */
    pg_recompare_tensors(comparison, &known);
    free(known.tensors.at);
    free(known.dump_stamps.at);
}

void pg_stored_matches_free(pg_stored_matches *stored)
{
    free(stored->metrics.at);
    free(stored->links[PG_TARGET]);
    free(stored->links[PG_GOLDEN]);
    pg_pins_free(stored->saved);
}
