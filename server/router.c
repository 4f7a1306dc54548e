/* Paths are matched as they were sent, still escaped: no route needs an escape, so none can smuggle in a
 * slash. */
#include "server/routes.h"

static bool capture(pg_request *request, pg_view placeholder, pg_view segment)
{
    bool is_step = pg_view_is(placeholder, "{step}");

    if (is_step || pg_view_is(placeholder, "{rank}"))
        return pg_parse_digits(is_step ? &request->place.step : &request->place.rank, segment);
    if (!pg_is_plain_name(segment))
        return false;
    *(char *)mempcpy(pg_view_is(placeholder, "{id}") ? request->id : request->name, segment.at,
                     segment.size) = '\0';
    return true;
}

static bool path_fits(pg_request *request, const char *pattern, const char *path)
{
    *request->id = *request->name = '\0';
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
    pg_text allowed = {0};

    request->wants_only_head = strcmp(method, MHD_HTTP_METHOD_HEAD) == 0;
    const char *wanted = request->wants_only_head ? MHD_HTTP_METHOD_GET : method;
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

pg_status pg_use_graph(pg_request *request, uint32_t index)
{
    pg_open_graph_release(request->graph);
    /* Whatever is wrong with a stored file, the request is not at fault. */
    return pg_served_acquire(&request->graph, request->served, index, &request->err) == PG_OK ? PG_OK
                                                                                              : PG_IO_FAILED;
}

bool pg_check_service(pg_request *request)
{
    return request->service || !(request->route->traits & PG_SERVICE) ||
           pg_refuse(request, MHD_HTTP_NOT_FOUND,
                     "this route is one of `precigraph serve`, and this is `view`");
}

bool pg_use_result(pg_request *request)
{
    if (request->served)
        return true;
    if (request->service)
        return pg_succeeds(request,
                           pg_service_result(&request->served, request->service, request->id, &request->err));
    return (request->served = pg_library_find(request->library, pg_view_of(request->id))) ||
           pg_refuse(request, MHD_HTTP_NOT_FOUND, "there is no comparison '%s'", request->id);
}

static bool find_subject(pg_request *request)
{
    if (!*request->id || request->route->traits & PG_ANY_STATE)
        return true;
    if (!pg_use_result(request))
        return false;
    if (request->place.step == PG_NONE)
        return true;
    request->graph_index = pg_result_find(pg_served_result(request->served), request->place);
    if (request->graph_index == PG_NONE)
        return pg_refuse(request, MHD_HTTP_NOT_FOUND, "this result has no graph for step %u, rank %u",
                         request->place.step, request->place.rank);
    return pg_succeeds(request, pg_use_graph(request, request->graph_index));
}

void pg_run_route(pg_request *request)
{
    if (find_subject(request))
        request->route->handler(request);
}

static bool find_open_graph(pg_request *request)
{
    if (!(request->served = pg_library_find(request->library, pg_view_of(request->id))))
        return false;
    request->graph_index = pg_result_find(pg_served_result(request->served), request->place);
    return request->graph_index != PG_NONE &&
           (request->graph = pg_served_if_open(request->served, request->graph_index));
}

bool pg_run_route_at_once(pg_request *request)
{
    if (!(request->route->traits & PG_QUICK) || pg_filters_ops(request) ||
        (*request->id && !find_open_graph(request)))
        return false;
    request->route->handler(request);
    return true;
}
