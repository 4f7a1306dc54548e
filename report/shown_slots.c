/* Slots as msprobe shows them: every field is a string in Python's spelling. */
#include <math.h>

#include "base/json_write.h"
#include "builder/shape.h"
#include "report/shown.h"

/* The statistics come first, in the order of pg_stat. */
enum { TYPE = PG_STAT_COUNT, DTYPE, SHAPE, VALUE, RANKS, MD5, DATA_NAME, REQUIRES_GRAD, TENSOR_METRIC };
enum { DERIVED = TENSOR_METRIC + PG_STORED_METRICS }; /* from here on, what a new comparison will add again */

// clang-format off
static const char *const field_names[] = {
    "Max", "Min", "Mean", "Norm", "type", "dtype", "shape", "value", "group_ranks", "md5", "data_name",
    "requires_grad",
    "Cosine", "EucDist", "MaxAbsErr", "MaxRelativeErr", "One Thousandth Err Ratio",
    "Five Thousandths Err Ratio",
    "Max diff", "Min diff", "Mean diff", "L2norm diff", "MinRelativeErr", "MeanRelativeErr",
    "NormRelativeErr", "Requires_grad Consistent", "Result", "Err_message", "error_key", "full_op_name",
    "RelativeL2Err", "NonFiniteMismatches", "WorstIndex", "WorstTarget", "WorstGolden", "NotCompared"};
// clang-format on

/* A slot while its fields are being read. */
struct draft {
    pg_shown *shown;
    pg_slot slot;
    pg_value value;
    pg_form form;
    pg_string checksum;
    pg_stored_metrics metrics;
    bool has_value, has_metrics;
};

static pg_string intern(struct draft *draft, pg_view text)
{
    return pg_pool_intern(&draft->shown->builder.graph->strings, text);
}

/* Fields mostly come in the table's order, so the search begins after the last one found. */
static unsigned find_field(pg_view key, unsigned last)
{
    for (unsigned i = 1; i <= PG_COUNT(field_names); i++) {
        unsigned index = (last + i) % PG_COUNT(field_names);

        if (key.size && *key.at == *field_names[index] && pg_view_is(key, field_names[index]))
            return index;
    }
    return PG_COUNT(field_names);
}

/* The earliest versions left numbers and bools unquoted. Anything else reads as null. */
static pg_view read_field(pg_reader *reader)
{
    switch (pg_reader_peek(reader)) {
    case PG_JSON_STRING:
        return pg_reader_string(reader);
    case PG_JSON_NUMBER:
        return pg_reader_number(reader).text;
    case PG_JSON_BOOL:
        return pg_view_of(pg_reader_literal(reader) ? "True" : "False");
    default:
        pg_reader_skip(reader);
        return pg_view_of("null");
    }
}

static bool parse_number(double *out, pg_view text)
{
    char digits[400], *end;

    if (text.size >= sizeof digits)
        return false;
    *(char *)mempcpy(digits, text.at, text.size) = '\0';
    *out = strtod(digits, &end);
    return end > digits;
}

static void set_stat(struct draft *draft, pg_stat stat, pg_view text)
{
    enum { ROUNDED_DECIMALS = 6 };

    if (pg_view_is(text, "True") || pg_view_is(text, "False")) {
        draft->value.stats[stat] = *text.at == 'T';
        draft->value.stat_types[stat] = PG_STAT_BOOL;
    } else if (parse_number(&draft->value.stats[stat], text)) {
        const char *point = memchr(text.at, '.', text.size), *exponent = memchr(text.at, 'e', text.size);
        size_t sign = *text.at == '-';

        draft->value.stat_types[stat] =
            pg_view_is_digits((pg_view){text.at + sign, text.size - sign}) ? PG_STAT_INTEGER : PG_STAT_FLOAT;
        draft->shown->has_unrounded_numbers |=
            point && (exponent ? exponent : text.at + text.size) - point - 1 > ROUNDED_DECIMALS;
    }
}

static void set_metric(struct draft *draft, unsigned metric, pg_view text)
{
    double number;

    /* A percentage is the MaxRelativeErr of the statistics. */
    if (!pg_view_ends(text, "%") && parse_number(&number, text)) {
        draft->metrics.numbers[metric] = number;
        draft->has_metrics = true;
    }
}

static void set_field(struct draft *draft, unsigned index, pg_view text)
{
    switch (index) {
    case TYPE:
        draft->form.type = intern(draft, text);
        break;
    case DTYPE:
        draft->form.dtype_name = intern(draft, text);
        break;
    case SHAPE:
        draft->form.shape = intern(draft, text);
        break;
    case VALUE:
    case RANKS:
        draft->value.text = intern(draft, text);
        draft->has_value = true;
        break;
    case MD5: /* 1.2.1 fills in zeros where the dump has none */
        draft->checksum = pg_view_is(text, "00000000") ? 0 : intern(draft, text);
        break;
    case DATA_NAME:
        draft->slot.data_name = pg_view_is(text, "-1") ? 0 : intern(draft, text);
        break;
    case REQUIRES_GRAD:
        draft->slot.requires_grad = pg_view_is(text, "True")    ? PG_GRAD_ON
                                    : pg_view_is(text, "False") ? PG_GRAD_OFF
                                                                : PG_GRAD_UNKNOWN;
        break;
    default:
        if (index >= TENSOR_METRIC)
            set_metric(draft, index - TENSOR_METRIC, text);
        else
            set_stat(draft, index, text);
    }
}

