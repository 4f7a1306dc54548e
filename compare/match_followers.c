/* Matches that follow from the forward ones: recomputed copies, backward calls and parameter gradients. */
#include "compare/matcher.h"

struct followers {
    pg_matcher *matcher;
    uint32_t *copy[PG_SIDE_COUNT];     /* by first-time forward call */
    uint32_t *backward[PG_SIDE_COUNT]; /* the same; its own twin or its copy's */
    pg_ids members[PG_SIDE_COUNT];
};

static void find_followers(struct followers *followers, pg_side side)
{
    const pg_graph *graph = followers->matcher->side[side].graph;
    uint32_t *copy = followers->copy[side] = pg_alloc_ids(graph->nodes.count);
    uint32_t *backward = followers->backward[side] = pg_alloc_ids(graph->nodes.count);

    for (uint32_t id = 0; id < graph->nodes.count; id++) {
        const pg_node *node = &graph->nodes.at[id];
        uint32_t first = node->original == PG_NONE ? id : node->original;

        if (first != id && copy[first] == PG_NONE)
            copy[first] = id;
        if (node->direction == PG_FORWARD && backward[first] == PG_NONE)
            backward[first] = node->twin;
    }
}

/* Gathers the free followers of one side of a match, and returns their boundary or PG_NONE. */
static uint32_t gather(struct followers *followers, const pg_match *match, pg_side side,
                       const uint32_t *follower_of)
{
    const pg_matcher *matcher = followers->matcher;
    const uint32_t *members = matcher->comparison->members.at + match->members[side].first;
    uint32_t count = match->members[side].count, boundary = PG_NONE;
    bool reversed = follower_of == followers->backward[side];
    bool by_module = pg_node_on(matcher, side, match->boundary[side])->kind == PG_MODULE;

    followers->members[side].count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t leader = members[reversed ? count - 1 - i : i], follower = follower_of[leader];

        if (follower == PG_NONE || !pg_is_free(matcher, side, follower))
            continue;
        PG_PUSH(followers->members[side], follower);
        if (by_module ? leader == match->boundary[side]
                      : boundary == PG_NONE || pg_node_on(matcher, side, follower)->order != PG_NONE)
            boundary = follower;
    }
    return boundary;
}

static void follow(struct followers *followers, pg_match match)
{
    pg_matcher *matcher = followers->matcher;
    uint32_t boundary[2];

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        boundary[side] = gather(followers, &match, side, followers->backward[side]);
    if (boundary[PG_TARGET] != PG_NONE && boundary[PG_GOLDEN] != PG_NONE)
        pg_link_group(matcher, followers->members, boundary,
                      pg_match_is_group(&match) ? PG_RULE_FUSED : PG_RULE_FORWARD_TWIN);

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        boundary[side] = gather(followers, &match, side, followers->copy[side]);
    if (boundary[PG_TARGET] == PG_NONE && boundary[PG_GOLDEN] == PG_NONE)
        return;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        if (boundary[side] != PG_NONE)
            continue;
        boundary[side] = match.boundary[side];
        followers->members[side].count = 0;
        for (uint32_t i = 0; i < match.members[side].count; i++)
            PG_PUSH(followers->members[side], matcher->comparison->members.at[match.members[side].first + i]);
    }
    pg_link_group(matcher, followers->members, boundary, PG_RULE_RECOMPUTED);
}

/* The k-th gradient record of a module pairs with the k-th of the module that its forward calls pair with. */
static void match_gradients(pg_matcher *matcher)
{
    const pg_comparison *comparison = matcher->comparison;
    uint32_t *golden_stem = pg_alloc_ids(comparison->graph[PG_TARGET]->stems.count);
    pg_ids nodes[2] = {0};
    pg_keys keys[2] = {0};

    PG_EACH (match, comparison->matches) {
        uint32_t *stem = &golden_stem[pg_node_on(matcher, PG_TARGET, match->boundary[PG_TARGET])->stem];

        *stem = *stem == PG_NONE ? pg_node_on(matcher, PG_GOLDEN, match->boundary[PG_GOLDEN])->stem : *stem;
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        PG_EACH (id, comparison->graph[side]->records) {
            const pg_node *node = pg_node_on(matcher, side, *id);

            if (node->kind != PG_GRADIENTS || !pg_is_free(matcher, side, *id))
                continue;
            bool translated = side == PG_TARGET && golden_stem[node->stem] != PG_NONE;
            const pg_features *features = &matcher->side[translated ? PG_GOLDEN : side];
            PG_PUSH(nodes[side], *id);
            PG_PUSH(
                keys[side],
                features->strings[features->graph->stems.at[translated ? golden_stem[node->stem] : node->stem]
                                      .name]);
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, false);
    for (uint32_t i = 0; i < nodes[PG_TARGET].count && nodes[PG_GOLDEN].count; i++) {
        uint32_t target = nodes[PG_TARGET].at[i],
                 golden = mates[i] == PG_NONE ? PG_NONE : nodes[PG_GOLDEN].at[mates[i]];

        /* A record without a number holds the last pass alone, and one with a number the sum so far: those
         * are the same tensor only in a step of one pass. */
        if (golden != PG_NONE && ((pg_node_on(matcher, PG_TARGET, target)->call == PG_NONE) ==
                                      (pg_node_on(matcher, PG_GOLDEN, golden)->call == PG_NONE) ||
                                  comparison->graph[PG_TARGET]->header.micro_steps == 1))
            pg_link(matcher, target, golden, PG_RULE_FORWARD_TWIN);
    }
    free(mates);
    free(golden_stem);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(nodes[side].at);
        free(keys[side].at);
    }
}

void pg_match_followers(pg_matcher *matcher)
{
    struct followers followers = {matcher};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        find_followers(&followers, side);
    for (uint32_t i = 0, count = matcher->comparison->matches.count; i < count; i++)
        follow(&followers, matcher->comparison->matches.at[i]);
    match_gradients(matcher);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(followers.copy[side]);
        free(followers.backward[side]);
        free(followers.members[side].at);
    }
}
