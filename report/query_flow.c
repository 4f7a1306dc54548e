/* One module's children on one side, with the inferred data flow between them. */
#include "report/query_index.h"

/* Ends of an edge that are not children on the page. */
#define MODULE_ITSELF (PG_NONE - 1)
#define OFF_PAGE PG_NONE

/* A child may be a collection of a million calls: this many of its nodes and slots are looked at. */
enum { EFFORT_PER_CHILD = 2048, MODULE_INPUTS_TRIED = 32 };

struct flow {
    const pg_comparison *comparison;
    const pg_graph *graph;
    const pg_side_index *index;
    uint32_t module;
    const pg_query *query;
    pg_side side;
    pg_list children;
    pg_span page;
    pg_map edges; /* from and to, to the slot with the largest error on that edge */
    pg_ids waiting;
};

static uint32_t end_at(const struct flow *flow, uint32_t slot)
{
    uint32_t child = pg_child_towards(flow->graph, flow->module, flow->graph->slots.at[slot].node);

    if (child == PG_NONE)
        return MODULE_ITSELF;
    uint32_t position = pg_list_find(flow->children, flow->index->position, child);
    return position != PG_NONE && position - flow->page.first < flow->page.count ? position : OFF_PAGE;
}

static float error_at(const struct flow *flow, uint32_t slot)
{
    uint32_t pair = flow->index->pair[slot];

    return pair != PG_NONE && flow->comparison->pairs.at[pair].measured
               ? flow->comparison->pairs.at[pair].error
               : -1;
}

static void add_edge(struct flow *flow, uint32_t from, uint32_t to, uint32_t slot)
{
    if (from == to || from == OFF_PAGE || to == OFF_PAGE)
        return;
    uint32_t *worst = pg_map_at(&flow->edges, pg_pack(from, to), slot);
    if (error_at(flow, slot) > error_at(flow, *worst))
        *worst = slot;
}

/* The model's inputs have no producer, but are seen to pass from a module to its children. */
static bool is_module_input(const struct flow *flow, uint32_t slot)
{
    const pg_slot *slots = flow->graph->slots.at;
    pg_span own = flow->graph->nodes.at[flow->module].slots;

    for (uint32_t i = own.first; i < own.first + PG_MIN(own.count, MODULE_INPUTS_TRIED); i++)
        if (slots[i].role <= PG_KEYWORD && slots[i].value == slots[slot].value)
            return pg_slot_is_tensor(flow->graph, slot);
    return false;
}

static uint32_t slot_across(const pg_query *query, pg_side side, uint32_t slot)
{
    uint32_t pair = slot == PG_NONE ? PG_NONE : query->side[side].pair[slot];

    return pair == PG_NONE ? PG_NONE : query->comparison->pairs.at[pair].slot[pg_other_side(side)];
}

/* One NaN looks like any other, so such a tensor takes the way that its partner takes in the other run. */
static uint32_t producer_of(const struct flow *flow, uint32_t slot)
{
    uint32_t producer = flow->graph->slots.at[slot].producer;
    uint32_t partner = slot_across(flow->query, flow->side, slot);
    pg_side other = pg_other_side(flow->side);

    if (producer != PG_NONE || partner == PG_NONE || !pg_value_is_bad(pg_slot_value(flow->graph, slot)))
        return producer;
    return slot_across(flow->query, other, flow->comparison->graph[other]->slots.at[partner].producer);
}

static void follow_slot(struct flow *flow, uint32_t position, uint32_t slot)
{
    uint32_t producer = producer_of(flow, slot);

    if (!pg_slot_is_result(flow->graph, slot)) {
        if (producer != PG_NONE)
            add_edge(flow, end_at(flow, producer), position, slot);
        else if (is_module_input(flow, slot))
            add_edge(flow, MODULE_ITSELF, position, slot);
    } else if (flow->graph->nodes.at[flow->module].slots.count == 0) {
        /* Without a record to name its outputs, they are whatever is last used outside. */
        pg_list consumers = pg_group_list(&flow->index->consumers, slot);

        if (consumers.count && end_at(flow, consumers.at[consumers.count - 1]) == MODULE_ITSELF)
            add_edge(flow, position, MODULE_ITSELF, slot);
    }
}

