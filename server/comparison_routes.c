/* The routes that start, list, follow and end comparisons. */
#include "base/json_write.h"
#include "report/gate.h"
#include "server/choice.h"
#include "server/order.h"
#include "server/queue.h"
#include "server/routes.h"

enum { LONGEST_WAIT = 60, LONGEST_LABEL_NAME = 64, LONGEST_LABEL_VALUE = 256 };

#define COLUMNS                                                                                              \
    PG_POINT_COLUMNS ", state, started, finished, request AS 'request:json', error, size, NULL AS summary,"  \
                     " iif(cancelled, 'true', 'false') AS 'cancelled:json'"

/* `view` has no catalogue: its one comparison is the result itself. */
static void write_viewed(pg_text *out, pg_served *served)
{
    pg_json_object(out, NULL);
    pg_json_string(out, "id", pg_served_id(served));
    pg_json_string(out, "state", "done");
    pg_served_write_summary(out, served);
    pg_json_end_object(out);
}

static bool list_viewed(pg_request *request, pg_paging paging)
{
    request->served = pg_library_find(request->library, pg_view_of(PG_VIEWED_ID));
    pg_begin_page(&request->reply.body, NULL, request->served != NULL, paging.offset);
    if (pg_page_span(paging, request->served != NULL).count)
        write_viewed(&request->reply.body, request->served);
    pg_end_page(&request->reply.body);
    return true;
}

static bool has_state(const json_t *row, const char *state)
{
    return strcmp(pg_text_in(row, "state"), state) == 0;
}

static void add_progress(const pg_request *request, json_t *row)
{
    json_object_set_new(row, "progress",
                        has_state(row, "running")
                            ? pg_queue_progress(request->service->queue, pg_text_in(row, "id"))
                            : json_null());
}

bool pg_list_comparisons(pg_request *request)
{
    pg_paging paging;
    json_t *row;
    size_t index;

    if (!pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    if (!request->service)
        return list_viewed(request, paging);
    if (!pg_choice_parameters(request))
        return false;
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    json_t *count = json_incref(pg_count_chosen(&transaction, request, "true"));
    json_t *rows = json_incref(pg_list_chosen(&transaction, request, COLUMNS, "true", paging, "number DESC"));
    pg_end_transaction(&transaction);
    json_array_foreach (rows, index, row)
        add_progress(request, row);
    pg_write_page(&request->reply.body, count, paging.offset, rows);
    json_decref(count);
    json_decref(rows);
    return pg_succeeds(request, transaction.status);
}

static json_t *read_comparison(pg_request *request, const char *id)
{
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    json_t *row =
        json_incref(pg_sql_row(&transaction, "SELECT " COLUMNS " FROM comparisons WHERE id = ?", "[s]", id));

    if (pg_succeeds(request, pg_end_transaction(&transaction)) && !row)
        pg_refuse(request, MHD_HTTP_NOT_FOUND, "there is no comparison '%s'", id);
    return row;
}

static bool send_comparison(pg_request *request, const char *id, uint32_t seconds)
{
    struct timespec deadline = pg_seconds_from_now(PG_MIN(seconds, LONGEST_WAIT));
    pg_queue *queue = request->service->queue;
    pg_text *out = &request->reply.body;
    json_t *row = NULL;
    uint64_t seen;

    do {
        json_decref(row);
        seen = pg_queue_changes(queue);
        if (!(row = read_comparison(request, id)))
            return false;
    } while (seconds && !has_state(row, "done") && !has_state(row, "failed") &&
             pg_queue_wait(queue, seen, deadline));
    bool is_done = has_state(row, "done");
    add_progress(request, row);
    if (is_done)
        json_object_del(row, "summary");
    pg_write_json(out, row);
    json_decref(row);
    if (!is_done)
        return true;
    if (!pg_succeeds(request, pg_service_result(&request->served, request->service, id, &request->err)))
        return false;
    out->size--; /* opens the object again */
    pg_served_write_summary(out, request->served);
    pg_json_end_object(out);
    return true;
}

bool pg_show_comparison(pg_request *request)
{
    uint32_t seconds = 0;

    if (request->service)
        return pg_count_parameter(&seconds, request, "wait") &&
               send_comparison(request, request->id, seconds);
    if (!pg_use_result(request))
        return false;
    write_viewed(&request->reply.body, request->served);
    return true;
}

static bool check_labels(pg_request *request, json_t *labels)
{
    const char *name;
    json_t *value;

    if (labels && (!json_is_object(labels) || json_object_size(labels) > PG_MOST_LABELS))
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "labels is an object of up to %d strings",
                         PG_MOST_LABELS);
    json_object_foreach (labels, name, value) {
        if (!pg_is_plain_name(pg_view_of(name)) || strlen(name) > LONGEST_LABEL_NAME)
            return pg_refuse(request, MHD_HTTP_BAD_REQUEST,
                             "a label's name is up to %d letters, digits, '.', '_' and '-', not '%s'",
                             LONGEST_LABEL_NAME, name);
        if (!json_is_integer(value) &&
            (!json_is_string(value) || json_string_length(value) > LONGEST_LABEL_VALUE))
            return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "the label %s must be a string of up to %d bytes",
                             name, LONGEST_LABEL_VALUE);
    }
    return true;
}

