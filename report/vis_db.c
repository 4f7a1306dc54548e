#include "report/vis_db.h"

#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json_write.h"
#include "base/parallel.h"
#include "report/edits.h"
#include "report/vis_db_rows.h"

enum { BATCH_ROWS = 1024 };

/* The file is a draft until it is renamed, so it needs no journal. The indexes are msprobe's, less what none
 * of its queries can use: index5, and most rows of the last two. */
static const char schema[] =
    "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "PRAGMA cache_size = -32768; BEGIN;"
    "CREATE TABLE tb_nodes (id TEXT PRIMARY KEY, graph_id TEXT NOT NULL, node_order INTEGER NOT NULL,"
    " node_name TEXT NOT NULL, node_type TEXT NOT NULL, up_node TEXT, sub_nodes TEXT,"
    " precision_index INTEGER, overflow_level TEXT, micro_step_id INTEGER NOT NULL, matched_node_link TEXT,"
    " stack_id TEXT, parallel_merge_info TEXT, matched_distributed TEXT, modified INTEGER NOT NULL,"
    " input_data TEXT, output_data TEXT, data_source TEXT, dump_data_dir TEXT, step INTEGER NOT NULL,"
    " rank INTEGER NOT NULL, is_distributed INTEGER);"
    "CREATE TABLE tb_stack (id TEXT PRIMARY KEY, stack_info TEXT);"
    "CREATE TABLE tb_config (id TEXT PRIMARY KEY, graph_type TEXT NOT NULL, task TEXT, tool_tip TEXT,"
    " micro_steps INTEGER, overflow_check INTEGER, node_colors TEXT NOT NULL, rank_list TEXT NOT NULL,"
    " step_list TEXT NOT NULL);"
    "CREATE INDEX index1 ON tb_nodes (step, rank, data_source, up_node, node_order);"
    "CREATE INDEX index2 ON tb_nodes (step, rank, data_source, node_name);"
    "CREATE INDEX index3 ON tb_nodes (step, rank, data_source, node_order);"
    "CREATE INDEX index4 ON tb_nodes (step, rank, node_order);"

    "CREATE INDEX index6 ON tb_nodes (step, rank, modified, matched_node_link) WHERE modified = 1;"
    "CREATE INDEX index7 ON tb_nodes (is_distributed) WHERE is_distributed = 1";

/* The first four parameters of both statements stand for one side of one graph. */
enum { SOURCE = 1, STEP, RANK, GRAPH_ID, STACK, STACK_INFO };
enum { DATA_DIR = STACK + 1, ORDER, NAME, TYPE, PARENT, INDEX, OVERFLOW, MICRO_STEP, MODIFIED, FIRST_CELL };
static const char add_stack_sql[] = "INSERT INTO tb_stack VALUES (?4 || '_' || ?5, ?6)";
static const char add_node_sql[] =
    "INSERT INTO tb_nodes VALUES (?4 || '_' || ?8, ?4, ?7, ?8, ?9, ?10, ?15, ?11, ?12, ?13, ?16,"
    " ?4 || '_' || ?5, ?19, ?20, ?14, ?17, ?18, ?1, ?6, ?2, ?3, ?8 GLOB 'Distributed*')";
static const char add_config_sql[] = "INSERT INTO tb_config VALUES ('1', ?, ?, ?, ?, 1, ?, ?, ?)";

static const char colors[] =
    "{\"#FFFCF3\": {\"value\": [0, 0.3], \"description\": \"Agrees within rounding noise\","
    " \"accuracy_level\": \"pass\"},"
    " \"#FFDC7F\": {\"value\": [0.3, 0.6], \"description\": \"Differs a little, or inherits an error\","
    " \"accuracy_level\": \"warning\"},"
    " \"#FF704D\": {\"value\": [0.6, 1], \"description\": \"An error begins here, or inside\","
    " \"accuracy_level\": \"error\"},"
    " \"#C7C7C7\": {\"value\": [], \"description\": \"Unmatched\", \"accuracy_level\": \"unmatched node\"}}";

struct database {
    sqlite3 *handle;
    sqlite3_stmt *add_node, *add_stack;
    const char *path;
    bool is_comparison;
    pg_basis basis;
    uint32_t micro_steps;
};

/* One side of one graph. While a batch of its rows is inserted, the next is rendered. */
struct side {
    const struct database *database;
    const pg_vis_parts *parts;
    pg_side side;
    const pg_graph *graph;
    pg_ids nodes; /* in post-order */
    bool *modified;
    pg_snippets cells[2];
    uint32_t batch; /* the one to render */
};

