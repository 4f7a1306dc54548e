/* Sees through fusion. Kernels that share an op of the model, on either side, belong to one cluster; a
 * cluster whose two sides are not simply the same kernels becomes a match, once for each time that it ran. */
#include "base/groups.h"
#include "compare/kernel_rules.h"
#include "compare/metrics.h"

enum { MOST_SLOTS = 512 }; /* of a cluster, that are tried against each other */

struct clusters {
    pg_map elements; /* by the hash of a flattened name */
    pg_ids leaders;  /* by element: union-find */
    pg_text flattened;
};

static uint32_t leader_of(struct clusters *clusters, uint32_t element)
{
    uint32_t *leaders = clusters->leaders.at;

    while (leaders[element] != element)
        element = leaders[element] = leaders[leaders[element]];
    return element;
}

static uint32_t element_for(struct clusters *clusters, uint64_t key)
{
    uint32_t element = *pg_map_at(&clusters->elements, key, clusters->leaders.count);

    if (element == clusters->leaders.count)
        PG_PUSH(clusters->leaders, element);
    return element;
}

static void join(struct clusters *clusters, uint32_t element, uint64_t key)
{
    uint32_t other = leader_of(clusters, element_for(clusters, key));

    clusters->leaders.at[other] = leader_of(clusters, element);
}

static uint64_t original_key(struct clusters *clusters, const pg_graph *graph, pg_span originals, uint32_t i)
{
    clusters->flattened.size = 0;
    pg_flatten_name(&clusters->flattened, pg_kernel_word(graph, originals, i));
    return pg_hash(clusters->flattened.at, clusters->flattened.size);
}

/* Returns the kernel's element. *signature tells it from any kernel that does other work. */
static uint32_t enter_kernel(uint64_t *signature, struct clusters *clusters, const pg_matcher *matcher,
                             pg_side side, uint32_t node)
{
    const pg_features *features = &matcher->side[side];
    const pg_graph *graph = features->graph;
    const pg_kernel_facts *kernel = &graph->kernels.at[node];
    bool both_are_known = matcher->side[pg_other_side(side)].graph->tensor_origins.count && kernel->graph_op;
    uint64_t name = *signature = features->strings[pg_node_stem(graph, node)->name];
    /* Two compilations may both have a trans_Cast_0, in different places. */
    bool name_tells = !(both_are_known && kernel->added_by_compiler);
    uint32_t element = element_for(clusters, name_tells ? name : pg_mix(name, side));

    if (kernel->graph_op && name_tells)
        join(clusters, element, features->strings[kernel->graph_op]);
    if (kernel->fusion_group)
        join(clusters, element, pg_mix(features->strings[kernel->fusion_group], PG_SIDE_COUNT + side));
    for (uint32_t i = 0; i < kernel->originals.count; i++) {
        uint64_t key = original_key(clusters, graph, kernel->originals, i);

        join(clusters, element, key);
        *signature += both_are_known && key != name ? pg_mix(name, key) : 0;
    }
    PG_EACH_SLOT (slot, graph, node)
        if (kernel->graph_op && pg_slot_is_result(graph, slot) && graph->tensor_origins.at[slot].op)
            join(clusters, element, features->strings[graph->tensor_origins.at[slot].op]);
    return element;
}

/* The last kernel that does the model's own work answers for the group. */
static uint32_t boundary_of(const pg_graph *graph, pg_ids members)
{
    for (uint32_t i = members.count; i-- > 0;)
        if (!graph->kernels.at[members.at[i]].added_by_compiler)
            return members.at[i];
    return members.at[members.count - 1];
}

static void link_runs(pg_matcher *matcher, uint32_t *const run_of[2], uint32_t runs)
{
    pg_groups groups[PG_SIDE_COUNT];

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = matcher->side[side].graph;

        groups[side] = pg_group(graph->records.at, graph->records.count, run_of[side], runs);
    }
    for (uint32_t run = 0; run < runs; run++) {
        pg_ids members[PG_SIDE_COUNT];
        uint32_t boundary[PG_SIDE_COUNT];

        for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
            pg_span span = pg_group_span(&groups[side], run);

            members[side] = (pg_ids){groups[side].ids.at + span.first, span.count};
            boundary[side] = span.count ? boundary_of(matcher->side[side].graph, members[side]) : PG_NONE;
        }
        if (members[PG_TARGET].count && members[PG_GOLDEN].count)
            pg_link_group(matcher, members, boundary, PG_RULE_ORIGINAL_OPS);
    }
    pg_groups_free(&groups[PG_TARGET]);
    pg_groups_free(&groups[PG_GOLDEN]);
}