bool pg_add_comparison(pg_request *request)
{
    pg_service *service = request->service;
    pg_hex id = pg_random_hex(PG_ID_BYTES);

    if (!pg_check_open(request) || !pg_parse_body(request) ||
        !check_labels(request, json_object_get(request->json, "labels")))
        return false;
    pg_transaction transaction = pg_begin_writing(service->catalogue, &request->err);
    json_t *uploads = json_array(), *order = pg_pin_order(&transaction, service, request->json, uploads);
    json_t *count = pg_sql_row(
        &transaction, "SELECT count(*) AS total FROM comparisons WHERE state IN ('queued', 'running')", "[]");
    if (pg_count_in(count, "total") >= service->settings.queue + service->settings.jobs)
        transaction.status =
            pg_fail(&request->err, PG_CANCELLED, "the queue is full, with %u waiting; try again",
                    service->settings.queue);
    json_int_t number =
        pg_count_in(pg_sql_row(&transaction,
                               "INSERT INTO comparisons (id, state, request, created) VALUES (?, "
                               "'queued', ?, " PG_SQL_NOW ") RETURNING number",
                               "[sO?]", id.text, order),
                    "number");
    pg_sql(&transaction, "INSERT INTO labels SELECT ?, key, value FROM json_each(?)", "[IO?]", number,
           json_object_get(request->json, "labels"));
    pg_sql(&transaction, "INSERT INTO inputs SELECT DISTINCT ?, value FROM json_each(?)", "[IO]", number,
           uploads);
    json_decref(uploads);
    json_decref(order);
    if (pg_end_transaction(&transaction) == PG_CANCELLED)
        return pg_report_problem(request, MHD_HTTP_SERVICE_UNAVAILABLE);
    if (!pg_accepts_body(request, transaction.status))
        return false;
    pg_queue_wake(service->queue);
    request->reply.status = MHD_HTTP_ACCEPTED;
    request->reply.location =
        pg_format("comparisons/%s", id.text); /* relative, for proxies that add a prefix */
    return send_comparison(request, id.text, 0);
}

bool pg_cancel_comparison(pg_request *request)
{
    pg_transaction transaction = pg_begin_writing(request->service->catalogue, &request->err);

    pg_sql(&transaction,
           "UPDATE comparisons SET state = 'failed', cancelled = 1, error = 'it was cancelled', finished "
           "= " PG_SQL_NOW " WHERE id = ? AND state IN ('queued', 'running')",
           "[s]", request->id);
    if (pg_sql_row(&transaction, "SELECT id FROM comparisons WHERE id = ? AND NOT cancelled", "[s]",
                   request->id))
        transaction.status =
            pg_fail(&request->err, PG_CANCELLED, "comparison %s has already ended", request->id);
    if (!pg_succeeds(request, pg_end_transaction(&transaction)))
        return false;
    pg_queue_abandon(request->service->queue, request->id);
    return send_comparison(request, request->id, 0);
}

bool pg_delete_comparison(pg_request *request)
{
    return pg_send_nothing(request, pg_remove_comparison(request->service, request->id, &request->err));
}
