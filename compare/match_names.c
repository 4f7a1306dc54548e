/* Matching by name, as msprobe 1.2.1 does it, except that collections are no part of a node's identity. */
#include "compare/matcher.h"

static uint32_t namesake(const pg_matcher *matcher, uint32_t target)
{
    return pg_find_node(matcher->side[PG_GOLDEN].graph, pg_node_name(matcher->side[PG_TARGET].graph, target));
}

/* The next slot among the inputs (parameters included) or the outputs, or `end`. */
static uint32_t next_slot(const pg_graph *graph, uint32_t slot, uint32_t end, bool outputs)
{
    while (slot < end && (graph->slots.at[slot].role == PG_OUTPUT) != outputs)
        slot++;
    return slot;
}

/* Whether shapes agree by position: as far as both lists go or, if `strict`, with the same types and lengths.
 */
static bool slots_agree(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool strict)
{
    const pg_features *a = &matcher->side[PG_TARGET], *b = &matcher->side[PG_GOLDEN];
    pg_span slots_a = a->graph->nodes.at[target].slots, slots_b = b->graph->nodes.at[golden].slots;
    uint32_t end_a = slots_a.first + slots_a.count, end_b = slots_b.first + slots_b.count;

    if (a->graph->nodes.at[target].kind == PG_GRADIENTS) /* these come in any order */
        return true;
    for (int outputs = 0; outputs <= 1; outputs++) {
        uint32_t i = slots_a.first, j = slots_b.first;

        for (;; i++, j++) {
            i = next_slot(a->graph, i, end_a, outputs);
            j = next_slot(b->graph, j, end_b, outputs);
            if (i == end_a || j == end_b)
                break;
            if (pg_shape_key(matcher, PG_TARGET, i) != pg_shape_key(matcher, PG_GOLDEN, j) ||
                (strict &&
                 a->strings[pg_slot_form(a->graph, i)->type] != b->strings[pg_slot_form(b->graph, j)->type]))
                return false;
        }
        if (strict && (i != end_a || j != end_b))
            return false;
    }
    return true;
}

static void match_exact_below(pg_matcher *matcher, uint32_t parent, uint32_t golden_parent)
{
    PG_EACH_CHILD (child, matcher->side[PG_TARGET].graph, parent) {
        if (pg_node_on(matcher, PG_TARGET, *child)->kind == PG_COLLECTION) {
            match_exact_below(matcher, *child, golden_parent);
            continue;
        }
        uint32_t golden = namesake(matcher, *child);
        if (golden == PG_NONE || pg_node_owner(matcher->side[PG_GOLDEN].graph, golden) != golden_parent)
            continue;
        if (slots_agree(matcher, *child, golden, true))
            pg_link(matcher, *child, golden, PG_RULE_SAME_NAME);
        match_exact_below(matcher, *child, golden);
    }
}

void pg_match_exact(pg_matcher *matcher)
{
    match_exact_below(matcher, PG_ROOT, PG_ROOT);
}

static void match_apis_by_call_order(pg_matcher *matcher, const uint32_t parents[2])
{
    pg_ids members[2] = {0};
    pg_keys keys[2] = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_features *features = &matcher->side[side];

        pg_node_members(&members[side], features->graph, parents[side]);
        PG_EACH (member, members[side]) {
            const pg_node *node = pg_node_on(matcher, side, *member);
            uint64_t stem = features->strings[pg_node_stem(features->graph, *member)->name];

            PG_PUSH(keys[side], node->kind == PG_API ? pg_mix(stem, node->direction) : 0);
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, false);
    for (uint32_t i = 0; i < members[PG_TARGET].count && members[PG_GOLDEN].count; i++)
        if (mates[i] != PG_NONE &&
            slots_agree(matcher, members[PG_TARGET].at[i], members[PG_GOLDEN].at[mates[i]], false))
            pg_link(matcher, members[PG_TARGET].at[i], members[PG_GOLDEN].at[mates[i]], PG_RULE_CALL_ORDER);
    free(mates);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(members[side].at);
        free(keys[side].at);
    }
}

void pg_match_fuzzy(pg_matcher *matcher)
{
    const pg_comparison *comparison = matcher->comparison;

    for (uint32_t node = 1; node < comparison->graph[PG_TARGET]->nodes.count; node++) {
        pg_kind kind = pg_node_on(matcher, PG_TARGET, node)->kind;
        uint32_t golden = kind == PG_MODULE || kind == PG_GRADIENTS ? namesake(matcher, node) : PG_NONE;

        if (golden != PG_NONE && slots_agree(matcher, node, golden, false))
            pg_link(matcher, node, golden, PG_RULE_SAME_NAME);
    }
    for (uint32_t i = 0; i < comparison->matches.count; i++) {
        pg_match match = comparison->matches.at[i];

        if (pg_node_on(matcher, PG_TARGET, match.boundary[PG_TARGET])->children.count)
            match_apis_by_call_order(matcher, match.boundary);
    }
}

void pg_match_collections(pg_matcher *matcher)
{
    const pg_graph *target = matcher->side[PG_TARGET].graph;

    PG_EACH_CHILD (collection, target, PG_ROOT) {
        if (target->nodes.at[*collection].kind != PG_COLLECTION)
            continue;
        PG_EACH_CHILD (member, target, *collection) {
            uint32_t partner = pg_partner(matcher->comparison, PG_TARGET, *member);
            uint32_t home = partner == PG_NONE ? PG_NONE : pg_node_on(matcher, PG_GOLDEN, partner)->parent;

            if (home != PG_NONE && pg_node_on(matcher, PG_GOLDEN, home)->kind == PG_COLLECTION)
                pg_link(matcher, *collection, home, PG_RULE_SAME_MEMBERS);
        }
    }
}
