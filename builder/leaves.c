#include "builder/leaves.h"

#include <math.h>

#include "base/json_write.h"
#include "builder/shape.h"

/* Small enough for the processor's second cache; a tensor is mostly used again at once. */
enum { CACHED_LEAVES = 512, CACHED_TEXT = 496, CACHED_HEADS = 256, CACHED_HEAD_TEXT = 208 };

struct cached_leaf {
    pg_leaf leaf;
    uint32_t size;
    char text[CACHED_TEXT];
};

/* A tensor's text up to the end of its shape, which few tensors differ in. */
struct cached_head {
    pg_form form;
    uint32_t size;
    char text[CACHED_HEAD_TEXT];
};

struct pg_leaves {
    pg_graph *graph;
    pg_reader *reader;
    pg_index values, forms;
    pg_text extra, printed;
    uint32_t interned_slots;
    bool have_checksums;
    struct cached_leaf cache[CACHED_LEAVES];
    struct cached_head heads[CACHED_HEADS];
};

/* A leaf while its members are being read. */
struct draft {
    pg_leaf leaf;
    pg_value value;
    pg_form form;
    pg_json_type scalar_type; /* of "value" */
    bool is_integer, is_tensor, is_typed;
};

pg_leaves *pg_leaves_new(pg_graph *graph, pg_reader *reader)
{
    pg_leaves *leaves = pg_alloc(1, sizeof *leaves);

    leaves->graph = graph;
    leaves->reader = reader;
    return leaves;
}

void pg_leaves_free(pg_leaves *leaves)
{
    free(leaves->values.cells);
    free(leaves->forms.cells);
    free(leaves->extra.at);
    free(leaves->printed.at);
    free(leaves);
}

bool pg_leaves_have_checksums(const pg_leaves *leaves)
{
    return leaves->have_checksums;
}

static pg_string intern(pg_leaves *leaves, pg_view string)
{
    return pg_pool_intern(&leaves->graph->strings, string);
}

/* Consumes a value and appends it as Python prints it, less the quotes around strings. */
static pg_number print_value(pg_text *out, pg_reader *reader)
{
    pg_json_type type = pg_reader_peek(reader);
    pg_number number = {0};
    pg_view key = {0};

    if (type == PG_JSON_NUMBER) {
        number = pg_reader_number(reader);
        if (number.is_integer)
            pg_text_add_view(out, number.text);
        else
            pg_text_add_double(out, number.value);
    } else if (type == PG_JSON_STRING) {
        pg_text_add_view(out, pg_reader_string(reader));
    } else if (type == PG_JSON_BOOL || type == PG_JSON_NULL) {
        number.value = pg_reader_literal(reader);
        pg_text_add(out, type == PG_JSON_NULL ? "null" : number.value != 0 ? "True" : "False");
    } else if (type != PG_JSON_NOTHING) {
        bool is_list = type == PG_JSON_ARRAY;

        pg_text_add_char(out, is_list ? '[' : '{');
        pg_reader_enter(reader);
        for (bool first = true; is_list ? pg_reader_next_item(reader) : pg_reader_next_key(reader, &key);
             first = false) {
            pg_text_add(out, first ? "" : ", ");
            if (!is_list)
                pg_text_printf(out, "%.*s: ", PG_VIEW_ARGS(key));
            print_value(out, reader);
        }
        pg_text_add_char(out, is_list ? ']' : '}');
    }
    if (out->size > PG_MAX_STRING)
        pg_reader_fail(reader, PG_TOO_LARGE, "a value is over the limit of 16 MiB; is the file damaged?");
    return number;
}

static pg_string read_printed(pg_leaves *leaves, pg_number *number)
{
    leaves->printed.size = 0;
    *number = print_value(&leaves->printed, leaves->reader);
    return intern(leaves, pg_text_view(&leaves->printed));
}

