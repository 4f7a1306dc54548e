#include "server/catalogue.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sqlite3.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"

enum { APPLICATION_ID = 0x70677263, RESERVE_BYTES = 1 << 20, BUSY_MILLISECONDS = 5000 };

/* Entry i takes a catalogue from version i to i + 1. Never change one: add another, and a fixture for it. */
static const char *const migrations[] = {
    "CREATE TABLE comparisons (number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,"
    " state TEXT NOT NULL, request TEXT NOT NULL, created TEXT NOT NULL, started TEXT, finished TEXT,"
    " error TEXT, cancelled INTEGER NOT NULL DEFAULT 0, verdict TEXT, passed INTEGER, coverage REAL,"
    " worst_error REAL, suspects INTEGER, first_suspect TEXT, size INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX comparisons_by_state ON comparisons (state);"
    "CREATE TABLE labels (comparison INTEGER NOT NULL REFERENCES comparisons ON DELETE CASCADE,"
    " name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (comparison, name)) WITHOUT ROWID;"
    "CREATE INDEX labels_by_value ON labels (name, value);"
    "CREATE TABLE uploads (id TEXT PRIMARY KEY, name TEXT, top TEXT NOT NULL, files INTEGER NOT NULL,"
    " size INTEGER NOT NULL, created TEXT NOT NULL, used TEXT NOT NULL, awaited INTEGER NOT NULL);"
    "CREATE TABLE inputs (comparison INTEGER NOT NULL REFERENCES comparisons ON DELETE CASCADE,"
    " upload TEXT NOT NULL REFERENCES uploads, PRIMARY KEY (comparison, upload)) WITHOUT ROWID;"
    "CREATE INDEX inputs_by_upload ON inputs (upload);"
    "CREATE TABLE baselines (name TEXT PRIMARY KEY, upload TEXT REFERENCES uploads, path TEXT NOT NULL,"
    " updated TEXT NOT NULL);"
    "CREATE TABLE tokens (id TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, hash TEXT NOT NULL,"
    " created TEXT NOT NULL);",
};

/* The text that a search of the comparisons reads. It is made at each start and kept in memory. */
#define NOTE_WORDS(which) " REPLACE INTO words SELECT * FROM words_now WHERE comparison = " which "; END;"
// clang-format off
static const char words[] =
    "CREATE TEMP VIEW words_now AS SELECT number AS comparison, lower(printf('%s %s %s %s %s %s', id,"
    " first_suspect, json_extract(request, '$.target.path'), json_extract(request, '$.golden.path'),"
    " json_extract(request, '$.result.path'),"
    " (SELECT group_concat(value, ' ') FROM labels WHERE comparison = number))) FROM comparisons;"
    "CREATE TEMP TABLE words (comparison INTEGER PRIMARY KEY, text TEXT);"
    "INSERT INTO words SELECT * FROM words_now;"
    "CREATE TEMP TRIGGER added AFTER INSERT ON comparisons BEGIN" NOTE_WORDS("new.number")
    "CREATE TEMP TRIGGER labelled AFTER INSERT ON labels BEGIN" NOTE_WORDS("new.comparison")
    "CREATE TEMP TRIGGER judged AFTER UPDATE OF first_suspect ON comparisons BEGIN" NOTE_WORDS("new.number")
    "CREATE TEMP TRIGGER removed AFTER DELETE ON comparisons BEGIN"
    " DELETE FROM words WHERE comparison = old.number; END;";
// clang-format on

struct pg_catalogue {
    pthread_mutex_t lock;
    sqlite3 *handle;
    char *path;
    int reserve; /* gives way on a full disk, so that failures and deletions are recorded */
};

static bool check(pg_transaction *transaction, int code)
{
    if (transaction->status == PG_OK && code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE) {
        transaction->status = pg_fail(transaction->err, PG_IO_FAILED, "%s: %s", transaction->catalogue->path,
                                      sqlite3_errmsg(transaction->catalogue->handle));
        transaction->err->disk_full = code == SQLITE_FULL;
    }
    return transaction->status == PG_OK;
}

static void execute(pg_transaction *transaction, const char *sql)
{
    if (transaction->status == PG_OK)
        check(transaction, sqlite3_exec(transaction->catalogue->handle, sql, NULL, NULL, NULL));
}

static int bind_value(sqlite3_stmt *statement, int place, const json_t *value)
{
    switch (json_typeof(value)) {
    case JSON_NULL:
        return SQLITE_OK;
    case JSON_STRING:
        return sqlite3_bind_text(statement, place, json_string_value(value), -1, SQLITE_STATIC);
    case JSON_INTEGER:
        return sqlite3_bind_int64(statement, place, json_integer_value(value));
    case JSON_REAL:
        return sqlite3_bind_double(statement, place, json_real_value(value));
    case JSON_TRUE:
    case JSON_FALSE:
        return sqlite3_bind_int(statement, place, json_is_true(value));
    default:
        return sqlite3_bind_text(statement, place, json_dumps(value, JSON_COMPACT), -1, free);
    }
}

static json_t *column_value(sqlite3_stmt *statement, int column, bool is_json)
{
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT: {
        double number = sqlite3_column_double(statement, column);

        return isfinite(number) ? json_real(number) : json_string("inf");
    }
    case SQLITE_TEXT: {
        const char *text = (const char *)sqlite3_column_text(statement, column);

        return is_json ? json_loads(text, JSON_DECODE_ANY, NULL) : json_string(text);
    }
    default:
        return json_null();
    }
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();

    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *name = sqlite3_column_name(statement, column);
        size_t size = strcspn(name, ":");

        json_object_setn_new(row, name, size, column_value(statement, column, name[size] == ':'));
    }
    return row;
}

