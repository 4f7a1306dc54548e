#include "compare/likeness.h"

#include <math.h>

#include "compare/metrics.h"

/* The shapes of the input tensors, in any order. */
static uint64_t shapes_key(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    const pg_graph *graph = matcher->side[side].graph;
    uint64_t key = 0;

    PG_EACH_SLOT (slot, graph, node)
        if (graph->slots.at[slot].role <= PG_KEYWORD && pg_slot_is_tensor(graph, slot))
            key += pg_shape_key(matcher, side, slot);
    return key;
}

uint64_t pg_signature(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    const pg_features *features = &matcher->side[side];
    const pg_graph *graph = features->graph;
    const pg_node *call = &graph->nodes.at[node];
    uint64_t key = pg_mix(features->ops[call->stem], pg_pack(call->kind, call->direction));

    if (call->kind != PG_API)
        return pg_mix(key, features->contents[node].place);
    PG_EACH_SLOT (slot, graph, node) {
        const pg_value *value = pg_slot_value(graph, slot);
        const pg_form *form = &graph->forms.at[value->form];

        if (graph->slots.at[slot].role <= PG_KEYWORD && form->kind != PG_NULL)
            key += features->strings[form->kind == PG_TENSOR ? form->shape : value->text];
    }
    return key;
}

uint64_t pg_landmark(const pg_matcher *matcher, pg_side side, uint32_t node, uint64_t signature)
{
    const pg_graph *graph = matcher->side[side].graph;
    uint64_t weights = 0;

    if (graph->nodes.at[node].kind != PG_API)
        return signature;
    PG_EACH_SLOT (slot, graph, node)
        if (graph->slots.at[slot].role <= PG_KEYWORD && graph->slots.at[slot].producer == PG_NONE)
            weights += pg_values_key(graph, slot);
    return weights ? pg_mix(signature, weights) : 0;
}

uint64_t pg_family(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    const pg_node *call = pg_node_on(matcher, side, node);

    return pg_mix(call->kind == PG_API ? pg_op_key(matcher, side, node) : 0,
                  pg_pack(call->kind, call->direction));
}

/* 1 for a distance of 1e-4 or less, falling to 0 at 1; a little where there is nothing to measure. */
static float closeness(float distance)
{
    return distance < 0 ? 0.3F : distance < 1e-4F ? 1 : -log10f(distance) / 4;
}

static float output_distance(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    uint32_t a = pg_first_tensor(matcher->side[PG_TARGET].graph, target, true);
    uint32_t b = pg_first_tensor(matcher->side[PG_GOLDEN].graph, golden, true);

    return a == PG_NONE || b == PG_NONE ? -1 : pg_dissimilarity(matcher->comparison, a, b);
}

static bool same_line(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    const pg_features *a = &matcher->side[PG_TARGET], *b = &matcher->side[PG_GOLDEN];
    pg_string code = pg_node_stack(a->graph, target)->code;

    return code && a->strings[code] == b->strings[pg_node_stack(b->graph, golden)->code];
}

/* How many tensors a call takes, and with how many axes in all; not how long those are. */
static uint64_t argument_form(const pg_graph *graph, uint32_t node)
{
    uint32_t tensors = 0, axes = 0;

    PG_EACH_SLOT (slot, graph, node) {
        if (graph->slots.at[slot].role != PG_ARGUMENT || !pg_slot_is_tensor(graph, slot))
            continue;
        tensors++;
        for (const char *at = pg_graph_string(graph, pg_slot_form(graph, slot)->shape).at;
             (at = strchr(at, ',')); at++)
            axes++;
    }
    return pg_pack(tensors, axes);
}

static float api_likeness(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool same_signature)
{
    bool on_one_line = same_line(matcher, target, golden);

    if (pg_node_on(matcher, PG_TARGET, target)->order == PG_NONE ||
        pg_node_on(matcher, PG_GOLDEN, golden)->order == PG_NONE)
        return same_signature ? 0.5F : 0.25F;
    bool same_shapes =
        same_signature || shapes_key(matcher, PG_TARGET, target) == shapes_key(matcher, PG_GOLDEN, golden);
    float inputs = pg_input_distance(matcher, target, golden),
          outputs = output_distance(matcher, target, golden);
    /* x + 1.0 is not x + y, unless it stands on the same line or gives the same result. */
    if (!same_shapes && !on_one_line && outputs > 0.01F &&
        argument_form(matcher->side[PG_TARGET].graph, target) !=
            argument_form(matcher->side[PG_GOLDEN].graph, golden))
        return 0;
    return 1 + (float)(same_shapes + same_signature + on_one_line) + 3 * closeness(inputs) +
           closeness(outputs) / 2;
}