void pg_match_originals(pg_matcher *matcher)
{
    if (!matcher->side[PG_TARGET].graph->tensor_origins.count &&
        !matcher->side[PG_GOLDEN].graph->tensor_origins.count)
        return;
    struct clusters clusters = {0};
    PG_VEC(struct entry {
        uint32_t element;
        uint64_t signature;
    })
    entries = {0};
    uint32_t *element_of[PG_SIDE_COUNT], *run_of[PG_SIDE_COUNT];
    pg_map runs = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = matcher->side[side].graph;

        element_of[side] = pg_alloc_ids(graph->stems.count);
        PG_EACH (node, graph->records) {
            uint32_t *element = &element_of[side][graph->nodes.at[*node].stem];
            uint64_t signature;

            if (*element == PG_NONE) {
                *element = enter_kernel(&signature, &clusters, matcher, side, *node);
                PG_PUSH(entries, {*element, side == PG_TARGET ? signature : -signature});
            }
        }
    }
    uint64_t *balance = pg_alloc(clusters.leaders.count, sizeof *balance); /* 0 where the sides are alike */
    PG_EACH (entry, entries)
        balance[leader_of(&clusters, entry->element)] += entry->signature;
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        const pg_graph *graph = matcher->side[side].graph;

        run_of[side] = pg_alloc_ids(graph->nodes.count);
        PG_EACH (node, graph->records) {
            uint32_t cluster = leader_of(&clusters, element_of[side][graph->nodes.at[*node].stem]);

            if (balance[cluster] && pg_is_free(matcher, side, *node))
                run_of[side][*node] =
                    *pg_map_at(&runs, pg_pack(cluster, graph->nodes.at[*node].call), runs.entries.count);
        }
    }
    link_runs(matcher, run_of, runs.entries.count);
    void *arrays[] = {element_of[0], element_of[1], run_of[0],           run_of[1],
                      entries.at,    balance,       clusters.leaders.at, clusters.flattened.at};
    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        free(arrays[i]);
    pg_map_free(&clusters.elements);
    pg_map_free(&runs);
}

/* A key of the model's tensor that the slot holds, or 0. A kernel outside any GE graph stands for itself. */
static uint64_t origin_key(const pg_features *features, uint32_t slot)
{
    const pg_graph *graph = features->graph;
    const pg_slot *place = &graph->slots.at[slot];

    if (graph->kernels.at[place->node].graph_op) {
        pg_tensor_origin origin = graph->tensor_origins.at[slot];

        return origin.op ? pg_mix(features->strings[origin.op], origin.output) : 0;
    }
    if (!pg_slot_is_result(graph, slot))
        return place->producer == PG_NONE ? 0 : origin_key(features, place->producer);
    return pg_mix(features->strings[pg_node_stem(graph, place->node)->name],
                  pg_kernel_slot_index(graph, slot));
}

struct pairing {
    const pg_comparison *comparison;
    const pg_match *match;
    const pg_ids *slots;
    uint32_t *mates, *taken;
    uint64_t (*origins)[MOST_SLOTS]; /* by side and position */
};

enum evidence { SAME_ORIGIN, LAST_OUTPUT, SAME_NUMBERS };

static bool fits(const struct pairing *pairing, uint32_t i, uint32_t j, enum evidence evidence)
{
    const pg_comparison *comparison = pairing->comparison;
    const pg_graph *target = comparison->graph[PG_TARGET], *golden = comparison->graph[PG_GOLDEN];
    uint32_t a = pairing->slots[PG_TARGET].at[i], b = pairing->slots[PG_GOLDEN].at[j];
    bool is_result = pg_slot_is_result(target, a);

    if (is_result != pg_slot_is_result(golden, b))
        return false;
    if (evidence == SAME_ORIGIN)
        return pairing->origins[PG_TARGET][i] &&
               pairing->origins[PG_TARGET][i] == pairing->origins[PG_GOLDEN][j];
    if (evidence == LAST_OUTPUT)
        return is_result && target->slots.at[a].node == pairing->match->boundary[PG_TARGET] &&
               golden->slots.at[b].node == pairing->match->boundary[PG_GOLDEN];
    /* Fusion may fold one weight into another, so inputs that differ prove nothing. */
    return !is_result &&
           pg_dissimilarity(comparison, a, b) <= 2 * PG_MAX(pg_dtype_epsilon(pg_slot_form(target, a)->dtype),
                                                            pg_dtype_epsilon(pg_slot_form(golden, b)->dtype));
}

