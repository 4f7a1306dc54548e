/* The routes over many comparisons: their history, labels and badge, and what changed between two. */
#include "base/json_write.h"
#include "report/gate.h"
#include "server/choice.h"
#include "server/routes.h"

enum { MOST_LABEL_VALUES = 200 };

bool pg_show_history(pg_request *request)
{
    pg_paging paging;

    if (!pg_paging_parameters(&paging, request, "offset", "limit") || !pg_choice_parameters(request))
        return false;
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    pg_write_page(
        &request->reply.body, pg_count_chosen(&transaction, request, "state = 'done'"), paging.offset,
        pg_list_chosen(&transaction, request, PG_POINT_COLUMNS, "state = 'done'", paging, "number"));
    return pg_succeeds(request, pg_end_transaction(&transaction));
}

bool pg_list_labels(pg_request *request)
{
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);

    pg_write_json(
        &request->reply.body,
        pg_sql(&transaction,
               "SELECT name, (SELECT json_group_array(value) FROM (SELECT value FROM labels WHERE name ="
               " names.name GROUP BY value ORDER BY max(comparison) DESC LIMIT ?)) AS 'values:json'"
               " FROM (SELECT DISTINCT name FROM labels) AS names ORDER BY name",
               "[i]", MOST_LABEL_VALUES));
    return pg_succeeds(request, pg_end_transaction(&transaction));
}

bool pg_show_badge(pg_request *request)
{
    static const struct {
        const char *word, *colour;
    } looks[] = {{"pass", "#1a7f37"},
                 {"warning", "#9a6700"},
                 {"error", "#cf222e"},
                 {"failed", "#cf222e"},
                 {"none", "#6e7781"}};
    enum { LEFT = 64, RIGHT = 58 };
    size_t look = 0;

    if (!pg_choice_parameters(request))
        return false;
    /* A job that failed counts, or the badge would stay green while nothing is compared. */
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    json_t *row =
        json_array_get(pg_list_chosen(&transaction, request, "coalesce(verdict, state) AS word",
                                      "finished IS NOT NULL AND NOT cancelled", (pg_paging){0, 1}, "number"),
                       0);
    while (look + 1 < PG_COUNT(looks) && strcmp(pg_text_in(row, "word"), looks[look].word) != 0)
        look++;
    request->reply.type = "image/svg+xml";
    pg_text_printf(&request->reply.body,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"20\" role=\"img\">"
                   "<title>precision: %s</title><rect width=\"100%%\" height=\"20\" rx=\"3\" fill=\"%s\"/>"
                   "<path d=\"M%d 0H3a3 3 0 0 0-3 3v14a3 3 0 0 0 3 3H%dz\" fill=\"#555\"/>"
                   "<g fill=\"#fff\" text-anchor=\"middle\" font-family=\"Verdana,DejaVu Sans,sans-serif\" "
                   "font-size=\"11\"><text x=\"%d\" y=\"14\">precision</text><text x=\"%d\" "
                   "y=\"14\">%s</text></g></svg>",
                   LEFT + RIGHT, looks[look].word, looks[look].colour, LEFT, LEFT, LEFT / 2, LEFT + RIGHT / 2,
                   looks[look].word);
    return pg_succeeds(request, pg_end_transaction(&transaction));
}

/* By step and rank, and for a suspect its node. */
static json_t *index_by_place(const json_t *entries)
{
    json_t *index = json_object(), *entry;
    size_t i;

    json_array_foreach (entries, i, entry) {
        char *key = pg_format("%lld %lld %s", pg_count_in(entry, "step"), pg_count_in(entry, "rank"),
                              pg_text_in(entry, "node"));

        json_object_set(index, key, entry);
        free(key);
    }
    return index;
}

static bool differ(const json_t *one, const json_t *other, const char *const *keys)
{
    for (; *keys; keys++) {
        const json_t *a = json_object_get(one, *keys), *b = json_object_get(other, *keys);

        if (a != b && !json_equal(a, b))
            return true;
    }
    return false;
}

static json_t *changes_in(const json_t *before, const json_t *after, const char *list,
                          const char *const *keys)
{
    json_t *old = index_by_place(json_object_get(before, list)),
           *new = index_by_place(json_object_get(after, list));
    json_t *changes = json_pack("{s[] s[] s[]}", "new", "gone", "changed"), *entry;
    json_int_t same = 0;
    const char *key;

    json_object_foreach (new, key, entry) {
        json_t *earlier = json_object_get(old, key);

        if (!earlier)
            json_array_append(json_object_get(changes, "new"), entry);
        else if (differ(earlier, entry, keys))
            json_array_append_new(json_object_get(changes, "changed"),
                                  json_pack("{sO sO}", "before", earlier, "after", entry));
        else
            same++;
    }
    json_object_foreach (old, key, entry)
        if (!json_object_get(new, key))
            json_array_append(json_object_get(changes, "gone"), entry);
    json_object_set_new(changes, "same", json_integer(same));
    json_decref(old);
    json_decref(new);
    return changes;
}

#define LABEL_OF(table, name)                                                                                \
    "(SELECT value FROM labels WHERE comparison = " table ".number AND name = '" name "')"

/* Gives "before" and "after", as points of the history. */
static pg_status find_ends(json_t **ends, pg_request *request)
{
    static const char point[] = "SELECT " PG_POINT_COLUMNS " FROM comparisons WHERE id = ?";
    pg_transaction transaction = pg_begin_reading(request->service->catalogue, &request->err);
    const char *since = pg_parameter(request, "since");
    // clang-format off
    const char *id = since ? since : pg_text_in(pg_sql_row(&transaction,
        "SELECT old.id FROM comparisons AS old, comparisons AS new WHERE new.id = ? AND old.number < new.number"
        " AND old.state = 'done' AND " LABEL_OF("old", "project") " IS " LABEL_OF("new", "project")
        " AND " LABEL_OF("old", "branch") " IS " LABEL_OF("new", "branch") " ORDER BY old.number DESC LIMIT 1",
        "[s]", request->id), "id");
    // clang-format on

    *ends = json_pack("{sO sO}", "before", pg_sql_row(&transaction, point, "[s]", id), "after",
                      pg_sql_row(&transaction, point, "[s]", request->id));
    if (!*ends && transaction.status == PG_OK)
        transaction.status =
            since ? pg_fail(&request->err, PG_NOT_FOUND, "there is no comparison '%s'", since)
                  : pg_fail(&request->err, PG_NOT_FOUND,
                            "no earlier comparison has the same project and branch; name one with since=ID");
    return pg_end_transaction(&transaction);
}

bool pg_show_changes(pg_request *request)
{
    static const char *const of_suspects[] = {"verdict", "finding", "reason", NULL},
                             *const of_graphs[] = {"verdict", "coverage", "nodes",
                                                   "matched", "suspects", NULL};
    pg_served *earlier;

    if (!pg_succeeds(request, find_ends(&request->json, request)) ||
        !pg_succeeds(request, pg_service_result(&earlier, request->service,
                                                pg_text_in(json_object_get(request->json, "before"), "id"),
                                                &request->err)))
        return false;
    json_t *before = pg_served_summary(earlier), *after = pg_served_summary(request->served);
    json_object_set_new(request->json, "suspects", changes_in(before, after, "suspects", of_suspects));
    json_object_set_new(request->json, "graphs", changes_in(before, after, "graphs", of_graphs));
    pg_write_json(&request->reply.body, request->json);
    json_decref(before);
    json_decref(after);
    pg_served_release(earlier);
    return true;
}
