/* dump.json: the header, and each record flattened into slots. */
#include "builder/builder.h"
#include "builder/leaves.h"

struct dump {
    pg_builder *builder;
    pg_graph *graph;
    pg_reader *reader;
    pg_leaves *leaves;
    uint32_t node;     /* of the record being read */
    uint32_t furthest; /* the last of the listed nodes that has had a record */
    pg_role role;
    uint32_t flagged, first_flagged; /* the records in which the task nan_check saw an overflow */
    pg_text key;                     /* the path down to the value being read */
    pg_string indexes[10];           /* "0", "1", ...: nearly every key */
};

static void add_slot(struct dump *dump, pg_leaf leaf)
{
    pg_view key = pg_text_view(&dump->key);
    unsigned digit = key.size == 1 ? (unsigned)*key.at - '0' : PG_NONE;
    pg_string id =
        digit < PG_COUNT(dump->indexes) ? dump->indexes[digit] : pg_pool_intern(&dump->graph->strings, key);

    PG_PUSH(dump->graph->slots,
            {dump->node, id, leaf.value, leaf.data_name, PG_NONE, (uint8_t)dump->role, leaf.requires_grad});
    pg_builder_check_size(dump->builder, dump->reader);
}

static void walk(struct dump *dump);

/* Cuts the key back to `size` and starts a segment. */
static void start_segment(struct dump *dump, size_t size)
{
    dump->key.size = size;
    if (size)
        pg_text_add_char(&dump->key, '.');
}

static void walk_list(struct dump *dump)
{
    size_t size = dump->key.size;

    pg_reader_enter(dump->reader);
    for (int64_t i = 0; pg_reader_next_item(dump->reader); i++) {
        if (i > 0 || dump->role != PG_GRADIENT) { /* a gradient is a list of one */
            start_segment(dump, size);
            pg_text_add_integer(&dump->key, i);
        }
        walk(dump);
    }
}

/* An object is a leaf if its "type" is a string, wherever that key stands; else it is the user's dict. */
static void walk_object(struct dump *dump)
{
    pg_reader *reader = dump->reader;
    pg_reader_mark start = pg_reader_here(reader);
    uint32_t slots = dump->graph->slots.count;
    size_t size = dump->key.size;
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        bool names_a_type = pg_view_is(key, "type") || pg_view_is(key, "class_type");

        start_segment(dump, size);
        pg_text_add_view(&dump->key, key);
        if (names_a_type && pg_reader_peek(reader) == PG_JSON_STRING) {
            dump->graph->slots.count = slots;
            dump->key.size = size;
            pg_reader_return(reader, start);
            if (pg_reader_peek(reader) != PG_JSON_NOTHING)
                add_slot(dump, pg_read_leaf(dump->leaves));
            return;
        }
        walk(dump);
    }
}

static void walk(struct dump *dump)
{
    pg_leaf leaf = {0};

    if (dump->key.size > PG_MAX_NAME)
        pg_reader_fail(dump->reader, PG_TOO_LARGE,
                       "a slot's name is over the limit of %d bytes; is the file damaged?", PG_MAX_NAME);
    switch (pg_reader_peek(dump->reader)) {
    case PG_JSON_OBJECT:
        if (pg_recall_leaf(dump->leaves, &leaf))
            add_slot(dump, leaf);
        else
            walk_object(dump);
        break;
    case PG_JSON_ARRAY:
        walk_list(dump);
        break;
    case PG_JSON_NULL:
        pg_reader_literal(dump->reader);
        add_slot(dump, leaf);
        break;
    case PG_JSON_NOTHING:
        break;
    default:
        add_slot(dump, pg_read_leaf(dump->leaves));
    }
}

static void sort_slots_by_role(pg_slot *slots, uint32_t count)
{
    pg_slot *unsorted = memcpy(pg_alloc(count, sizeof *slots), slots, count * sizeof *slots);

    for (pg_role role = 0; role < PG_ROLE_COUNT; role++)
        for (uint32_t i = 0; i < count; i++)
            if (unsorted[i].role == role)
                *slots++ = unsorted[i];
    free(unsorted);
}

/* PG_ROLE_COUNT for a member that holds no slots. */
static pg_role role_of(pg_view key, pg_kind kind)
{
    static const char *const notes[] = {"is_recompute", "is_nan", "is_nan_index", "parallel_merge_info",
                                        NULL};

    if (kind == PG_GRADIENTS)
        return pg_view_among(key, notes) ? PG_ROLE_COUNT : PG_GRADIENT;
    return pg_view_is(key, "input_args") || pg_view_is(key, "input") ? PG_ARGUMENT
           : pg_view_is(key, "input_kwargs")                         ? PG_KEYWORD
           : pg_view_is(key, "output")                               ? PG_OUTPUT
           : pg_view_is(key, "parameters")                           ? PG_PARAMETER
                                                                     : PG_ROLE_COUNT;
}

/* Consumes any value, and tells whether it is true or a number other than 0. */
static bool read_flag(pg_reader *reader)
{
    pg_json_type type = pg_reader_peek(reader);

    if (type == PG_JSON_NUMBER)
        return pg_reader_number(reader).value != 0;
    if (type == PG_JSON_BOOL)
        return pg_reader_literal(reader);
    pg_reader_skip(reader);
    return false;
}