json_t *pg_sql(pg_transaction *transaction, const char *sql, const char *parameters, ...)
{
    json_t *rows = json_array(), *value;
    sqlite3_stmt *statement = NULL;
    va_list arguments;
    size_t index;

    va_start(arguments, parameters);
    json_t *values = json_vpack_ex(NULL, 0, parameters, arguments);
    va_end(arguments);
    if (!values && transaction->status == PG_OK)
        transaction->status = pg_fail(transaction->err, PG_BAD_INPUT, "the request is not in UTF-8");
    if (transaction->status == PG_OK &&
        check(transaction, sqlite3_prepare_v2(transaction->catalogue->handle, sql, -1, &statement, NULL))) {
        json_array_foreach (values, index, value)
            check(transaction, bind_value(statement, (int)index + 1, value));
        for (int code; transaction->status == PG_OK && check(transaction, code = sqlite3_step(statement)) &&
                       code == SQLITE_ROW;)
            json_array_append_new(rows, read_row(statement));
    }
    sqlite3_finalize(statement);
    json_decref(values);
    json_array_append_new(transaction->answers, rows);
    return rows;
}

pg_transaction pg_begin_reading(pg_catalogue *catalogue, pg_error *err)
{
    pthread_mutex_lock(&catalogue->lock);
    return (pg_transaction){catalogue, err, PG_OK, json_array()};
}

static void adjust_reserve(const pg_catalogue *catalogue)
{
    struct statvfs disk;
    off_t held = lseek(catalogue->reserve, 0, SEEK_END);

    if (fstatvfs(catalogue->reserve, &disk) != 0)
        return;
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (room < RESERVE_BYTES / 8 && held > 0)
        (void)!ftruncate(catalogue->reserve, PG_MAX(held - RESERVE_BYTES / 8, 0));
    else if (room > (uint64_t)2 * RESERVE_BYTES && held < RESERVE_BYTES)
        posix_fallocate(catalogue->reserve, 0, RESERVE_BYTES);
}

pg_transaction pg_begin_writing(pg_catalogue *catalogue, pg_error *err)
{
    pg_transaction transaction = pg_begin_reading(catalogue, err);

    adjust_reserve(catalogue);
    execute(&transaction, "BEGIN IMMEDIATE");
    return transaction;
}

pg_status pg_end_transaction(pg_transaction *transaction)
{
    sqlite3 *handle = transaction->catalogue->handle;

    if (!sqlite3_get_autocommit(handle))
        execute(transaction, "COMMIT");
    if (!sqlite3_get_autocommit(handle))
        sqlite3_exec(handle, "ROLLBACK", NULL, NULL, NULL);
    json_decref(transaction->answers);
    pthread_mutex_unlock(&transaction->catalogue->lock);
    return transaction->status;
}

static json_int_t number_from(pg_transaction *transaction, const char *sql)
{
    return json_integer_value(json_object_iter_value(json_object_iter(pg_sql_row(transaction, sql, "[]"))));
}

static void migrate(pg_transaction *transaction)
{
    const char *path = transaction->catalogue->path;
    json_int_t version = number_from(transaction, "PRAGMA user_version");

    if (number_from(transaction, "PRAGMA application_id") != APPLICATION_ID &&
        number_from(transaction, "SELECT count(*) FROM sqlite_master"))
        transaction->status = pg_fail(transaction->err, PG_BAD_INPUT,
                                      "%s is not precigraph's; choose another folder for --data", path);
    else if (version < 0 || version > (json_int_t)PG_COUNT(migrations))
        transaction->status = pg_fail(transaction->err, PG_BAD_INPUT,
                                      "%s was written by a newer precigraph; upgrade to open it", path);
    /* A short log is reused from its start, so most commits need no new space. */
    execute(transaction, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                         "PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 100");
    for (; transaction->status == PG_OK && version < (json_int_t)PG_COUNT(migrations); version++) {
        char *sql = pg_format("BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                              migrations[version], APPLICATION_ID, (int)version + 1);

        execute(transaction, sql);
        free(sql);
    }
}

pg_status pg_catalogue_open(pg_catalogue **out, const char *folder, pg_error *err)
{
    pg_catalogue *catalogue = pg_alloc(1, sizeof *catalogue);
    char *reserve = pg_join_path(folder, "reserve");

    pthread_mutex_init(&catalogue->lock, NULL);
    catalogue->path = pg_join_path(folder, "catalogue.db");
    catalogue->reserve = open(reserve, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    free(reserve);
    adjust_reserve(catalogue);
    pg_transaction transaction = pg_begin_reading(catalogue, err);
    if (check(&transaction, sqlite3_open(catalogue->path, &catalogue->handle))) {
        sqlite3_busy_timeout(catalogue->handle, BUSY_MILLISECONDS);
        migrate(&transaction);
        execute(&transaction, words);
    }
    pg_status status = pg_end_transaction(&transaction);
    *out = status == PG_OK ? catalogue : NULL;
    if (status != PG_OK)
        pg_catalogue_close(catalogue);
    return status;
}

void pg_catalogue_close(pg_catalogue *catalogue)
{
    if (!catalogue)
        return;
    sqlite3_close(catalogue->handle);
    if (catalogue->reserve >= 0)
        close(catalogue->reserve);
    pthread_mutex_destroy(&catalogue->lock);
    free(catalogue->path);
    free(catalogue);
}
