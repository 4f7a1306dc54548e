/* The three kinds of statistics file: MindSpore's and adump's statistic.csv, and ACL's file for one kernel.
 */
#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/json_write.h"
#include "builder/builder.h"
#include "builder/csv.h"
#include "builder/kernel_dump.h"

enum column {
    MAXIMUM = PG_MAXIMUM,
    MINIMUM = PG_MINIMUM,
    MEAN = PG_MEAN,
    NORM = PG_NORM,
    NANS,
    NEGATIVE_INFS,
    POSITIVE_INFS,
    CHECKSUM,
    FORMAT,
    ELEMENTS,
    TASK,
    STREAM,
    TIME,
    IO, /* from here on, the columns are required */
    INDEX,
    DTYPE,
    SHAPE,
    TYPE, /* and these, unless the file's name says them */
    NAME,
    COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = {"Max Value|Max",
                                                   "Min Value|Min",
                                                   "Avg Value|Avg|Mean Value",
                                                   "L2Norm Value|l2norm",
                                                   "NaN Count",
                                                   "Negative Inf Count",
                                                   "Positive Inf Count",
                                                   "MD5|MD5 Value|SHA1",
                                                   "Format",
                                                   "Count",
                                                   "Task ID",
                                                   "Stream ID",
                                                   "Timestamp",
                                                   "IO|Input/Output",
                                                   "Slot|Index",
                                                   "Data Type",
                                                   "Shape",
                                                   "Op Type",
                                                   "Op Name"};

enum { RECENT_VALUES = 256, TYPICAL_ROW = 160 }; /* the latter in bytes */

struct table {
    pg_kernel_dump *dump;
    pg_csv csv;
    uint32_t columns[COLUMN_COUNT], width;
    pg_launch launch;
    pg_map forms;       /* by the hash of their cells */
    pg_text shape, key; /* scratch */
    uint64_t last_kernel;
    struct recent {
        uint64_t key;
        uint32_t value;
    } recent[RECENT_VALUES];
};

static pg_view cell(const struct table *table, enum column column)
{
    return pg_csv_cell(&table->csv, table->columns[column]);
}

static bool number(double *out, struct table *table, enum column column)
{
    static const char *const names[COLUMN_COUNT] = {
        "Max Value", "Min Value",          "Avg Value",          "the L2 norm",
        "NaN Count", "Negative Inf Count", "Positive Inf Count", [ELEMENTS] = "Count",
        "Task ID",   "Stream ID",          "Timestamp",          [INDEX] = "the slot"};

    return table->columns[column] != PG_NONE &&
           pg_csv_number(out, column <= NORM ? &table->dump->digits : NULL, &table->csv,
                         table->columns[column], names[column]);
}

static uint64_t whole_number(struct table *table, enum column column, double limit, uint64_t otherwise)
{
    double value;

    return number(&value, table, column) && value >= 0 && value < limit ? (uint64_t)value : otherwise;
}

static void read_headings(struct table *table, bool own_kernel)
{
    table->width = 0;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        table->columns[column] = pg_csv_column(&table->csv, headings[column]);
        if (table->columns[column] != PG_NONE)
            table->width = PG_MAX(table->width, table->columns[column] + 1);
        else if (column >= IO && (column < TYPE || !own_kernel))
            pg_csv_fail(&table->csv,
                        "the first row has no heading '%.*s', so this is no statistics file of a kernel dump",
                        (int)strcspn(headings[column], "|"), headings[column]);
    }
}

/* adump writes (2,3) without quotes beside checksums, so that it falls into several cells. */
static void rejoin_shape(struct table *table)
{
    pg_csv *csv = &table->csv;
    uint32_t first = table->columns[SHAPE], last = first;

    if (*cell(table, SHAPE).at != '(')
        return;
    while (last < csv->cells.count && !pg_view_ends(csv->cells.at[last], ")"))
        last++;
    if (last == first || last == csv->cells.count)
        return;
    /* The cells lie one after another in the reader's window, with a NUL where each separator was. */
    pg_view *shape = &csv->cells.at[first];
    shape->size = (size_t)(csv->cells.at[last].at - shape->at) + csv->cells.at[last].size;
    memmove(shape + 1, &csv->cells.at[last + 1], (csv->cells.count - last - 1) * sizeof *shape);
    csv->cells.count -= last - first;
}

