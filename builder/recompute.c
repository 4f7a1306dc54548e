/* Marks the forward calls that activation checkpointing ran again, and finds the call that each repeats. */
#include "base/groups.h"
#include "builder/builder.h"
#include "builder/stacks.h"

enum { LOOKAHEAD = 8 }; /* calls that a copy may leave out */

struct search {
    pg_builder *builder;
    pg_graph *graph;
    bool *claimed;    /* by node: a copy of it is known */
    pg_groups calls;  /* the first-time forward calls, by stem */
    uint32_t *oldest; /* by stem: how many of those at the front are claimed */
    pg_groups children;
};

static uint32_t listed_parent(const struct search *search, uint32_t node)
{
    return search->builder->listings.at[node].parent;
}

/* Other frameworks' stacks do not tell; there, a nested layer that turns up at the top level with its
 * backward call is a recomputation. */
static void mark_by_place(const struct search *search)
{
    bool *was_nested = pg_alloc(search->graph->stems.count, sizeof *was_nested);

    PG_EACH (id, search->builder->sequence) {
        pg_node *node = &search->graph->nodes.at[*id];
        uint32_t parent = listed_parent(search, *id);

        if (node->kind != PG_MODULE || node->direction != PG_FORWARD ||
            !search->builder->listings.at[*id].is_key)
            continue;
        node->recomputed |= parent == PG_NONE && was_nested[node->stem] && node->twin != PG_NONE &&
                            listed_parent(search, node->twin) == PG_NONE;
        was_nested[node->stem] |= parent != PG_NONE;
    }
    free(was_nested);
}

static bool mark_candidates(const struct search *search)
{
    pg_graph *graph = search->graph;
    bool *repeats = pg_alloc(graph->stacks.count, sizeof *repeats), any = false;

    if (graph->header.framework && !pg_view_is(pg_graph_string(graph, graph->header.framework), "pytorch"))
        mark_by_place(search);
    for (uint32_t i = 0; i < graph->stacks.count; i++)
        repeats[i] = pg_stack_is_recomputation(graph, &graph->stacks.at[i]);
    PG_EACH (node, graph->nodes) {
        node->recomputed = node->direction == PG_FORWARD && (node->recomputed || repeats[node->stack]);
        any |= node->recomputed;
    }
    free(repeats);
    return any;
}

static void mark_subtree(const struct search *search, uint32_t node, uint32_t depth)
{
    pg_span children = pg_group_span(&search->children, node);

    search->graph->nodes.at[node].recomputed = true;
    for (uint32_t i = 0; i < children.count && depth < PG_MAX_TREE_DEPTH; i++) {
        uint32_t child = search->children.ids.at[children.first + i];

        if (!search->graph->nodes.at[child].recomputed &&
            search->graph->nodes.at[child].direction == PG_FORWARD)
            mark_subtree(search, child, depth + 1);
    }
}

/* Ties a copy to its original, and their children to each other in call order. */
static void claim(struct search *search, uint32_t copy, uint32_t original, uint32_t depth)
{

    pg_node *nodes = search->graph->nodes.at;
    pg_span copies = pg_group_span(&search->children, copy),
            firsts = pg_group_span(&search->children, original);
    const uint32_t *ids = search->children.ids.at;

    nodes[copy].original = original;
    search->claimed[original] = true;
    for (uint32_t i = 0, next = 0; i < copies.count && depth < PG_MAX_TREE_DEPTH; i++) {
        uint32_t child = ids[copies.first + i];

        for (uint32_t j = next; j < firsts.count && j < next + LOOKAHEAD; j++) {
            uint32_t first = ids[firsts.first + j];

            if (nodes[first].stem == nodes[child].stem && nodes[child].recomputed &&
                !nodes[first].recomputed && nodes[first].direction == PG_FORWARD &&
                nodes[child].original == PG_NONE) {
                claim(search, child, first, depth + 1);
                next = j + 1;
                break;
            }
        }
    }
}

/* A copy starts from the very tensors that its original had. 0 if the call has no tensor argument. */
static uint64_t arguments_key(const pg_graph *graph, uint32_t node)
{
    uint64_t key = 0;

    PG_EACH_SLOT (slot, graph, node)
        if (graph->slots.at[slot].role <= PG_KEYWORD && pg_slot_is_tensor(graph, slot))
            key = pg_mix(key ? key : graph->nodes.at[node].stem, graph->slots.at[slot].value);
    return key;
}

