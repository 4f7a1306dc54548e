#include "report/shown.h"

#include "base/groups.h"
#include "base/parallel.h"

pg_shown *pg_shown_new(const char *path)
{
    pg_shown *shown = pg_alloc(1, sizeof *shown);

    shown->builder = pg_builder_open(path);
    shown->leaves = pg_leaves_new(shown->builder.graph, NULL);
    shown->root = PG_NONE;
    return shown;
}

void pg_shown_free(pg_shown *shown)
{
    if (!shown)
        return;
    pg_builder_free(&shown->builder);
    pg_leaves_free(shown->leaves);
    pg_pool_free(&shown->names);
    pg_pool_free(&shown->partners);
    free(shown->entries.at);
    free(shown->slots.at);
    free(shown->metrics.at);
    free(shown->recorded_metrics.at);
    free(shown->listed.at);
    free(shown->stacks.cells);
    free(shown->extra.at);
    free(shown);
}

static uint32_t intern_name(pg_pool *pool, pg_reader *reader, pg_view name)
{
    if (name.size > PG_MAX_NAME || pool->ends.count > PG_MAX_NODES || pool->bytes.count > PG_MAX_TEXT)
        pg_reader_fail(reader, PG_TOO_LARGE,
                       "over the limit of %d bytes in a name, 100 million nodes or 2 GB of names",
                       PG_MAX_NAME);
    return pg_pool_intern(pool, reader->status == PG_OK ? name : pg_view_of(""));
}

uint32_t pg_shown_entry(pg_shown *shown, pg_reader *reader, pg_view name)
{
    uint32_t id = intern_name(&shown->names, reader, name);

    if (id == shown->entries.count)
        PG_PUSH(shown->entries,
                {PG_NONE, PG_NONE, .micro_step = PG_NONE, .node = PG_NONE, .rule = PG_RULE_STORED});
    return id;
}

uint32_t pg_shown_describe(pg_shown *shown, pg_reader *reader, pg_view name)
{
    uint32_t id = pg_shown_entry(shown, reader, name);

    if (shown->entries.at[id].is_described)
        pg_reader_fail(reader, PG_BAD_INPUT, "the node %s is there twice; %s",
                       pg_pool_get(&shown->names, id).at, reader->remedy);
    shown->entries.at[id].is_described = true;
    return id;
}

void pg_shown_read_children(pg_shown *shown, pg_reader *reader, uint32_t entry)
{
    if (pg_reader_expect(reader, PG_JSON_ARRAY, "a node's children"))
        pg_reader_enter(reader);
    while (pg_reader_next_item(reader) && pg_reader_expect(reader, PG_JSON_STRING, "a child's name")) {
        uint32_t child = pg_shown_entry(shown, reader, pg_reader_string(reader));

        if (shown->entries.at[child].parent == PG_NONE) {
            shown->entries.at[child].parent = entry;
            PG_PUSH(shown->listed, child);
        }
    }
}

void pg_shown_read_link(pg_shown *shown, pg_reader *reader, uint32_t entry)
{
    if (pg_reader_expect(reader, PG_JSON_ARRAY, "a match link"))
        pg_reader_enter(reader);
    while (pg_reader_next_item(reader) && pg_reader_expect(reader, PG_JSON_STRING, "a name in a match link"))
        shown->entries.at[entry].partner = intern_name(&shown->partners, reader, pg_reader_string(reader));
}

pg_basis pg_basis_of_task(pg_view task)
{
    return pg_view_is(task, "md5")         ? PG_BY_CHECKSUM
           : pg_view_is(task, "structure") ? PG_BY_STRUCTURE
           : pg_view_is(task, "all")       ? PG_BY_TENSOR
           : task.size                     ? PG_BY_STATISTICS
                                           : PG_BY_NOTHING;
}

/* Tells the builder what construct.json and dump.json would have: a call is listed when it begins, and
 * recorded when it ends. */
struct walk {
    pg_shown *shown;
    pg_groups children;
    uint32_t micro_step; /* the latest at the top level */
    bool interleaves;    /* they went down there, as only a pipeline schedule has them */
    uint32_t too_deep;   /* an entry, or PG_NONE */
    pg_map owners;       /* by a weight's value: the stem of the first module that has it */
    pg_map tied;         /* the stems of the modules that share a weight */
    pg_ids waiting;      /* their gradients' entries */
};