/* Text, or "" for null. */
static pg_string read_text(pg_leaves *leaves)
{
    pg_json_type type = pg_reader_peek(leaves->reader);
    pg_number ignored;

    if (type == PG_JSON_STRING)
        return intern(leaves, pg_reader_string(leaves->reader));
    pg_string text = read_printed(leaves, &ignored);
    return type == PG_JSON_NULL ? 0 : text;
}

/* Tools that insist on standard JSON put NaN and Infinity in quotes. Any other text is no statistic. */
static void read_quoted_stat(pg_reader *reader, pg_value *value, pg_stat stat)
{
    pg_view quoted = pg_reader_string(reader);
    char *text = pg_format("%.*s", PG_VIEW_ARGS(quoted)), *end;
    double number = strtod(text, &end);

    if (end > text && !*end) {
        value->stats[stat] = isnan(number) ? NAN : number;
        value->stat_types[stat] = text[strspn(text, "-0123456789")] ? PG_STAT_FLOAT : PG_STAT_INTEGER;
    }
    free(text);
}

static void read_stat(pg_reader *reader, pg_value *value, pg_stat stat)
{
    pg_json_type type = pg_reader_peek(reader);

    if (type == PG_JSON_NUMBER) {
        pg_number number = pg_reader_number(reader);

        value->stats[stat] = number.value;
        value->stat_types[stat] = number.is_integer ? PG_STAT_INTEGER : PG_STAT_FLOAT;
    } else if (type == PG_JSON_BOOL) {
        value->stats[stat] = pg_reader_literal(reader);
        value->stat_types[stat] = PG_STAT_BOOL;
    } else if (type == PG_JSON_STRING) {
        read_quoted_stat(reader, value, stat);
    } else {
        pg_reader_skip(reader);
    }
}

static void read_scalar(pg_leaves *leaves, struct draft *draft)
{
    pg_number number;

    draft->scalar_type = pg_reader_peek(leaves->reader);
    draft->value.text = read_printed(leaves, &number);
    draft->is_integer = number.is_integer;
    if (draft->scalar_type != PG_JSON_NUMBER && draft->scalar_type != PG_JSON_BOOL)
        return;
    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        draft->value.stats[stat] = number.value;
        draft->value.stat_types[stat] = draft->scalar_type == PG_JSON_BOOL ? PG_STAT_BOOL
                                        : number.is_integer                ? PG_STAT_INTEGER
                                                                           : PG_STAT_FLOAT;
    }
}

static void read_other_member(pg_leaves *leaves, struct draft *draft, pg_view key)
{
    bool is_the_value = pg_view_is(key, "group_ranks") || pg_view_is(key, "format");

    pg_json_key(&leaves->extra, key);
    leaves->printed.size = 0;
    print_value(&leaves->printed, leaves->reader);
    pg_json_view(&leaves->extra, NULL, pg_text_view(&leaves->printed));
    if (is_the_value)
        draft->value.text = intern(leaves, pg_text_view(&leaves->printed));
    if (leaves->extra.size > PG_MAX_STRING)
        pg_reader_fail(leaves->reader, PG_TOO_LARGE,
                       "a leaf is over the limit of 16 MiB; is the file damaged?");
}

static void read_shape(pg_leaves *leaves, pg_form *form)
{
    bool is_text = pg_reader_peek(leaves->reader) == PG_JSON_STRING;
    pg_number ignored;

    form->shape = read_printed(leaves, &ignored);
    if ((is_text || pg_view_contains(pg_text_view(&leaves->printed), ".")) &&
        pg_respell_shape(&leaves->printed, pg_graph_string(leaves->graph, form->shape).at))
        form->shape = intern(leaves, pg_text_view(&leaves->printed));
    form->elements = pg_count_elements(pg_graph_string(leaves->graph, form->shape).at);
}

static bool read_form_member(pg_leaves *leaves, struct draft *draft, pg_view key)
{
    if (pg_view_is(key, "type")) {
        draft->is_typed = pg_reader_peek(leaves->reader) == PG_JSON_STRING;
        draft->form.type = read_text(leaves);
    } else if (pg_view_is(key, "dtype")) {
        draft->form.dtype_name = read_text(leaves);
        draft->is_tensor = true;
    } else if (pg_view_is(key, "shape")) {
        read_shape(leaves, &draft->form);
    } else {
        return false;
    }
    return true;
}

