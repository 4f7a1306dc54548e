/* One request to a service that holds one result: "METHOD PATH?QUERY", Host, Origin, Authorization and the
 * body. There is no socket, and no job is started. Each reply must be JSON if it says so, and none a 500. */
#include "base/files.h"
#include "report/job.h"
#include "server/queue.h"
#include "server/routes.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

static const char *const header_names[] = {"Host", "Origin", "Authorization"};
static char *headers[PG_COUNT(header_names)], *query;
static pg_server_settings settings;

/* These two stand in for libmicrohttpd's. */
const char *MHD_lookup_connection_value(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                                        const char *key)
{
    (void)connection, (void)kind;
    for (size_t i = 0; i < PG_COUNT(headers); i++)
        if (strcmp(key, header_names[i]) == 0 && *headers[i])
            return headers[i];
    return NULL;
}

int MHD_get_connection_values(struct MHD_Connection *connection, enum MHD_ValueKind kind,
                              MHD_KeyValueIterator iterator, void *iterator_cls)
{
    (void)connection;
    for (char *value; (value = strsep(&query, "&"));) {
        const char *name = strsep(&value, "=");

        if (iterator(iterator_cls, kind, name, value) == MHD_NO)
            break;
    }
    return 0;
}

static void open_service(void)
{
    pg_service_settings own = {scratch_path("data"), given_input("."), .jobs = 1, .queue = 20};
    pg_options options = pg_default_options();
    json_t *summary;
    pg_error err;

    settings = (pg_server_settings){pg_library_new(1 << 20), pg_tokens_new(), .address = "::"};
    pg_tokens_accept(settings.tokens, "fuzz", PG_ADMIN);
    require(pg_service_open(&settings.service, &own, settings.library, &err) == PG_OK);
    pg_queue_stop(settings.service->queue); /* so that no request waits */
    settings.service->draining = false;
    options.target = given_input("target");
    options.golden = given_input("golden");
    options.output = scratch_path("data/results/a");
    require(pg_run_job(&summary, &options, NULL, &err) == PG_OK);
    pg_transaction transaction = pg_begin_writing(settings.service->catalogue, &err);
    pg_sql(&transaction,
           "INSERT INTO comparisons (id, state, request, created) VALUES ('a', 'done', '{}', " PG_SQL_NOW ")",
           "[]");
    pg_record_summary(&transaction, "a", summary);
    require(pg_end_transaction(&transaction) == PG_OK);
    json_decref(summary);
}

static void answer(pg_request *request)
{
    pg_handler *handler = request->route->handler;
    pg_reply *reply = &request->reply;
    pg_open_graph *graph;

    /* The first two would start a process. */
    if (handler == pg_add_upload || handler == pg_download_export || handler == pg_delete_comparison)
        return;
    pg_run_route(request);
    require(reply->status != MHD_HTTP_INTERNAL_SERVER_ERROR);
    if (reply->type && strstr(reply->type, "json") && !reply->stream.context)
        check_json(&reply->body);
    if (reply->status == MHD_HTTP_OK && (handler == pg_add_edit || handler == pg_apply_vis_config)) {
        require(pg_served_change(&graph, request->served, request->graph_index, (pg_change){PG_UNDO_STEP},
                                 &request->err) == PG_OK);
        pg_open_graph_release(graph);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static pg_traffic traffic;
    pg_view input = {(const char *)data, size}, part = take_file(&input);
    char *line = query = pg_format("%.*s", PG_VIEW_ARGS(part));
    const char *method = strsep(&query, " "), *path = strsep(&query, "?");
    pg_request *request = pg_alloc(1, sizeof *request);

    if (!settings.service)
        open_service();
    for (size_t i = 0; i < PG_COUNT(headers); i++) {
        part = take_file(&input);
        headers[i] = pg_format("%.*s", PG_VIEW_ARGS(part));
    }
    *request = (pg_request){.settings = &settings,
                            settings.library,
                            settings.service,
                            &traffic,
                            .reply = {MHD_HTTP_OK, "application/json"}};
    pg_text_add_view(&request->body, input);
    if (path && pg_check_site(request) && pg_find_route(request, method, path) &&
        pg_check_token(request, request->route->clearance) && pg_decode_parameters(request))
        answer(request);
    pg_request_free(request);
    for (size_t i = 0; i < PG_COUNT(headers); i++)
        free(headers[i]);
    free(line);
    return 0;
}