/* A node without slots, such as a collection, takes in what its members take in. */
static void follow_child(struct flow *flow, uint32_t position)
{
    uint32_t effort = 0;

    flow->waiting.count = 0;
    PG_PUSH(flow->waiting, flow->children.at[position]);
    for (uint32_t next = 0; next < flow->waiting.count && effort < EFFORT_PER_CHILD; next++) {
        uint32_t node = flow->waiting.at[next];
        pg_span slots = flow->graph->nodes.at[node].slots;
        pg_list members = slots.count ? (pg_list){0} : pg_node_children(flow->graph, node);

        for (uint32_t i = 0; i < slots.count && effort++ < EFFORT_PER_CHILD; i++)
            follow_slot(flow, position, slots.first + i);
        for (uint32_t i = 0; i < members.count && flow->waiting.count < EFFORT_PER_CHILD; i++)
            PG_PUSH(flow->waiting, members.at[i]);
    }
}

static void write_edges(pg_text *out, struct flow *flow)
{
    const pg_graph *graph = flow->graph;

    for (uint32_t i = 0; i < flow->page.count; i++)
        follow_child(flow, flow->page.first + i);
    PG_EACH_SLOT (slot, graph, flow->module)
        if (pg_slot_is_result(graph, slot) && producer_of(flow, slot) != PG_NONE)
            add_edge(flow, end_at(flow, producer_of(flow, slot)), MODULE_ITSELF, slot);
    pg_json_array(out, "edges");
    PG_EACH (edge, flow->edges.entries) {
        uint32_t from = (uint32_t)(edge->key >> 32), to = (uint32_t)edge->key;

        pg_json_object(out, NULL);
        pg_json_integer(out, "from", from == MODULE_ITSELF ? -1 : (int64_t)from);
        pg_json_integer(out, "to", to == MODULE_ITSELF ? -1 : (int64_t)to);
        pg_json_view(out, "shape", pg_graph_string(graph, pg_slot_form(graph, edge->value)->shape));
        pg_write_pair_error(out, flow->comparison, flow->index->pair[edge->value]);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
}

static void write_flow_node(pg_text *out, const pg_comparison *comparison, pg_node_ref ref,
                            const pg_narrowing *narrowing)
{
    const pg_standing *standing = &comparison->standing[ref.side].at[ref.node];
    const pg_match *group = pg_group_of(comparison, ref);

    pg_json_object(out, NULL);
    pg_write_brief(out, "node", comparison->graph[ref.side], ref.node);
    pg_json_string(out, "state", pg_state_names[standing->state]);
    pg_json_string(out, "worst", pg_state_names[standing->worst]);
    pg_write_output_error(out, comparison, ref);
    pg_write_name(out, "partner", comparison->graph[pg_other_side(ref.side)],
                  pg_partner(comparison, ref.side, ref.node));
    pg_write_name(out, "group", comparison->graph[PG_TARGET], group ? group->boundary[PG_TARGET] : PG_NONE);
    if (pg_is_filtered_out(comparison, ref.side, ref.node) ||
        (narrowing && narrowing->marks[ref.side][ref.node] == PG_FILTERED_OUT))
        pg_json_bool(out, "filtered_out", true);
    pg_json_end_object(out);
}

void pg_query_flow(pg_text *out, const pg_query *query, pg_node_ref module, pg_tree_filter filter,
                   uint32_t around, pg_paging paging)
{
    struct flow flow = {query->comparison,
                        query->comparison->graph[module.side],
                        &query->side[module.side],
                        module.node,
                        query,
                        module.side};

    flow.children = module.node == PG_ROOT && filter.micro_step != PG_NONE
                        ? pg_step_index_get(&flow.index->top, filter.micro_step)
                        : pg_node_children(flow.graph, module.node);
    uint32_t child = pg_child_towards(flow.graph, module.node, around);
    uint32_t position = child == PG_NONE ? PG_NONE : pg_list_find(flow.children, flow.index->position, child);
    if (position != PG_NONE && paging.limit)
        paging.offset = position - position % paging.limit;
    flow.page = pg_page_span(paging, flow.children.count);

    pg_begin_page(out, NULL, flow.children.count, paging.offset);
    for (uint32_t i = 0; i < flow.page.count; i++)
        write_flow_node(out, query->comparison,
                        (pg_node_ref){module.side, flow.children.at[flow.page.first + i]}, filter.narrowing);
    pg_json_end_array(out);
    write_edges(out, &flow);
    pg_json_end_object(out);
    pg_map_free(&flow.edges);
    free(flow.waiting.at);
}