/* The text from the reader's place through the next `closer`; empty if that is over `limit` bytes. */
static pg_view text_through(const pg_reader *reader, char closer, size_t limit)
{
    const char *found = memchr(reader->at, closer, PG_MIN((size_t)(reader->end - reader->at), limit));

    return (pg_view){reader->at, found ? (size_t)(found + 1 - reader->at) : 0};
}

/* The text ahead, and where the two caches would have it. */
struct sight {
    pg_view text, head;
    struct cached_leaf *leaf_entry;
    struct cached_head *head_entry;
    bool knows_head;
};

/* The text up to the next '}' is a whole leaf, unless that has objects inside. */
static void look_up_leaf(struct sight *sight, pg_leaves *leaves)
{
    enum { HASHED_TAIL = 96 };
    pg_view text = sight->text = text_through(leaves->reader, '}', CACHED_TEXT);
    /* The statistics at the end tell tensors apart, and the size most views of one. */
    size_t tail = PG_MIN(text.size, HASHED_TAIL);

    if (text.size)
        sight->leaf_entry =
            &leaves->cache[(pg_hash(text.at + text.size - tail, tail) + text.size) % CACHED_LEAVES];
}

static void look_up_head(struct sight *sight, pg_leaves *leaves)
{
    pg_view head = sight->head = text_through(leaves->reader, ']', CACHED_HEAD_TEXT);

    if (!head.size)
        return;
    sight->head_entry = &leaves->heads[pg_hash(head.at, head.size) % CACHED_HEADS];
    sight->knows_head = pg_view_equal((pg_view){sight->head_entry->text, sight->head_entry->size}, head);
}

static void read_requires_grad(pg_reader *reader, pg_leaf *leaf)
{
    if (pg_reader_peek(reader) == PG_JSON_BOOL)
        leaf->requires_grad = pg_reader_literal(reader) ? PG_GRAD_ON : PG_GRAD_OFF;
    else
        pg_reader_skip(reader);
}

/* As many as follow a tensor's head in msprobe's own order. */
static void read_usual_members(pg_reader *reader, struct draft *draft)
{
    if (pg_reader_take_key(reader, "\"Max\": "))
        read_stat(reader, &draft->value, PG_MAXIMUM);
    if (pg_reader_take_key(reader, "\"Min\": "))
        read_stat(reader, &draft->value, PG_MINIMUM);
    if (pg_reader_take_key(reader, "\"Mean\": "))
        read_stat(reader, &draft->value, PG_MEAN);
    if (pg_reader_take_key(reader, "\"Norm\": "))
        read_stat(reader, &draft->value, PG_NORM);
    if (pg_reader_take_key(reader, "\"requires_grad\": "))
        read_requires_grad(reader, &draft->leaf);
}