/* SQLite would take a lock to count each allocation. This can only be set before its first use. */
__attribute__((constructor)) static void stop_counting_memory(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

char *pg_sqlite_uri(const char *path, const char *query)
{
    pg_text uri = {0};

    pg_text_add(&uri, *path == '/' ? "file://" : "file:./");
    for (; *path; path++)
        pg_text_printf(&uri, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    pg_text_add(&uri, query);
    pg_text_string(&uri);
    return uri.at;
}

static pg_status check(const struct database *database, int code, pg_error *err)
{
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return PG_OK;
    return pg_fail(err, PG_IO_FAILED, "cannot write %s: %s", database->path,
                   sqlite3_errmsg(database->handle));
}

static pg_status insert(const struct database *database, sqlite3_stmt *statement, pg_error *err)
{
    pg_status status = check(database, sqlite3_step(statement), err);

    sqlite3_reset(statement);
    return status;
}

/* The text must stand until the statement has run. A failure leaves NULL, so only for texts of bounded size.
 */
static void bind_text(sqlite3_stmt *statement, int parameter, const char *text)
{
    sqlite3_bind_text(statement, parameter, text, -1, SQLITE_STATIC);
}

static pg_status bind_json(const struct database *database, sqlite3_stmt *statement, int parameter,
                           pg_view json, pg_error *err)
{
    return check(database,
                 sqlite3_bind_text64(statement, parameter, json.at, json.size, SQLITE_STATIC, SQLITE_UTF8),
                 err);
}

static pg_status insert_node(const struct side *side, uint32_t order, pg_error *err)
{
    sqlite3_stmt *row = side->database->add_node;
    const pg_snippets *cells = &side->cells[order / BATCH_ROWS % 2];
    uint32_t id = side->nodes.at[order];
    const pg_node *node = &side->graph->nodes.at[id];
    pg_status status = PG_OK;

    sqlite3_bind_int64(row, STACK, side->parts->side[side->side].stack_of[id]);
    sqlite3_bind_int64(row, ORDER, order);
    bind_text(row, NAME, pg_node_name(side->graph, id).at);
    bind_text(row, TYPE, pg_vis_node_types[node->kind]);
    bind_text(row, PARENT, id == PG_ROOT ? "" : pg_node_name(side->graph, node->parent).at);
    sqlite3_bind_double(row, INDEX, /* SQLite stores NaN as NULL */
                        side->side == PG_TARGET ? pg_vis_db_index(side->parts->comparison, id) : NAN);
    bind_text(row, OVERFLOW, pg_overflow_names[node->overflow]);
    sqlite3_bind_int64(row, MICRO_STEP, id == PG_ROOT ? 0 : node->micro_step);
    sqlite3_bind_int(row, MODIFIED, side->modified[id]);
    for (pg_cell cell = 0; cell < PG_CELL_COUNT && status == PG_OK; cell++)
        status = bind_json(side->database, row, FIRST_CELL + (int)cell,
                           pg_cell_of(cells, order % BATCH_ROWS, cell), err);
    return status == PG_OK ? insert(side->database, row, err) : status;
}

static pg_status insert_or_render(void *context, uint32_t renders, pg_error *err)
{
    struct side *side = context;
    uint32_t first = side->batch * BATCH_ROWS, count = side->nodes.count;
    pg_status status = PG_OK;

    if (renders && first < count)
        pg_render_cells(&side->cells[side->batch % 2], side->parts, side->side, side->nodes.at + first,
                        PG_MIN(count - first, BATCH_ROWS));
    if (!renders && first)
        for (uint32_t order = first - BATCH_ROWS; order < PG_MIN(first, count) && status == PG_OK; order++)
            status = insert_node(side, order, err);
    return status;
}

static void list_in_post_order(pg_ids *out, const pg_comparison *comparison, pg_side side, uint32_t node)
{
    PG_EACH_CHILD (child, comparison->graph[side], node)
        if (!pg_is_filtered_out(comparison, side, *child))
            list_in_post_order(out, comparison, side, *child);
    PG_PUSH(*out, node);
}

/* The nodes that were matched by hand, and those that a manual change left without a partner. */
static bool *find_modified(const pg_edited *edited, const pg_comparison *unedited, pg_side side)
{
    bool *modified = pg_alloc(edited->comparison->standing[side].count, sizeof *modified);

    for (uint32_t node = 0; node < edited->comparison->standing[side].count; node++) {
        const pg_match *match = pg_match_of(edited->comparison, side, node);

        modified[node] =
            match ? match->rule == PG_RULE_MANUAL : unedited && pg_match_of(unedited, side, node);
    }
    return modified;
}

static pg_status write_side(struct side *side, pg_place place, pg_error *err)
{
    const struct database *database = side->database;
    const pg_graph_header *header = &side->graph->header;
    const pg_snippets *stacks = &side->parts->side[side->side].stacks;
    const char *source = side->side == PG_TARGET ? "NPU" : "Bench";
    char *graph_id = pg_format("%s_%u_%u", source, place.step, place.rank);
    char *data_dir = pg_join_path(pg_graph_string(side->graph, header->folder).at, "dump_tensor_data");
    pg_status status = PG_OK;

    bind_text(database->add_stack, GRAPH_ID, graph_id);
    for (uint32_t stack = 0; stack < stacks->ends.count && status == PG_OK; stack++) {
        sqlite3_bind_int64(database->add_stack, STACK, stack);
        status = bind_json(database, database->add_stack, STACK_INFO, pg_snippet(stacks, stack), err);
        status = status == PG_OK ? insert(database, database->add_stack, err) : status;
    }
    bind_text(database->add_node, SOURCE, source);
    sqlite3_bind_int64(database->add_node, STEP, place.step);
    sqlite3_bind_int64(database->add_node, RANK, place.rank);
    bind_text(database->add_node, GRAPH_ID, graph_id);
    bind_text(database->add_node, DATA_DIR, header->dump_data_dir ? data_dir : NULL);
    list_in_post_order(&side->nodes, side->parts->comparison, side->side, PG_ROOT);
    for (; status == PG_OK && side->batch * BATCH_ROWS < side->nodes.count + BATCH_ROWS; side->batch++)
        status = pg_parallel(2, insert_or_render, side, err);
    void *blocks[] = {graph_id,
                      data_dir,
                      side->nodes.at,
                      side->modified,
                      side->cells[0].text.at,
                      side->cells[0].ends.at,
                      side->cells[1].text.at,
                      side->cells[1].ends.at};
    for (size_t i = 0; i < PG_COUNT(blocks); i++)
        free(blocks[i]);
    return status;
}

static pg_status write_graph(struct database *database, const pg_result *result, uint32_t index,
                             pg_error *err)
{
    pg_comparison *unedited = NULL;
    pg_vis_parts parts = {0};
    pg_edited edited;
    pg_status status = pg_edited_load(&edited, result, index, err);

    if (status == PG_OK && json_array_size(edited.steps))
        status = pg_result_load(&unedited, result, index, err);
    if (status == PG_OK)
        pg_vis_parts_prepare(&parts, edited.comparison, true); /* msprobe 26 keeps whole stacks */
    for (pg_side side = 0; status == PG_OK && side < PG_SIDE_COUNT && edited.comparison->graph[side];
         side++) {
        const pg_graph *graph = edited.comparison->graph[side];

        database->is_comparison |= side == PG_GOLDEN;
        database->micro_steps = PG_MAX(database->micro_steps, graph->header.micro_steps);
        if (side == PG_TARGET && (index == 0 || graph->records.count))
            database->basis = graph->header.basis;
        status = write_side(
            &(struct side){database, &parts, side, graph, .modified = find_modified(&edited, unedited, side)},
            result->graphs.at[index].place, err);
    }
    pg_vis_parts_free(&parts);
    pg_comparison_free(unedited);
    pg_edited_free(&edited);
    return status;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* The distinct ranks or steps as a JSON list; free() it. */
static char *list_places(const pg_result *result, bool ranks)
{
    uint32_t *numbers = pg_alloc_ids(result->graphs.count);
    pg_text list = {0};

    for (uint32_t i = 0; i < result->graphs.count; i++)
        numbers[i] = ranks ? result->graphs.at[i].place.rank : result->graphs.at[i].place.step;
    qsort(numbers, result->graphs.count, sizeof *numbers, ascending);
    pg_json_array(&list, NULL);
    for (uint32_t i = 0; i < result->graphs.count; i++)
        if (i == 0 || numbers[i] != numbers[i - 1])
            pg_json_integer(&list, NULL, numbers[i]);
    pg_json_end_array(&list);
    pg_text_string(&list);
    free(numbers);
    return list.at;
}

static pg_status write_config(const struct database *database, const pg_result *result, pg_error *err)
{
    bool compares = database->is_comparison;
    sqlite3_stmt *row;
    pg_status status =
        check(database, sqlite3_prepare_v2(database->handle, add_config_sql, -1, &row, NULL), err);

    if (status != PG_OK)
        return status;
    bind_text(row, 1, compares ? "compare" : "build");
    bind_text(row, 2, compares ? pg_vis_task(database->basis) : "");
    bind_text(row, 3, compares ? pg_vis_tool_tip(database->basis) : NULL);
    sqlite3_bind_int64(row, 4, database->micro_steps);
    bind_text(row, 5, compares ? colors : "null");
    sqlite3_bind_text(row, 6, list_places(result, true), -1, free);
    sqlite3_bind_text(row, 7, list_places(result, false), -1, free);
    status = insert(database, row, err);
    sqlite3_finalize(row);
    return status;
}

static pg_status fill(const pg_draft *draft, const pg_result *result, pg_error *err)
{
    struct database database = {.path = draft->path, .is_comparison = !result->graphs.count};
    char *uri = pg_sqlite_uri(draft->draft_path, "?nolock=1"); /* some network file systems have no locks */
    int code = sqlite3_open_v2(uri, &database.handle,
                               SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);

    if (code == SQLITE_OK && (code = sqlite3_exec(database.handle, schema, NULL, NULL, NULL)) == SQLITE_OK &&
        (code = sqlite3_prepare_v2(database.handle, add_node_sql, -1, &database.add_node, NULL)) == SQLITE_OK)
        code = sqlite3_prepare_v2(database.handle, add_stack_sql, -1, &database.add_stack, NULL);
    pg_status status = check(&database, code, err);
    for (uint32_t i = 0; i < result->graphs.count && status == PG_OK; i++)
        status = write_graph(&database, result, i, err);
    if (status == PG_OK && (status = write_config(&database, result, err)) == PG_OK)
        status = check(&database, sqlite3_exec(database.handle, "COMMIT", NULL, NULL, NULL), err);
    sqlite3_finalize(database.add_node);
    sqlite3_finalize(database.add_stack);
    sqlite3_close(database.handle);
    free(uri);
    return status;
}

/* Makes way for a new file. An earlier one with matches made in the plugin moves to a folder of its own.
 * Of any other the journals must go, or SQLite would replay them into the new file and ruin it. */
static pg_status retire_earlier(const char *folder, const char *name, pg_error *err)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal", ""};
    char *earlier = pg_join_path(folder, name), *keep = pg_join_path(folder, "edited-XXXXXX");
    bool is_kept = pg_vis_db_is_edited(earlier);
    pg_status status = is_kept && !mkdtemp(keep) ? pg_fail_errno(err, "write in", folder) : PG_OK;

    for (size_t i = 0; i < PG_COUNT(suffixes) && status == PG_OK; i++) {
        char *from = pg_format("%s%s", earlier, suffixes[i]),
             *to = pg_format("%s/%s%s", keep, name, suffixes[i]);

        if (is_kept && pg_exists(from) && rename(from, to) != 0)
            status = pg_fail_errno(err, "move", from);
        else if (!is_kept && *suffixes[i])
            unlink(from);
        free(from);
        free(to);
    }
    free(earlier);
    free(keep);
    return status;
}

pg_status pg_vis_db_write(const pg_result *result, const pg_options *options, const char *folder,
                          pg_error *err)
{
    char *name = pg_format("%s%s%s.vis.db",
                           json_is_string(json_object_get(result->summary, "golden")) ? "compare" : "build",
                           options->vis_stamp ? "_" : "", options->vis_stamp ? options->vis_stamp : "");
    char *path = pg_join_path(folder, name);
    struct stat facts;
    pg_draft draft;
    pg_status status = pg_draft_open(&draft, path, err);

    if (status == PG_OK) {
        if (fstat(draft.fd, &facts) == 0) /* the plugin refuses a file that others may write */
            fchmod(draft.fd, facts.st_mode & 0755);
        if ((status = fill(&draft, result, err)) == PG_OK)
            status = retire_earlier(options->output ? options->output : folder, name, err);
        status = pg_draft_close(&draft, status, err);
    }
    free(name);
    free(path);
    return status;
}
