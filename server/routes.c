#include "server/routes.h"

#include "base/json_write.h"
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
    return true;
}

static void write_comparison(pg_text *out, pg_served *served)
{
    pg_json_object(out, NULL);
    pg_json_string(out, "id", pg_served_id(served));
    pg_json_string(out, "state", "done");
    pg_served_write_summary(out, served);
    pg_json_end_object(out);
}

static bool show_comparison(pg_request *request)
{
    write_comparison(&request->reply.body, request->served);
    return true;
}

static bool list_comparisons(pg_request *request)
{
    uint32_t total = pg_library_count(request->library);
    pg_paging paging;

    if (!pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    pg_span page = pg_page_span(paging, total);
    pg_begin_page(&request->reply.body, NULL, total, paging.offset);
    for (uint32_t i = 0; i < page.count; i++)
        write_comparison(&request->reply.body, pg_library_at(request->library, page.first + i));
    pg_end_page(&request->reply.body);
    return true;
}

#define RESULT "/api/v1/comparisons/{id}"
#define GRAPH RESULT "/graphs/{step}/{rank}"

const pg_route pg_routes[] = {
    {"GET", GRAPH "/node", PG_READER, 0, pg_show_node},
    {"GET", GRAPH "/children", PG_READER, 0, pg_list_children},
    {"GET", GRAPH "/flow", PG_READER, 0, pg_show_flow},
    {"GET", GRAPH "/trace", PG_READER, 0, pg_show_trace},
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
    {"GET", RESULT, PG_READER, 0, show_comparison},
    {"GET", "/api/v1/comparisons", PG_READER, 0, list_comparisons},
    {"GET", "/healthz", PG_ANYONE, 0, show_health},
    {"GET", "/", PG_ANYONE, 0, send_html},
    {"GET", "/app.js", PG_ANYONE, 0, send_script},
    {"GET", "/app.css", PG_ANYONE, 0, send_style},
    {NULL},
};
