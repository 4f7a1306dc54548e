/* The routes that read a graph. Each turns its parameters into one call of report/query.h. */
#include "report/pictures.h"
#include "report/trend.h"
#include "report/vis.h"
#include "server/routes.h"

/* Leaves *node as it is if the parameter is absent. */
static bool name_parameter(uint32_t *node, pg_request *request, pg_side side, const char *parameter)
{
    const char *name = pg_parameter(request, parameter);

    return !name || pg_succeeds(request, pg_resolve_node(node, request->graph->edited.comparison, side, name,
                                                         &request->err));
}

/* The target's root by default. */
static bool node_parameters(pg_node_ref *out, pg_request *request)
{
    unsigned sides = 0;

    if (!pg_set_parameter(&sides, request, "side", pg_side_names, PG_SIDE_COUNT))
        return false;
    *out = (pg_node_ref){sides == 1U << PG_GOLDEN ? PG_GOLDEN : PG_TARGET, PG_ROOT};
    if (sides & (sides - 1))
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "a node is on one side: target or golden");
    if (!request->graph->edited.comparison->graph[out->side])
        return pg_refuse(request, MHD_HTTP_NOT_FOUND,
                         "this result holds one run alone, so it has no golden side");
    return name_parameter(&out->node, request, out->side, "node");
}

bool pg_filters_ops(const pg_request *request)
{
    return pg_parameter(request, "op_type") || pg_parameter(request, "op_name") ||
           pg_parameter(request, "task_class");
}

bool pg_op_parameters(pg_request *request, double seconds)
{
    const char *types = pg_parameter(request, "op_type"), *names = pg_parameter(request, "op_name"),
               *classes = pg_parameter(request, "task_class");
    pg_filter_terms terms = {
        {{types}, types != NULL}, {{names}, names != NULL}, {{classes}, classes != NULL}};

    return pg_succeeds(request, pg_filter_new(&request->filter, &terms, seconds, &request->err));
}

static bool filter_parameters(pg_tree_filter *out, pg_request *request)
{
    *out = (pg_tree_filter){false, PG_NONE};
    if (!pg_flag_parameter(&out->differences, request, "differences") ||
        !pg_count_parameter(&out->micro_step, request, "micro_step") ||
        !pg_op_parameters(request, PG_SECONDS_FOR_ONE_GRAPH))
        return false;
    if (!request->filter)
        return true;
    if (!pg_succeeds(request,
                     pg_narrow(&request->narrowed, request->graph->query, request->filter, &request->err)))
        return false;
    out->narrowing = pg_answer_of(request->narrowed);
    return true;
}

/* What the routes about a place in the tree have in common. */
struct asked {
    pg_node_ref node;
    pg_tree_filter filter;
    pg_paging paging;
};

static bool tree_parameters(struct asked *out, pg_request *request)
{
    return node_parameters(&out->node, request) && filter_parameters(&out->filter, request) &&
           pg_paging_parameters(&out->paging, request, "offset", "limit");
}

static bool answer_with(pg_request *request,
                        void (*query)(pg_text *, const pg_query *, pg_node_ref, pg_tree_filter, pg_paging))
{
    struct asked asked;

    if (!tree_parameters(&asked, request))
        return false;
    query(&request->reply.body, request->graph->query, asked.node, asked.filter, asked.paging);
    return true;
}

bool pg_list_children(pg_request *request)
{
    return answer_with(request, pg_query_children);
}

bool pg_list_children_towards(pg_request *request)
{
    return answer_with(request, pg_query_children_towards);
}

bool pg_show_flows_towards(pg_request *request)
{
    return answer_with(request, pg_query_flows_towards);
}

bool pg_show_node(pg_request *request)
{
    struct asked asked;

    if (!tree_parameters(&asked, request) ||
        !pg_paging_parameters(&asked.paging, request, "slot_offset", "slot_limit"))
        return false;
    pg_query_node(&request->reply.body, request->graph->query, asked.node, asked.filter, asked.paging);
    return true;
}

bool pg_show_flow(pg_request *request)
{
    uint32_t around = PG_NONE;
    struct asked asked;

    if (!tree_parameters(&asked, request) || !name_parameter(&around, request, asked.node.side, "around"))
        return false;
    pg_query_flow(&request->reply.body, request->graph->query, asked.node, asked.filter, around,
                  asked.paging);
    return true;
}

bool pg_show_trace(pg_request *request)
{
    pg_node_ref node;
    pg_paging paging;

    if (!node_parameters(&node, request) || !pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    if (node.side != PG_TARGET)
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST, "errors are traced through target nodes; name one");
    pg_query_trace(&request->reply.body, request->graph->query, node.node, paging);
    return true;
}