static bool same_first_size(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool result)
{
    const pg_graph *a = matcher->side[PG_TARGET].graph, *b = matcher->side[PG_GOLDEN].graph;
    uint32_t slot_a = pg_first_tensor(a, target, result), slot_b = pg_first_tensor(b, golden, result);

    return slot_a != PG_NONE && slot_b != PG_NONE &&
           pg_slot_form(a, slot_a)->elements == pg_slot_form(b, slot_b)->elements;
}

/* The same class, or one such as FusedRMSNorm against RMSNorm. */
static bool related_classes(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    pg_view a = pg_node_op(matcher->side[PG_TARGET].graph, target),
            b = pg_node_op(matcher->side[PG_GOLDEN].graph, golden);

    return pg_op_key(matcher, PG_TARGET, target) == pg_op_key(matcher, PG_GOLDEN, golden) ||
           (a.size > b.size ? b.size > 2 && pg_view_ends(a, b.at) : a.size > 2 && pg_view_ends(b, a.at));
}

static float module_likeness(const pg_matcher *matcher, uint32_t target, uint32_t golden)
{
    const pg_contents *a = &matcher->side[PG_TARGET].contents[target],
                      *b = &matcher->side[PG_GOLDEN].contents[golden];
    bool same_weights = a->weights && a->weights == b->weights;
    bool same_parameters = a->parameters && a->parameters == b->parameters;
    bool same_place = a->place == b->place;
    /* A container of many layers must not pass for one of them. */
    bool same_scale = same_parameters || PG_MAX(a->nodes, b->nodes) <= 2 * PG_MIN(a->nodes, b->nodes) + 8;

    if (!same_weights && !same_place && !same_scale)
        return 0;
    bool same_class = related_classes(matcher, target, golden);
    bool same_sizes =
        same_first_size(matcher, target, golden, false) && same_first_size(matcher, target, golden, true);
    if (!same_weights && !(same_class && same_place) &&
        !(same_scale && (same_class || same_place || same_sizes)))
        return 0;
    float inputs = pg_input_distance(matcher, target, golden);
    if (!same_weights && !same_class && !same_place && !same_parameters &&
        (a->parameters || b->parameters || inputs > 0.1F))
        return 0;
    return (float)(3 * same_weights + same_parameters + same_class + same_place + same_sizes) +
           3 * closeness(inputs);
}

float pg_likeness(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool same_signature)
{
    const pg_node *a = pg_node_on(matcher, PG_TARGET, target), *b = pg_node_on(matcher, PG_GOLDEN, golden);

    if (a->kind != b->kind || a->direction != b->direction)
        return 0;
    if (a->kind != PG_API)
        return module_likeness(matcher, target, golden);
    return pg_op_key(matcher, PG_TARGET, target) == pg_op_key(matcher, PG_GOLDEN, golden)
               ? api_likeness(matcher, target, golden, same_signature)
               : 0;
}

pg_rule pg_rule_for(const pg_matcher *matcher, uint32_t target, uint32_t golden, bool same_signature)
{
    const pg_features *a = &matcher->side[PG_TARGET], *b = &matcher->side[PG_GOLDEN];

    if (pg_view_equal(pg_node_name(a->graph, target), pg_node_name(b->graph, golden)))
        return PG_RULE_SAME_NAME;
    if (a->graph->nodes.at[target].kind != PG_API) {
        if (a->contents[target].place == b->contents[golden].place)
            return PG_RULE_SAME_PLACE;
        if (a->contents[target].weights && a->contents[target].weights == b->contents[golden].weights)
            return PG_RULE_SAME_WEIGHTS;
    }
    return same_signature || shapes_key(matcher, PG_TARGET, target) == shapes_key(matcher, PG_GOLDEN, golden)
               ? PG_RULE_SAME_SHAPES
               : PG_RULE_SAME_OP;
}
