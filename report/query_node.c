/* Everything about one row: its place in the tree, its verdict, slots and stacks. */
#include "builder/stacks.h"
#include "compare/explain.h"
#include "report/pictures.h"
#include "report/query_index.h"
#include "report/slot_fields.h"

enum { LISTED_CONSUMERS = 20 };

/* In the order of the PG_DIFFERS bits. */
static const char *const difference_names[] = {"shape",      "dtype",         "value", "checksum",
                                               "finiteness", "requires_grad", "format"};

struct detail {
    pg_text *out;
    const pg_query *query;
    const pg_comparison *comparison;
    const pg_match *match;     /* or NULL */
    const pg_verdict *verdict; /* or NULL */
    pg_text scratch;
};

static void write_label(struct detail *detail, const char *key, const pg_graph *graph, uint32_t slot)
{
    pg_write_name(detail->out, "node", graph, graph->slots.at[slot].node);
    detail->scratch.size = 0;
    pg_slot_label(&detail->scratch, graph, slot);
    pg_json_view(detail->out, key, pg_text_view(&detail->scratch));
}

static void write_link(struct detail *detail, const char *key, const pg_graph *graph, uint32_t slot)
{
    if (slot == PG_NONE) {
        pg_json_null(detail->out, key);
        return;
    }
    pg_json_object(detail->out, key);
    write_label(detail, "slot", graph, slot);
    pg_json_end_object(detail->out);
}

static void write_slot_side(struct detail *detail, pg_side side, uint32_t slot)
{
    pg_text *out = detail->out;

    if (slot == PG_NONE) {
        pg_json_null(out, pg_side_names[side]);
        return;
    }
    const pg_graph *graph = detail->comparison->graph[side];
    const pg_slot *facts = &graph->slots.at[slot];
    pg_list consumers = pg_group_list(&detail->query->side[side].consumers, slot);

    pg_json_object(out, pg_side_names[side]);
    write_label(detail, "label", graph, slot);
    pg_json_object(out, "fields");
    pg_write_value_fields(out, graph, facts->value);
    if (facts->requires_grad != PG_GRAD_UNKNOWN)
        pg_json_string(out, "requires_grad", facts->requires_grad == PG_GRAD_ON ? "True" : "False");
    if (facts->data_name)
        pg_json_view(out, "data_name", pg_graph_string(graph, facts->data_name));
    pg_json_end_object(out);
    write_link(detail, "producer", graph, facts->producer);
    pg_json_array(out, "consumers");
    for (uint32_t i = 0; i < PG_MIN(consumers.count, LISTED_CONSUMERS); i++)
        write_link(detail, NULL, graph, consumers.at[i]);
    pg_json_end_array(out);
    pg_json_integer(out, "consumer_count", consumers.count);
    pg_json_end_object(out);
}

static bool is_blamed(const struct detail *detail, const pg_slot_pair *pair, uint32_t pair_id)
{
    const pg_verdict *verdict = detail->verdict;

    if (!verdict || verdict->finding == PG_FINDING_NONE || verdict->pair == PG_NONE)
        return false;
    return verdict->pair == (detail->comparison->graph[PG_GOLDEN] ? pair_id : pair->slot[PG_TARGET]);
}

/* `pair_id` is PG_NONE for a slot that is in no pair. */
static void write_slot_row(struct detail *detail, const pg_slot_pair *pair, uint32_t pair_id)
{
    pg_text *out = detail->out;
    pg_side first = pair->slot[PG_TARGET] != PG_NONE ? PG_TARGET : PG_GOLDEN;

    pg_json_object(out, NULL);
    pg_json_string(out, "role",
                   pg_role_names[detail->comparison->graph[first]->slots.at[pair->slot[first]].role]);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        write_slot_side(detail, side, pair->slot[side]);
    pg_write_pair_error(out, detail->comparison, pair_id);
    pg_json_array(out, "differences");
    for (size_t bit = 0; bit < PG_COUNT(difference_names); bit++)
        if (pair->differences >> bit & 1)
            pg_json_string(out, NULL, difference_names[bit]);
    pg_json_end_array(out);
    pg_json_object(out, "metrics");
    if (pair->slot[PG_TARGET] != PG_NONE && pair->slot[PG_GOLDEN] != PG_NONE)
        pg_write_pair_metrics(out, detail->comparison, pair);
    pg_json_end_object(out);
    if (pg_has_pictures(detail->comparison, pair))
        pg_json_bool(out, "pictures", true);
    pg_json_bool(out, "blamed", is_blamed(detail, pair, pair_id));
    pg_json_end_object(out);
}

