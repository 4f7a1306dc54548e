/* Pairs kernels by name and occurrence. The number in MatMul-op37 can change from one compilation to the
 * next, so kernels whose names differ only in it make a family, which is paired in order if its names have
 * changed. */
#include "compare/kernel_rules.h"

struct family {
    uint32_t count[PG_SIDE_COUNT];
    uint64_t names; /* the sum of the target's hashes, less the golden's */
};

static uint64_t family_key(const pg_features *features, uint32_t stem)
{
    pg_view name = pg_graph_string(features->graph, features->graph->stems.at[stem].name);
    size_t size = name.size;

    while (size && name.at[size - 1] >= '0' && name.at[size - 1] <= '9')
        size--;
    if (size < name.size && pg_view_ends((pg_view){name.at, size}, "-op"))
        name.size = size;
    return pg_mix(pg_hash(name.at, name.size), features->strings[features->graph->stems.at[stem].op]);
}

static uint64_t name_key(const pg_features *features, uint32_t node)
{
    return features->strings[pg_node_stem(features->graph, node)->name];
}

static uint64_t shapes_key(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    uint64_t key = 0;

    PG_EACH_SLOT (slot, matcher->side[side].graph, node)
        key = pg_mix(key, pg_shape_key(matcher, side, slot));
    return key;
}

static void link_namesake(pg_matcher *matcher, uint32_t target)
{
    const pg_graph *a = matcher->side[PG_TARGET].graph, *b = matcher->side[PG_GOLDEN].graph;
    pg_view name = pg_node_name(a, target);
    /* Two runs of one program mostly number their nodes alike, which saves the look-up. */
    uint32_t golden = target < b->nodes.count && pg_view_equal(name, pg_node_name(b, target))
                          ? target
                          : pg_find_node(b, name);

    if (golden != PG_NONE)
        pg_link(matcher, target, golden, PG_RULE_SAME_NAME);
}

static void link_in_order(pg_matcher *matcher, uint32_t *const families[2], bool with_shapes)
{
    pg_keys keys[2] = {0};
    pg_ids nodes[2] = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        PG_EACH (node, matcher->side[side].graph->records) {
            if (!pg_is_free(matcher, side, *node))
                continue;
            PG_PUSH(nodes[side], *node);
            PG_PUSH(keys[side], pg_mix(families[side][pg_node_on(matcher, side, *node)->stem],
                                       with_shapes ? shapes_key(matcher, side, *node) : 1));
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, false);
    for (uint32_t i = 0; i < nodes[PG_TARGET].count && nodes[PG_GOLDEN].count; i++)
        if (mates[i] != PG_NONE)
            pg_link(matcher, nodes[PG_TARGET].at[i], nodes[PG_GOLDEN].at[mates[i]], PG_RULE_RENUMBERED);
    free(mates);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(keys[side].at);
        free(nodes[side].at);
    }
}

static void match_families(pg_matcher *matcher)
{
    const pg_graph *target = matcher->side[PG_TARGET].graph;
    PG_VEC(struct family) families = {0};
    uint32_t *family_of[PG_SIDE_COUNT];
    pg_map ids = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_features *features = &matcher->side[side];

        family_of[side] = pg_alloc_ids(features->graph->stems.count);
        PG_EACH (node, features->graph->records) {
            uint32_t stem = features->graph->nodes.at[*node].stem, *id = &family_of[side][stem];

            if (*id != PG_NONE)
                continue;
            if ((*id = *pg_map_at(&ids, family_key(features, stem), families.count)) == families.count)
                PG_PUSH(families, {{0}});
            if (!pg_is_free(matcher, side, *node))
                continue;
            families.at[*id].count[side]++;
            families.at[*id].names +=
                side == PG_TARGET ? name_key(features, *node) : -name_key(features, *node);
        }
    }
    /* With op1, op2 against op2, op3, the two that are called op2 are not the same kernel. */
    PG_EACH (node, target->records) {
        const struct family *family = &families.at[family_of[PG_TARGET][target->nodes.at[*node].stem]];

        if (!family->names || family->count[PG_TARGET] != family->count[PG_GOLDEN])
            link_namesake(matcher, *node);
    }
    link_in_order(matcher, family_of, true);
    link_in_order(matcher, family_of, false);
    free(family_of[PG_TARGET]);
    free(family_of[PG_GOLDEN]);
    free(families.at);
    pg_map_free(&ids);
}

void pg_match_kernels(pg_matcher *matcher, bool by_name_alone)
{
    const pg_graph *target = matcher->side[PG_TARGET].graph;
    const pg_graph *golden = matcher->side[PG_GOLDEN].graph;
    bool same_names = pg_view_equal((pg_view){target->names.bytes.at, target->names.bytes.count},
                                    (pg_view){golden->names.bytes.at, golden->names.bytes.count});

    if (!by_name_alone) {
        /* First, because a fused kernel often has the name of just one of the ops that it replaces. */
        pg_match_originals(matcher);
        if (!same_names)
            match_families(matcher);
    }
    for (uint32_t node = 1; node < target->nodes.count; node++)
        if (pg_is_free(matcher, PG_TARGET, node))
            link_namesake(matcher, node);
}
