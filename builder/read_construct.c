/* construct.json maps each child to its parent, or in Megatron's form to [parent, micro step]. */
#include "builder/builder.h"

/* It is mostly the node before the newest, or that node's parent, and those cost less to try than a hash. */
static uint32_t find_parent(pg_builder *builder, pg_reader *reader, pg_view name)
{
    uint32_t node = builder->graph->nodes.count - 2;

    for (int tries = 0; tries < 3 && node < builder->graph->nodes.count; tries++) {
        if (pg_view_equal(pg_node_name(builder->graph, node), name))
            return node;
        node = builder->listings.at[node].parent;
    }
    return pg_builder_read_node(builder, reader, name);
}

static uint32_t read_parent(pg_builder *builder, pg_reader *reader)
{
    if (pg_reader_peek(reader) == PG_JSON_NULL) {
        pg_reader_literal(reader);
        return PG_NONE;
    }
    if (!pg_reader_expect(reader, PG_JSON_STRING, "a node's parent"))
        return PG_NONE;
    pg_view name = pg_reader_string(reader);
    uint32_t parent = name.size ? find_parent(builder, reader, name) : PG_ROOT;
    return parent == PG_ROOT ? PG_NONE : parent;
}

static uint32_t read_micro_step(pg_builder *builder, pg_reader *reader)
{
    pg_graph_header *header = &builder->graph->header;

    if (!pg_reader_expect(reader, PG_JSON_NUMBER, "a micro step"))
        return 0;
    double number = pg_reader_number(reader).value;
    if (!(number >= 0 && number < PG_MAX_MICRO_STEPS)) {
        pg_reader_fail(reader, PG_BAD_INPUT, "%g is no micro step; use the file as msprobe wrote it", number);
        return 0;
    }
    builder->megatron = true;
    header->micro_steps = PG_MAX(header->micro_steps, (uint32_t)number + 1);
    return (uint32_t)number;
}

static void read_entry(pg_builder *builder, pg_reader *reader, uint32_t node)
{
    uint32_t parent = PG_NONE, micro_step = 0;

    if (pg_reader_peek(reader) == PG_JSON_ARRAY) {
        pg_reader_enter(reader);
        for (int i = 0; pg_reader_next_item(reader); i += i < 2) {
            if (i == 0)
                parent = read_parent(builder, reader);
            else if (i == 1 && pg_reader_peek(reader) != PG_JSON_NULL)
                micro_step = read_micro_step(builder, reader);
            else
                pg_reader_skip(reader);
        }
    } else {
        parent = read_parent(builder, reader);
    }
    if (reader->status != PG_OK || node == PG_ROOT)
        return;
    pg_listing *listings = builder->listings.at;
    if (parent != PG_NONE && listings[parent].position == PG_NONE) {
        listings[parent].position = builder->positions++;
        builder->graph->nodes.at[parent].micro_step = micro_step;
    }
    uint32_t position = listings[node].is_key ? listings[node].position : builder->positions++;
    listings[node] = (pg_listing){parent, position, true};
    builder->graph->nodes.at[node].micro_step = micro_step;
}

void pg_read_construct(pg_builder *builder, pg_reader *reader)
{
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        if (pg_view_is(key, "megatron_micro_step_number"))
            read_micro_step(builder, reader);
        else
            read_entry(builder, reader, pg_builder_read_node(builder, reader, key));
    }
}
