/* A GE graph tells which of the model's ops each kernel replaces, and how the kernels are wired. */
#include "builder/builder.h"
#include "builder/kernel_dump.h"

/* Strings are in pg_ge_graph.words, where 0 is "". */
struct port {
    uint32_t op, output; /* an op's flattened name */
};

struct op {
    uint32_t name, flattened, fusion_group;
    pg_span originals, original_types, passes; /* in `lists` */
    pg_span inputs, outputs; /* in `ports`: where each input comes from, and what each output equals */
    bool lists_originals;
};

struct pg_ge_graph {
    char *path;
    pg_pool words;
    pg_ids lists;
    PG_VEC(struct port) ports;
    PG_VEC(struct op) ops;
    pg_map by_name;
};

struct parser {
    pg_ge_graph *graph;
    pg_reader reader;
    pg_text scratch;
};

static uint32_t flattened_word(struct parser *parser, pg_view name)
{
    parser->scratch.size = 0;
    pg_flatten_name(&parser->scratch, name);
    return pg_pool_intern(&parser->graph->words, pg_text_view(&parser->scratch));
}

/* Enters a value of this type, and skips any other: members are often absent, and may be null. */
static bool enter(pg_reader *reader, pg_json_type type)
{
    bool fits = pg_reader_peek(reader) == type;

    fits ? pg_reader_enter(reader) : pg_reader_skip(reader);
    return fits;
}

static uint32_t read_word(struct parser *parser)
{
    if (pg_reader_peek(&parser->reader) != PG_JSON_STRING) {
        pg_reader_skip(&parser->reader);
        return 0;
    }
    pg_view word = pg_reader_string(&parser->reader);
    if (word.size > PG_MAX_NAME || parser->graph->words.bytes.count > PG_MAX_TEXT / 2)
        pg_reader_fail(&parser->reader, PG_TOO_LARGE,
                       "a name is over the limit of %d bytes, or all are over 1 GB", PG_MAX_NAME);
    return parser->reader.status == PG_OK ? pg_pool_intern(&parser->graph->words, word) : 0;
}

/* {"s": TEXT}, {"i": NUMBER} or {"list": {"s": [TEXT, ...]}}. Texts go to the end of `lists`. */
static void read_attribute_value(struct parser *parser, uint32_t *number)
{
    pg_reader *reader = &parser->reader;
    pg_view key;

    for (bool inside = enter(reader, PG_JSON_OBJECT); inside && pg_reader_next_key(reader, &key);) {
        bool is_list = pg_view_is(key, "list"), is_text = pg_view_is(key, "s"),
             is_number = pg_view_is(key, "i");
        pg_json_type type = pg_reader_peek(reader);

        if (is_list) {
            read_attribute_value(parser, number);
        } else if (is_text && type == PG_JSON_ARRAY) {
            for (pg_reader_enter(reader); pg_reader_next_item(reader);)
                PG_PUSH(parser->graph->lists, read_word(parser));
        } else if (is_text) {
            PG_PUSH(parser->graph->lists, read_word(parser));
        } else if (is_number && type == PG_JSON_NUMBER) {
            double value = pg_reader_number(reader).value;

            *number = value >= 0 && value < PG_NONE ? (uint32_t)value : *number;
        } else {
            pg_reader_skip(reader);
        }
    }
}

enum attribute { ORIGINALS, ORIGINAL_TYPES, PASSES, FUSION_GROUP, ORIGIN_NAME, ORIGIN_INDEX, OTHER };

static enum attribute read_attribute_key(pg_reader *reader)
{
    static const char *const keys[] = {
        "_datadump_original_op_names", "_datadump_original_op_types", "pass_name",
        "_L1_fusion_sub_graph_no",     "_datadump_origin_name",       "_datadump_origin_output_index"};
    enum attribute attribute = 0;

    if (!pg_reader_expect(reader, PG_JSON_STRING, "an attribute's key"))
        return OTHER;
    for (pg_view key = pg_reader_string(reader); attribute < OTHER && !pg_view_is(key, keys[attribute]);)
        attribute++;
    return attribute;
}

static void keep_attribute(struct parser *parser, enum attribute attribute, struct op *op,
                           struct port *origin)
{
    pg_ids *lists = &parser->graph->lists;
    uint32_t first = lists->count, number = origin->output;

