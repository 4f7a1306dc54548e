/* server/routes.h: the route table. */
#ifndef PG_SERVER_ROUTES_H
#define PG_SERVER_ROUTES_H
#include "server/access.h"

/* Fills request->reply, whose status is 200 and type JSON to begin with. False if it has refused. */
typedef bool pg_handler(pg_request *request);

/* Without PG_QUICK a handler runs on a thread of its own, and without PG_WAITS only a few run at once. */
enum {
    PG_QUICK = 1,     /* takes a millisecond or less once its graph is open */
    PG_WAITS = 2,     /* on the catalogue, a job or a child process */
    PG_SERVICE = 4,   /* not in `view` */
    PG_ANY_STATE = 8, /* the comparison need not have a result */
    PG_SPOOLS = 16,   /* the body goes to disk, up to --max-upload */
};

/* Clearance and the size of the body are enforced before the handler runs, and the result and graph that the
 * path names are found. */
typedef struct pg_route {
    const char *method, *path;
    pg_clearance clearance;
    uint32_t largest_body;
    pg_handler *handler;
    unsigned traits;
} pg_route;

extern const pg_route pg_routes[]; /* ends with a NULL method */

/* router.c. The path must outlive the request. */
bool pg_find_route(pg_request *request, const char *method, const char *path);
bool pg_check_service(pg_request *request);
void pg_run_route(pg_request *request);
bool pg_run_route_at_once(pg_request *request); /* false if it would take long */
bool pg_use_result(pg_request *request);        /* sets request->served */
/* Sets request->graph to the graph with this index in request->served, or else request->err. */
pg_status pg_use_graph(pg_request *request, uint32_t index);

/* graph_routes.c */
enum { PG_SECONDS_FOR_ONE_GRAPH = 2 };
bool pg_filters_ops(const pg_request *request);
bool pg_op_parameters(pg_request *request, double seconds); /* sets request->filter, if there are terms */
pg_handler pg_stream_graph, pg_list_children, pg_list_children_towards, pg_show_node, pg_show_flow,
    pg_show_flows_towards, pg_show_trace, pg_list_ops, pg_show_sifting, pg_show_chart, pg_show_trend,
    pg_show_pictures;
/* search_routes.c */
pg_handler pg_search_one_graph, pg_search_all_graphs;
/* redump_routes.c */
pg_handler pg_show_redump;
/* edit_routes.c */
pg_handler pg_list_edits, pg_add_edit, pg_undo_edit, pg_download_vis_config, pg_apply_vis_config;
/* comparison_routes.c */
pg_handler pg_list_comparisons, pg_add_comparison, pg_show_comparison, pg_cancel_comparison,
    pg_delete_comparison;
/* export_routes.c, token_routes.c, metrics.c and description.c */
pg_handler pg_download_export, pg_list_tokens, pg_add_token, pg_delete_token, pg_show_metrics,
    pg_show_openapi, pg_show_server;

/* upload_routes.c */
pg_handler pg_add_upload, pg_list_uploads, pg_show_upload, pg_delete_upload, pg_list_baselines,
    pg_show_baseline, pg_set_baseline, pg_delete_baseline, pg_list_folders;
bool pg_begin_spool(pg_request *request);
void pg_add_to_spool(struct pg_spool *spool, pg_view piece);
void pg_end_spool(pg_request *request); /* if there is one */

/* history_routes.c */
pg_handler pg_show_history, pg_list_labels, pg_show_badge, pg_show_changes;

/* service_replies.c */
void pg_write_json(pg_text *out, const json_t *value);
void pg_write_page(pg_text *out, const json_t *count_row, uint32_t offset, json_t *rows);
bool pg_parse_body(pg_request *request); /* into request->json, an object */
/* As pg_succeeds(), where what was not found is named in the body and not by the path. */
bool pg_accepts_body(pg_request *request, pg_status status);
bool pg_send_nothing(pg_request *request, pg_status status);
bool pg_send_row(pg_request *request, const char *what, const char *sql); /* its parameter is request->name */
bool pg_send_page(pg_request *request, const char *columns, const char *table, const char *order);
bool pg_check_open(pg_request *request); /* refuses while the service drains */
bool pg_begin_transfer(pg_request *request);
bool pg_ask_child(json_t **answer, pg_request *request, json_t *task, const char *scratch);
#endif
