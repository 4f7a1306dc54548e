/* /metrics, in Prometheus's text format. */
#include <sys/statvfs.h>

#include "report/gate.h"
#include "server/routes.h"

enum { MOST_SERIES = 1000 };

static const uint64_t bounds[PG_DURATION_BOUNDS] = {1000, 5000, 10000, 50000, 250000, 1000000, 5000000};

void pg_count_duration(pg_traffic *traffic, uint64_t microseconds)
{
    int bucket = 0;

    while (bucket < PG_DURATION_BOUNDS && microseconds > bounds[bucket])
        bucket++;
    traffic->durations[bucket]++;
    traffic->microseconds += microseconds;
}

static void describe(pg_text *out, const char *name, const char *type, const char *help)
{
    pg_text_printf(out, "# HELP precigraph_%s %s\n# TYPE precigraph_%s %s\n", name, help, name, type);
}

static void write_gauge(pg_text *out, const char *name, const char *help, uint64_t value)
{
    describe(out, name, "gauge", help);
    pg_text_printf(out, "precigraph_%s %llu\n", name, (unsigned long long)value);
}

static void write_traffic(pg_text *out, pg_traffic *traffic)
{
    unsigned long long count = 0;

    write_gauge(out, "http_connections", "Open connections.", traffic->connections);
    describe(out, "http_requests_total", "counter", "Replies, by class of status.");
    for (int digit = 2; digit < PG_STATUS_CLASSES; digit++)
        pg_text_printf(out, "precigraph_http_requests_total{status=\"%dxx\"} %llu\n", digit,
                       (unsigned long long)traffic->replies[digit]);
    describe(out, "query_duration_seconds", "histogram", "Time to answer a question about a result.");
    for (int bucket = 0; bucket < PG_DURATION_BOUNDS; bucket++)
        pg_text_printf(out, "precigraph_query_duration_seconds_bucket{le=\"%g\"} %llu\n",
                       (double)bounds[bucket] / 1e6, count += traffic->durations[bucket]);
    count += traffic->durations[PG_DURATION_BOUNDS];
    pg_text_printf(
        out,
        "precigraph_query_duration_seconds_bucket{le=\"+Inf\"} %llu\n"
        "precigraph_query_duration_seconds_count %llu\nprecigraph_query_duration_seconds_sum %.6f\n",
        count, count, (double)traffic->microseconds / 1e6);
}

static void write_label(pg_text *out, const char *value)
{
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            pg_text_add_char(out, '\\');
        pg_text_add_char(out, *value == '\n' ? 'n' : *value);
    }
}

/* One sample of each row that has the column. */
static void write_series(pg_text *out, const json_t *rows, const char *column, const char *help)
{
    const json_t *row;
    size_t index;

    describe(out, column, "gauge", help);
    json_array_foreach (rows, index, row) {
        const json_t *value = json_object_get(row, column);

        if (json_is_null(value))
            continue;
        pg_text_printf(out, "precigraph_%s{project=\"", column);
        write_label(out, pg_text_in(row, "project"));
        pg_text_add(out, "\",branch=\"");
        write_label(out, pg_text_in(row, "branch"));
        if (json_is_string(value))
            pg_text_add(out, "\"} +Inf\n");
        else
            pg_text_printf(out, "\"} %.10g\n", json_number_value(value));
    }
}

static pg_status write_catalogue(pg_text *out, const pg_service *service, pg_error *err)
{
    pg_transaction transaction = pg_begin_reading(service->catalogue, err);
    json_t *row,
        *states = pg_sql(&transaction,
                         "SELECT value AS state, (SELECT count(*) FROM comparisons WHERE state = value) AS"
                         " total FROM json_each(?)",
                         "[[ssss]]", "queued", "running", "done", "failed");
    json_t *latest = pg_sql(
        &transaction,
        "SELECT max(number) AS newest, coalesce(p.value, '') AS project, coalesce(b.value, '') AS branch,"
        " CASE verdict WHEN 'pass' THEN 0 WHEN 'warning' THEN 1 WHEN 'error' THEN 2 ELSE 3 END AS "
        "last_verdict,"
        " coverage AS last_coverage_ratio, worst_error AS last_worst_error, suspects AS last_suspects,"
        " strftime('%s', finished) + 0 AS last_finished_timestamp_seconds FROM comparisons"
        " LEFT JOIN labels AS p ON p.comparison = number AND p.name = 'project'"
        " LEFT JOIN labels AS b ON b.comparison = number AND b.name = 'branch'"
        " WHERE finished IS NOT NULL AND NOT cancelled GROUP BY 2, 3 ORDER BY 1 DESC LIMIT ?",
        "[i]", MOST_SERIES);
    size_t index;

    describe(out, "comparisons", "gauge", "Comparisons in the catalogue, by state.");
    json_array_foreach (states, index, row)
        pg_text_printf(out, "precigraph_comparisons{state=\"%s\"} %lld\n", pg_text_in(row, "state"),
                       pg_count_in(row, "total"));
    write_series(out, latest, "last_verdict", "0 pass, 1 warning, 2 error, 3 the job failed.");
    write_series(out, latest, "last_coverage_ratio", "The share of records that were compared.");
    write_series(out, latest, "last_worst_error", "The largest relative error of any output.");
    write_series(out, latest, "last_suspects", "The number of suspects.");
    write_series(out, latest, "last_finished_timestamp_seconds", "When the latest comparison ended.");
    row = pg_sql_row(&transaction,
                     "SELECT coalesce(sum(size), 0) AS size FROM (SELECT size FROM comparisons UNION ALL"
                     " SELECT size FROM uploads)",
                     "[]");
    write_gauge(out, "stored_bytes", "Results and uploads.", (uint64_t)pg_count_in(row, "size"));
    return pg_end_transaction(&transaction);
}

bool pg_show_metrics(pg_request *request)
{
    pg_text *out = &request->reply.body;
    struct statvfs disk;

    request->reply.type = "text/plain; version=0.0.4; charset=utf-8";
    write_traffic(out, request->traffic);
    write_gauge(out, "cache_bytes", "Memory held by open results.", pg_library_size(request->library));
    if (!request->service)
        return true;
    if (fstatvfs(request->service->lock, &disk) == 0)
        write_gauge(out, "disk_free_bytes", "Room on the data folder's disk.",
                    (uint64_t)disk.f_bavail * disk.f_frsize);
    return pg_succeeds(request, write_catalogue(out, request->service, &request->err));
}
