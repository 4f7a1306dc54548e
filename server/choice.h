/* server/choice.h: the filters that pick comparisons for the list, the history and the badge. */
#ifndef PG_SERVER_CHOICE_H
#define PG_SERVER_CHOICE_H
#include "server/request.h"

enum { PG_MOST_LABELS = 32 };

/* A comparison as a point of the history. */
#define PG_POINT_COLUMNS                                                                                     \
    "id, created, verdict, coverage, worst_error, suspects, first_suspect,"                                  \
    " CASE passed WHEN 1 THEN 'true' WHEN 0 THEN 'false' END AS 'passed:json',"                              \
    " (SELECT json_group_object(name, value) FROM labels WHERE comparison = number) AS 'labels:json'"

bool pg_choice_parameters(pg_request *request); /* into request->json */

/* Of the comparisons that pass the filters and the SQL condition: a row with their "total", and a page of
 * them, counted from the newest and sorted by `order`. */
json_t *pg_count_chosen(pg_transaction *transaction, const pg_request *request, const char *condition);
json_t *pg_list_chosen(pg_transaction *transaction, const pg_request *request, const char *columns,
                       const char *condition, pg_paging paging, const char *order);
#endif
