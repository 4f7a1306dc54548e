/* The routes for manual matches. */
#include "base/json_write.h"
#include "report/pairs.h"
#include "server/routes.h"

bool pg_list_edits(pg_request *request)
{
    pg_text *out = &request->reply.body;

    pg_json_object(out, NULL);
    pg_edits_write(out, &request->graph->edited);
    pg_served_write_summary(out, request->served);
    pg_json_end_object(out);
    return true;
}

/* The summary is taken inside the transaction, so that of two edits at once the later stands. */
static pg_status update_catalogue(pg_request *request)
{
    pg_transaction transaction = pg_begin_writing(request->service->catalogue, &request->err);
    json_t *summary = pg_served_summary(request->served);

    pg_record_summary(&transaction, request->id, summary);
    json_decref(summary);
    return pg_end_transaction(&transaction);
}

static bool change(pg_request *request, pg_change_kind kind)
{
    pg_open_graph_release(request->graph);
    pg_status status = pg_served_change(&request->graph, request->served, request->graph_index,
                                        (pg_change){kind, pg_text_view(&request->body)}, &request->err);
    if (status == PG_OK && request->service)
        status = update_catalogue(request);
    return pg_succeeds(request, status) && pg_list_edits(request);
}

bool pg_add_edit(pg_request *request)
{
    return change(request, PG_ADD_EDIT);
}

bool pg_undo_edit(pg_request *request)
{
    return change(request, PG_UNDO_STEP);
}

bool pg_apply_vis_config(pg_request *request)
{
    return change(request, PG_ADD_VIS_CONFIG);
}

bool pg_download_vis_config(pg_request *request)
{
    request->reply.file_name =
        pg_format("compare_%u_%u.vis.config", request->place.step, request->place.rank);
    pg_pairs_render(&request->reply.body, request->graph->edited.comparison, true);
    return true;
}
