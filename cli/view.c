#include "cli/view.h"

#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/browser.h"
#include "cli/stop.h"
#include "cli/terminal.h"
#include "server/server.h"

struct viewer {
    pg_library *library;
    pg_tokens *tokens;
    pg_hex token;
    pg_server *server;
    pg_served *served;
    char *scratch;          /* a private temporary folder, or NULL */
    char *temporary_result; /* inside it, or NULL */
    char *opening_page;     /* or NULL */
};

static pg_status make_scratch(struct viewer *viewer, pg_error *err)
{
    const char *parent = pg_temporary_folder();

    if (mkdtemp(viewer->scratch = pg_join_path(parent, "precigraph-XXXXXX")))
        return PG_OK;
    pg_error_from_errno(err, "create a temporary folder in", parent);
    free(viewer->scratch);
    viewer->scratch = NULL;
    return PG_IO_FAILED;
}

static pg_status obtain_result(pg_result **result, struct viewer *viewer, pg_options options, pg_error *err)
{
    json_t *summary = NULL;
    pg_status status;

    if (pg_is_result_folder(options.target)) {
        if (options.golden || options.output)
            return pg_fail(err, PG_BAD_INPUT, "%s is a finished result; view it alone, without %s",
                           options.target, options.golden ? "a golden run" : "-o");
        return pg_result_open_edited(result, options.target, err);
    }
    if (!options.output) {
        if (options.formats)
            return pg_fail(err, PG_BAD_INPUT, "--format needs a folder to write to; add -o DIR");
        if ((status = make_scratch(viewer, err)) != PG_OK)
            return status;
        options.output = viewer->temporary_result = pg_join_path(viewer->scratch, "result");
    }
    status = pg_run_job_interactively(&summary, &options, err);
    json_decref(summary);
    return status == PG_OK ? pg_result_open_edited(result, options.output, err) : status;
}

/* The page will ask for this graph first. */
static void preload(pg_served *served)
{
    const pg_result *result = pg_served_result(served);
    const json_t *first = json_array_get(json_object_get(result->summary, "suspects"), 0);
    uint32_t index = first ? pg_result_find(result, pg_place_of(first)) : 0;
    pg_open_graph *graph = NULL;
    pg_error err;

    if (index < result->graphs.count && pg_served_acquire(&graph, served, index, &err) != PG_OK)
        pg_print_failure(&err);
    pg_open_graph_release(graph);
}

static void announce(struct viewer *viewer, bool opens_browser)
{
    char *link = pg_server_link(viewer->server, viewer->token.text);

    pg_print_report(pg_served_result(viewer->served)->summary);
    printf("\nOpen %s\nPress Ctrl-C to stop.\n", link);
    fflush(stdout);
    if (opens_browser && pg_has_display())
        viewer->opening_page = pg_open_browser(link);
    free(link);
}

static void clean_up(struct viewer *viewer)
{
    if (viewer->opening_page)
        unlink(viewer->opening_page);
    free(viewer->opening_page);
    pg_server_stop(viewer->server);
    if (viewer->temporary_result && viewer->served && pg_result_has_edits(pg_served_result(viewer->served)))
        printf("\nThe result holds manual matches, so it is kept. Move it somewhere safe, or open it again "
               "with\n"
               "precigraph view %s\n",
               viewer->temporary_result);
    else if (viewer->scratch)
        pg_remove_tree(viewer->scratch);
    pg_served_release(viewer->served);
    pg_tokens_free(viewer->tokens);
    pg_library_free(viewer->library);
    free(viewer->temporary_result);
    free(viewer->scratch);
}

static pg_status serve(struct viewer *viewer, const pg_invocation *invocation, pg_error *err)
{
    pg_result *result = NULL;
    pg_status status = PG_OK;
    uint32_t port = 0;

    if (invocation->port)
        status = pg_parse_count(&port, invocation->port, "port", 0, UINT16_MAX, err);
    /* The port comes first: if it is taken, nobody should wait for the comparison to hear of it. */
    if (status != PG_OK ||
        (status = pg_server_start(
             &viewer->server, &(pg_server_settings){viewer->library, viewer->tokens, .port = (uint16_t)port},
             err)) != PG_OK ||
        (status = obtain_result(&result, viewer, invocation->options, err)) != PG_OK)
        return status;
    viewer->served = pg_library_add(viewer->library, PG_VIEWED_ID, result);
    if (pg_stop_was_asked())
        return PG_OK;
    announce(viewer, !invocation->no_open);
    preload(viewer->served);
    pg_wait_for_stop();
    return PG_OK;
}

int pg_run_view(pg_invocation *invocation)
{
    struct viewer viewer = {pg_library_new(pg_default_budget()), pg_tokens_new(),
                            pg_random_hex(PG_TOKEN_BYTES)};
    pg_error err;

    pg_tokens_accept(viewer.tokens, viewer.token.text, PG_WRITER);
    pg_catch_stop_signals();
    pg_status status = serve(&viewer, invocation, &err);
    clean_up(&viewer);
    return status == PG_OK ? PG_EXIT_PASS : pg_print_failure(&err);
}
