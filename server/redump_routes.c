/* The route that plans a second, narrower dump. It writes nothing: the files are in the answer. */
#include "base/json_write.h"
#include "report/redump.h"
#include "server/routes.h"

static bool redump_parameters(pg_options *options, pg_request *request)
{
    for (pg_parameter_pair each = {0}; pg_next_parameter(&each, request);) {
        const pg_option *option = pg_find_option(pg_view_of(each.name));

        if (option && option->jobs == PG_FOR_REDUMP && *each.value &&
            !pg_succeeds(request, pg_set_option(options, option, each.value, &request->err)))
            return false;
    }
    return true;
}

static pg_status open_graph(const pg_comparison **out, void *context, uint32_t index, pg_error *err)
{
    pg_request *request = context;

    (void)err; /* it is the request's */
    pg_status status = pg_use_graph(request, index);
    *out = status == PG_OK ? request->graph->edited.comparison : NULL;
    return status;
}

bool pg_show_redump(pg_request *request)
{
    pg_options options = pg_default_options();
    json_t *summary = pg_served_summary(request->served), *plan = NULL;
    bool planned = redump_parameters(&options, request) &&
                   pg_succeeds(request, pg_plan_redump(&plan, summary, (pg_graph_source){open_graph, request},
                                                       &options.redump, &request->err));

    if (planned)
        pg_summary_print(&request->reply.body, plan);
    json_decref(plan);
    json_decref(summary);
    return planned;
}
