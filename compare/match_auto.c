/* Automatic matching, as a tree diff. Below each matched pair, modules are paired first: by their weights,
 * their place, then their likeness in sequence. A module without a partner is a wrapper, and gives way to its
 * children. Then the APIs are aligned between the modules. Backward calls are not aligned; they follow their
 * forward twins. */
#include "compare/likeness.h"

/* Which nodes a pass may pair. */
enum scope { FIRST_FORWARD_CALLS, CALLS_WITHOUT_LEADER, EVERYTHING };

/* The two lists of siblings at hand. Nodes that are matched already stay in, and hold the alignment in place.
 */
struct siblings {
    pg_matcher *matcher;
    enum scope scope;
    pg_ids nodes[PG_SIDE_COUNT];
    pg_sequences sequences;
};

static bool in_scope(const pg_node *node, enum scope scope)
{
    if (scope == FIRST_FORWARD_CALLS)
        return node->direction != PG_BACKWARD && !node->recomputed;
    return scope == EVERYTHING || (node->kind != PG_GRADIENTS && node->original == PG_NONE &&
                                   (node->direction != PG_BACKWARD || node->twin == PG_NONE));
}

static void add_children(pg_ids *out, const struct siblings *siblings, pg_side side, uint32_t parent)
{
    PG_EACH_CHILD (child, siblings->matcher->side[side].graph, parent) {
        const pg_node *node = pg_node_on(siblings->matcher, side, *child);

        if (node->kind != PG_COLLECTION && in_scope(node, siblings->scope))
            PG_PUSH(*out, *child);
        else if (node->kind == PG_COLLECTION ||
                 (siblings->scope == CALLS_WITHOUT_LEADER && pg_is_free(siblings->matcher, side, *child)))
            add_children(out, siblings, side, *child);
    }
}

static bool is_free_at(const struct siblings *siblings, pg_side side, uint32_t index)
{
    return pg_is_free(siblings->matcher, side, siblings->nodes[side].at[index]);
}

static bool is_free_module(const struct siblings *siblings, pg_side side, uint32_t node)
{
    return pg_node_on(siblings->matcher, side, node)->kind != PG_API &&
           pg_is_free(siblings->matcher, side, node);
}

static void sign(struct siblings *siblings)
{
    const pg_matcher *matcher = siblings->matcher;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        siblings->sequences.signatures[side].count = 0;
        PG_EACH (node, siblings->nodes[side]) {
            uint32_t match = matcher->comparison->standing[side].at[*node].match;

            PG_PUSH(siblings->sequences.signatures[side],
                    match == PG_NONE ? pg_signature(matcher, side, *node) : pg_mix(1, match));
        }
    }
}

static bool same_signature(const struct siblings *siblings, uint32_t i, uint32_t j)
{
    return siblings->sequences.signatures[PG_TARGET].at[i] == siblings->sequences.signatures[PG_GOLDEN].at[j];
}

static float score(void *context, uint32_t i, uint32_t j)
{
    const struct siblings *siblings = context;

    if (!is_free_at(siblings, PG_TARGET, i) || !is_free_at(siblings, PG_GOLDEN, j))
        return same_signature(siblings, i, j) ? 6 : 0;
    return pg_likeness(siblings->matcher, siblings->nodes[PG_TARGET].at[i], siblings->nodes[PG_GOLDEN].at[j],
                       same_signature(siblings, i, j));
}

static uint32_t *align(struct siblings *siblings)
{
    pg_sequences *sequences = &siblings->sequences;

    sign(siblings);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        sequences->landmarks[side].count = sequences->families[side].count = 0;
        for (uint32_t i = 0; i < siblings->nodes[side].count; i++) {
            uint64_t signature = sequences->signatures[side].at[i];
            uint32_t node = siblings->nodes[side].at[i];
            bool is_free = is_free_at(siblings, side, i);

            PG_PUSH(sequences->landmarks[side],
                    is_free ? pg_landmark(siblings->matcher, side, node, signature) : signature);
            PG_PUSH(sequences->families[side],
                    (uint32_t)(is_free ? pg_family(siblings->matcher, side, node) : signature));
        }
    }
    return pg_align(sequences);
}

static const float near_inputs = 0.01F;

