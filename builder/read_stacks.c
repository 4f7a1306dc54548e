/* stack.json is flat, {"node": [frames]}, or grouped, {"0": [[nodes], [frames]]}. Equal stacks are kept once.
 */
#include "builder/builder.h"

struct stacks {
    pg_builder *builder;
    pg_reader *reader;
    pg_index index;
    pg_span newest; /* the frames just read */
    pg_ids nodes;   /* those that they belong to */
};

static bool has_newest_frames(const void *context, uint32_t id)
{
    const struct stacks *stacks = context;
    const pg_graph *graph = stacks->builder->graph;
    pg_span frames = graph->stacks.at[id].frames;

    return frames.count == stacks->newest.count &&
           memcmp(graph->frames.at + frames.first, graph->frames.at + stacks->newest.first,
                  frames.count * sizeof(pg_string)) == 0;
}

/* Reads the rest of a list of frames; `more` says whether the reader stands before one. */
static uint32_t read_frames(struct stacks *stacks, bool more)
{
    pg_graph *graph = stacks->builder->graph;
    pg_reader *reader = stacks->reader;
    uint32_t first = graph->frames.count;

    for (; more && pg_reader_expect(reader, PG_JSON_STRING, "a stack frame");
         more = pg_reader_next_item(reader)) {
        PG_PUSH(graph->frames, pg_pool_intern(&graph->strings, pg_reader_string(reader)));
        pg_builder_check_size(stacks->builder, reader);
    }
    stacks->newest = (pg_span){first, graph->frames.count - first};
    if (!stacks->newest.count || reader->status != PG_OK)
        return 0;
    uint32_t hash = (uint32_t)pg_hash(graph->frames.at + first, stacks->newest.count * sizeof(pg_string));
    uint32_t id = pg_index_find(&stacks->index, hash, has_newest_frames, stacks);
    if (id != PG_NONE) {
        graph->frames.count = first;
        return id;
    }
    pg_index_add(&stacks->index, hash, graph->stacks.count);
    PG_PUSH(graph->stacks, {.frames = stacks->newest});
    return graph->stacks.count - 1;
}

uint32_t pg_read_stack(pg_builder *builder, pg_reader *reader, pg_index *known)
{
    struct stacks stacks = {builder, reader, *known};

    if (pg_reader_peek(reader) == PG_JSON_NULL) {
        pg_reader_literal(reader);
        return 0;
    }
    if (pg_reader_expect(reader, PG_JSON_ARRAY, "a stack"))
        pg_reader_enter(reader);
    uint32_t stack = read_frames(&stacks, pg_reader_next_item(reader));
    *known = stacks.index;
    return stack;
}

static uint32_t read_group(struct stacks *stacks)
{
    pg_reader *reader = stacks->reader;
    uint32_t stack = 0;

    stacks->nodes.count = 0;
    pg_reader_enter(reader);
    while (pg_reader_next_item(reader) && pg_reader_expect(reader, PG_JSON_STRING, "a node's name"))
        PG_PUSH(stacks->nodes, pg_find_node(stacks->builder->graph, pg_reader_string(reader)));
    while (pg_reader_next_item(reader) && pg_reader_expect(reader, PG_JSON_ARRAY, "a stack")) {
        pg_reader_enter(reader);
        stack = read_frames(stacks, pg_reader_next_item(reader));
    }
    return stack;
}

void pg_read_stacks(pg_builder *builder, pg_reader *reader)
{
    struct stacks stacks = {builder, reader};
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        stacks.nodes.count = 0;
        PG_PUSH(stacks.nodes, pg_find_node(builder->graph, key));
        if (pg_reader_peek(reader) == PG_JSON_NULL) {
            pg_reader_literal(reader);
            continue;
        }
        if (!pg_reader_expect(reader, PG_JSON_ARRAY, "a stack"))
            break;
        pg_reader_enter(reader);
        bool more = pg_reader_next_item(reader);
        uint32_t stack = more && pg_reader_peek(reader) == PG_JSON_ARRAY ? read_group(&stacks)
                                                                         : read_frames(&stacks, more);
        PG_EACH (node, stacks.nodes)
            if (*node != PG_NONE)
                builder->graph->nodes.at[*node].stack = stack;
    }
    free(stacks.index.cells);
    free(stacks.nodes.at);
}