    read_attribute_value(parser, &number);
    pg_span texts = {first, lists->count - first};
    uint32_t text = texts.count ? lists->at[first] : 0;
    op->lists_originals |= attribute == ORIGINALS;
    if (attribute <= PASSES)
        *(attribute == ORIGINALS ? &op->originals
          : attribute == PASSES  ? &op->passes
                                 : &op->original_types) = texts;
    else if (attribute == FUSION_GROUP)
        op->fusion_group = text;
    else if (attribute == ORIGIN_NAME)
        origin->op = flattened_word(parser, pg_pool_get(&parser->graph->words, text));
    else
        origin->output = number;
}

static void read_attributes(struct parser *parser, struct op *op, struct port *origin)
{
    pg_reader *reader = &parser->reader;
    pg_view key;

    for (bool listed = enter(reader, PG_JSON_ARRAY); listed && pg_reader_next_item(reader);) {
        pg_reader_mark value = {0};
        enum attribute attribute = OTHER;

        for (bool inside = enter(reader, PG_JSON_OBJECT); inside && pg_reader_next_key(reader, &key);) {
            if (pg_view_is(key, "key")) {
                attribute = read_attribute_key(reader);
            } else if (attribute != OTHER && pg_view_is(key, "value")) {
                keep_attribute(parser, attribute, op, origin);
            } else {
                value = pg_view_is(key, "value") ? pg_reader_here(reader) : value;
                pg_reader_skip(reader);
            }
        }
        if (attribute != OTHER && value.offset) { /* the value came before its key */
            pg_reader_mark end = pg_reader_here(reader);

            pg_reader_return(reader, value);
            keep_attribute(parser, attribute, op, origin);
            pg_reader_return(reader, end);
        }
    }
}

/* "producer:output"; "" is an unused input, and the output -1 is a control edge. */
static void read_inputs(struct parser *parser)
{
    for (bool listed = enter(&parser->reader, PG_JSON_ARRAY);
         listed && pg_reader_next_item(&parser->reader);) {
        uint32_t word = read_word(parser);
        pg_view input = pg_pool_get(&parser->graph->words, word);
        const char *colon = strrchr(input.at, ':');
        struct port port = {0, colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0};

        if (pg_view_ends(input, ":-1"))
            continue;
        port.op =
            flattened_word(parser, (pg_view){input.at, colon ? (size_t)(colon - input.at) : input.size});
        PG_PUSH(parser->graph->ports, port);
    }
}

static void read_outputs(struct parser *parser)
{
    pg_reader *reader = &parser->reader;
    uint32_t position = 0;
    pg_view key;

    for (bool listed = enter(reader, PG_JSON_ARRAY); listed && pg_reader_next_item(reader); position++) {
        struct port origin = {0, position};

        for (bool inside = enter(reader, PG_JSON_OBJECT); inside && pg_reader_next_key(reader, &key);)
            pg_view_is(key, "attr") ? read_attributes(parser, &(struct op){0}, &origin)
                                    : pg_reader_skip(reader);
        PG_PUSH(parser->graph->ports, origin);
    }
}

static void read_op(struct parser *parser)
{
    pg_ge_graph *graph = parser->graph;
    pg_reader *reader = &parser->reader;
    struct op op = {0};
    pg_view key;

    for (bool inside = enter(reader, PG_JSON_OBJECT); inside && pg_reader_next_key(reader, &key);) {
        uint32_t first = graph->ports.count;

        if (pg_view_is(key, "name")) {
            op.name = read_word(parser);
        } else if (pg_view_is(key, "attr")) {
            read_attributes(parser, &op, &(struct port){0});
        } else if (pg_view_is(key, "input")) {
            read_inputs(parser);
            op.inputs = (pg_span){first, graph->ports.count - first};
        } else if (pg_view_is(key, "output_desc")) {
            read_outputs(parser);
            op.outputs = (pg_span){first, graph->ports.count - first};
        } else {
            pg_reader_skip(reader);
        }
    }
    if (op.original_types.count != op.originals.count)
        op.original_types.count = 0;
    if ((op.flattened = flattened_word(parser, pg_pool_get(&graph->words, op.name))) &&
        *pg_map_at(&graph->by_name, op.flattened, graph->ops.count) == graph->ops.count)
        PG_PUSH(graph->ops, op);
}