/* Whether two pairs, each of a target node and a golden one, should trade partners. */
static bool are_crossed(const pg_matcher *matcher, const uint32_t one[2], const uint32_t other[2],
                        float own_distance)
{
    enum { CLEARLY = 20 };

    /* Weights of one shape have nearly the same statistics, but not exactly. */
    if (own_distance <= near_inputs && (pg_weight_distance(matcher, one[0], other[1]) != 0 ||
                                        pg_weight_distance(matcher, other[0], one[1]) != 0))
        return false;
    float crossed = pg_input_distance(matcher, one[0], other[1]);
    return crossed >= 0 && (own_distance <= near_inputs
                                ? crossed <= near_inputs
                                : crossed * CLEARLY < own_distance &&
                                      crossed * CLEARLY < pg_input_distance(matcher, other[0], other[1]));
}
/* Calls that look alike may run in another order; their inputs tell them apart. */
static void uncross(const struct siblings *siblings, uint32_t *mates)
{
    enum { REACH = 24 };
    const pg_matcher *matcher = siblings->matcher;
    const uint32_t *target = siblings->nodes[PG_TARGET].at, *golden = siblings->nodes[PG_GOLDEN].at;
    uint32_t count = siblings->nodes[PG_TARGET].count;

    for (uint32_t i = 0; i < count && count > 1; i++) {
        if (mates[i] == PG_NONE || !is_free_at(siblings, PG_TARGET, i) ||
            (pg_node_on(matcher, PG_TARGET, target[i])->kind != PG_API &&
             same_signature(siblings, i, mates[i])))
            continue;
        float own = pg_input_distance(matcher, target[i], golden[mates[i]]);
        bool is_doubtful =
            own > near_inputs || (own > 0 && pg_weight_distance(matcher, target[i], golden[mates[i]]) > 0);
        for (uint32_t k = i > REACH ? i - REACH : 0; is_doubtful && k < count && k < i + REACH; k++) {
            if (k == i || mates[k] == PG_NONE || !is_free_at(siblings, PG_TARGET, k) ||
                pg_op_key(matcher, PG_TARGET, target[k]) != pg_op_key(matcher, PG_TARGET, target[i]))
                continue;
            if (are_crossed(matcher, (uint32_t[]){target[i], golden[mates[i]]},
                            (uint32_t[]){target[k], golden[mates[k]]}, own) &&
                score((void *)siblings, i, mates[k]) > 0 && score((void *)siblings, k, mates[i]) > 0) {
                uint32_t mate = mates[i];

                mates[i] = mates[k];
                mates[k] = mate;
                own = pg_input_distance(matcher, target[i], golden[mates[i]]);
                is_doubtful = own > near_inputs;
            }
        }
    }
}
/* The one module that a wrapper calls, or PG_NONE. */
static uint32_t wrapped_module(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    uint32_t inner = PG_NONE;

    PG_EACH_CHILD (child, matcher->side[side].graph, node) {
        bool is_module = pg_node_on(matcher, side, *child)->kind == PG_MODULE;

        if (is_module ? inner != PG_NONE : pg_does_work(matcher, side, *child))
            return PG_NONE;
        inner = is_module ? *child : inner;
    }
    return inner;
}

static int wrapping_depth(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    int depth = 0;

    while ((node = wrapped_module(matcher, side, node)) != PG_NONE)
        depth++;
    return depth;
}

/* A module whose kernel the dumper does not see stands for the APIs that its partner calls. */
static bool link_opaque_module(pg_matcher *matcher, const uint32_t nodes[2])
{
    pg_side open = pg_node_on(matcher, PG_TARGET, nodes[PG_TARGET])->children.count ? PG_TARGET : PG_GOLDEN;
    pg_side opaque = pg_other_side(open);
    const pg_graph *graph = matcher->side[open].graph;
    uint32_t working = 0, single = nodes[opaque];
    pg_ids members[2] = {0};

    if (graph->nodes.at[nodes[open]].kind != PG_MODULE ||
        pg_node_on(matcher, opaque, single)->children.count ||
        pg_node_on(matcher, opaque, single)->order == PG_NONE)
        return false;
    PG_EACH_CHILD (child, graph, nodes[open]) {
        if (graph->nodes.at[*child].kind != PG_API || !pg_is_free(matcher, open, *child))
            return false;
        working += pg_does_work(matcher, open, *child);
    }
    if (working < 2)
        return false;
    pg_node_members(&members[open], graph, nodes[open]);
    PG_PUSH(members[open], nodes[open]);
    members[opaque] = (pg_ids){&single, 1};
    pg_link_group(matcher, members, nodes, PG_RULE_FUSED);
    free(members[open].at);
    return true;
}