bool pg_list_ops(pg_request *request)
{
    pg_query_ops(&request->reply.body, request->graph->query);
    return true;
}

bool pg_show_sifting(pg_request *request)
{
    pg_tree_filter filter;

    if (!filter_parameters(&filter, request))
        return false;
    if (!filter.narrowing)
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST,
                         "give at least one of op_type, op_name and task_class");
    pg_query_sifting(&request->reply.body, filter.narrowing);
    return true;
}

bool pg_show_chart(pg_request *request)
{
    uint32_t from = 0, to = PG_NONE, buckets = PG_DEFAULT_BUCKETS;

    if (!pg_count_parameter(&from, request, "from") || !pg_count_parameter(&to, request, "to") ||
        !pg_count_parameter(&buckets, request, "buckets"))
        return false;
    pg_query_chart(&request->reply.body, request->graph->query, from, to, PG_MIN(buckets, PG_MOST_BUCKETS));
    return true;
}

bool pg_show_pictures(pg_request *request)
{
    const char *slot = pg_parameter(request, "slot");
    pg_heat_axes axes = {PG_NONE, PG_NONE};
    uint32_t node = PG_ROOT;

    return name_parameter(&node, request, PG_TARGET, "node") &&
           pg_count_parameter(&axes.rows, request, "rows") &&
           pg_count_parameter(&axes.columns, request, "columns") &&
           pg_succeeds(request, pg_write_pictures(&request->reply.body, request->graph->edited.comparison,
                                                  node, slot ? slot : "output.0", axes, &request->err));
}

bool pg_show_trend(pg_request *request)
{
    const char *along = pg_parameter(request, "along"), *label = pg_parameter(request, "slot");
    pg_trend trend = {request->graph->edited.comparison->graph[PG_TARGET], request->place, PG_NONE,
                      along && strcmp(along, "steps") == 0};
    uint32_t node = PG_NONE;
    pg_paging paging;

    if (!name_parameter(&node, request, PG_TARGET, "node") ||
        !pg_paging_parameters(&paging, request, "offset", "limit"))
        return false;
    if (node == PG_NONE || !label || !along || (!trend.along_steps && strcmp(along, "ranks") != 0))
        return pg_refuse(request, MHD_HTTP_BAD_REQUEST,
                         "a trend needs a target node, its slot, and along=steps or along=ranks");
    if (!pg_succeeds(request, pg_resolve_slot(&trend.slot, trend.graph, node, label, &request->err)))
        return false;
    return pg_write_trend(&request->reply.body, pg_served_result(request->served), &trend, paging,
                          PG_SECONDS_FOR_ONE_GRAPH, &request->err) == PG_OK ||
           pg_report_problem(request, MHD_HTTP_INTERNAL_SERVER_ERROR);
}

struct vis_stream {
    pg_open_graph *graph;
    pg_vis *vis;
    uint32_t chunk;
};

static bool next_chunk(void *context, pg_text *piece)
{
    struct vis_stream *stream = context;

    if (stream->chunk == pg_vis_chunk_count(stream->vis))
        return false;
    pg_vis_render_chunk(piece, stream->vis, stream->chunk++);
    return true;
}

static void close_stream(void *context)
{
    struct vis_stream *stream = context;

    pg_vis_free(stream->vis);
    pg_open_graph_release(stream->graph);
    free(stream);
}

/* A graph file never changes, so its name, the edits and the way it is written tell the content. */
static uint64_t version_of_vis(const pg_request *request, bool complete_stack)
{
    pg_text facts = {0};

    pg_text_printf(&facts, "%s %d %s", PG_VERSION, complete_stack,
                   pg_served_result(request->served)->graphs.at[request->graph_index].path);
    pg_edits_write(&facts, &request->graph->edited);
    uint64_t version = pg_hash(facts.at, facts.size);
    free(facts.at);
    return version;
}

bool pg_stream_graph(pg_request *request)
{
    bool complete_stack = false;

    if (!pg_flag_parameter(&complete_stack, request, "complete_stack"))
        return false;
    struct vis_stream *stream = pg_alloc(1, sizeof *stream);
    stream->graph = pg_open_graph_hold(request->graph);
    stream->vis = pg_vis_new(stream->graph->edited.comparison, complete_stack);
    request->reply.stream = (pg_stream){stream, next_chunk, close_stream};
    request->reply.version = version_of_vis(request, complete_stack);
    return true;
}