static void record(pg_shown *shown, const pg_entry *entry)
{
    pg_graph *graph = shown->builder.graph;
    pg_node *node = &graph->nodes.at[entry->node];
    uint32_t first = graph->slots.count;

    for (pg_role role = 0; role < PG_ROLE_COUNT; role++) {
        pg_span slots = entry->slots[role == PG_OUTPUT], misfiled = entry->slots[role != PG_OUTPUT];

        for (uint32_t i = 0; i < slots.count + misfiled.count; i++) {
            pg_slot slot =
                shown->slots.at[i < slots.count ? slots.first + i : misfiled.first + i - slots.count];

            if (slot.role != role)
                continue;
            if (slot.node != PG_NONE) {
                shown->metrics.at[slot.node].slot = graph->slots.count;
                PG_PUSH(shown->recorded_metrics, shown->metrics.at[slot.node]);
            }
            slot.node = entry->node;
            PG_PUSH(graph->slots, slot);
        }
    }
    if (graph->slots.count == first)
        return;
    node->slots = (pg_span){first, graph->slots.count - first};
    node->order = graph->records.count;
    PG_PUSH(graph->records, entry->node);
}

static void note_tied_weights(struct walk *walk, uint32_t node)
{
    const pg_graph *graph = walk->shown->builder.graph;
    uint32_t stem = graph->nodes.at[node].stem;

    PG_EACH_SLOT (slot, graph, node) {
        if (graph->slots.at[slot].role != PG_PARAMETER || !pg_values_key(graph, slot))
            continue;
        uint32_t owner = *pg_map_at(&walk->owners, graph->slots.at[slot].value, stem);
        if (owner != stem) {
            pg_map_at(&walk->tied, owner, 0);
            pg_map_at(&walk->tied, stem, 0);
        }
    }
}

/* The gradient of a tied weight is complete only when the whole backward pass is. */
static void end_call(struct walk *walk, uint32_t id)
{
    const pg_entry *entry = &walk->shown->entries.at[id];
    const pg_node *node = &walk->shown->builder.graph->nodes.at[entry->node];

    if (node->kind == PG_GRADIENTS && pg_map_get(&walk->tied, node->stem) != PG_NONE) {
        PG_PUSH(walk->waiting, id);
    } else {
        record(walk->shown, entry);
        note_tied_weights(walk, entry->node);
    }
}

static void end_micro_step(struct walk *walk)
{
    PG_EACH (id, walk->waiting)
        record(walk->shown, &walk->shown->entries.at[*id]);
    walk->waiting.count = 0;
}

static void list(struct walk *walk, uint32_t id, uint32_t parent)
{
    pg_builder *builder = &walk->shown->builder;
    pg_entry *entry = &walk->shown->entries.at[id];
    uint32_t known = builder->graph->nodes.count;

    if (pg_builder_node(builder, pg_pool_get(&walk->shown->names, id)) < known)
        return; /* it has the name of our root */
    pg_node *node = &builder->graph->nodes.at[entry->node = known];
    node->stack = entry->stack;
    node->micro_step = walk->micro_step;
    if (node->kind != PG_GRADIENTS) /* construct.json never names those */
        builder->listings.at[known] = (pg_listing){parent, builder->positions++, true};
}

/* Collections are left out: the builder makes its own. */
static void place(struct walk *walk, uint32_t id, uint32_t parent, uint32_t depth)
{
    pg_entry *entry = &walk->shown->entries.at[id];
    pg_span children = pg_group_span(&walk->children, id);

    if (entry->is_placed || depth > PG_MAX_TREE_DEPTH) {
        walk->too_deep = entry->is_placed ? walk->too_deep : id;
        return;
    }
    entry->is_placed = true;
    if (depth == 1 && entry->micro_step != PG_NONE && entry->micro_step != walk->micro_step) {
        end_micro_step(walk);
        walk->interleaves |= entry->micro_step < walk->micro_step;
        walk->micro_step = entry->micro_step;
    }
    if (depth > 0 && !entry->is_collection)
        list(walk, id, parent);
    for (uint32_t i = 0; i < children.count; i++)
        place(walk, walk->children.ids.at[children.first + i], entry->node == PG_NONE ? parent : entry->node,
              depth + 1);
    if (entry->node != PG_NONE)
        end_call(walk, id);
}

