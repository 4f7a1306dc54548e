#include "server/routes.h"

#include "report/page.h"

static bool send_asset(pg_request *request, const char *type, pg_view content)
{
    request->reply.type = type;
    pg_text_add_view(&request->reply.body, content);
    return true;
}

static bool send_html(pg_request *request)
{
    return send_asset(request, "text/html; charset=utf-8", pg_page_html());
}

static bool send_script(pg_request *request)
{
    return send_asset(request, "text/javascript; charset=utf-8", pg_page_script());
}

static bool send_style(pg_request *request)
{
    return send_asset(request, "text/css; charset=utf-8", pg_page_style());
}

static bool show_health(pg_request *request)
{
    pg_text_add(&request->reply.body, "{\"status\":\"ok\"}");
    return pg_check_open(request);
}

#define API "/api/v1"
#define RESULT API "/comparisons/{id}"
#define GRAPH RESULT "/graphs/{step}/{rank}"

enum { STORED = PG_SERVICE | PG_WAITS };

const pg_route pg_routes[] = {
    {"GET", GRAPH "/node", PG_READER, 0, pg_show_node, PG_QUICK},
    {"GET", GRAPH "/children", PG_READER, 0, pg_list_children, PG_QUICK},
    {"GET", GRAPH "/children/towards", PG_READER, 0, pg_list_children_towards, PG_QUICK},
    {"GET", GRAPH "/flow", PG_READER, 0, pg_show_flow, PG_QUICK},
    {"GET", GRAPH "/flow/towards", PG_READER, 0, pg_show_flows_towards},
    {"GET", GRAPH "/trace", PG_READER, 0, pg_show_trace, PG_QUICK},
    {"GET", GRAPH "/search", PG_READER, 0, pg_search_one_graph},
    {"GET", GRAPH "/ops", PG_READER, 0, pg_list_ops},
    {"GET", GRAPH "/sifting", PG_READER, 0, pg_show_sifting},
    {"GET", GRAPH "/pictures", PG_READER, 0, pg_show_pictures},
    {"GET", GRAPH "/trend", PG_READER, 0, pg_show_trend},
    {"GET", GRAPH "/chart", PG_READER, 0, pg_show_chart},
    {"GET", GRAPH "/edits", PG_READER, 0, pg_list_edits},
    {"POST", GRAPH "/edits", PG_WRITER, 64 << 10, pg_add_edit},
    {"DELETE", GRAPH "/edits/last", PG_WRITER, 0, pg_undo_edit},
    {"GET", GRAPH "/vis.config", PG_READER, 0, pg_download_vis_config},
    {"POST", GRAPH "/vis.config", PG_WRITER, 32 << 20, pg_apply_vis_config},
    {"GET", GRAPH, PG_READER, 0, pg_stream_graph},
    {"GET", RESULT "/redump", PG_READER, 0, pg_show_redump},
    {"GET", RESULT "/search", PG_READER, 0, pg_search_all_graphs},
    {"GET", RESULT "/changes", PG_READER, 0, pg_show_changes, STORED},
    {"GET", RESULT "/exports/{format}", PG_READER, 0, pg_download_export, STORED},
    {"POST", RESULT "/cancel", PG_WRITER, 1 << 10, pg_cancel_comparison, STORED | PG_ANY_STATE},
    {"GET", RESULT, PG_READER, 0, pg_show_comparison, PG_WAITS | PG_ANY_STATE},
    {"DELETE", RESULT, PG_WRITER, 0, pg_delete_comparison, STORED | PG_ANY_STATE},
    {"GET", API "/comparisons", PG_READER, 0, pg_list_comparisons, PG_WAITS},
    {"POST", API "/comparisons", PG_WRITER, 64 << 10, pg_add_comparison, STORED},
    {"GET", API "/history", PG_READER, 0, pg_show_history, STORED},
    {"GET", API "/labels", PG_READER, 0, pg_list_labels, STORED},
    {"GET", API "/badge.svg", PG_BADGE, 0, pg_show_badge, STORED},
    {"GET", API "/uploads", PG_READER, 0, pg_list_uploads, STORED},
    {"POST", API "/uploads", PG_WRITER, 0, pg_add_upload, STORED | PG_SPOOLS},
    {"GET", API "/uploads/{hash}", PG_READER, 0, pg_show_upload, STORED},
    {"DELETE", API "/uploads/{hash}", PG_WRITER, 0, pg_delete_upload, STORED},
    {"GET", API "/baselines", PG_READER, 0, pg_list_baselines, STORED},
    {"GET", API "/baselines/{name}", PG_READER, 0, pg_show_baseline, STORED},
    {"PUT", API "/baselines/{name}", PG_WRITER, 64 << 10, pg_set_baseline, STORED},
    {"DELETE", API "/baselines/{name}", PG_WRITER, 0, pg_delete_baseline, STORED},
    {"GET", API "/folders", PG_WRITER, 0, pg_list_folders, STORED},
    {"GET", API "/tokens", PG_ADMIN, 0, pg_list_tokens, STORED},
    {"POST", API "/tokens", PG_ADMIN, 1 << 10, pg_add_token, STORED},
    {"DELETE", API "/tokens/{token_id}", PG_ADMIN, 0, pg_delete_token, STORED},
    {"GET", API "/server", PG_READER, 0, pg_show_server, PG_QUICK},
    {"GET", API "/openapi.json", PG_READER, 0, pg_show_openapi, PG_WAITS},
    {"GET", "/metrics", PG_READER, 0, pg_show_metrics, PG_WAITS},
    {"GET", "/healthz", PG_ANYONE, 0, show_health, PG_QUICK},
    {"GET", "/", PG_ANYONE, 0, send_html, PG_QUICK},
    {"GET", "/app.js", PG_ANYONE, 0, send_script, PG_QUICK},
    {"GET", "/app.css", PG_ANYONE, 0, send_style, PG_QUICK},
    {NULL},
};
