/* The tree of a merged graph. Every node of every rank gets a key that says which call of the whole model it
 * is; those with one key become one node. The result is ordered as one device would have run it. */
#include "builder/merger.h"

/* When a node runs in the whole model. */
struct moment {
    uint32_t micro_step, lane, index; /* lanes: forward through the stages, then backward */
};

struct entry {
    struct moment start, end;
    uint32_t node; /* in the merged graph, once it is made */
    bool has_record;
};

struct tree {
    pg_merger *merger;
    PG_VEC(struct entry) entries;
    pg_map entry_of_key;
    pg_ids entry_of_part;
    uint32_t stages; /* virtual ones */
};

/* One rank while its nodes are keyed. */
struct walk {
    struct tree *tree;
    uint32_t source, visited;
    uint64_t *keys;        /* by node; 0 until visited */
    uint32_t *micro_steps; /* by node */
    pg_map occurrences;
    uint32_t micro_step, chunk; /* these three: of the top-level node at hand */
    bool backward;
};

static int compare_moments(const struct moment *a, const struct moment *b)
{
    if (a->micro_step != b->micro_step)
        return a->micro_step < b->micro_step ? -1 : 1;
    return a->lane != b->lane ? (a->lane < b->lane ? -1 : 1) : (a->index > b->index) - (a->index < b->index);
}

/* A stage runs its micro steps in any order, but each module's k-th call belongs to the k-th. */
static void enter_top_level(struct walk *walk, uint32_t id)
{
    const pg_source *source = &walk->tree->merger->sources[walk->source];
    const pg_node *node = &source->graph->nodes.at[id];
    uint32_t leader = node->recomputed                 ? node->original
                      : node->direction == PG_BACKWARD ? node->twin
                                                       : PG_NONE;

    if (leader != PG_NONE && walk->keys[leader])
        walk->micro_step = walk->micro_steps[leader];
    else if (node->kind == PG_MODULE && node->direction == PG_FORWARD && !node->recomputed)
        walk->micro_step = (*pg_map_at(&walk->occurrences, node->stem, 0))++;
    if (source->stems[node->stem].chunk != PG_NONE)
        walk->chunk = source->stems[node->stem].chunk;
    if (node->direction == PG_BACKWARD || (node->kind == PG_MODULE && node->direction))
        walk->backward = node->direction == PG_BACKWARD || node->recomputed;
}

static uint64_t key_of(struct walk *walk, uint32_t id, uint32_t parent, uint32_t stage)
{
    const pg_source *source = &walk->tree->merger->sources[walk->source];
    const pg_node *node = &source->graph->nodes.at[id];
    uint64_t key = pg_mix(source->stems[node->stem].name, pg_pack(node->kind, node->direction));

    if (node->kind != PG_API)
        return pg_mix(key, node->direction ? node->call : source->seat.stage);
    if (node->direction == PG_BACKWARD && node->twin != PG_NONE && walk->keys[node->twin])
        return pg_mix(key, walk->keys[node->twin]);
    key = pg_mix(pg_mix(key, walk->keys[parent]), pg_pack(stage, walk->micro_step));
    return pg_mix(key, (*pg_map_at(&walk->occurrences, key, 0))++);
}

static void add_part(struct walk *walk, uint32_t id, uint32_t parent)
{
    struct tree *tree = walk->tree;
    pg_source *source = &tree->merger->sources[walk->source];
    const pg_node *node = &source->graph->nodes.at[id];
    uint32_t stage =
        PG_MIN(walk->chunk * tree->merger->layout->sizes[PG_PP] + source->seat.stage, tree->stages - 1);
    struct moment start = {walk->micro_step, walk->backward ? 2 * tree->stages - 1 - stage : stage,
                           walk->visited++};

    if (tree->stages == 1) /* the rank's own order is the true one */
        start = (struct moment){node->micro_step, 0, start.index};
    struct moment end = {start.micro_step, start.lane, node->order};
    walk->micro_steps[id] = walk->micro_step;
    walk->keys[id] = key_of(walk, id, parent, stage);
    uint32_t index = source->entries[id] =
        *pg_map_at(&tree->entry_of_key, walk->keys[id], tree->entries.count);
    if (index == tree->entries.count)
        PG_PUSH(tree->entries, {start});
    struct entry *entry = &tree->entries.at[index];
    entry->start = compare_moments(&start, &entry->start) < 0 ? start : entry->start;
    if (node->order != PG_NONE && (!entry->has_record || compare_moments(&end, &entry->end) > 0))
        entry->end = end;
    entry->has_record |= node->order != PG_NONE;
    PG_PUSH(tree->merger->parts, {walk->source, id, stage});
    PG_PUSH(tree->entry_of_part, index);
}