/* The model has a list "graph", and each of those a list "op". */
static void read_graphs(struct parser *parser)
{
    pg_reader *reader = &parser->reader;
    pg_view key;

    for (bool inside = enter(reader, PG_JSON_OBJECT); inside && pg_reader_next_key(reader, &key);) {
        bool are_ops = pg_view_is(key, "op");

        if (!are_ops && !pg_view_is(key, "graph"))
            pg_reader_skip(reader);
        else
            for (bool listed = enter(reader, PG_JSON_ARRAY); listed && pg_reader_next_item(reader);)
                are_ops ? read_op(parser) : read_graphs(parser);
    }
}

pg_status pg_ge_graph_read(pg_ge_graph **out, const char *path, pg_error *err)
{
    struct parser parser = { *out = pg_alloc(1, sizeof **out)};

    parser.graph->path = pg_copy_string(path);
    pg_pool_intern(&parser.graph->words, pg_view_of(""));
    bool opened = pg_reader_open(&parser.reader, path, err) == PG_OK;
    bool is_model =
        opened && !pg_view_ends(pg_view_of(path), ".om") && !pg_view_ends(pg_view_of(path), ".txt");
    if (is_model)
        read_graphs(&parser);
    pg_status status = pg_reader_close(&parser.reader);
    free(parser.scratch.at);
    if (opened && (!is_model || (status == PG_OK && !parser.graph->ops.count)))
        return pg_fail(
            err, PG_BAD_INPUT,
            "%s is no GE graph in JSON; make one with `atc --mode=1 --om=MODEL.om --json=FILE`, or "
            "with --mode=5 from a ge_proto text",
            path);
    return status;
}

void pg_ge_graph_free(pg_ge_graph *ge_graph)
{
    if (!ge_graph)
        return;
    pg_pool_free(&ge_graph->words);
    pg_map_free(&ge_graph->by_name);
    free(ge_graph->lists.at);
    free(ge_graph->ports.at);
    free(ge_graph->ops.at);
    free(ge_graph->path);
    free(ge_graph);
}

static uint32_t op_named(const pg_ge_graph *ge, pg_view name)
{
    uint32_t word = pg_pool_find(&ge->words, name);

    return word == PG_NONE ? PG_NONE : pg_map_get(&ge->by_name, word);
}

/* A kernel that was split has _lxslice<N> in its name, or a prefix that ends in sgt_graph_<N>_. */
static uint32_t op_of_kernel(const pg_ge_graph *ge, const char *name, pg_text *bare)
{
    uint32_t op = op_named(ge, pg_view_of(name));

    if (op != PG_NONE)
        return op;
    for (const char *mark; (mark = strstr(name, "sgt_graph_"));) {
        name = mark + strlen("sgt_graph_");
        name += strspn(name, "0123456789");
        name += *name == '_';
    }
    bare->size = 0;
    for (const char *mark; (mark = strstr(name, "_lxslice"));) {
        pg_text_add_view(bare, (pg_view){name, (size_t)(mark - name)});
        name = mark + strlen("_lxslice");
        name += strspn(name, "0123456789");
    }
    pg_text_add(bare, name);
    return op_named(ge, pg_text_view(bare));
}

struct join {
    pg_kernel_dump *dump;
    const pg_ge_graph *ge;
    uint32_t *latest; /* by op: its last execution so far */
};

static pg_string string_of(const struct join *join, uint32_t word)
{
    return word ? pg_dump_string(join->dump, pg_pool_get(&join->ge->words, word)) : 0;
}

static pg_span copy_list(const struct join *join, pg_span list)
{
    pg_ids *words = &join->dump->graph->kernel_words;

    for (uint32_t i = 0; i < list.count; i++)
        PG_PUSH(*words, string_of(join, join->ge->lists.at[list.first + i]));
    return (pg_span){words->count - list.count, list.count};
}

