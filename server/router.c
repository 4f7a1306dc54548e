/* Paths are matched as they were sent, still escaped: no route needs an escape, so none can smuggle in a
 * slash. */
#include "server/routes.h"

static bool capture(pg_request *request, pg_view placeholder, pg_view segment)
{
    if (pg_view_is(placeholder, "{id}")) {
        request->id = segment;
        return segment.size > 0;
    }
    return pg_parse_digits(pg_view_is(placeholder, "{step}") ? &request->place.step : &request->place.rank,
                           segment);
}

static bool path_fits(pg_request *request, const char *pattern, const char *path)
{
    request->id = (pg_view){0};
    request->place = (pg_place){PG_NONE, PG_NONE};
    while (*pattern) {
        if (*pattern == '{') {
            pg_view placeholder = {pattern, strcspn(pattern, "/")}, segment = {path, strcspn(path, "/")};

            if (!capture(request, placeholder, segment))
                return false;
            pattern += placeholder.size;
            path += segment.size;
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*path;
}

bool pg_find_route(pg_request *request, const char *method, const char *path)
{
    const char *wanted = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0 ? MHD_HTTP_METHOD_GET : method;
    pg_text allowed = {0};

    for (const pg_route *route = pg_routes; route->method; route++) {
        if (!path_fits(request, route->path, path))
            continue;
        if (strcmp(route->method, wanted) == 0) {
            request->route = route;
            free(allowed.at);
            return true;
        }
        pg_text_printf(&allowed, "%s%s", allowed.size ? ", " : "", route->method);
    }
    if (!allowed.size)
        return pg_refuse(request, MHD_HTTP_NOT_FOUND, "there is no route %s", path);
    request->reply.allow = pg_copy_string(pg_text_string(&allowed));
    free(allowed.at);
    return pg_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, "this route takes %s", request->reply.allow);
}

bool pg_use_graph(pg_request *request, uint32_t index)
{
    pg_open_graph_release(request->graph);
    /* Whatever is wrong with a stored file, the request is not at fault. */
    return pg_served_acquire(&request->graph, request->served, index, &request->err) == PG_OK ||
           pg_report_problem(request, MHD_HTTP_INTERNAL_SERVER_ERROR);
}

static bool find_subject(pg_request *request)
{
    if (!request->id.at)
        return true;
    if (!(request->served = pg_library_find(request->library, request->id)))
        return pg_refuse(request, MHD_HTTP_NOT_FOUND, "there is no comparison '%.*s'",
                         PG_VIEW_ARGS(request->id));
    if (request->place.step == PG_NONE)
        return true;
    request->graph_index = pg_result_find(pg_served_result(request->served), request->place);
    if (request->graph_index == PG_NONE)
        return pg_refuse(request, MHD_HTTP_NOT_FOUND, "this result has no graph for step %u, rank %u",
                         request->place.step, request->place.rank);
    return pg_use_graph(request, request->graph_index);
}

void pg_run_route(pg_request *request)
{
    if (pg_decode_parameters(request) && find_subject(request))
        request->route->handler(request);
}
