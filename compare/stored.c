/* A file has one link for each node. Two nodes that link to each other are the boundary of a match; a node
 * that links to a boundary is another member of its group, or a recomputed copy. */
#include "compare/stored.h"

#include "base/groups.h"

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
            matcher->barred[node] = true;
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

void pg_stored_matches_free(pg_stored_matches *stored)
{
    free(stored->links[PG_TARGET]);
    free(stored->links[PG_GOLDEN]);
    pg_pins_free(stored->saved);
}