static void read_members(pg_leaves *leaves, struct draft *draft, const struct sight *sight)
{
    pg_reader *reader = leaves->reader;
    pg_view key, head = sight->head;
    struct cached_head *entry = sight->head_entry;
    uint64_t window = reader->window_offset;

    pg_reader_enter(reader);
    if (sight->knows_head && reader->status == PG_OK) {
        pg_reader_pass_members(reader, head.size - 1);
        draft->form = entry->form;
        draft->is_tensor = true;
        read_usual_members(reader, draft);
    }
    while (pg_reader_next_key(reader, &key)) {
        if (read_form_member(leaves, draft, key)) {
            if (entry && draft->is_tensor && draft->is_typed && reader->window_offset == window &&
                reader->at == head.at + head.size) {
                *entry = (struct cached_head){draft->form, (uint32_t)head.size};
                memcpy(entry->text, head.at, head.size);
            }
            continue;
        }
        entry = NULL;
        if (pg_view_is(key, "Max")) {
            read_stat(reader, &draft->value, PG_MAXIMUM);
        } else if (pg_view_is(key, "Min")) {
            read_stat(reader, &draft->value, PG_MINIMUM);
        } else if (pg_view_is(key, "Mean")) {
            read_stat(reader, &draft->value, PG_MEAN);
        } else if (pg_view_is(key, "Norm")) {
            read_stat(reader, &draft->value, PG_NORM);
        } else if (pg_view_is(key, "requires_grad")) {
            read_requires_grad(reader, &draft->leaf);
        } else if (pg_view_is(key, "value")) {
            read_scalar(leaves, draft);
        } else if (pg_view_is(key, "md5")) {
            draft->value.text = read_text(leaves);
            leaves->have_checksums = true;
        } else if (pg_view_is(key, "data_name")) {
            draft->leaf.data_name = read_text(leaves);
        } else if (!pg_view_is(key, "tensor")) {
            read_other_member(leaves, draft, key);
        } else if (pg_reader_peek(reader) == PG_JSON_OBJECT) {
            /* A P2POp is one slot: its tensor's fields and its own. */
            read_members(leaves, draft, &(struct sight){0});
        } else {
            pg_reader_skip(reader);
        }
    }
}

/* Gives a scalar the dtype and shape that msprobe shows for it. */
static void describe_scalar(pg_leaves *leaves, struct draft *draft)
{
    pg_json_type type = draft->scalar_type;
    pg_view name = pg_graph_string(leaves->graph, draft->form.type);
    const char *dtype = pg_view_is(name, "ellipsis") ? NULL
                        : type == PG_JSON_NULL       ? "<class NoneType>"
                        : type == PG_JSON_NUMBER     ? draft->is_integer ? "<class int>" : "<class float>"
                        : type == PG_JSON_BOOL       ? "<class bool>"
                        : type == PG_JSON_STRING     ? "<class str>"
                                                     : NULL;
    bool is_size = pg_view_is(name, "torch.Size");
    const char *shape = pg_view_is(name, "slice") ? "(3,)" : "[]";

    draft->form.dtype_name = dtype ? intern(leaves, pg_view_of(dtype)) : draft->form.type;
    draft->form.shape = is_size ? draft->value.text : intern(leaves, pg_view_of(shape));
}

struct wanted {
    const void *elements, *element;
};

static bool is_form(const void *context, uint32_t id)
{
    const pg_form *wanted = ((const struct wanted *)context)->element;
    const pg_form *form = (const pg_form *)((const struct wanted *)context)->elements + id;

    return form->type == wanted->type && form->dtype_name == wanted->dtype_name &&
           form->shape == wanted->shape && form->kind == wanted->kind;
}

static bool is_value(const void *context, uint32_t id)
{
    const struct wanted *wanted = context;

    /* By bits, so that NaN equals NaN. */
    return memcmp((const char *)wanted->elements + id * sizeof(pg_value), wanted->element,
                  sizeof(pg_value)) == 0;
}

static uint32_t intern_form(pg_leaves *leaves, pg_form *form)
{
    pg_graph *graph = leaves->graph;
    uint32_t hash = (uint32_t)pg_mix(pg_mix(0, form->shape), pg_pack(form->type, form->dtype_name));
    uint32_t id = pg_index_find(&leaves->forms, hash, is_form, &(struct wanted){graph->forms.at, form});

    if (id == PG_NONE) {
        form->dtype = form->kind == PG_TENSOR ? pg_dtype_named(pg_graph_string(graph, form->dtype_name))
                                              : PG_DTYPE_OTHER;
        pg_index_add(&leaves->forms, hash, id = graph->forms.count);
        PG_PUSH(graph->forms, *form);
    }
    return id;
}

static uint32_t hash_of(const pg_value *value)
{
    return (uint32_t)pg_hash(value, sizeof *value);
}