/* (2,3), 2x3, () or - into table->shape. Returns the number of elements. */
static uint64_t parse_shape(struct table *table)
{
    pg_view text = cell(table, SHAPE);
    double elements = 1;

    table->shape.size = 0;
    if (pg_csv_is_missing(text))
        return whole_number(table, ELEMENTS, 0x1p63, 0);
    if (*text.at == '-' && text.size > 1 && !strchr(text.at, 'x'))
        pg_csv_fail(
            &table->csv,
            "the shape is '%.60s'; a spreadsheet took its parentheses for a minus sign: use the original "
            "file",
            text.at);
    pg_text_add_char(&table->shape, '[');
    for (const char *at = text.at; at < text.at + text.size;) {
        char *end = NULL;

        if (isdigit((unsigned char)*at)) {
            long long size = strtoll(at, &end, 10);

            pg_text_printf(&table->shape, "%s%lld", table->shape.size > 1 ? ", " : "", size);
            elements *= (double)size;
        } else if (!strchr("()[]xX,; -", *at)) {
            pg_csv_fail(&table->csv, "'%.60s' is no shape; are the columns out of place?", text.at);
        }
        at = end ? end : at + 1;
    }
    pg_text_add_char(&table->shape, ']');
    return elements < 0x1p63 ? (uint64_t)elements : 0;
}

static uint64_t hash_cell(uint64_t hash, const struct table *table, enum column column)
{
    return table->columns[column] == PG_NONE
               ? hash
               : pg_mix(hash, pg_hash(cell(table, column).at, cell(table, column).size));
}

static uint32_t read_form(struct table *table)
{
    uint64_t key = hash_cell(hash_cell(hash_cell(0, table, DTYPE), table, SHAPE), table, FORMAT);
    uint32_t *form = pg_map_at(&table->forms, hash_cell(key, table, ELEMENTS), PG_NONE);

    if (*form == PG_NONE) {
        uint64_t elements = parse_shape(table);

        *form = pg_kernel_form(table->dump, cell(table, DTYPE), cell(table, FORMAT),
                               pg_text_view(&table->shape), elements);
    }
    return *form;
}

static void set_stat(pg_value *value, pg_stat stat, double number)
{
    value->stats[stat] = isnan(number) ? NAN : number;
    value->stat_types[stat] = PG_STAT_FLOAT;
}

/* A device may leave NaN and Inf out of its statistics. They go back in, as the frameworks have them. */
static void read_counts(struct table *table, pg_value *value)
{
    pg_text *extra = &table->key;

    extra->size = 0;
    for (enum column column = POSITIVE_INFS; column >= NANS; column--) {
        double count;

        if (!number(&count, table, column) || !(count > 0))
            continue;
        pg_json_view(extra, headings[column], cell(table, column));
        if (column != NEGATIVE_INFS)
            set_stat(value, PG_MAXIMUM, column == NANS ? NAN : INFINITY);
        if (column != POSITIVE_INFS)
            set_stat(value, PG_MINIMUM, column == NANS ? NAN : -INFINITY);
    }
    if (extra->size)
        value->extra = pg_dump_string(table->dump, pg_text_view(extra));
}

static uint32_t parse_value(struct table *table, uint32_t form)
{
    pg_kernel_dump *dump = table->dump;
    pg_value value = {.form = form};
    bool integers = dump->graph->forms.at[value.form].dtype == PG_DTYPE_INTEGER;
    pg_view checksum = cell(table, CHECKSUM);

    for (pg_stat stat = 0; stat < PG_STAT_COUNT; stat++) {
        double figure;

        if (!number(&figure, table, (enum column)stat))
            continue;
        set_stat(&value, stat, figure);
        if (integers && stat <= PG_MINIMUM && figure == floor(figure))
            value.stat_types[stat] = PG_STAT_INTEGER;
    }
    dump->has_statistics |= value.stat_types[PG_MAXIMUM] || value.stat_types[PG_NORM];
    read_counts(table, &value);
    if (!pg_csv_is_missing(checksum)) {
        table->key.size = 0;
        for (size_t i = 0; i < checksum.size; i++)
            pg_text_add_char(&table->key, (char)tolower((unsigned char)checksum.at[i]));
        value.text = pg_dump_string(dump, pg_text_view(&table->key));
        dump->has_checksums = true;
    }
    return pg_kernel_value(dump, &value);
}

