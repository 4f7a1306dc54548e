#include "server/choice.h"

static bool word_parameter(pg_request *request, const char *name, const char *const *words, size_t count)
{
    unsigned chosen = 0;

    if (!pg_set_parameter(&chosen, request, name, words, count))
        return false;
    if (chosen)
        json_object_set_new(request->json, name, json_string(pg_parameter(request, name)));
    return true;
}

static bool time_parameter(pg_request *request, const char *name)
{
    const char *value = pg_parameter(request, name);

    if (!value)
        return true;
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    json_t *time = json_object_get(
        pg_sql_row(&transaction, "SELECT " PG_SQL_TIME("?1") " AS time WHERE ?1 LIKE '____-__-__%'", "[s]",
                   value),
        "time");
    bool is_time = json_is_string(time) && json_object_set(request->json, name, time) == 0;
    return pg_succeeds(request, pg_end_transaction(&transaction)) &&
           (is_time || pg_refuse(request, MHD_HTTP_BAD_REQUEST,
                                 "%s is a date or time such as 2027-01-31 or 2027-01-31T12:00:00Z, not '%s'",
                                 name, value));
}

bool pg_choice_parameters(pg_request *request)
{
    static const char *const states[] = {"queued", "running", "done", "failed"};
    static const char *const verdicts[] = {"pass", "warning", "error"};

    if (!(request->json = json_pack("{s[] ss*}", "labels", "q", pg_parameter(request, "q"))))
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "q is not in UTF-8");
    for (pg_parameter_pair each = {0}; pg_next_parameter(&each, request);) {
        const char *value = each.value;

        if (strcmp(each.name, "label") != 0 || !*value)
            continue;
        const char *equals = strchr(value, '=');
        if (!equals ||
            json_array_append_new(json_object_get(request->json, "labels"),
                                  json_pack("[s%s]", value, (size_t)(equals - value), equals + 1)) != 0)
            return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "label is NAME=VALUE, not '%s'", value);
    }
    if (json_array_size(json_object_get(request->json, "labels")) > PG_MOST_LABELS)
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "a comparison has at most %d labels; ask for fewer",
                         PG_MOST_LABELS);
    return word_parameter(request, "state", states, PG_COUNT(states)) &&
           word_parameter(request, "verdict", verdicts, PG_COUNT(verdicts)) &&
           time_parameter(request, "since") && time_parameter(request, "until");
}

/* Only the terms that are asked for, so that SQLite can use its indexes. Values stay in the parameter ?1. */
static void write_choice(pg_text *sql, const json_t *choice, const char *condition)
{
    static const char *const terms[][2] = {
        {"state", "instr(json_extract(?1, '$.state'), state)"},
        {"verdict", "instr(json_extract(?1, '$.verdict'), verdict)"},
        {"since", "created >= json_extract(?1, '$.since')"},
        {"until", "created < json_extract(?1, '$.until')"},
        {"q", "number IN (SELECT comparison FROM words WHERE instr(text, lower(json_extract(?1, '$.q'))))"},
    };

    pg_text_printf(sql, " FROM comparisons WHERE ?1 NOT NULL AND %s", condition);
    for (size_t i = 0; i < PG_COUNT(terms); i++)
        if (json_object_get(choice, terms[i][0]))
            pg_text_printf(sql, " AND %s", terms[i][1]);
    for (size_t i = 0; i < json_array_size(json_object_get(choice, "labels")); i++)
        pg_text_printf(sql,
                       " AND number IN (SELECT comparison FROM labels WHERE name = json_extract(?1,"
                       " '$.labels[%zu][0]') AND value = json_extract(?1, '$.labels[%zu][1]'))",
                       i, i);
}

static json_t *run(pg_transaction *transaction, const pg_request *request, pg_text sql)
{
    json_t *rows = pg_sql(transaction, pg_text_string(&sql), "[O]", request->json);

    free(sql.at);
    return rows;
}

json_t *pg_count_chosen(pg_transaction *transaction, const pg_request *request, const char *condition)
{
    pg_text sql = {0};

    pg_text_add(&sql, "SELECT count(*) AS total");
    write_choice(&sql, request->json, condition);
    return json_array_get(run(transaction, request, sql), 0);
}

json_t *pg_list_chosen(pg_transaction *transaction, const pg_request *request, const char *columns,
                       const char *condition, pg_paging paging, const char *order)
{
    pg_text sql = {0};

    pg_text_printf(&sql, "SELECT %s FROM comparisons WHERE number IN (SELECT number", columns);
    write_choice(&sql, request->json, condition);
    pg_text_printf(&sql, " ORDER BY number DESC LIMIT %u OFFSET %u) ORDER BY %s", paging.limit, paging.offset,
                   order);
    return run(transaction, request, sql);
}
