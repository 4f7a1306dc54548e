/* Infers data-flow edges. A tensor is written out with the same statistics wherever it is used, so an input
 * comes from the latest earlier output with the same fingerprint. Shape is left out, to see through views,
 * and so is Mean where it depends on the order of summation. No edge is drawn where that would be a guess. */
#include <math.h>

#include "builder/builder.h"

struct fingerprint {
    uint32_t latest; /* the output slot that last made or handed on this tensor */
    bool coarse;     /* so few digits that two tensors may share it */
    bool ambiguous;
};

struct flow {
    pg_graph *graph;
    uint32_t *print_of; /* by value */
    PG_VEC(struct fingerprint) prints;
};

static uint64_t bits_of(double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static bool is_coarse(const pg_form *form)
{
    return form->dtype < PG_DTYPE_FLOAT32;
}

/* 0 where the statistics do not tell one tensor from another. */
static uint64_t fingerprint_of(const pg_value *value, const pg_form *form)
{
    const double *stats = value->stats;
    uint64_t key = pg_mix(form->dtype, form->elements);

    if (form->kind != PG_TENSOR || !form->elements)
        return 0;
    if (value->stat_types[PG_MAXIMUM] == PG_STAT_NULL)
        return value->text ? pg_mix(key, value->text) : 0;
    bool constant = stats[PG_MAXIMUM] == stats[PG_MINIMUM] && (form->elements > 1 || stats[PG_MAXIMUM] == 0);
    if (form->dtype == PG_DTYPE_BOOL || constant || pg_value_has_nan(value))
        return 0;
    key = pg_mix(pg_mix(key, bits_of(stats[PG_MAXIMUM])), bits_of(stats[PG_MINIMUM]));
    return is_coarse(form) ? pg_mix(pg_mix(key, bits_of(stats[PG_NORM])), bits_of(stats[PG_MEAN])) : key;
}

static void number_fingerprints(struct flow *flow)
{
    const pg_graph *graph = flow->graph;
    pg_map numbers = {0};
    PG_VEC(double) norms = {0};
    uint64_t *keys = pg_alloc((size_t)graph->values.count + PG_PREFETCH_TURNS, sizeof *keys);

    PG_EACH (value, graph->values)
        keys[value - graph->values.at] = fingerprint_of(value, &graph->forms.at[value->form]);

    pg_index_reserve(&numbers.index, graph->values.count);
    for (uint32_t id = 0; id < graph->values.count; id++) {
        const pg_value *value = &graph->values.at[id];
        uint64_t key = keys[id];
        double norm = value->stats[PG_NORM];

        pg_map_prefetch(&numbers, keys[id + PG_PREFETCH_TURNS]);
        if (!key)
            continue;
        /* The Norm of a transposed view is summed in another order, and may differ in its last digits. */
        uint32_t print = *pg_map_at(&numbers, key, flow->prints.count);
        if (print < flow->prints.count && fabs(norms.at[print] - norm) > 1e-6 * norm)
            print = *pg_map_at(&numbers, pg_mix(key, bits_of(norm)), flow->prints.count);
        if (print == flow->prints.count) {
            PG_PUSH(flow->prints, {PG_NONE, is_coarse(&graph->forms.at[value->form]), false});
            PG_PUSH(norms, norm);
        }
        flow->print_of[id] = print;
    }
    pg_map_free(&numbers);
    free(norms.at);
    free(keys);
}

static struct fingerprint *print_of_slot(const struct flow *flow, uint32_t slot)
{
    uint32_t print = flow->print_of[flow->graph->slots.at[slot].value];

    return print == PG_NONE ? NULL : &flow->prints.at[print];
}

static void link_input(const struct flow *flow, uint32_t slot, const struct fingerprint *print)
{
    pg_slot *slots = flow->graph->slots.at;
    uint32_t node = slots[slot].node, producer = print->ambiguous ? PG_NONE : print->latest;

    /* A module is recorded after its children, which may have handed its input on. */
    while (producer != PG_NONE && flow->graph->nodes.at[node].children.count &&
           pg_node_is_inside(flow->graph, slots[producer].node, node))
        producer = slots[producer].producer;
    slots[slot].producer = producer;
}

static void link_result(const struct flow *flow, uint32_t slot, struct fingerprint *print, bool was_an_input)
{
    const pg_graph *graph = flow->graph;
    pg_slot *result = &graph->slots.at[slot];
    const pg_node *node = &graph->nodes.at[result->node];

    if (print->latest != PG_NONE) {
        uint32_t maker = graph->slots.at[print->latest].node;
        bool inside = maker != result->node && pg_node_is_inside(graph, maker, result->node);

        if (was_an_input || inside || result->role == PG_GRADIENT)
            result->producer = print->ambiguous || maker == result->node ? PG_NONE : print->latest;
        else if (maker != result->node)
            print->ambiguous = print->coarse && !node->recomputed && !node->children.count &&
                               graph->nodes.at[maker].micro_step == node->micro_step;
        if (inside || result->role == PG_GRADIENT)
            return;
    }
    print->latest = slot;
}

void pg_infer_data_flow(pg_graph *graph)
{
    struct flow flow = {graph, pg_alloc_ids(graph->values.count)};

    number_fingerprints(&flow);
    uint32_t *last_reader = pg_alloc_ids(flow.prints.count);
    PG_EACH (node, graph->records) {
        PG_EACH_SLOT (slot, graph, *node) {
            struct fingerprint *print = print_of_slot(&flow, slot);

            if (!print)
                continue;
            uint32_t *reader = &last_reader[print - flow.prints.at];
            if (pg_slot_is_result(graph, slot)) {
                link_result(&flow, slot, print, *reader == *node);
            } else {
                link_input(&flow, slot, print);
                *reader = *node;
            }
        }
    }
    free(last_reader);
    free(flow.print_of);
    free(flow.prints.at);
}