static void walk_below(struct walk *walk, uint32_t holder, uint32_t parent)
{
    const pg_graph *graph = walk->tree->merger->sources[walk->source].graph;

    PG_EACH_CHILD (child, graph, holder) {
        bool is_collection = graph->nodes.at[*child].kind == PG_COLLECTION;

        if (!is_collection && parent == PG_ROOT)
            enter_top_level(walk, *child);
        if (!is_collection)
            add_part(walk, *child, parent);
        walk_below(walk, *child, is_collection ? parent : *child);
    }
}

static void list_parts(struct tree *tree)
{
    pg_merger *merger = tree->merger;

    for (uint32_t i = 0; i < merger->source_count; i++) {
        uint32_t nodes = merger->sources[i].graph->nodes.count;
        struct walk walk = {tree, i, 0, pg_alloc(nodes, sizeof(uint64_t)), pg_alloc_ids(nodes)};

        walk_below(&walk, PG_ROOT, PG_ROOT);
        free(walk.keys);
        free(walk.micro_steps);
        pg_map_free(&walk.occurrences);
    }
    merger->parts_of = pg_group(NULL, merger->parts.count, tree->entry_of_part.at, tree->entries.count);
}

struct timed_entry {
    struct moment moment;
    uint32_t entry;
};

static int earliest_first(const void *first, const void *second)
{
    const struct timed_entry *a = first, *b = second;
    int order = compare_moments(&a->moment, &b->moment);

    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

/* The entries by when they start, or those with records by when they end. */
static pg_ids sort_entries(const struct tree *tree, bool records)
{
    struct timed_entry *timed = pg_alloc(tree->entries.count, sizeof *timed);
    pg_ids sorted = {0};
    uint32_t count = 0;

    for (uint32_t i = 0; i < tree->entries.count; i++)
        if (!records || tree->entries.at[i].has_record)
            timed[count++] =
                (struct timed_entry){records ? tree->entries.at[i].end : tree->entries.at[i].start, i};
    qsort(timed, count, sizeof *timed, earliest_first);
    for (uint32_t i = 0; i < count; i++)
        PG_PUSH(sorted, timed[i].entry);
    free(timed);
    return sorted;
}

static const pg_part *part_at(const pg_merger *merger, uint32_t entry, uint32_t index)
{
    return &merger->parts.at[merger->parts_of.ids.at[merger->parts_of.starts[entry] + index]];
}

/* The merged node that a node of one rank went into; the root for PG_NONE or while it is not made. */
static uint32_t merged_node(const struct tree *tree, const pg_source *source, uint32_t node)
{
    return node == PG_NONE || source->entries[node] == PG_NONE ? PG_ROOT
                                                               : tree->entries.at[source->entries[node]].node;
}

/* APIs are counted again, as one device would have. */
static uint32_t make_node(struct tree *tree, const pg_part *part, uint32_t *api_calls, pg_text *name)
{
    pg_merger *merger = tree->merger;
    const pg_source *source = &merger->sources[part->source];
    const pg_node *node = &source->graph->nodes.at[part->node];
    const char *stem = pg_pool_get(&merger->stem_names, source->stems[node->stem].name).at,
               *direction = pg_direction_names[node->direction];
    uint32_t twin = merged_node(tree, source, node->twin), fresh = merger->builder.graph->nodes.count;

    name->size = 0;
    if (node->kind == PG_API && direction)
        pg_text_printf(name, "%s.%u.%s", stem,
                       twin ? merger->builder.graph->nodes.at[twin].call
                            : api_calls[source->stems[node->stem].name]++,
                       direction);
    else if (direction)
        pg_text_printf(name, node->call == PG_NONE ? "%s.%s" : "%s.%s.%u", stem,
                       node->kind == PG_GRADIENTS ? "parameters_grad" : direction, node->call);
    else
        pg_text_add(name, stem);
    while (pg_builder_node(&merger->builder, pg_text_view(name)) != fresh) /* "optimizer" is on every stage */
        pg_text_printf(name, "_stage%u", part->stage);
    return fresh;
}

static uint32_t import_stack(pg_merger *merger, pg_source *source, uint32_t id, pg_map *known)
{
    pg_graph *graph = merger->builder.graph;
    const pg_stack *stack = &source->graph->stacks.at[id];
    uint32_t imported = id ? *pg_map_at(known, pg_pack(source->seat.rank, id), graph->stacks.count) : 0;

    if (imported == graph->stacks.count) {
        PG_PUSH(graph->stacks, {{graph->frames.count, stack->frames.count},
                                pg_import_string(merger, source, stack->source),
                                pg_import_string(merger, source, stack->code)});
        for (uint32_t i = 0; i < stack->frames.count; i++)
            PG_PUSH(graph->frames,
                    pg_import_string(merger, source, source->graph->frames.at[stack->frames.first + i]));
    }
    return imported;
}

static void note_origin(pg_merger *merger, uint32_t entry)
{
    pg_graph *graph = merger->builder.graph;
    const pg_part *first = part_at(merger, entry, 0);
    pg_origin origin = {
        {graph->merging.ranks.count, 0},
        pg_pool_intern(&graph->strings, pg_node_name(merger->sources[first->source].graph, first->node))};

    for (uint32_t i = 0; i < pg_group_span(&merger->parts_of, entry).count; i++) {
        if (i && part_at(merger, entry, i)->source == part_at(merger, entry, i - 1)->source)
            continue;
        PG_PUSH(graph->merging.ranks, merger->sources[part_at(merger, entry, i)->source].seat.rank);
        origin.ranks.count++;
    }
    PG_PUSH(graph->merging.origins, origin);
}

static void make_nodes(struct tree *tree)
{
    pg_merger *merger = tree->merger;
    pg_graph *graph = merger->builder.graph;
    uint32_t *api_calls = pg_alloc(merger->stem_names.ends.count, sizeof *api_calls);
    pg_ids entries = sort_entries(tree, false);
    pg_map stacks = {0};
    pg_text name = {0};

    PG_PUSH(graph->merging.origins, {{0, 0}});
    PG_EACH (entry, entries) {
        tree->entries.at[*entry].node = make_node(tree, part_at(merger, *entry, 0), api_calls, &name);
        PG_PUSH(merger->builder.sequence, tree->entries.at[*entry].node);
        note_origin(merger, *entry);
    }
    PG_EACH (entry, entries) {
        const pg_part *part = part_at(merger, *entry, 0);
        pg_source *source = &merger->sources[part->source];
        const pg_node *from = &source->graph->nodes.at[part->node];
        pg_node *node = &graph->nodes.at[tree->entries.at[*entry].node];

        node->parent = merged_node(tree, source, pg_node_owner(source->graph, part->node));
        node->original = from->original == PG_NONE ? PG_NONE : merged_node(tree, source, from->original);
        node->recomputed = from->recomputed;
        node->micro_step = tree->entries.at[*entry].start.micro_step;
        node->stack = import_stack(merger, source, from->stack, &stacks);
        graph->header.micro_steps = PG_MAX(graph->header.micro_steps, node->micro_step + 1);
    }
    free(api_calls);
    free(entries.at);
    free(name.at);
    pg_map_free(&stacks);
}

static void make_records(const struct tree *tree)
{
    pg_graph *graph = tree->merger->builder.graph;
    pg_ids entries = sort_entries(tree, true);

    PG_EACH (entry, entries) {
        uint32_t node = tree->entries.at[*entry].node, first = graph->slots.count;

        pg_merge_slots(tree->merger, *entry, node);
        graph->nodes.at[node].slots = (pg_span){first, graph->slots.count - first};
        graph->nodes.at[node].order = graph->records.count;
        PG_PUSH(graph->records, node);
    }
    free(entries.at);
}

static void copy_header(pg_merger *merger)
{
    pg_graph *graph = merger->builder.graph;
    pg_source *base = &merger->sources[0];
    const pg_graph_header *header = &base->graph->header;
    /* Checksums and tensor files of shards do not add up to those of the whole. */
    bool has_statistics = header->basis == PG_BY_CHECKSUM || header->basis == PG_BY_TENSOR;

    graph->header = (pg_graph_header){
        .folder = pg_import_string(merger, base, header->folder),
        .task = has_statistics ? pg_pool_intern(&graph->strings, pg_view_of("statistics"))
                               : pg_import_string(merger, base, header->task),
        .level = pg_import_string(merger, base, header->level),
        .framework = pg_import_string(merger, base, header->framework),
        .basis = has_statistics ? PG_BY_STATISTICS : header->basis,
    };
    for (pg_source *source = base; source < base + merger->source_count; source++)
        PG_EACH (notice, source->graph->notices)
            PG_PUSH(graph->notices, {pg_import_string(merger, source, notice->text), notice->fails});
}

static void free_merger(pg_merger *merger)
{
    for (pg_source *source = merger->sources; source < merger->sources + merger->source_count; source++) {
        void *arrays[] = {source->stems, source->entries, source->strings, source->values, source->reducers};

        for (size_t i = 0; i < PG_COUNT(arrays); i++)
            free(arrays[i]);
    }
    free(merger->sources);
    free(merger->parts.at);
    pg_groups_free(&merger->parts_of);
    pg_pool_free(&merger->stem_names);
    pg_value_maker_free(&merger->maker);
    pg_builder_free(&merger->builder);
}

pg_status pg_merge_graphs(pg_graph **out, const pg_rank_graph *ranks, uint32_t count, const pg_layout *layout,
                          pg_error *err)
{
    pg_merger merger = {pg_builder_open(pg_graph_string(ranks[0].graph, ranks[0].graph->header.folder).at),
                        layout, pg_alloc(count, sizeof(pg_source)), count};
    struct tree tree = {&merger, .stages = layout->sizes[PG_PP] * layout->chunks};
    pg_graph *graph = merger.maker.graph = merger.builder.graph;

    for (uint32_t i = 0; i < count; i++) {
        const pg_graph *own = ranks[i].graph;

        merger.sources[i] = (pg_source){own,
                                        ranks[i].seat,
                                        NULL,
                                        pg_alloc_ids(own->nodes.count),
                                        pg_alloc_ids(own->strings.ends.count),
                                        pg_alloc_ids(own->values.count),
                                        pg_alloc_ids(own->slots.count)};
    }
    copy_header(&merger);
    pg_rename_stems(&merger);
    list_parts(&tree);
    make_nodes(&tree);
    pg_find_partial_sums(&merger);
    make_records(&tree);
    pg_link_twins(graph);
    merger.builder.megatron = true; /* the micro steps are known */
    pg_status status = pg_builder_complete(&merger.builder, err);
    while (status == PG_OK && graph->merging.origins.count < graph->nodes.count) /* the collections */
        PG_PUSH(graph->merging.origins, {{0, 0}});
    free(tree.entries.at);
    free(tree.entry_of_part.at);
    pg_map_free(&tree.entry_of_key);
    *out = status == PG_OK ? graph : NULL;
    merger.builder.graph = status == PG_OK ? NULL : graph;
    free_merger(&merger);
    return status;
}
