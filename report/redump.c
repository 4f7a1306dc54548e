/* Chooses what to dump again. */
#include <libgen.h>

#include "base/json_write.h"
#include "builder/kernel.h"
#include "report/query.h"
#include "report/redump_choice.h"

enum { MOST_NAMES = 2000 };

struct planner {
    const json_t *summary, *graphs;
    pg_graph_source source;
    const pg_redump_options *options;
    pg_redump_choice choices[PG_SIDE_COUNT];
    pg_pool wanted; /* the names that the user gave */
    bool *found;
    pg_map steps, ranks; /* as the result numbers them */
};

/* A module only hands on what its last child made. */
static uint32_t maker_of(const pg_graph *graph, uint32_t slot)
{
    while (graph->nodes.at[graph->slots.at[slot].node].children.count &&
           graph->slots.at[slot].producer != PG_NONE &&
           pg_node_is_inside(graph, graph->slots.at[graph->slots.at[slot].producer].node,
                             graph->slots.at[slot].node))
        slot = graph->slots.at[slot].producer;
    return graph->slots.at[slot].node;
}

enum { LEFT_OUT, SUPPORTING, ASKED_FOR };

static void choose_node(uint8_t *chosen, const pg_graph *graph, uint32_t node, uint8_t why)
{
    const pg_node *facts = &graph->nodes.at[node];

    if (chosen[node] >= why)
        return;
    chosen[node] = why;
    if (facts->kind == PG_GRADIENTS) { /* msprobe records these for a module that it dumps */
        choose_node(chosen, graph, facts->parent, why);
    } else if (facts->order == PG_NONE) {
        PG_EACH_CHILD (child, graph, node)
            choose_node(chosen, graph, *child, why);
    }
    /* A backward call works on what its forward call saved. */
    if (facts->direction == PG_BACKWARD && facts->twin != PG_NONE)
        choose_node(chosen, graph, facts->twin, SUPPORTING);
    PG_EACH_SLOT (slot, graph, node)
        if (why == ASKED_FOR && !pg_slot_is_result(graph, slot) && graph->slots.at[slot].producer != PG_NONE)
            choose_node(chosen, graph, maker_of(graph, graph->slots.at[slot].producer), SUPPORTING);
}

/* Where no edge shows what came before the suspect, the error may have arisen in the node that did. */
static void choose_suspect(uint8_t *const chosen[2], const pg_comparison *comparison, uint32_t node)
{
    const pg_verdict *verdict = &comparison->verdicts.at[node];

    choose_node(chosen[PG_TARGET], comparison->graph[PG_TARGET], node, ASKED_FOR);
    if (verdict->finding == PG_FINDING_GAP && verdict->upstream != PG_NONE)
        choose_node(chosen[PG_TARGET], comparison->graph[PG_TARGET], verdict->upstream, SUPPORTING);
}

/* Whatever one side dumps, the other dumps the partners of, or the two could not be compared. */
static void choose_partners(uint8_t *const chosen[2], const pg_comparison *comparison)
{
    for (uint32_t id = 1; id < comparison->matches.count; id++) {
        const pg_match *match = &comparison->matches.at[id];
        uint8_t why = LEFT_OUT;

        for (int sharing = 0; sharing <= (why != LEFT_OUT); sharing++) {
            for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
                for (uint32_t i = 0; i < match->members[side].count; i++) {
                    uint8_t *own = &chosen[side][comparison->members.at[match->members[side].first + i]];

                    why = PG_MAX(why, *own);
                    *own = sharing ? why : *own;
                }
            }
        }
    }
}

pg_view pg_listed_name(const pg_graph *graph, uint32_t node)
{
    if (pg_graph_is_merged(graph) && graph->merging.origins.at[node].name)
        return pg_graph_string(graph, graph->merging.origins.at[node].name);
    return pg_node_kernel(graph, node) ? pg_graph_string(graph, pg_node_stem(graph, node)->name)
                                       : pg_node_name(graph, node);
}