/* Of a tensor and the compiler's casts of it, the one most like the other side's is taken. 0 forbids the
 * pair. */
static int likeness(const pg_comparison *comparison, const uint32_t slots[PG_SIDE_COUNT])
{
    const pg_form *a = pg_slot_form(comparison->graph[PG_TARGET], slots[PG_TARGET]),
                  *b = pg_slot_form(comparison->graph[PG_GOLDEN], slots[PG_GOLDEN]);

    for (pg_side side = 0; side < PG_SIDE_COUNT && a->elements != b->elements; side++) {
        const pg_graph *graph = comparison->graph[side];

        if (pg_view_contains(pg_node_name(graph, graph->slots.at[slots[side]].node), "_lxslice"))
            return 0; /* it holds only a part */
    }
    return 1 + 4 * (a->elements == b->elements) + 2 * !pg_formats_differ(comparison, slots) +
           (a->dtype == b->dtype);
}

/* Returns whether it paired anything. */
static bool pair_on(struct pairing *pairing, enum evidence evidence)
{
    enum { MOST_ALIKE = 8 };
    const pg_ids *slots = pairing->slots;
    bool any = false;

    for (int wanted = MOST_ALIKE, next = 0; wanted; wanted = next, next = 0) {
        for (uint32_t i = 0; i < PG_MIN(slots[PG_TARGET].count, MOST_SLOTS); i++) {
            for (uint32_t j = 0;
                 pairing->mates[i] == PG_NONE && j < PG_MIN(slots[PG_GOLDEN].count, MOST_SLOTS); j++) {
                if (pairing->taken[j] || !fits(pairing, i, j, evidence))
                    continue;
                int own = likeness(pairing->comparison,
                                   (uint32_t[]){slots[PG_TARGET].at[i], slots[PG_GOLDEN].at[j]});
                if (own == wanted)
                    pairing->taken[pairing->mates[i] = j] = true;
                else
                    next = PG_MAX(next, own);
                any |= own == wanted;
            }
        }
    }
    return any;
}

static bool is_final_result(const struct pairing *pairing, pg_side side, uint32_t position)
{
    const pg_graph *graph = pairing->comparison->graph[side];
    uint32_t slot = pairing->slots[side].at[position];

    return pg_slot_is_result(graph, slot) && graph->nodes.at[graph->slots.at[slot].node].order >=
                                                 graph->nodes.at[pairing->match->boundary[side]].order;
}

void pg_pair_by_origin(const pg_matcher *matcher, pg_match *match, const pg_ids slots[2], uint32_t *mates,
                       uint32_t *taken)
{
    uint64_t origins[PG_SIDE_COUNT][MOST_SLOTS];
    struct pairing pairing = {matcher->comparison, match, slots, mates, taken, origins};
    bool is_checked = false; /* a pair at an earlier kernel leaves the rest of the group's work unchecked */

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        for (uint32_t i = 0; i < PG_MIN(slots[side].count, MOST_SLOTS); i++)
            origins[side][i] = origin_key(&matcher->side[side], slots[side].at[i]);
    pair_on(&pairing, SAME_ORIGIN);
    for (uint32_t i = 0; i < slots[PG_TARGET].count; i++)
        is_checked |= mates[i] != PG_NONE && is_final_result(&pairing, PG_TARGET, i) &&
                      is_final_result(&pairing, PG_GOLDEN, mates[i]);
    if (!is_checked && pair_on(&pairing, LAST_OUTPUT))
        match->rule = PG_RULE_ORIGINAL_OPS_INFERRED;
    pair_on(&pairing, SAME_NUMBERS);
}