/* The match's pairs, then the row's slots that are in none: those inside a fused group, or all of them. */
static void write_slots(struct detail *detail, uint32_t row, pg_paging paging)
{
    const pg_query *query = detail->query;
    pg_span pairs = detail->match ? detail->match->pairs : (pg_span){0};
    PG_VEC(pg_slot_pair) alone = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        uint32_t node = pg_row_node(query, row, side);

        if (node == PG_NONE || pg_match_of(detail->comparison, side, node) != detail->match)
            continue;
        PG_EACH_SLOT (slot, detail->comparison->graph[side], node) {
            pg_slot_pair single = {{PG_NONE, PG_NONE}};

            single.slot[side] = slot;
            if (query->side[side].pair[slot] == PG_NONE)
                PG_PUSH(alone, single);
        }
    }
    pg_span page = pg_page_span(paging, pairs.count + alone.count);
    pg_begin_page(detail->out, "slots", pairs.count + alone.count, paging.offset);
    for (uint32_t i = page.first; i < page.first + page.count; i++) {
        if (i < pairs.count)
            write_slot_row(detail, &detail->comparison->pairs.at[pairs.first + i], pairs.first + i);
        else if (alone.at)
            write_slot_row(detail, &alone.at[i - pairs.count], PG_NONE);
    }
    pg_end_page(detail->out);
    free(alone.at);
}

static void write_frames(pg_text *out, const char *key, const pg_graph *graph, pg_span frames)
{
    pg_json_array(out, key);
    for (uint32_t i = 0; i < frames.count; i++)
        pg_json_view(out, NULL, pg_graph_string(graph, graph->frames.at[frames.first + i]));
    pg_json_end_array(out);
}

static void write_ancestors(pg_text *out, const pg_graph *graph, uint32_t node)
{
    pg_ids above = pg_nodes_above(graph, node);

    pg_json_array(out, "ancestors");
    for (uint32_t i = above.count; i-- > 0;)
        if (above.at[i] != PG_ROOT)
            pg_write_name(out, NULL, graph, above.at[i]);
    pg_json_end_array(out);
    free(above.at);
}

/* A row with no node on this side shows its match's boundary node there. */
static void write_side(struct detail *detail, uint32_t row, pg_side side)
{
    pg_text *out = detail->out;
    uint32_t node = pg_row_node(detail->query, row, side);

    if (node == PG_NONE && detail->match)
        node = detail->match->boundary[side];
    if (node == PG_NONE) {
        pg_json_null(out, pg_side_names[side]);
        return;
    }
    const pg_graph *graph = detail->comparison->graph[side];
    const pg_stack *stack = pg_node_stack(graph, node);
    pg_span members = detail->match ? detail->match->members[side] : (pg_span){0};

    pg_json_object(out, pg_side_names[side]);
    pg_json_string(out, "source", stack->source ? pg_graph_string(graph, stack->source).at : NULL);
    pg_json_string(out, "code", stack->code ? pg_graph_string(graph, stack->code).at : NULL);
    write_frames(out, "short_stack", graph, pg_short_stack(graph, node));
    write_frames(out, "stack", graph, stack->frames);
    write_ancestors(out, graph, node);
    pg_json_array(out, "members");
    for (uint32_t i = 0; i < PG_MIN(members.count, PG_LARGEST_PAGE); i++)
        pg_write_name(out, NULL, graph, detail->comparison->members.at[members.first + i]);
    pg_json_end_array(out);
    pg_write_kernel_detail(out, graph, node);
    pg_write_name(out, "twin", graph, graph->nodes.at[node].twin);
    pg_write_name(out, "original", graph, graph->nodes.at[node].original);
    pg_write_peers(out, detail->comparison, (pg_node_ref){side, node});
    pg_write_merge(out, detail->comparison, (pg_node_ref){side, node});
    pg_json_end_object(out);
}

static void write_verdict(struct detail *detail, uint32_t judged)
{
    pg_text *out = detail->out;
    const pg_graph *target = detail->comparison->graph[PG_TARGET];

    if (detail->verdict) {
        pg_explain(&detail->scratch, detail->comparison, judged);
        pg_json_view(out, "reason", pg_text_view(&detail->scratch));
        pg_explain_facts(out, detail->comparison, judged);
    } else {
        pg_json_string(out, "reason",
                       detail->match ? "only the golden run computes this call again"
                                     : "no node of the target run corresponds to it");
        pg_json_raw(out, "facts", "{}");
    }
    pg_write_name(out, "upstream", target, detail->verdict ? detail->verdict->upstream : PG_NONE);
    pg_write_name(out, "cause", target, detail->verdict ? detail->verdict->cause : PG_NONE);
    pg_write_arrival(out, detail->comparison, detail->verdict ? detail->verdict->cause : PG_NONE);
}

void pg_write_detail_members(pg_text *out, const pg_query *query, uint32_t row, pg_tree_filter filter,
                             pg_paging slots)
{
    const pg_comparison *comparison = query->comparison;
    pg_node_ref address = pg_row_address(query, row);
    uint32_t judged = pg_judged_node(comparison, address);
    struct detail detail = {out, query, comparison, pg_match_of(comparison, address.side, address.node),
                            judged == PG_NONE ? NULL : &comparison->verdicts.at[judged]};

    pg_write_row(out, "row", query, row, filter);
    write_verdict(&detail, judged);
    write_slots(&detail, row, slots);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        write_side(&detail, row, side);
    free(detail.scratch.at);
}

void pg_query_node(pg_text *out, const pg_query *query, pg_node_ref node, pg_tree_filter filter,
                   pg_paging slots)
{
    uint32_t row = pg_row_of(query, node);

    pg_json_object(out, NULL);
    pg_write_detail_members(out, query, row, filter, slots);
    pg_write_path(out, query, row, filter);
    pg_json_end_object(out);
}
