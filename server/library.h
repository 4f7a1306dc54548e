/* server/library.h: the results being served, with a cache of their open graphs. Safe on any thread. */
#ifndef PG_SERVER_LIBRARY_H
#define PG_SERVER_LIBRARY_H
#include "report/edits.h"
#include "report/query.h"

typedef struct pg_library pg_library;
typedef struct pg_served pg_served; /* one result */

#define PG_VIEWED_ID "local" /* of the one result in `view` */

/* A graph as it stood when it was acquired. An edit makes a new one, and leaves this as it is. */
typedef struct {
    pg_edited edited;
    pg_query *query;
    size_t size;
    _Atomic uint32_t holders;
} pg_open_graph;

/* Graphs beyond `budget` bytes are closed, the least recently used first; the latest always stays. */
pg_library *pg_library_new(size_t budget);
void pg_library_free(pg_library *library); /* accepts NULL */

size_t pg_default_budget(void);
size_t pg_library_size(pg_library *library);

/* Both give a result that must be released. One that nobody holds may be closed to keep to the budget. */
pg_served *pg_library_add(pg_library *library, const char *id, pg_result *result); /* takes the result */
pg_served *pg_library_find(pg_library *library, pg_view id);                       /* or NULL */
void pg_served_release(pg_served *served);                                         /* accepts NULL */
void pg_library_remove(pg_library *library, const char *id); /* its holders may go on with it */

const char *pg_served_id(const pg_served *served);
/* For its folder and graphs. Its summary is that from before any edit: use the next function. */
const pg_result *pg_served_result(const pg_served *served);
void pg_served_write_summary(pg_text *out, pg_served *served); /* the JSON member "summary" */
json_t *pg_served_summary(pg_served *served);                  /* a copy, to json_decref() */

/* As pg_recall(), for an answer about the whole result, to free(). An edit makes it be worked out anew. */
pg_status pg_served_recall(pg_answer **out, pg_served *served, const char *question, pg_work_out *work_out,
                           void *context, pg_error *err);

/* Each gives a graph that must be released. */
pg_open_graph *pg_served_if_open(pg_served *served, uint32_t index); /* or NULL */
pg_status pg_served_acquire(pg_open_graph **out, pg_served *served, uint32_t index, pg_error *err);
pg_status pg_served_change(pg_open_graph **out, pg_served *served, uint32_t index, pg_change change,
                           pg_error *err);
pg_open_graph *pg_open_graph_hold(pg_open_graph *graph);
void pg_open_graph_release(pg_open_graph *graph); /* accepts NULL */
#endif
