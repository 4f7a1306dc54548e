/* What the service's handlers have in common. */
#include "base/json_write.h"
#include "report/gate.h"
#include "server/child.h"
#include "server/queue.h"
#include "server/routes.h"

void pg_write_json(pg_text *out, const json_t *value)
{
    pg_add_json(out, value ? value : json_null(), JSON_COMPACT | JSON_ENCODE_ANY);
}

void pg_write_page(pg_text *out, const json_t *count_row, uint32_t offset, json_t *rows)
{
    json_t *page = json_pack("{sI sI sO}", "total", pg_count_in(count_row, "total"), "offset",
                             (json_int_t)offset, "items", rows);

    pg_write_json(out, page);
    json_decref(page);
}

bool pg_parse_body(pg_request *request)
{
    pg_view body = pg_text_view(&request->body);
    size_t mark = pg_view_starts(body, "\xEF\xBB\xBF") ? 3 : 0; /* PowerShell writes one */
    json_error_t problem;

    if (!(request->json = json_loadb(body.at + mark, body.size - mark, JSON_REJECT_DUPLICATES, &problem)))
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "the body is not JSON: %s at byte %d", problem.text,
                         problem.position);
    return json_is_object(request->json) ||
           pg_refuse(request, MHD_HTTP_BAD_REQUEST, "the body must be an object");
}

bool pg_accepts_body(pg_request *request, pg_status status)
{
    return status == PG_NOT_FOUND ? pg_report_problem(request, 422) : pg_succeeds(request, status);
}

bool pg_send_nothing(pg_request *request, pg_status status)
{
    request->reply.status = MHD_HTTP_NO_CONTENT;
    request->reply.type = NULL;
    return pg_succeeds(request, status);
}

bool pg_send_row(pg_request *request, const char *what, const char *sql)
{
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    json_t *row = pg_sql_row(&transaction, sql, "[s]", request->name);

    pg_write_json(&request->reply.body, row);
    if (!row && transaction.status == PG_OK)
        transaction.status = pg_fail(&request->err, PG_NOT_FOUND, "there is no %s '%s'", what, request->name);
    return pg_succeeds(request, pg_end_transaction(&transaction));
}

bool pg_send_page(pg_request *request, const char *columns, const char *table, const char *order)
{
    pg_paging paging;

    if (!pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    char *count = pg_format("SELECT count(*) AS total FROM %s", table),
         *rows = pg_format("SELECT %s FROM %s ORDER BY %s LIMIT %u OFFSET %u", columns, table, order,
                           paging.limit, paging.offset);
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    pg_write_page(&request->reply.body, pg_sql_row(&transaction, count, "[]"), paging.offset,
                  pg_sql(&transaction, rows, "[]"));
    free(count);
    free(rows);
    return pg_succeeds(request, pg_end_transaction(&transaction));
}

bool pg_check_open(pg_request *request)
{
    return !request->service || !request->service->draining ||
           pg_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                     "the server is stopping; try again when it is back");
}

bool pg_begin_transfer(pg_request *request)
{
    if (!pg_check_open(request))
        return false;
    if (!(request->transfers = ++request->service->transfers <= PG_MOST_TRANSFERS))
        request->service->transfers--;
    return request->transfers ||
           pg_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, "%d uploads and exports are under way; try again",
                     PG_MOST_TRANSFERS);
}

static bool until_stopped(void *queue, json_t *progress)
{
    (void)progress;
    return !pg_queue_is_stopped(queue);
}

bool pg_ask_child(json_t **answer, pg_request *request, json_t *task, const char *scratch)
{
    pg_status status = pg_run_child(answer, request->service, task, scratch,
                                    (pg_overseer){until_stopped, request->service->queue}, &request->err);

    return (status != PG_CANCELLED || pg_check_open(request)) && pg_succeeds(request, status);
}