static void read_fields(struct draft *draft, pg_reader *reader)
{
    pg_text *extra = &draft->shown->extra;
    unsigned index = 0;
    pg_view key;

    extra->size = 0;
    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        index = find_field(key, index);
        if (index == PG_COUNT(field_names)) {
            pg_json_key(extra, key);
            pg_json_view(extra, NULL, read_field(reader));
        } else if (index >= DERIVED) {
            pg_reader_skip(reader);
        } else {
            set_field(draft, index, read_field(reader));
        }
        if (extra->size > PG_MAX_STRING)
            pg_reader_fail(reader, PG_TOO_LARGE, "a slot is over the limit of 16 MiB; is the file damaged?");
    }
}

static uint32_t intern_value(struct draft *draft)
{
    pg_shown *shown = draft->shown;
    bool is_tensor = draft->form.dtype_name && !draft->has_value;

    if (!draft->form.type && !draft->form.dtype_name)
        return 0;
    if (shown->extra.size)
        draft->value.extra = intern(draft, pg_text_view(&shown->extra));
    if (is_tensor) {
        draft->value.text = draft->checksum;
        draft->form.elements = pg_count_elements(pg_graph_string(shown->builder.graph, draft->form.shape).at);
        shown->has_checksums |= draft->checksum != 0;
    }
    draft->form.kind = is_tensor ? PG_TENSOR : PG_SCALAR;
    return pg_intern_value(shown->leaves, &draft->value, &draft->form);
}

/* The slot's name less its node's. One with a file is named after that, which may be another call's. */
static pg_view label_of(pg_view name, pg_view node)
{
    static const char *const marks[] = {".input.", ".output.", ".parameters.", ".input", ".output"};

    if (name.size > node.size && memcmp(name.at, node.at, node.size) == 0 && name.at[node.size] == '.')
        return (pg_view){name.at + node.size + 1, name.size - node.size - 1};
    for (size_t i = 0; i < PG_COUNT(marks); i++) {
        const char *mark = memmem(name.at, name.size, marks[i], strlen(marks[i]));

        if (mark)
            return (pg_view){mark + 1, (size_t)(name.at + name.size - mark - 1)};
    }
    return pg_take_last_segment(&name);
}

/* Goes by the label where it can: msprobe misfiles the slots of a layer called "input" or "output". */
static void name_slot(struct draft *draft, pg_view label, bool of_gradients, bool outputs)
{
    pg_view key = label, list = pg_take_first_segment(&key), rest = key;
    bool is_argument = !key.size || pg_view_is_digits(pg_take_first_segment(&rest));

    if (!of_gradients && pg_view_is(list, "input")) {
        draft->slot.role = is_argument ? PG_ARGUMENT : PG_KEYWORD;
    } else if (!of_gradients && (pg_view_is(list, "output") || pg_view_is(list, "parameters"))) {
        draft->slot.role = *list.at == 'o' ? PG_OUTPUT : PG_PARAMETER;
    } else {
        draft->slot.role = of_gradients ? PG_GRADIENT : outputs ? PG_OUTPUT : PG_KEYWORD;
        key = label;
    }
    draft->slot.key = intern(draft, key);
}

void pg_shown_read_slots(pg_shown *shown, pg_reader *reader, uint32_t entry, bool outputs)
{
    pg_view node = pg_pool_get(&shown->names, entry), name;
    bool of_gradients = pg_view_ends(node, ".parameters_grad") || pg_view_contains(node, ".parameters_grad.");
    uint32_t first = shown->slots.count;

    if (pg_reader_expect(reader, PG_JSON_OBJECT, "a node's slots"))
        pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &name)) {
        struct draft draft = {
            shown, {PG_NONE, .producer = PG_NONE}, .metrics.numbers = {NAN, NAN, NAN, NAN, NAN, NAN}};

        name_slot(&draft, label_of(name, node), of_gradients, outputs);
        if (pg_reader_peek(reader) == PG_JSON_OBJECT)
            read_fields(&draft, reader);
        else
            pg_reader_skip(reader);
        draft.slot.value = intern_value(&draft);
        if (draft.has_metrics) {
            draft.slot.node = shown->metrics.count;
            PG_PUSH(shown->metrics, draft.metrics);
        }
        PG_PUSH(shown->slots, draft.slot);
        if (shown->slots.count > PG_MAX_SLOTS)
            pg_reader_fail(reader, PG_TOO_LARGE, "over the limit of 1,000 million slots");
        pg_builder_check_size(&shown->builder, reader);
    }
    shown->entries.at[entry].slots[outputs] = (pg_span){first, shown->slots.count - first};
}
