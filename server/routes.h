/* server/routes.h: the route table. */
#ifndef PG_SERVER_ROUTES_H
#define PG_SERVER_ROUTES_H
#include "server/access.h"

/* Fills request->reply, whose status is 200 and type JSON to begin with. False if it has refused. */
typedef bool pg_handler(pg_request *request);

/* Clearance and the size of the body are enforced before the handler runs, and the result and graph that the
 * path names are found. */
typedef struct pg_route {
    const char *method, *path;
    pg_clearance clearance;
    size_t largest_body;
    pg_handler *handler;
} pg_route;

extern const pg_route pg_routes[]; /* ends with a NULL method */

/* router.c. The path must outlive the request. */
bool pg_find_route(pg_request *request, const char *method, const char *path);
void pg_run_route(pg_request *request);
/* Sets request->graph to the graph with this index in request->served. */
bool pg_use_graph(pg_request *request, uint32_t index);

/* graph_routes.c */
pg_handler pg_stream_graph, pg_list_children, pg_show_node, pg_show_flow, pg_show_trace, pg_list_ops,
    pg_show_sifting, pg_show_chart, pg_show_trend, pg_show_pictures, pg_search_one_graph,
    pg_search_all_graphs;
/* redump_routes.c */
pg_handler pg_show_redump;
/* edit_routes.c */
pg_handler pg_list_edits, pg_add_edit, pg_undo_edit, pg_download_vis_config, pg_apply_vis_config;
#endif