static void link_at(struct siblings *siblings, uint32_t i, uint32_t j)
{
    pg_matcher *matcher = siblings->matcher;
    uint32_t nodes[] = {siblings->nodes[PG_TARGET].at[i], siblings->nodes[PG_GOLDEN].at[j]};

    if (pg_op_key(matcher, PG_TARGET, nodes[PG_TARGET]) != pg_op_key(matcher, PG_GOLDEN, nodes[PG_GOLDEN])) {
        int surplus = wrapping_depth(matcher, PG_TARGET, nodes[PG_TARGET]) -
                      wrapping_depth(matcher, PG_GOLDEN, nodes[PG_GOLDEN]);
        pg_side deeper = surplus > 0 ? PG_TARGET : PG_GOLDEN;

        for (int layers = abs(surplus); layers > 0; layers--)
            nodes[deeper] = wrapped_module(matcher, deeper, nodes[deeper]);
    }
    if (pg_is_free(matcher, PG_TARGET, nodes[PG_TARGET]) &&
        pg_is_free(matcher, PG_GOLDEN, nodes[PG_GOLDEN]) && !link_opaque_module(matcher, nodes))
        pg_link(matcher, nodes[PG_TARGET], nodes[PG_GOLDEN],
                pg_rule_for(matcher, nodes[PG_TARGET], nodes[PG_GOLDEN], same_signature(siblings, i, j)));
}

enum kinds { MODULES, WORKING_CALLS, ALL_CALLS };

static void link_mates(struct siblings *siblings, const uint32_t *mates, enum kinds kinds)
{
    for (uint32_t i = 0; i < siblings->nodes[PG_TARGET].count; i++) {
        uint32_t node = siblings->nodes[PG_TARGET].at[i];

        if (mates[i] != PG_NONE &&
            (kinds == ALL_CALLS || (kinds == MODULES ? is_free_module(siblings, PG_TARGET, node)
                                                     : pg_does_work(siblings->matcher, PG_TARGET, node))))
            link_at(siblings, i, mates[i]);
    }
}

static void link_in_sequence(struct siblings *siblings, enum kinds kinds)
{
    uint32_t *mates = align(siblings);

    uncross(siblings, mates);
    link_mates(siblings, mates, kinds);
    free(mates);
}

enum key { WEIGHTS_AND_SIGNATURES, WEIGHTS_OF_MODULES, SIGNATURES_OF_MODULES, SIGNATURES_OF_WORKING_CALLS };

/* Pairs in whatever order the keys come. */
static void link_by_key(struct siblings *siblings, enum key key)
{
    const pg_matcher *matcher = siblings->matcher;
    pg_keys keys[2] = {0};

    sign(siblings);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        for (uint32_t i = 0; i < siblings->nodes[side].count; i++) {
            uint32_t node = siblings->nodes[side].at[i];
            bool wanted = key == SIGNATURES_OF_WORKING_CALLS
                              ? is_free_at(siblings, side, i) && pg_does_work(matcher, side, node)
                              : is_free_module(siblings, side, node);

            uint64_t weights = matcher->side[side].contents[node].weights,
                     signature = siblings->sequences.signatures[side].at[i];

            PG_PUSH(keys[side], !wanted                         ? 0
                                : key == WEIGHTS_OF_MODULES     ? weights
                                : key != WEIGHTS_AND_SIGNATURES ? signature
                                : weights                       ? pg_mix(weights, signature)
                                                                : 0);
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, true);
    for (uint32_t i = 0; i < keys[PG_TARGET].count && key == SIGNATURES_OF_WORKING_CALLS; i++)
        if (mates[i] != PG_NONE && pg_input_distance(matcher, siblings->nodes[PG_TARGET].at[i],
                                                     siblings->nodes[PG_GOLDEN].at[mates[i]]) > 0.5F)
            mates[i] = PG_NONE;
    link_mates(siblings, mates, ALL_CALLS);
    free(mates);
    free(keys[PG_TARGET].at);
    free(keys[PG_GOLDEN].at);
}

