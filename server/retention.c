/* Removing comparisons and uploads, when asked to or when they are too old or too many. */
#include <stdio.h>

#include "base/files.h"
#include "report/gate.h"
#include "server/queue.h"

#define AN_HOUR_AGO PG_SQL_TIME("'now', '-1 hour'")
#define UNUSED_UPLOAD                                                                                        \
    "NOT EXISTS (SELECT 1 FROM inputs WHERE upload = uploads.id) AND "                                       \
    "NOT EXISTS (SELECT 1 FROM baselines WHERE upload = uploads.id)"

/* Ends the transaction that has deleted the folder's row, and then the lock. */
static pg_status unshelve(pg_service *service, pg_transaction *transaction, const char *shelf, const char *id)
{
    char *doomed = NULL;

    if (pg_end_transaction(transaction) == PG_OK) {
        char *path = pg_join_path(shelf, id);

        pg_library_remove(service->library, id);
        pg_forget_exports(service->exports, id);
        /* Removing is slow, so it is done outside the lock; on a full disk even a new name may not fit. */
        if (rename(path, doomed = pg_join_path(service->scratch, id)) != 0)
            pg_remove_tree(path);
        free(path);
    }
    pthread_mutex_unlock(&service->shelving);
    pg_drop_scratch(doomed);
    return transaction->status;
}

pg_status pg_remove_comparison(pg_service *service, const char *id, pg_error *err)
{
    pthread_mutex_lock(&service->shelving);
    pg_transaction transaction = pg_begin_writing(service->catalogue, err);
    if (!pg_sql_row(&transaction, "DELETE FROM comparisons WHERE id = ? RETURNING id", "[s]", id) &&
        transaction.status == PG_OK)
        transaction.status = pg_fail(err, PG_NOT_FOUND, "there is no comparison '%s'", id);
    if (unshelve(service, &transaction, service->results, id) == PG_OK)
        pg_queue_abandon(service->queue, id);
    return transaction.status;
}

pg_status pg_remove_upload(pg_service *service, const char *id, pg_error *err)
{
    pthread_mutex_lock(&service->shelving);
    pg_transaction transaction = pg_begin_writing(service->catalogue, err);
    json_t *row =
        pg_sql_row(&transaction, "SELECT " UNUSED_UPLOAD " AS unused FROM uploads WHERE id = ?", "[s]", id);
    if (transaction.status == PG_OK && !row)
        transaction.status = pg_fail(err, PG_NOT_FOUND, "there is no upload '%s'", id);
    else if (row && !pg_count_in(row, "unused"))
        transaction.status =
            pg_fail(err, PG_CANCELLED, "a comparison or a baseline uses upload %s; delete that first", id);
    pg_sql(&transaction, "DELETE FROM uploads WHERE id = ?", "[s]", id);
    return unshelve(service, &transaction, service->uploads, id);
}

/* The oldest thing that may go, if it is too old or the whole too large. The latest finished comparison
 * always stays, and an upload waits an hour for the request that will use it. */
static json_t *next_to_go(pg_service *service, pg_error *err)
{
    pg_transaction transaction = pg_begin_reading(service->catalogue, err);
    json_t *row = json_incref(pg_sql_row(
        &transaction,
        "SELECT * FROM (SELECT 'comparison' AS kind, id, finished AS time FROM comparisons WHERE finished <"
        "  (SELECT max(finished) FROM comparisons WHERE state = 'done') OR (state = 'failed' AND finished <"
        "  " AN_HOUR_AGO ") UNION ALL SELECT 'upload', id, used FROM uploads WHERE " UNUSED_UPLOAD
        "  AND (NOT awaited OR used < " AN_HOUR_AGO "))"
        " WHERE (?1 AND julianday(time) < julianday('now') - ?1) OR"
        "  (?2 AND (SELECT total(size) FROM comparisons) + (SELECT total(size) FROM uploads) > ?2)"
        " ORDER BY time LIMIT 1",
        "[II]", (json_int_t)service->settings.keep_days, (json_int_t)service->settings.keep_size));

    pg_end_transaction(&transaction);
    return row;
}

void pg_apply_retention(pg_service *service)
{
    pg_status status = PG_OK;
    pg_error err;

    if (!service->settings.keep_days && !service->settings.keep_size)
        return;
    for (json_t *row; status == PG_OK && !service->draining && (row = next_to_go(service, &err));) {
        const char *kind = pg_text_in(row, "kind"), *id = pg_text_in(row, "id");

        status = (*kind == 'u' ? pg_remove_upload : pg_remove_comparison)(service, id, &err);
        pg_log("retention: %s %s: %s", kind, id, status == PG_OK ? "removed" : err.message);
        json_decref(row);
    }
}