static void describe_kernel(const struct join *join, uint32_t node, uint32_t id)
{
    pg_graph *graph = join->dump->graph;
    const struct op *op = &join->ge->ops.at[id];
    pg_kernel_facts *kernel = &graph->kernels.at[node];
    const pg_kernel_facts *earlier =
        join->latest[id] == PG_NONE ? NULL : &graph->kernels.at[join->latest[id]];

    kernel->true_name = string_of(join, op->name);
    kernel->graph_op = string_of(join, op->flattened);
    kernel->fusion_group = string_of(join, op->fusion_group);
    kernel->added_by_compiler = op->lists_originals && !op->originals.count;
    kernel->originals = earlier ? earlier->originals : copy_list(join, op->originals);
    kernel->original_types = earlier ? earlier->original_types : copy_list(join, op->original_types);
    kernel->passes = earlier ? earlier->passes : copy_list(join, op->passes);
}

/* What an op's output equals in the model: what its attributes say, or itself if the op replaces none. */
static pg_tensor_origin origin_of(const struct join *join, uint32_t id, uint32_t output)
{
    const struct op *op = &join->ge->ops.at[id];
    struct port origin = output < op->outputs.count ? join->ge->ports.at[op->outputs.first + output]
                                                    : (struct port){0, output};
    bool is_itself = !op->lists_originals ||
                     (op->originals.count == 1 && join->ge->lists.at[op->originals.first] == op->name);

    return (pg_tensor_origin){string_of(join, origin.op || !is_itself ? origin.op : op->flattened),
                              origin.output};
}

static uint32_t output_slot(const pg_graph *graph, uint32_t node, uint32_t output)
{
    pg_span slots = graph->nodes.at[node].slots;

    for (uint32_t slot = slots.first + slots.count; slot-- > slots.first && pg_slot_is_result(graph, slot);)
        if (pg_kernel_slot_index(graph, slot) == output)
            return slot;
    return PG_NONE;
}

/* A dump may number its inputs with or without the unused ones; their count tells which. */
static void wire_kernel(const struct join *join, uint32_t node, uint32_t id, pg_ids *used)
{
    pg_graph *graph = join->dump->graph;
    pg_span inputs = join->ge->ops.at[id].inputs;
    uint32_t dumped = 0, position = 0;

    used->count = 0;
    for (uint32_t port = inputs.first; port < inputs.first + inputs.count; port++)
        if (join->ge->ports.at[port].op)
            PG_PUSH(*used, port);
    PG_EACH_SLOT (slot, graph, node)
        dumped += !pg_slot_is_result(graph, slot);
    PG_EACH_SLOT (slot, graph, node) {
        uint32_t index = pg_kernel_slot_index(graph, slot);

        graph->slots.at[slot].producer = PG_NONE;
        if (pg_slot_is_result(graph, slot)) {
            graph->tensor_origins.at[slot] = origin_of(join, id, index);
        } else if (dumped == used->count || index < inputs.count) {
            struct port source =
                join->ge->ports.at[dumped == used->count ? used->at[position++] : inputs.first + index];
            uint32_t producer = pg_map_get(&join->ge->by_name, source.op);

            if (producer != PG_NONE)
                graph->tensor_origins.at[slot] = origin_of(join, producer, source.output);
            if (producer != PG_NONE && join->latest[producer] != PG_NONE)
                graph->slots.at[slot].producer = output_slot(graph, join->latest[producer], source.output);
        }
    }
}

void pg_apply_ge_graph(pg_kernel_dump *dump, const pg_ge_graph *ge_graph)
{
    pg_graph *graph = dump->graph;
    struct join join = {dump, ge_graph, pg_alloc_ids(ge_graph->ops.count)};
    uint32_t found = 0;
    pg_ids used = {0};

    PG_FILL(graph->tensor_origins, graph->slots.count);
    PG_EACH (node, graph->records) {
        uint32_t op = op_of_kernel(ge_graph, pg_graph_string(graph, pg_node_stem(graph, *node)->name).at,
                                   &dump->scratch);

        if (op == PG_NONE)
            continue;
        describe_kernel(&join, *node, op);
        wire_kernel(&join, *node, op, &used);
        join.latest[op] = *node;
        found++;
    }
    if (found < graph->records.count)
        pg_graph_notice(graph, false,
                        pg_format("%s has only %u of the %u kernels in %s; is it the graph of that run?",
                                  ge_graph->path, found, graph->records.count,
                                  pg_graph_string(graph, graph->header.folder).at));
    free(join.latest);
    free(used.at);
}