/* The size of the largest module that has no partner; 0 if there is none. */
static uint32_t largest_free_module(const struct siblings *siblings, pg_side side)
{
    uint32_t largest = 0;

    PG_EACH (node, siblings->nodes[side])
        if (is_free_module(siblings, side, *node))
            largest = PG_MAX(largest, siblings->matcher->side[side].contents[*node].nodes);
    return largest;
}

static void add_opened(pg_ids *out, const struct siblings *siblings, pg_side side, const pg_ids *nodes,
                       uint32_t least_size, bool all_the_way)
{
    PG_EACH (node, *nodes) {
        pg_ids children = {0};

        if (!is_free_module(siblings, side, *node) ||
            siblings->matcher->side[side].contents[*node].nodes < least_size) {
            PG_PUSH(*out, *node);
            continue;
        }
        add_children(all_the_way ? &children : out, siblings, side, *node);
        if (all_the_way)
            add_opened(out, siblings, side, &children, least_size, true);
        free(children.at);
    }
}

/* Pairs modules, and opens those too large to have a partner, until only APIs are left. */
static void match_modules(struct siblings *siblings)
{
    enum { ROUNDS = 24 };

    for (int round = 0;; round++) {
        if (largest_free_module(siblings, PG_TARGET) && largest_free_module(siblings, PG_GOLDEN)) {
            /* In half precision, young weights of one shape may all have the same extremes. */
            link_by_key(siblings, WEIGHTS_AND_SIGNATURES);
            link_by_key(siblings, WEIGHTS_OF_MODULES);
            link_by_key(siblings, SIGNATURES_OF_MODULES);
        }
        if (largest_free_module(siblings, PG_TARGET) && largest_free_module(siblings, PG_GOLDEN))
            link_in_sequence(siblings, MODULES);
        uint32_t largest[] = {largest_free_module(siblings, PG_TARGET),
                              largest_free_module(siblings, PG_GOLDEN)};
        bool last = !largest[PG_TARGET] || !largest[PG_GOLDEN] || round == ROUNDS;
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            uint32_t rival = largest[pg_other_side(side)];
            pg_ids opened = {0};

            add_opened(&opened, siblings, side, &siblings->nodes[side],
                       last ? 0 : rival + (largest[side] > rival), last);
            free(siblings->nodes[side].at);
            siblings->nodes[side] = opened;
        }
        if (last)
            return;
    }
}

/* Hands each pair of stretches between matched working calls to the search for fused ops. */
static void match_stretches(struct siblings *siblings, const uint32_t *mates)
{
    const pg_ids *nodes = siblings->nodes;

    for (uint32_t i = 0, from_i = 0, from_j = 0; i <= nodes[PG_TARGET].count; i++) {
        uint32_t j = i < nodes[PG_TARGET].count ? mates[i] : nodes[PG_GOLDEN].count;

        if (j == PG_NONE || j < from_j || (i < nodes[PG_TARGET].count && is_free_at(siblings, PG_TARGET, i)))
            continue;
        if (i > from_i && j > from_j)
            pg_match_fused(siblings->matcher, (pg_ids[]){{nodes[PG_TARGET].at + from_i, i - from_i},
                                                         {nodes[PG_GOLDEN].at + from_j, j - from_j}});
        from_i = i + 1;
        from_j = j + 1;
    }
}

static bool signatures_agree(struct siblings *siblings)
{
    const pg_keys *signatures = siblings->sequences.signatures;

    sign(siblings);
    return signatures[PG_TARGET].count == signatures[PG_GOLDEN].count &&
           memcmp(signatures[PG_TARGET].at, signatures[PG_GOLDEN].at,
                  signatures[PG_TARGET].count * sizeof(uint64_t)) == 0;
}

static bool has_work_left(const struct siblings *siblings, pg_side side, uint32_t parent)
{
    /* The first pass has had its say on forward calls under a forward parent. */
    bool all = siblings->scope != CALLS_WITHOUT_LEADER ||
               !in_scope(pg_node_on(siblings->matcher, side, parent), FIRST_FORWARD_CALLS);

    PG_EACH (node, siblings->nodes[side])
        if (pg_is_free(siblings->matcher, side, *node) &&
            (all || !in_scope(pg_node_on(siblings->matcher, side, *node), FIRST_FORWARD_CALLS)))
            return true;
    return false;
}

