#include "compare/matcher.h"

#include "base/parallel.h"
#include "builder/ops.h"
#include "compare/metrics.h"

uint64_t pg_values_key(const pg_graph *graph, uint32_t slot)
{
    const double *stats = pg_slot_value(graph, slot)->stats;

    return stats[PG_MAXIMUM] > stats[PG_MINIMUM]
               ? pg_mix(pg_hash(stats, 2 * sizeof *stats), pg_slot_form(graph, slot)->elements)
               : 0;
}

static uint64_t place_key(const pg_graph *graph, uint32_t node)
{
    pg_view path = pg_graph_string(graph, pg_node_stem(graph, node)->path);
    pg_view outer = pg_graph_string(graph, pg_node_stem(graph, graph->nodes.at[node].parent)->path);

    if (outer.size && path.size > outer.size && path.at[outer.size] == '.' &&
        !memcmp(path.at, outer.at, outer.size))
        path = (pg_view){path.at + outer.size + 1, path.size - outer.size - 1};
    return pg_hash(path.at, path.size);
}

static void sum_contents(pg_features *features, uint32_t node)
{
    const pg_graph *graph = features->graph;
    pg_contents *sum = &features->contents[node];

    sum->nodes = 1;
    if (node != PG_ROOT && graph->nodes.at[node].kind != PG_API)
        sum->place = place_key(graph, node);
    PG_EACH_SLOT (slot, graph, node) {
        uint32_t producer = graph->slots.at[slot].producer;

        if (producer != PG_NONE)
            features->contents[graph->slots.at[producer].node].feeds_another = true;
        if (graph->slots.at[slot].role == PG_PARAMETER) {
            sum->weights += pg_values_key(graph, slot);
            sum->parameters += pg_slot_form(graph, slot)->elements;
        }
    }
    PG_EACH_CHILD (child, graph, node) {
        sum_contents(features, *child);
        sum->weights += features->contents[*child].weights;
        sum->parameters += features->contents[*child].parameters;
        sum->nodes += features->contents[*child].nodes;
    }
}

static pg_status describe_side(void *context, uint32_t side, pg_error *err)
{
    pg_matcher *matcher = context;
    pg_features *features = &matcher->side[side];
    const pg_graph *graph = features->graph = matcher->comparison->graph[side];
    uint64_t *by_op = pg_alloc(graph->strings.ends.count, sizeof *by_op);
    pg_text op = {0};

    (void)err;
    features->strings = pg_alloc(graph->strings.ends.count, sizeof *features->strings);
    for (pg_string id = 0; id < graph->strings.ends.count; id++)
        features->strings[id] = pg_hash(pg_graph_string(graph, id).at, pg_graph_string(graph, id).size);
    features->ops = pg_alloc(graph->stems.count, sizeof *features->ops);
    for (uint32_t stem = 0; stem < graph->stems.count; stem++) {
        pg_string spelling = graph->stems.at[stem].op;

        if (!by_op[spelling]) {
            op.size = 0;
            pg_canonical_op(&op, pg_graph_string(graph, spelling));
            by_op[spelling] = pg_hash(pg_text_string(&op), op.size);
        }
        features->ops[stem] = by_op[spelling];
    }
    features->traits = pg_stem_traits(graph);
    features->contents = pg_alloc(graph->nodes.count, sizeof *features->contents);
    sum_contents(features, PG_ROOT);
    matcher->barred[side] = pg_alloc(graph->nodes.count, sizeof(bool));
    /* Communication belongs to a layout, not to the model. */
    for (uint32_t node = 0; pg_has_merged_side(matcher->comparison) && node < graph->nodes.count; node++)
        matcher->barred[side][node] = features->traits[graph->nodes.at[node].stem] & PG_OP_COMMUNICATES;
    free(by_op);
    free(op.at);
    return PG_OK;
}

