/* The routes that search one graph, or all of a result's. */
#include "server/routes.h"

enum { SECONDS_FOR_ALL_GRAPHS = 15 };

static bool search_parameters(pg_search_terms *terms, pg_request *request)
{
    *terms = (pg_search_terms){pg_parameter(request, "q"), pg_parameter(request, "op"), .micro_step = PG_NONE,
                               .filter = request->filter};
    return pg_flag_parameter(&terms->regex, request, "regex") &&
           pg_set_parameter(&terms->states, request, "state", pg_state_names, PG_STATE_COUNT) &&
           pg_set_parameter(&terms->overflows, request, "overflow", pg_overflow_names, PG_OVERFLOW_COUNT) &&
           pg_set_parameter(&terms->directions, request, "direction", pg_direction_names,
                            PG_DIRECTION_COUNT) &&
           pg_set_parameter(&terms->sides, request, "side", pg_side_names, PG_SIDE_COUNT) &&
           pg_count_parameter(&terms->micro_step, request, "micro_step");
}

static bool begin_search(pg_search **out, pg_request *request, double seconds)
{
    pg_search_terms terms;
    pg_paging paging;

    return pg_op_parameters(request, seconds) && search_parameters(&terms, request) &&
           pg_paging_parameters(&paging, request, "offset", "limit") &&
           pg_succeeds(request, pg_search_new(out, &terms, paging, seconds, &request->err));
}

static bool end_search(pg_request *request, pg_search *search, pg_status status)
{
    if (status == PG_OK)
        pg_search_write(&request->reply.body, search);
    pg_search_free(search);
    return pg_succeeds(request, status);
}

bool pg_search_one_graph(pg_request *request)
{
    pg_search *search;

    return begin_search(&search, request, PG_SECONDS_FOR_ONE_GRAPH) &&
           end_search(request, search,
                      pg_search_graph(search, request->graph->query, request->place, &request->err));
}

struct sweep {
    pg_request *request;
    pg_search *search;
    bool is_done;
};

static pg_status search_at(const struct sweep *sweep, uint32_t index)
{
    pg_request *request = sweep->request;
    pg_status status = pg_use_graph(request, index);

    return status != PG_OK
               ? status
               : pg_search_graph(sweep->search, request->graph->query,
                                 pg_served_result(request->served)->graphs.at[index].place, &request->err);
}

/* The answer is each graph's count of hits. */
static pg_status search_every_graph(void **answer, void *context, pg_error *err)
{
    struct sweep *sweep = context;
    uint32_t graphs = pg_served_result(sweep->request->served)->graphs.count;
    uint32_t *counts = pg_alloc(graphs, sizeof *counts);
    pg_status status = PG_OK;

    (void)err; /* it is the request's */
    for (uint32_t index = 0; index < graphs && status == PG_OK; index++) {
        uint64_t before = pg_search_total(sweep->search);

        status = search_at(sweep, index);
        counts[index] = (uint32_t)(pg_search_total(sweep->search) - before);
    }
    if ((sweep->is_done = status == PG_OK))
        *answer = counts;
    else
        free(counts);
    return status;
}

/* A job's graphs may not fit in memory together, so a further page opens only those that it lies in. */
bool pg_search_all_graphs(pg_request *request)
{
    uint32_t graphs = pg_served_result(request->served)->graphs.count;
    struct sweep sweep = {request};
    pg_answer *counted;

    if (!begin_search(&sweep.search, request, graphs > 1 ? SECONDS_FOR_ALL_GRAPHS : PG_SECONDS_FOR_ONE_GRAPH))
        return false;
    pg_status status = pg_served_recall(&counted, request->served, pg_search_question(sweep.search),
                                        search_every_graph, &sweep, &request->err);
    for (uint32_t index = 0; index < graphs && status == PG_OK && !sweep.is_done; index++)
        if (!pg_search_skips(sweep.search, ((const uint32_t *)pg_answer_of(counted))[index]))
            status = search_at(&sweep, index);
    pg_answer_release(counted);
    return end_search(request, sweep.search, status);
}