static void match_children(struct siblings *siblings, const uint32_t parents[2])
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        siblings->nodes[side].count = 0;
        add_children(&siblings->nodes[side], siblings, side, parents[side]);
        if (!has_work_left(siblings, side, parents[side]))
            return;
    }
    if (signatures_agree(siblings)) {
        uint32_t *mates = pg_align(&siblings->sequences);

        uncross(siblings, mates);
        link_mates(siblings, mates, ALL_CALLS);
        free(mates);
        return;
    }
    match_modules(siblings);
    /* Views and casts come last: any transpose looks like any other, and a wrong pair would split a fused
     * run. */
    uint32_t *mates = align(siblings);
    uncross(siblings, mates);
    link_mates(siblings, mates, WORKING_CALLS);
    link_by_key(siblings, SIGNATURES_OF_WORKING_CALLS);
    match_stretches(siblings, mates);
    free(mates);
    link_in_sequence(siblings, ALL_CALLS);
}

/* Goes through the matches from `first` on, those that it adds included. */
static void match_downwards(pg_matcher *matcher, uint32_t first, enum scope scope)
{
    struct siblings siblings = {matcher, scope, .sequences = {.score = score, .context = &siblings}};

    for (uint32_t i = first; i < matcher->comparison->matches.count; i++) {
        pg_match match = matcher->comparison->matches.at[i];

        if (pg_node_on(matcher, PG_TARGET, match.boundary[PG_TARGET])->children.count)
            match_children(&siblings, match.boundary);
    }
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(siblings.nodes[side].at);
        free(siblings.sequences.signatures[side].at);
        free(siblings.sequences.landmarks[side].at);
        free(siblings.sequences.families[side].at);
    }
}

/* Calls that the two trees file in quite different places still pair if op and inputs agree. */
static void match_strays(pg_matcher *matcher, enum scope scope)
{
    pg_ids nodes[2] = {0};
    pg_keys keys[2] = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = matcher->side[side].graph;

        PG_EACH (id, graph->records) {
            const pg_node *node = &graph->nodes.at[*id];

            if (!pg_is_free(matcher, side, *id) || !in_scope(node, scope) ||
                !pg_does_work(matcher, side, *id))
                continue;
            uint32_t input = pg_first_tensor(graph, *id, false);
            if (input == PG_NONE)
                continue;
            PG_PUSH(nodes[side], *id);
            PG_PUSH(keys[side],
                    pg_mix(pg_mix(pg_op_key(matcher, side, *id), pg_pack(node->kind, node->direction)),
                           pg_shape_key(matcher, side, input)));
        }
    }
    uint32_t *mates = pg_pair_by_key(keys, true);
    for (uint32_t i = 0; i < nodes[PG_TARGET].count && nodes[PG_GOLDEN].count; i++)
        if (mates[i] != PG_NONE &&
            pg_input_distance(matcher, nodes[PG_TARGET].at[i], nodes[PG_GOLDEN].at[mates[i]]) < 0.02F)
            pg_link(matcher, nodes[PG_TARGET].at[i], nodes[PG_GOLDEN].at[mates[i]], PG_RULE_SAME_INPUTS);
    free(mates);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(nodes[side].at);
        free(keys[side].at);
    }
}

void pg_match_auto(pg_matcher *matcher)
{
    const pg_comparison *comparison = matcher->comparison;

    match_downwards(matcher, 0, FIRST_FORWARD_CALLS);
    uint32_t first_stray = comparison->matches.count;
    match_strays(matcher, FIRST_FORWARD_CALLS);
    match_downwards(matcher, first_stray, FIRST_FORWARD_CALLS);
    pg_match_followers(matcher);
    match_downwards(matcher, 0, CALLS_WITHOUT_LEADER);
    match_strays(matcher, CALLS_WITHOUT_LEADER);
}

void pg_match_below(pg_matcher *matcher, uint32_t match)
{
    match_downwards(matcher, match, EVERYTHING);
}