pg_matcher pg_matcher_open(pg_comparison *comparison)
{
    pg_matcher matcher = {comparison};
    pg_error never;

    pg_parallel(PG_SIDE_COUNT, describe_side, &matcher, &never);
    pg_link(&matcher, PG_ROOT, PG_ROOT, PG_RULE_SAME_NAME);
    return matcher;
}

void pg_matcher_close(pg_matcher *matcher)
{
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        free(matcher->side[side].strings);
        free(matcher->side[side].ops);
        free(matcher->side[side].traits);
        free(matcher->side[side].contents);
        free(matcher->barred[side]);
    }
}

bool pg_does_work(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return pg_node_on(matcher, side, node)->order != PG_NONE &&
           !(pg_traits_on(matcher, side, node) & PG_OP_MOVES);
}

enum { TELLING_INPUTS = 6 };

static uint32_t list_tensor_inputs(uint32_t *slots, const pg_graph *graph, uint32_t node)
{
    uint32_t count = 0, seen = 0;

    PG_EACH_SLOT (slot, graph, node) {
        if (count == TELLING_INPUTS || ++seen > 4 * TELLING_INPUTS)
            break;
        if (!pg_slot_is_result(graph, slot) && pg_slot_is_tensor(graph, slot))
            slots[count++] = slot;
    }
    return count;
}

float pg_weight_distance(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    const pg_graph *graph = matcher->comparison->graph[PG_TARGET];
    uint32_t a[TELLING_INPUTS], b[TELLING_INPUTS];

    return list_tensor_inputs(a, graph, target) > 1 && graph->slots.at[a[1]].producer == PG_NONE &&
                   list_tensor_inputs(b, matcher->comparison->graph[PG_GOLDEN], golden) > 1
               ? pg_dissimilarity(matcher->comparison, a[1], b[1])
               : -1;
}

float pg_input_distance(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    const pg_comparison *comparison = matcher->comparison;
    uint32_t a[TELLING_INPUTS], b[TELLING_INPUTS];
    uint32_t count_a = list_tensor_inputs(a, comparison->graph[PG_TARGET], target);
    uint32_t count_b = list_tensor_inputs(b, comparison->graph[PG_GOLDEN], golden);
    float distance = -1;

    for (uint32_t i = 0; i < count_a && i < count_b; i++) {
        float one = pg_dissimilarity(comparison, a[i], b[i]);

        distance = PG_MAX(distance, one);
    }
    if (count_a == 2 && count_b == 2 && distance > 0 &&
        pg_traits_on(matcher, PG_TARGET, target) & PG_OP_COMMUTES) {
        float one = pg_dissimilarity(comparison, a[0], b[1]),
              other = pg_dissimilarity(comparison, a[1], b[0]);

        distance = PG_MIN(distance, PG_MAX(one, other));
    }
    return distance;
}

void pg_link_group(pg_matcher *matcher, const pg_ids members[2], const uint32_t boundary[2], pg_rule rule)
{
    pg_comparison *comparison = matcher->comparison;
    pg_match match = {.boundary = {boundary[PG_TARGET], boundary[PG_GOLDEN]}, .rule = rule};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        match.members[side] = (pg_span){comparison->members.count, members[side].count};
        PG_EACH (member, members[side]) {
            PG_PUSH(comparison->members, *member);
            if (comparison->standing[side].at[*member].match == PG_NONE)
                comparison->standing[side].at[*member].match = comparison->matches.count;
        }
    }
    PG_PUSH(comparison->matches, match);
}

void pg_link(pg_matcher *matcher, uint32_t target, uint32_t golden, pg_rule rule)
{
    uint32_t nodes[] = {target, golden};

    if (pg_is_free(matcher, PG_TARGET, target) && pg_is_free(matcher, PG_GOLDEN, golden))
        pg_link_group(matcher, (pg_ids[]){{&nodes[PG_TARGET], 1}, {&nodes[PG_GOLDEN], 1}}, nodes, rule);
}