static void read_record(struct dump *dump)
{
    pg_graph *graph = dump->graph;
    pg_reader *reader = dump->reader;
    pg_node *node = &graph->nodes.at[dump->node];
    uint32_t first = graph->slots.count;
    bool sorted = true, flagged = false;
    pg_view key;

    dump->role = PG_ARGUMENT;
    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        pg_role role = role_of(key, node->kind);

        if (role == PG_ROLE_COUNT) {
            bool is_recompute = pg_view_is(key, "is_recompute"), is_nan = pg_view_is(key, "is_nan");
            bool set = read_flag(reader);

            node->recomputed |= is_recompute && set;
            flagged |= is_nan && set;
            continue;
        }
        sorted &= role >= dump->role;
        dump->role = role;
        dump->key.size = 0;
        if (role == PG_GRADIENT)
            pg_text_add_view(&dump->key, key);
        walk(dump);
    }
    if (reader->status != PG_OK) {
        graph->slots.count = first;
        return;
    }
    node->slots = (pg_span){first, graph->slots.count - first};
    node->order = graph->records.count;
    PG_PUSH(graph->records, dump->node);
    if (flagged) {
        node->overflow = dump->flagged ? PG_OVERFLOW_HIGH : PG_OVERFLOW_CRITICAL;
        dump->first_flagged = dump->flagged++ ? dump->first_flagged : dump->node;
    }
    if (!sorted && node->slots.count)
        sort_slots_by_role(graph->slots.at + first, node->slots.count);
}

/* Records come in nearly the order of construct.json, and a look at the next few nodes costs less than a
 * hash. */
static uint32_t find_record_node(struct dump *dump, pg_view name)
{
    enum { LOOKAHEAD = 4 };
    const pg_graph *graph = dump->graph;

    for (uint32_t node = dump->furthest + 1; node <= dump->furthest + LOOKAHEAD && node < graph->nodes.count;
         node++)
        if (pg_view_equal(pg_node_name(graph, node), name))
            return dump->furthest = node;
    uint32_t known = graph->nodes.count, node = pg_builder_read_node(dump->builder, dump->reader, name);
    if (node < known)
        dump->furthest = PG_MAX(dump->furthest, node);
    return node;
}

static void read_records(struct dump *dump)
{
    pg_reader *reader = dump->reader;
    pg_view name;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &name)) {
        dump->node = find_record_node(dump, name);
        if (dump->graph->nodes.at[dump->node].order != PG_NONE)
            pg_reader_fail(reader, PG_BAD_INPUT, "%s has a second record; remove one, or dump again",
                           pg_node_name(dump->graph, dump->node).at);
        if (pg_reader_expect(reader, PG_JSON_OBJECT, "a record"))
            read_record(dump);
        pg_intern_read_values(dump->leaves, false);
    }
}

static pg_string *header_field(pg_graph_header *header, pg_view key)
{
    return pg_view_is(key, "task")            ? &header->task
           : pg_view_is(key, "level")         ? &header->level
           : pg_view_is(key, "framework")     ? &header->framework
           : pg_view_is(key, "dump_data_dir") ? &header->dump_data_dir
                                              : NULL;
}

static void complete_header(struct dump *dump)
{
    pg_graph *graph = dump->graph;
    pg_view task = pg_graph_string(graph, graph->header.task);

    graph->header.basis = pg_view_is(task, "tensor")                     ? PG_BY_TENSOR
                          : pg_view_is(task, "structure")                ? PG_BY_STRUCTURE
                          : task.size && !pg_view_is(task, "statistics") ? PG_BY_NOTHING
                          : pg_leaves_have_checksums(dump->leaves)       ? PG_BY_CHECKSUM
                                                                         : PG_BY_STATISTICS;
    pg_infer_framework(graph);
}

void pg_infer_framework(pg_graph *graph)
{
    for (uint32_t i = 0; !graph->header.framework && i < graph->forms.count; i++) {
        pg_view type = pg_graph_string(graph, graph->forms.at[i].type);
        const char *framework = pg_view_starts(type, "torch")       ? "pytorch"
                                : pg_view_starts(type, "mindspore") ? "mindspore"
                                                                    : "";

        graph->header.framework = pg_pool_intern(&graph->strings, pg_view_of(framework));
    }
}

void pg_read_dump(pg_builder *builder, pg_reader *reader)
{
    pg_graph *graph = builder->graph;
    struct dump dump = {builder, graph, reader, pg_leaves_new(graph, reader)};
    bool has_data = false, has_msprobes_layout = memcmp(reader->at, "{\n \"", 4) == 0;
    pg_view key;

    for (size_t i = 0; i < PG_COUNT(dump.indexes); i++)
        dump.indexes[i] = pg_pool_intern(&graph->strings, (pg_view){&"0123456789"[i], 1});
    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        pg_string *field = header_field(&graph->header, key);

        if (pg_view_is(key, "data")) {
            has_data = true;
            if (pg_reader_expect(reader, PG_JSON_OBJECT, "\"data\""))
                read_records(&dump);
        } else if (field && pg_reader_peek(reader) == PG_JSON_STRING) {
            *field = pg_pool_intern(&graph->strings, pg_reader_string(reader));
        } else {
            pg_reader_skip(reader);
        }
    }
    pg_intern_read_values(dump.leaves, true);
    pg_view level = pg_graph_string(graph, graph->header.level);
    if (pg_view_is(level, "L2") || pg_view_is(level, "debug"))
        pg_reader_fail(reader, PG_BAD_INPUT, "a dump of level %s has no graph; dump with level L0, L1 or mix",
                       level.at);
    if (!has_data)
        pg_reader_fail(reader, PG_BAD_INPUT, "there is no \"data\" key; name a dump.json that msprobe wrote");
    complete_header(&dump);
    pg_check_resaved(graph, reader->path, has_msprobes_layout);
    if (dump.flagged)
        pg_graph_notice(graph, true,
                        pg_format("%s: is_nan is set on %u of the records, first on %s; dump with the task "
                                  "statistics to see the values",
                                  reader->path, dump.flagged, pg_node_name(graph, dump.first_flagged).at));
    pg_leaves_free(dump.leaves);
    free(dump.key.at);
}