pg_ids pg_origin_ranks(const pg_graph *graph, uint32_t node)
{
    pg_span ranks = pg_graph_is_merged(graph) ? graph->merging.origins.at[node].ranks : (pg_span){0};

    return (pg_ids){ranks.count ? graph->merging.ranks.at + ranks.first : NULL, ranks.count};
}

static uint32_t add_name(pg_redump_choice *choice, const pg_graph *graph, uint32_t node, uint8_t why)
{
    const pg_node *facts = &graph->nodes.at[node];
    const pg_kernel_facts *kernel = pg_node_kernel(graph, node);
    uint32_t id = pg_pool_intern(&choice->names, pg_listed_name(graph, node));
    pg_text spelling = {0};

    if (id == choice->entries.count) {
        if (kernel)
            pg_kernel_full_name(&spelling, graph, node);
        PG_PUSH(choice->entries,
                {pg_pool_intern(&choice->spellings, pg_text_view(&spelling)), kernel && kernel->true_name});
    }
    choice->entries.at[id].has_own_kernels |= why == ASKED_FOR && facts->kind == PG_API;
    pg_ids ranks = pg_origin_ranks(graph, node);
    PG_EACH (rank, ranks)
        pg_map_at(&choice->ranks, *rank, 0);
    choice->has_apis |= facts->kind == PG_API;
    choice->has_modules |= facts->kind == PG_MODULE;
    free(spelling.at);
    return id;
}

/* The golden run may have been compared at another step or rank than the target. */
static void add_place(pg_redump_choice *choice, const pg_graph *graph, pg_place place, bool only_rank)
{
    char *folder = pg_copy_string(pg_graph_string(graph, graph->header.folder).at);
    uint32_t rank = pg_number_after("rank", pg_view_of(basename(folder)));
    uint32_t step = pg_number_after("step", pg_view_of(basename(dirname(folder))));

    choice->is_kernels = pg_is_kernel_graph(graph);
    choice->is_pytorch =
        pg_view_is(pg_graph_string(graph, graph->header.framework), "pytorch") || !graph->header.framework;
    /* msprobe dumps nothing of a process without a rank if ranks are listed. */
    choice->is_one_device = rank == PG_NONE && only_rank && place.rank == 0 && !pg_graph_is_merged(graph);
    if (!pg_graph_is_merged(graph))
        pg_map_at(&choice->ranks, rank == PG_NONE ? place.rank : rank, 0);
    pg_map_at(&choice->steps, choice->is_kernels || step == PG_NONE ? place.step : step, 0);
    free(folder);
}

uint32_t pg_first_record_in(const pg_graph *graph, uint32_t node)
{
    uint32_t start = graph->nodes.at[node].order;

    PG_EACH_CHILD (child, graph, node) {
        uint32_t inner = pg_first_record_in(graph, *child);

        start = PG_MIN(start, inner);
    }
    return start;
}

/* msprobe closes a range on seeing its last API's inputs, and drops that call's outputs. So the range must
 * reach one call further. False if there is none. */
static bool extend_range(pg_redump_choice *choice, const pg_graph *graph, uint32_t last)
{
    if (graph->nodes.at[last].kind != PG_API || graph->nodes.at[last].direction == PG_BACKWARD)
        return true;
    for (uint32_t order = graph->nodes.at[last].order + 1; order < graph->records.count; order++) {
        if (graph->nodes.at[graph->records.at[order]].kind == PG_API) {
            choice->last = add_name(choice, graph, graph->records.at[order], SUPPORTING);
            return true;
        }
    }
    return false;
}

static void add_names(pg_redump_choice *choice, const pg_graph *graph, const uint8_t *chosen, bool as_range)
{
    uint32_t earliest = PG_NONE, last = PG_NONE, known = choice->entries.count;

    PG_EACH (node, graph->records) {
        if (!chosen[*node] || graph->nodes.at[*node].kind == PG_GRADIENTS ||
            choice->entries.count > MOST_NAMES)
            continue;
        uint32_t id = add_name(choice, graph, last = *node, chosen[*node]),
                 start = pg_first_record_in(graph, *node);
        if (!known && start <= earliest) {
            earliest = start;
            choice->first = id;
        }
        choice->last = known ? choice->last : id;
    }
    if (as_range && last != PG_NONE)
        choice->is_no_range |= pg_is_kernel_graph(graph) || pg_graph_is_merged(graph) ||
                               (known ? choice->entries.count > known : !extend_range(choice, graph, last));
}