/* A tensor is written out again wherever it is used, mostly soon; its cells then need no parsing. */
static uint32_t read_value(struct table *table)
{
    uint32_t form = read_form(table);
    uint64_t key = form;

    for (enum column column = 0; column <= CHECKSUM; column++)
        key = hash_cell(key, table, column);
    struct recent *recent = &table->recent[key % RECENT_VALUES];
    if (recent->key != key || !recent->value)
        *recent = (struct recent){key, parse_value(table, form)};
    return recent->value;
}

static void read_launch(struct table *table)
{
    pg_launch *launch = &table->launch;
    uint64_t kernel = hash_cell(hash_cell(1, table, TYPE), table, NAME);

    if (!cell(table, NAME).size || cell(table, NAME).size > PG_MAX_NAME)
        pg_csv_fail(&table->csv, "Op Name is empty or over the limit of %d bytes", PG_MAX_NAME);
    if (kernel != table->last_kernel)
        pg_name_launch(launch, table->dump, cell(table, TYPE), cell(table, NAME));
    table->last_kernel = kernel;
    launch->task = (uint32_t)whole_number(table, TASK, PG_NONE, PG_UNSET_ID);
    launch->stream = (uint32_t)whole_number(table, STREAM, PG_NONE, PG_UNSET_ID);
    /* A spreadsheet rounds these to 1.73391E+15. Rows of equal time keep their order, so no harm is done. */
    launch->time = whole_number(table, TIME, 0x1p63, launch->time);
}

static void read_row(struct table *table, bool own_kernel)
{
    pg_kernel_dump *dump = table->dump;
    pg_sighting sighting = {.role = (uint8_t)pg_role_named(cell(table, IO)), .from_file = own_kernel};

    rejoin_shape(table);
    if (table->csv.row_is_open && table->csv.cells.count < table->width) {
        pg_graph_notice(dump->graph, true,
                        pg_format("%s is cut short, so only the complete rows were read; dump again, or wait "
                                  "for the job to finish",
                                  table->csv.path));
        return;
    }
    if (sighting.role == PG_ROLE_COUNT && pg_csv_column(&table->csv, headings[IO]) != PG_NONE) {
        read_headings(table, own_kernel); /* a second run has appended to the file */
        return;
    }
    if (sighting.role == PG_ROLE_COUNT || table->csv.cells.count <= table->columns[SHAPE])
        pg_csv_fail(&table->csv,
                    "this row is neither an input nor an output with a shape; do its cells match "
                    "the headings, with the same separator?");
    if ((sighting.index = (uint32_t)whole_number(table, INDEX, PG_NONE, PG_NONE)) == PG_NONE)
        pg_csv_fail(&table->csv, "the slot is '%.60s', not a number from 0 up", cell(table, INDEX).at);
    if (dump->sightings.count >= PG_MAX_NODES || dump->graph->strings.bytes.count > PG_MAX_TEXT / 2)
        pg_csv_fail(&table->csv, "over the limit of 100 million rows or 1 GB of names; dump fewer kernels");
    if (!own_kernel)
        read_launch(table);
    sighting.launch = table->launch;
    sighting.value = read_value(table);
    PG_PUSH(dump->sightings, sighting);
}

pg_status pg_read_kernel_statistics(pg_kernel_dump *dump, const char *path, pg_launch launch, bool own_kernel,
                                    pg_error *err)
{
    struct table table = {dump, .launch = launch};

    pg_csv_open(&table.csv, path, err);
    if (pg_csv_next(&table.csv))
        read_headings(&table, own_kernel);
    if (table.csv.status == PG_OK)
        pg_index_reserve(&dump->values, dump->values.count + PG_MIN(table.csv.size / TYPICAL_ROW, 1 << 22));
    while (pg_csv_next(&table.csv))
        read_row(&table, own_kernel);
    pg_map_free(&table.forms);
    free(table.shape.at);
    free(table.key.at);
    return pg_csv_close(&table.csv);
}