static uint32_t intern_hashed_value(pg_leaves *leaves, const pg_value *value, uint32_t hash)
{
    pg_graph *graph = leaves->graph;
    uint32_t id = pg_index_find(&leaves->values, hash, is_value, &(struct wanted){graph->values.at, value});

    if (id == PG_NONE) {
        pg_index_add(&leaves->values, hash, id = graph->values.count);
        PG_PUSH(graph->values, *value);
    }
    return id;
}

uint32_t pg_intern_value(pg_leaves *leaves, pg_value *value, pg_form *form)
{
    value->form = intern_form(leaves, form);
    return intern_hashed_value(leaves, value, hash_of(value));
}

static void renumber(uint32_t *value, uint32_t first, const uint32_t *ids)
{
    *value = *value < first ? *value : ids[*value - first];
}

void pg_intern_read_values(pg_leaves *leaves, bool is_last)
{
    enum { BATCH = 4096 };
    pg_graph *graph = leaves->graph;
    uint32_t first = leaves->values.count + 1, count = graph->values.count - first;

    if (count < BATCH && !is_last)
        return;
    uint32_t *ids = pg_alloc((size_t)count + PG_PREFETCH_TURNS, sizeof *ids); /* a hash, until it is an id */
    for (uint32_t i = 0; i < count; i++)
        ids[i] = hash_of(&graph->values.at[first + i]);
    pg_index_reserve(&leaves->values,
                     PG_MAX(graph->values.count, graph->nodes.count)); /* a call makes about one */
    graph->values.count = first;
    for (uint32_t i = 0; i < count; i++) {
        pg_index_prefetch(&leaves->values, ids[i + PG_PREFETCH_TURNS]);
        ids[i] = intern_hashed_value(leaves, &graph->values.at[first + i], ids[i]);
    }
    for (; leaves->interned_slots < graph->slots.count; leaves->interned_slots++)
        renumber(&graph->slots.at[leaves->interned_slots].value, first, ids);
    for (size_t i = 0; i < CACHED_LEAVES; i++)
        renumber(&leaves->cache[i].leaf.value, first, ids);
    free(ids);
}

static pg_leaf read_leaf(pg_leaves *leaves, const struct sight *sight)
{
    pg_reader *reader = leaves->reader;
    struct draft draft = {0};
    uint64_t window = reader->window_offset;

    leaves->extra.size = 0;
    if (*reader->at == '{')
        read_members(leaves, &draft, sight);
    else
        read_scalar(leaves, &draft);
    if (!draft.is_tensor)
        describe_scalar(leaves, &draft);
    if (leaves->extra.size)
        draft.value.extra = intern(leaves, pg_text_view(&leaves->extra));
    draft.form.kind = draft.is_tensor ? PG_TENSOR : PG_SCALAR;
    draft.value.form = intern_form(leaves, &draft.form);
    draft.leaf.value = leaves->graph->values.count;
    PG_PUSH(leaves->graph->values, draft.value);
    if (sight->leaf_entry && !draft.leaf.data_name && reader->window_offset == window &&
        reader->at == sight->text.at + sight->text.size) {
        sight->leaf_entry->leaf = draft.leaf;
        sight->leaf_entry->size = (uint32_t)sight->text.size;
        memcpy(sight->leaf_entry->text, sight->text.at, sight->text.size);
    }
    return draft.leaf;
}

bool pg_recall_leaf(pg_leaves *leaves, pg_leaf *out)
{
    struct sight sight = {0};

    look_up_leaf(&sight, leaves);
    if (sight.leaf_entry &&
        pg_view_equal((pg_view){sight.leaf_entry->text, sight.leaf_entry->size}, sight.text)) {
        leaves->reader->at += sight.text.size;
        *out = sight.leaf_entry->leaf;
        return true;
    }
    look_up_head(&sight, leaves);
    if (sight.knows_head)
        *out = read_leaf(leaves, &sight);
    return sight.knows_head;
}

pg_leaf pg_read_leaf(pg_leaves *leaves)
{
    struct sight sight = {0};

    if (*leaves->reader->at == '{') {
        look_up_leaf(&sight, leaves);
        look_up_head(&sight, leaves);
    }
    return read_leaf(leaves, &sight);
}