static pg_place place_at(const struct planner *planner, size_t index)
{
    return pg_place_of(json_array_get(planner->graphs, index));
}

static bool is_asked_for(const struct planner *planner, pg_place place)
{
    const pg_redump_options *options = planner->options;

    return (options->step == PG_NONE || options->step == place.step) &&
           (options->rank == PG_NONE || options->rank == place.rank);
}

/* Puts the names of those among the first suspects that lie in this graph into *names. */
static void list_suspects(pg_pool *names, const struct planner *planner, pg_place place)
{
    const json_t *suspects = json_object_get(planner->summary, "suspects");

    for (size_t i = 0, taken = 0; i < json_array_size(suspects) && taken < planner->options->top; i++) {
        const json_t *suspect = json_array_get(suspects, i);
        const char *name = json_string_value(json_object_get(suspect, "node"));
        pg_place own = pg_place_of(suspect);

        taken += is_asked_for(planner, own);
        if (name && own.step == place.step && own.rank == place.rank)
            pg_pool_intern(names, pg_view_of(name));
    }
}

static void choose_in(struct planner *planner, const pg_comparison *comparison, pg_place place,
                      const pg_pool *names, bool only_rank)
{
    uint8_t *chosen[PG_SIDE_COUNT];
    bool any = false;

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        chosen[side] = pg_alloc(comparison->standing[side].count, sizeof *chosen[side]);
    for (uint32_t i = 0; i < names->ends.count; i++) {
        pg_view name = pg_pool_get(names, i);
        uint32_t node = pg_find_node(comparison->graph[PG_TARGET], name);

        if (node != PG_NONE)
            choose_suspect(chosen, comparison, node);
        else if (comparison->graph[PG_GOLDEN] &&
                 (node = pg_find_node(comparison->graph[PG_GOLDEN], name)) != PG_NONE)
            choose_node(chosen[PG_GOLDEN], comparison->graph[PG_GOLDEN], node, ASKED_FOR);
        if (node != PG_NONE && names == &planner->wanted)
            planner->found[i] = true;
        any |= node != PG_NONE;
    }
    choose_partners(chosen, comparison);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++) {
        if (any && comparison->graph[side]) {
            add_names(&planner->choices[side], comparison->graph[side], chosen[side],
                      planner->options->range);
            add_place(&planner->choices[side], comparison->graph[side], place, only_rank);
            pg_map_at(&planner->steps, place.step, 0);
            pg_map_at(&planner->ranks, place.rank, 0);
        }
        free(chosen[side]);
    }
}

static pg_status choose(struct planner *planner, pg_error *err)
{
    bool only_rank = true;
    pg_status status = PG_OK;

    for (size_t i = 0; i < json_array_size(planner->graphs); i++)
        only_rank &= place_at(planner, i).rank == place_at(planner, 0).rank;
    for (uint32_t i = 0; i < json_array_size(planner->graphs) && status == PG_OK; i++) {
        const pg_comparison *comparison;
        pg_place place = place_at(planner, i);
        pg_pool suspects = {0};
        const pg_pool *names = planner->wanted.ends.count ? &planner->wanted : &suspects;

        list_suspects(&suspects, planner, place);
        if (names->ends.count && is_asked_for(planner, place) &&
            (status = planner->source.open(&comparison, planner->source.context, i, err)) == PG_OK)
            choose_in(planner, comparison, place, names, only_rank);
        pg_pool_free(&suspects);
    }
    for (uint32_t i = 0; i < planner->wanted.ends.count && status == PG_OK; i++)
        if (!planner->found[i])
            return pg_fail(err, PG_NOT_FOUND, "the result has no node named '%s' in those steps and ranks",
                           pg_pool_get(&planner->wanted, i).at);
    for (pg_side side = 0; side < PG_SIDE_COUNT && status == PG_OK; side++)
        if (planner->choices[side].entries.count > MOST_NAMES)
            return pg_fail(err, PG_TOO_LARGE, "that is over the limit of %d names; choose fewer nodes",
                           MOST_NAMES);
    if (status == PG_OK && !planner->choices[PG_TARGET].entries.count &&
        !planner->choices[PG_GOLDEN].entries.count)
        return pg_fail(
            err, PG_NOT_FOUND,
            "there is no %s, and an empty list would dump everything; choose nodes that have data with "
            "--node",
            planner->wanted.ends.count ? "record in those nodes" : "suspect to dump again");
    return status;
}

