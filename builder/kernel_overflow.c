/* Opdebug overflow records. The ids in a record's file name are the debug task's own; those inside name the
 * kernel that overflowed. */
#include "builder/kernel_dump.h"
#include "builder/reader.h"

struct record_file {
    pg_kernel_dump *dump;
    pg_reader reader;
    pg_overflow_record blank;
};

/* Some versions write numbers as hexadecimal text. */
static uint32_t read_id(pg_reader *reader)
{
    pg_json_type type = pg_reader_peek(reader);
    double number = PG_UNSET_ID;

    if (type == PG_JSON_NUMBER) {
        number = pg_reader_number(reader).value;
    } else if (type == PG_JSON_STRING) {
        pg_view text = pg_reader_string(reader);
        char *copy = pg_format("%.*s", (int)PG_MIN(text.size, 40), text.at);

        number = strtod(copy, NULL);
        free(copy);
    } else {
        pg_reader_skip(reader);
    }
    return number >= 0 && number < PG_NONE ? (uint32_t)number : PG_NONE;
}

static void read_value(struct record_file *file, pg_overflow_record *outer, pg_string key);

/* The old form has an object for each unit. The new has acc_type beside the data, in either order. */
static void read_object(struct record_file *file, pg_overflow_record *record)
{
    pg_reader *reader = &file->reader;
    pg_view key;

    pg_reader_enter(reader);
    while (pg_reader_next_key(reader, &key)) {
        uint32_t *field = pg_view_is(key, "status")       ? &record->status
                          : pg_view_is(key, "task_id")    ? &record->culprit.task
                          : pg_view_is(key, "stream_id")  ? &record->culprit.stream
                          : pg_view_is(key, "context_id") ? &record->culprit.context
                          : pg_view_is(key, "thread_id")  ? &record->culprit.thread
                                                          : NULL;
        bool names_unit = pg_view_is(key, "acc_type"), is_data = pg_view_is(key, "data");
        pg_string name = field ? 0 : pg_dump_string(file->dump, key);

        if (field)
            *field = read_id(reader);
        else if (names_unit && pg_reader_peek(reader) == PG_JSON_STRING)
            record->unit = pg_dump_string(file->dump, pg_reader_string(reader));
        else
            read_value(file, is_data ? record : NULL, name);
    }
}

static void read_value(struct record_file *file, pg_overflow_record *outer, pg_string key)
{
    pg_json_type type = pg_reader_peek(&file->reader);
    pg_overflow_record own = file->blank;

    own.unit = key;
    if (type == PG_JSON_OBJECT) {
        read_object(file, outer ? outer : &own);
        if (own.status)
            PG_PUSH(file->dump->overflows, own);
    } else if (type == PG_JSON_ARRAY) {
        for (pg_reader_enter(&file->reader); pg_reader_next_item(&file->reader);)
            read_value(file, NULL, key);
    } else {
        pg_reader_skip(&file->reader);
    }
}

pg_status pg_read_overflow_record(pg_kernel_dump *dump, const char *path, uint32_t part, pg_error *err)
{
    struct record_file file = {dump,
                               .blank = {pg_unknown_launch(part), pg_dump_string(dump, pg_view_of(path))}};

    if (pg_reader_open(&file.reader, path, err) == PG_OK &&
        pg_reader_expect(&file.reader, PG_JSON_OBJECT, "an overflow record"))
        read_value(&file, NULL, 0);
    return pg_reader_close(&file.reader);
}

void pg_describe_overflow(pg_text *out, const pg_graph *graph, const pg_kernel_facts *kernel)
{
    static const char *const cores[] = {"AI Core", "AIC", "AIV", NULL};
    static const struct {
        uint32_t bit;
        const char *meaning;
    } bits[] = {{0x8, "negating the least integer"}, {0x10, "integer arithmetic"},
                {0x20, "floating arithmetic"},       {0x80, "a negative float made unsigned"},
                {0x100, "narrowing to float16"},     {0x400, "cube accumulation"}};
    pg_view unit = pg_graph_string(graph, kernel->overflow_unit);
    const char *separator = ": ";

    pg_text_printf(out, "%s status 0x%x", unit.at, kernel->overflow_status);
    for (size_t i = 0; i < PG_COUNT(bits) && pg_view_among(unit, cores); i++) {
        if (kernel->overflow_status & bits[i].bit) {
            pg_text_printf(out, "%s%s", separator, bits[i].meaning);
            separator = ", ";
        }
    }
}

static uint64_t key_of(pg_launch ids, unsigned unset)
{
    ids.stream = unset & 1 ? PG_UNSET_ID : ids.stream;
    ids.context = unset & 2 ? PG_UNSET_ID : ids.context;
    ids.thread = unset & 4 ? PG_UNSET_ID : ids.thread;
    return pg_mix(pg_mix(pg_pack(ids.part, ids.task), ids.stream), pg_pack(ids.context, ids.thread));
}

/* The earliest execution with the record's ids. An id that the record or the file names lack does not count.
 */
static uint32_t find_culprit(const pg_map *exact, const pg_map *loose, pg_launch ids)
{
    uint32_t record = pg_map_get(loose, key_of(ids, 0));

    for (unsigned unset = 2; record == PG_NONE && unset <= 8; unset += 2)
        record = pg_map_get(exact, key_of(ids, PG_MIN(unset, 7)));
    return record;
}

static void apply_records(pg_kernel_dump *dump)
{
    pg_graph *graph = dump->graph;
    pg_map exact = {0}, loose = {0};

    for (uint32_t record = 0; record < dump->launches.count; record++) {
        pg_map_at(&exact, key_of(dump->launches.at[record], 0), record);
        for (unsigned unset = 0; unset < 8; unset += 2)
            pg_map_at(&loose, key_of(dump->launches.at[record], unset), record);
    }
    PG_EACH (overflow, dump->overflows) {
        uint32_t record = find_culprit(&exact, &loose, overflow->culprit);

        if (record == PG_NONE) {
            pg_graph_notice(
                graph, true,
                pg_format("%s reports an overflow in task %u of stream %u, but that folder has no "
                          "such kernel; copy the whole folder",
                          pg_graph_string(graph, overflow->file).at, overflow->culprit.task,
                          overflow->culprit.stream));
            continue;
        }
        pg_kernel_facts *kernel = &graph->kernels.at[graph->records.at[record]];
        graph->nodes.at[graph->records.at[record]].overflow = PG_OVERFLOW_CRITICAL;
        if (!kernel->overflow_status)
            kernel->overflow_unit = overflow->unit;
        if (kernel->overflow_unit == overflow->unit)
            kernel->overflow_status |= overflow->status;
    }
    pg_map_free(&exact);
    pg_map_free(&loose);
}

void pg_flag_overflows(pg_kernel_dump *dump)
{
    pg_node *nodes = dump->graph->nodes.at;

    if (dump->overflows.count)
        apply_records(dump);
    PG_EACH (kernel, dump->graph->records)
        for (uint32_t scope = nodes[*kernel].parent;
             scope != PG_NONE && nodes[scope].overflow < nodes[*kernel].overflow; scope = nodes[scope].parent)
            nodes[scope].overflow = nodes[*kernel].overflow;
}
