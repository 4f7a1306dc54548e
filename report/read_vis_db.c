/* A .vis.db. It is the user's file and may come from anyone: nothing is written to it or beside it, and
 * nothing in its schema is run. */
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "report/shown.h"
#include "report/vis_db.h"

enum { NAME, TYPE, IS_ROOT, MICRO_STEP, MODIFIED, STACK_ID, CHILDREN, LINK, INPUTS, OUTPUTS };
static const char nodes_sql[] =
    "SELECT node_name, node_type, coalesce(up_node, '') = '', micro_step_id, modified, stack_id, sub_nodes,"
    " matched_node_link, input_data, output_data FROM tb_nodes"
    " WHERE step = ? AND rank = ? AND data_source = ? ORDER BY node_order";

enum { STEPS_A_BYTE = 16, STEPS_A_CALL = 1000, LONGEST_DEFAULT = 100 };

struct database {
    const char *path;
    sqlite3 *handle;
    pg_status status; /* the first failure sticks */
    pg_error *err;
    uint64_t steps_left; /* of SQLite's */
};

static bool check(struct database *database, int code)
{
    if (code == SQLITE_NOMEM)
        pg_out_of_memory();
    if (database->status == PG_OK && code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        database->status = pg_fail(
            database->err, PG_BAD_INPUT,
            "%s: %s; copy the file again, or name a .vis.db that msprobe or precigraph wrote", database->path,
            code == SQLITE_INTERRUPT ? "reading it takes far more work than its size explains"
                                     : sqlite3_errmsg(database->handle));
    return database->status == PG_OK;
}

static sqlite3_stmt *prepare(struct database *database, const char *sql)
{
    sqlite3_stmt *statement = NULL;

    if (database->status == PG_OK)
        check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    return statement;
}

/* Pages that point to one page many times make a small table endless. */
static int is_overspent(void *context)
{
    struct database *database = context;

    database->steps_left -= PG_MIN(database->steps_left, STEPS_A_CALL);
    return !database->steps_left;
}

static bool next_row(struct database *database, sqlite3_stmt *statement)
{
    if (database->status != PG_OK)
        return false;
    sqlite3_progress_handler(database->handle, STEPS_A_CALL, is_overspent, database);
    int code = sqlite3_step(statement);
    sqlite3_progress_handler(database->handle, 0, NULL, NULL);
    return check(database, code) && code == SQLITE_ROW;
}

static pg_view column(sqlite3_stmt *row, int index)
{
    const char *text = (const char *)sqlite3_column_text(row, index);

    return text ? (pg_view){text, (size_t)sqlite3_column_bytes(row, index)} : pg_view_of("");
}

/* A generated column runs an expression for each row, and a default is read again for each. */
static void refuse_computed_columns(struct database *database, const char *pragma)
{
    enum { COLUMN_NAME = 1, DEFAULT = 4, HIDDEN = 6 };
    sqlite3_stmt *row = prepare(database, pragma);

    while (next_row(database, row))
        if (sqlite3_column_int(row, HIDDEN) || column(row, DEFAULT).size > LONGEST_DEFAULT)
            database->status = pg_fail(database->err, PG_BAD_INPUT,
                                       "%s computes its column %.40s instead of storing it; name a .vis.db "
                                       "that msprobe or precigraph wrote",
                                       database->path, column(row, COLUMN_NAME).at);
    sqlite3_finalize(row);
}

/* The plugin's latest edits may still be in its write-ahead log. An exclusive connection without locks reads
 * that with no -shm file, and an immutable one does not create the log. */
static struct database open_database(const char *path, pg_error *err)
{
    struct database database = {path, .err = err};
    char *real = realpath(path, NULL), *log = pg_format("%s-wal", real ? real : path);
    struct stat facts;
    bool has_log = lstat(log, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
    char *uri = pg_sqlite_uri(path, has_log ? "?vfs=unix-none" : "?immutable=1");
    uint64_t size = 0;
    int fd;

    if ((database.status = pg_open_file(&fd, &size, path, err)) == PG_OK)
        close(fd);
    if (database.status == PG_OK &&
        check(&database,
              sqlite3_open_v2(uri, &database.handle,
                              SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL))) {
        sqlite3_db_config(database.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        sqlite3_db_config(database.handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(database.handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_drop_modules(database.handle, NULL);
        check(&database, sqlite3_exec(database.handle, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL));
    }
    database.steps_left = STEPS_A_BYTE * (size + (has_log ? (uint64_t)facts.st_size : 0));
    refuse_computed_columns(&database, "PRAGMA table_xinfo(tb_nodes)");
    refuse_computed_columns(&database, "PRAGMA table_xinfo(tb_stack)");
    refuse_computed_columns(&database, "PRAGMA table_xinfo(tb_config)");
    free(real);
    free(log);
    free(uri);
    return database;
}

static bool read_config(struct database *database, pg_basis *basis)
{
    sqlite3_stmt *row = prepare(database, "SELECT graph_type = 'compare', task FROM tb_config");
    bool is_comparison = false;

    if (next_row(database, row)) {
        is_comparison = sqlite3_column_int(row, 0);
        *basis = pg_basis_of_task(column(row, 1));
    } else if (database->status == PG_OK) {
        database->status =
            pg_fail(database->err, PG_BAD_INPUT,
                    "%s has no row in tb_config; the job that wrote it did not finish", database->path);
    }
    sqlite3_finalize(row);
    return is_comparison;
}

pg_status pg_list_vis_db(pg_places *places, bool *is_comparison, const char *path, pg_error *err)
{
    struct database database = open_database(path, err);
    pg_basis basis;

    *is_comparison = read_config(&database, &basis);
    /* tb_config's lists are only those of the first graph written. */
    sqlite3_stmt *row = prepare(&database, "SELECT DISTINCT step, rank FROM tb_nodes ORDER BY step, rank");
    while (next_row(&database, row)) {
        uint64_t step = (uint64_t)sqlite3_column_int64(row, 0), rank = (uint64_t)sqlite3_column_int64(row, 1);

        if (step >= PG_NONE || rank >= PG_NONE || sqlite3_column_type(row, 0) != SQLITE_INTEGER ||
            sqlite3_column_type(row, 1) != SQLITE_INTEGER)
            database.status = pg_fail(err, PG_BAD_INPUT,
                                      "%s has a node at step '%.20s' and rank '%.20s'; the file is damaged",
                                      path, column(row, 0).at, column(row, 1).at);
        PG_PUSH(*places, {(uint32_t)step, (uint32_t)rank});
    }
    sqlite3_finalize(row);
    sqlite3_close(database.handle);
    if (database.status == PG_OK && !places->count)
        return pg_fail(err, PG_BAD_INPUT, "%s has no nodes; the job that wrote it did not finish", path);
    return database.status;
}

bool pg_vis_db_is_edited(const char *path)
{
    enum {
        WRITE_VERSION = 18,
        WAL = 2
    }; /* in SQLite's header; the plugin turns the log on, and we never do */
    char version = 0;
    pg_error ignored;
    uint64_t size;
    int fd;

    if (pg_open_file(&fd, &size, path, &ignored) != PG_OK)
        return false;
    pg_read_at(fd, &version, 1, WRITE_VERSION);
    close(fd);
    if (version != WAL)
        return false;
    struct database database = open_database(path, &ignored);
    sqlite3_stmt *row = prepare(&database, "SELECT 1 FROM tb_nodes WHERE modified = 1");
    bool is_edited = next_row(&database, row);
    sqlite3_finalize(row);
    sqlite3_close(database.handle);
    return is_edited;
}

/* One side of one graph while it is read. */
struct rows {
    struct database database;
    pg_shown *shown;
    pg_reader reader; /* of one cell after another */
    pg_text place;    /* of the cell, for messages */
    sqlite3_stmt *stack_query;
    pg_pool stack_ids;
    pg_ids stacks; /* by id */
};

static bool open_cell(struct rows *rows, sqlite3_stmt *row, int index)
{
    pg_view json = column(row, index);

    pg_reader_restart(&rows->reader, json);
    return json.size > 0;
}

static uint32_t read_stack(struct rows *rows, pg_view id)
{
    uint32_t index = pg_pool_intern(&rows->stack_ids, (pg_view){id.at, PG_MIN(id.size, PG_MAX_NAME)});

    if (index == rows->stacks.count) {
        sqlite3_bind_text(rows->stack_query, 1, id.at, (int)id.size, SQLITE_STATIC);
        bool found = next_row(&rows->database, rows->stack_query) && open_cell(rows, rows->stack_query, 0);
        PG_PUSH(rows->stacks,
                found ? pg_read_stack(&rows->shown->builder, &rows->reader, &rows->shown->stacks) : 0);
        pg_reader_restart(&rows->reader, pg_view_of(""));
        sqlite3_reset(rows->stack_query);
    }
    return rows->stacks.at[index];
}

static bool is_utf8(pg_view text)
{
    for (size_t length = 1; text.size && length; text = (pg_view){text.at + length, text.size - length})
        length = pg_utf8_length(text);
    return !text.size;
}

static void read_row(struct rows *rows, sqlite3_stmt *row)
{
    pg_shown *shown = rows->shown;
    pg_reader *reader = &rows->reader;
    pg_view name = pg_view_of(column(row, NAME).at);
    bool is_text = is_utf8(name);
    uint64_t micro_step = (uint64_t)sqlite3_column_int64(row, MICRO_STEP);

    rows->place.size = 0;
    pg_text_printf(&rows->place, "%s, in the row of %.200s", rows->database.path,
                   is_text ? name.at : "a node");
    reader->path = pg_text_string(&rows->place);
    if (!is_text)
        pg_reader_fail(reader, PG_BAD_INPUT, "the name is not UTF-8; %s", reader->remedy);
    uint32_t id = pg_shown_describe(shown, reader, name);
    pg_entry *entry = &shown->entries.at[id];
    entry->is_collection = pg_view_is(column(row, TYPE), "9");
    entry->micro_step = micro_step < PG_MAX_MICRO_STEPS ? (uint32_t)micro_step : PG_NONE;
    entry->rule = sqlite3_column_int(row, MODIFIED) ? PG_RULE_MANUAL : PG_RULE_STORED;
    entry->stack = read_stack(rows, column(row, STACK_ID));
    shown->root = sqlite3_column_int(row, IS_ROOT) ? id : shown->root;
    if (open_cell(rows, row, CHILDREN))
        pg_shown_read_children(shown, reader, id);
    if (open_cell(rows, row, LINK))
        pg_shown_read_link(shown, reader, id);
    for (int index = INPUTS; index <= OUTPUTS; index++)
        if (open_cell(rows, row, index))
            pg_shown_read_slots(shown, reader, id, index == OUTPUTS);
    pg_reader_restart(reader, pg_view_of(""));
}

struct request {
    pg_shown_pair *pair;
    const char *path;
    pg_place place;
};

static pg_status read_side(void *context, uint32_t side, pg_error *err)
{
    const struct request *request = context;
    const char *source = side == PG_TARGET ? "NPU" : "Bench";
    struct rows rows = {open_database(request->path, err),
                        request->pair->side[side] = pg_shown_new(request->path)};
    sqlite3_stmt *row = prepare(&rows.database, nodes_sql);

    rows.stack_query = prepare(&rows.database, "SELECT stack_info FROM tb_stack WHERE id = ?");
    pg_reader_open_text(&rows.reader, request->path, err);
    if (rows.database.status == PG_OK) {
        sqlite3_bind_int64(row, 1, request->place.step);
        sqlite3_bind_int64(row, 2, request->place.rank);
        sqlite3_bind_text(row, 3, source, -1, SQLITE_STATIC);
    }
    while (rows.reader.status == PG_OK && next_row(&rows.database, row))
        read_row(&rows, row);
    pg_status status = pg_reader_close(&rows.reader);
    status = status == PG_OK ? rows.database.status : status;
    if (status == PG_OK && rows.shown->root == PG_NONE)
        status = pg_fail(err, PG_BAD_INPUT,
                         "%s has no %s graph for step %u rank %u; the job that wrote it did not finish",
                         request->path, source, request->place.step, request->place.rank);
    sqlite3_finalize(row);
    sqlite3_finalize(rows.stack_query);
    sqlite3_close(rows.database.handle);
    pg_pool_free(&rows.stack_ids);
    free(rows.stacks.at);
    free(rows.place.at);
    return status;
}

pg_status pg_read_vis_db(pg_shown_pair *out, const char *path, pg_place place, pg_error *err)
{
    struct database database = open_database(path, err);

    *out = (pg_shown_pair){0};
    bool is_comparison = read_config(&database, &out->basis);
    sqlite3_close(database.handle);
    if (database.status != PG_OK)
        return database.status;
    return pg_parallel(is_comparison ? PG_SIDE_COUNT : 1, read_side, &(struct request){out, path, place},
                       err);
}