/* A configuration dumps each of its steps on each of its ranks. */
static pg_status estimate_all(struct planner *planner, pg_error *err)
{
    pg_status status = PG_OK;

    for (uint32_t i = 0; i < json_array_size(planner->graphs) && status == PG_OK; i++) {
        const pg_comparison *comparison;

        if (pg_map_get(&planner->steps, place_at(planner, i).step) == PG_NONE ||
            pg_map_get(&planner->ranks, place_at(planner, i).rank) == PG_NONE ||
            (status = planner->source.open(&comparison, planner->source.context, i, err)) != PG_OK)
            continue;
        for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
            if (planner->choices[side].entries.count && comparison->graph[side])
                pg_estimate_redump(&planner->choices[side], comparison->graph[side], planner->options);
    }
    return status;
}

static void write_choice(pg_text *out, pg_side side, const pg_redump_choice *choice)
{
    if (!choice->entries.count) {
        pg_json_null(out, pg_side_names[side]);
        return;
    }
    pg_json_object(out, pg_side_names[side]);
    pg_json_string(out, "level", pg_redump_level(choice));
    pg_json_array(out, "names");
    for (uint32_t i = 0; i < choice->entries.count; i++)
        pg_json_view(out, NULL, pg_pool_get(&choice->names, i));
    pg_json_end_array(out);
    pg_write_number_set(out, "steps", &choice->steps);
    pg_write_number_set(out, "ranks", &choice->ranks);
    pg_json_integer(out, "nodes", (int64_t)choice->nodes);
    pg_json_integer(out, "other_nodes", (int64_t)choice->others);
    pg_json_integer(out, "tensors", (int64_t)choice->tensors);
    pg_json_integer(out, "bytes", (int64_t)(choice->bytes & INT64_MAX));
    pg_json_end_object(out);
}

pg_status pg_plan_redump(json_t **out, const json_t *summary, pg_graph_source graphs,
                         const pg_redump_options *options, pg_error *err)
{
    struct planner planner = {summary, json_object_get(summary, "graphs"), graphs, options};
    pg_text text = {0};

    for (uint32_t i = 0; i < options->nodes.count; i++)
        for (const char *list = options->nodes.at[i]; *list;)
            pg_pool_intern(&planner.wanted, pg_take_term(&list));
    planner.found = pg_alloc(planner.wanted.ends.count, sizeof *planner.found);
    pg_status status = choose(&planner, err);
    if (status == PG_OK && options->task != PG_REDUMP_OVERFLOW)
        status = estimate_all(&planner, err);
    pg_json_object(&text, NULL);
    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        write_choice(&text, side, &planner.choices[side]);
    if (status == PG_OK)
        status = pg_write_redump_files(&text, planner.choices, options, err);
    pg_json_end_object(&text);
    *out = status == PG_OK ? json_loadb(text.at, text.size, 0, NULL) : NULL;
    for (pg_redump_choice *choice = planner.choices; choice < planner.choices + PG_SIDE_COUNT; choice++) {
        pg_pool_free(&choice->names);
        pg_pool_free(&choice->spellings);
        pg_map_free(&choice->steps);
        pg_map_free(&choice->ranks);
        free(choice->entries.at);
    }
    pg_pool_free(&planner.wanted);
    pg_map_free(&planner.steps);
    pg_map_free(&planner.ranks);
    free(planner.found);
    free(text.at);
    return status;
}