static uint32_t oldest_unclaimed_call(struct search *search, uint32_t stem)
{
    pg_span calls = pg_group_span(&search->calls, stem);
    uint32_t *oldest = &search->oldest[stem];

    while (*oldest < calls.count && search->claimed[search->calls.ids.at[calls.first + *oldest]])
        ++*oldest;
    return *oldest < calls.count ? search->calls.ids.at[calls.first + *oldest] : PG_NONE;
}

/* With kernels that are not deterministic only a copy's first call has the very same arguments. The others
 * repeat the calls that came next. */
static uint32_t next_call_like(const struct search *search, uint32_t copy, uint32_t position)
{
    const pg_ids *sequence = &search->builder->sequence;
    const pg_node *nodes = search->graph->nodes.at;

    for (uint32_t next = position + 1;
         position != PG_NONE && next < sequence->count && next <= position + LOOKAHEAD; next++) {
        const pg_node *node = &nodes[sequence->at[next]];

        if (node->stem == nodes[copy].stem && node->direction == PG_FORWARD && !node->recomputed &&
            !search->claimed[sequence->at[next]])
            return sequence->at[next];
    }
    return PG_NONE;
}

static void find_originals(struct search *search)
{
    pg_graph *graph = search->graph;
    uint32_t *positions = pg_alloc_ids(graph->nodes.count),
             latest = PG_NONE; /* in the sequence: of the last original */
    pg_map by_arguments = {0};

    PG_EACH (id, search->builder->sequence) {
        const pg_node *node = &graph->nodes.at[*id];
        uint32_t parent = listed_parent(search, *id);
        uint64_t key = node->direction == PG_FORWARD ? arguments_key(graph, *id) : 0;

        positions[*id] = (uint32_t)(id - search->builder->sequence.at);
        if (node->direction == PG_BACKWARD)
            latest = PG_NONE;
        if (!node->recomputed && key)
            *pg_map_at(&by_arguments, key, 0) = *id;
        if (!node->recomputed || (parent != PG_NONE && graph->nodes.at[parent].recomputed))
            continue;
        uint32_t original = key ? pg_map_get(&by_arguments, key) : PG_NONE;
        if (node->kind == PG_MODULE && (original == PG_NONE || search->claimed[original])) {
            uint32_t oldest = oldest_unclaimed_call(search, node->stem);

            original = oldest != PG_NONE ? oldest : original;
        }
        if (node->kind == PG_API && original == PG_NONE)
            original = next_call_like(search, *id, latest);
        if (original != PG_NONE) {
            claim(search, *id, original, 0);
            latest = positions[original];
        }
    }
    free(positions);
    pg_map_free(&by_arguments);
}

void pg_find_recomputation(pg_builder *builder)
{
    pg_graph *graph = builder->graph;
    struct search search = {builder, graph};
    const pg_ids *sequence = &builder->sequence;

    if (!mark_candidates(&search))
        return;
    uint32_t count = graph->nodes.count, *keys = pg_alloc_ids(count);
    for (uint32_t id = 0; id < count; id++)
        keys[id] = listed_parent(&search, id);
    search.children = pg_group(sequence->at, sequence->count, keys, count);
    for (uint32_t id = 0; id < count; id++) /* calls without a record have no stack to tell by */
        if (graph->nodes.at[id].recomputed)
            mark_subtree(&search, id, 0);
    for (uint32_t id = 0; id < count; id++) {
        const pg_node *node = &graph->nodes.at[id];

        keys[id] = node->direction == PG_FORWARD && !node->recomputed ? node->stem : PG_NONE;
    }
    search.calls = pg_group(sequence->at, sequence->count, keys, graph->stems.count);
    search.claimed = pg_alloc(count, sizeof *search.claimed);
    search.oldest = pg_alloc(graph->stems.count, sizeof *search.oldest);
    find_originals(&search);
    /* The calls that a hand-written backward function makes have such stacks too, but repeat nothing. */
    for (uint32_t id = 0; id < count; id++) {
        pg_node *node = &graph->nodes.at[id];
        uint32_t parent = listed_parent(&search, id);

        if (node->kind == PG_API && node->original == PG_NONE &&
            (parent == PG_NONE || !graph->nodes.at[parent].recomputed))
            node->recomputed = false;
    }
    pg_groups_free(&search.children);
    pg_groups_free(&search.calls);
    free(search.claimed);
    free(search.oldest);
    free(keys);
}