static pg_status place_all(pg_shown *shown, pg_error *err)
{
    pg_graph *graph = shown->builder.graph;
    uint32_t count = shown->entries.count, *parents = pg_alloc_ids(count);

    for (uint32_t id = 0; id < count; id++)
        parents[id] = shown->entries.at[id].parent;
    struct walk walk = {shown, pg_group(shown->listed.at, shown->listed.count, parents, count),
                        .too_deep = PG_NONE};
    PG_RESERVE(graph->slots, shown->slots.count);
    place(&walk, shown->root, PG_NONE, 0);
    for (int in_cycles = 0; in_cycles <= 1; in_cycles++) /* what msprobe left unreachable */
        for (uint32_t id = 0; id < count && walk.too_deep == PG_NONE; id++)
            if (in_cycles || parents[id] == PG_NONE)
                place(&walk, id, PG_NONE, 1);
    end_micro_step(&walk);
    shown->entries.at[shown->root].node = PG_ROOT;
    /* Otherwise micro steps are counted again, since msprobe miscounts around in-place and recomputed layers.
     */
    if ((shown->builder.megatron = walk.interleaves))
        for (uint32_t node = 1; node < graph->nodes.count; node++)
            graph->header.micro_steps =
                PG_MAX(graph->header.micro_steps, graph->nodes.at[node].micro_step + 1);
    pg_groups_free(&walk.children);
    pg_map_free(&walk.owners);
    pg_map_free(&walk.tied);
    free(walk.waiting.at);
    free(parents);
    if (walk.too_deep == PG_NONE)
        return PG_OK;
    return pg_fail(err, PG_TOO_LARGE, "%s: %s is nested deeper than the limit of %d",
                   pg_graph_string(graph, graph->header.folder).at,
                   pg_pool_get(&shown->names, walk.too_deep).at, PG_MAX_TREE_DEPTH);
}

static pg_status build_side(void *context, uint32_t side, pg_error *err)
{
    const pg_shown_pair *pair = context;
    pg_shown *shown = pair->side[side];
    pg_graph_header *header = &shown->builder.graph->header;
    pg_status status = place_all(shown, err);

    header->basis = pair->basis != PG_BY_NOTHING ? pair->basis
                    : shown->has_checksums       ? PG_BY_CHECKSUM
                    : shown->slots.count         ? PG_BY_STATISTICS
                                                 : PG_BY_STRUCTURE;
    header->is_rounded = !shown->has_unrounded_numbers;
    pg_infer_framework(shown->builder.graph);
    return status == PG_OK ? pg_builder_finish(&shown->builder, err) : status;
}

static pg_link_entry *list_links(const pg_shown *shown, const pg_shown *other)
{
    pg_graph *graph = shown->builder.graph;
    pg_link_entry *links = pg_alloc(graph->nodes.count, sizeof *links);

    for (uint32_t node = 0; node < graph->nodes.count; node++)
        links[node] = (pg_link_entry){PG_NONE, PG_RULE_STORED};
    PG_EACH (entry, shown->entries) {
        uint32_t partner = entry->partner == PG_NONE
                               ? PG_NONE
                               : pg_pool_find(&other->names, pg_pool_get(&shown->partners, entry->partner));

        if (entry->node != PG_NONE && entry->node != PG_ROOT)
            links[entry->node] =
                (pg_link_entry){partner == PG_NONE ? PG_NONE : other->entries.at[partner].node, entry->rule};
    }
    return links;
}

pg_status pg_shown_build(pg_graph *graphs[PG_SIDE_COUNT], pg_stored_matches *stored,
                         const pg_shown_pair *pair, pg_error *err)
{
    pg_side sides = pair->side[PG_GOLDEN] ? PG_SIDE_COUNT : 1;
    pg_status status = pg_parallel(sides, build_side, (void *)pair, err);

    for (pg_side side = 0; side < sides && status == PG_OK; side++) {
        if (sides == PG_SIDE_COUNT)
            stored->links[side] = list_links(pair->side[side], pair->side[pg_other_side(side)]);
        graphs[side] = pair->side[side]->builder.graph;
        pair->side[side]->builder.graph = NULL;
    }
    stored->metrics = pair->side[PG_TARGET]->recorded_metrics;
    pair->side[PG_TARGET]->recorded_metrics.at = NULL;
    return status;
}
