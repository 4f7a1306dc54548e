#include <stdio.h>

#include "cli/command.h"
#include "cli/terminal.h"
#include "cli/view.h"
#include "report/export.h"
#include "report/import.h"
#include "server/child.h"

int pg_run_compare(pg_invocation *invocation)
{
    json_t *summary;
    pg_text text = {0};
    pg_error err;

    if (invocation->shard)
        return pg_run_shard(invocation);
    if (pg_run_job_interactively(&summary, &invocation->options, &err) != PG_OK)
        return pg_print_failure(&err);
    if (invocation->json) {
        pg_summary_print(&text, summary);
        fwrite(text.at, 1, text.size, stdout);
    } else {
        pg_print_report(summary);
    }
    bool fails = pg_summary_fails(summary, invocation->options.fail_on);
    json_decref(summary);
    free(text.at);
    return fails ? PG_EXIT_FAIL : PG_EXIT_PASS;
}

static int run_export(pg_invocation *invocation)
{
    const pg_options *options = &invocation->options;
    bool imports = pg_is_importable(options->target);
    json_t *summary = NULL;
    pg_error err;
    pg_status status =
        !options->output || !(options->formats || imports)
            ? pg_fail(&err, PG_BAD_INPUT, "export needs --format F and -o DIR")
        : options->rematch && !imports
            ? pg_fail(&err, PG_BAD_INPUT, "--rematch is for a .vis or .vis.db; compare the dumps again")
        : imports ? pg_run_job_interactively(&summary, options, &err)
                  : pg_export(options->target, options, &err);

    json_decref(summary);
    return status == PG_OK ? PG_EXIT_PASS : pg_print_failure(&err);
}

static const pg_command commands[] = {
    {"view", "TARGET [GOLDEN]", "Compare, build or open a result folder, and show it in the browser", 1, 2,
     PG_FOR_COMPARE | PG_FOR_BUILD | PG_FOR_IMPORT, pg_run_view},
    {"compare", "TARGET GOLDEN", "Compare two runs, and name the operation that went wrong first", 2, 2,
     PG_FOR_COMPARE, pg_run_compare},
    {"build", "DUMP", "Build one run's graph, and name where NaN and Inf begin", 1, 1, PG_FOR_BUILD,
     pg_run_compare},
    {"collect", "DIR", "Gather what the --shard runs of one job wrote, and give the verdict", 1, 1, 0,
     pg_run_collect},
    {"export", "RESULT", "Write other formats from a result folder", 1, 1, PG_FOR_EXPORT | PG_FOR_IMPORT,
     run_export},
    {"redump", "RESULT", "Write dump configurations that cover only the suspects", 1, 1, PG_FOR_REDUMP,
     pg_run_redump},
    {"serve", "--data DIR", "Run the service: a REST API, a job queue and a history, for CI", 0, 0, 0,
     pg_run_serve},
    {"submit", "URL TARGET [GOLDEN]", "Have a service compare; the token is in PRECIGRAPH_TOKEN", 2, 3,
     PG_FOR_COMPARE, pg_run_submit},
};

const pg_command *pg_find_command(const char *name)
{
    for (const pg_command *command = commands; command < commands + PG_COUNT(commands); command++)
        if (strcmp(name, command->name) == 0)
            return command;
    return NULL;
}

static void print_help(FILE *out)
{
    fputs("precigraph compares two msprobe dumps and names the operation that went wrong first.\n\n", out);
    for (const pg_command *command = commands; command < commands + PG_COUNT(commands); command++)
        fprintf(out, "  precigraph %-7s %-19s %s\n", command->name, command->operands, command->help);
    fputs("\nTARGET is the run under suspicion and GOLDEN the one you trust: a run, step or worker folder, "
          "or a dump.json.\n"
          "view and export also open msprobe's results, .vis and .vis.db.\n"
          "`precigraph COMMAND --help` lists the options. msprobe's own command lines work with the name "
          "swapped.\n"
          "Exit status: 0 pass or warning, 1 error, 2 the job could not be done.\n",
          out);
}

static int dispatch(char **words)
{
    static const char *const help_words[] = {"--help", "-h", "help", NULL}, *const framework_words[] = {
                                                                                "-f", "--framework", NULL};
    pg_view first = {*words ? *words : "", *words ? strcspn(*words, "=") : 0};
    pg_invocation invocation;
    pg_error err;
    bool help;

    if (!*words || pg_view_among(first, help_words)) {
        print_help(*words ? stdout : stderr);
        return *words ? PG_EXIT_PASS : PG_EXIT_TROUBLE;
    }
    if (pg_view_is(first, "--version"))
        return puts("precigraph " PG_VERSION) < 0 ? PG_EXIT_TROUBLE : PG_EXIT_PASS;
    if (pg_view_among(first, framework_words))
        return pg_run_msprobe_graph(words);
    if (strcmp(*words, "graph_visualize") == 0)
        return pg_run_graph_visualize(words + 1);
    if (strcmp(*words, PG_WORKER_COMMAND) == 0)
        return pg_run_worker(words[1]);
    const pg_command *command = pg_find_command(*words);
    if (command) {
        if (pg_parse_arguments(&invocation, &help, command, words + 1, &err) != PG_OK)
            return pg_print_failure(&err);
        if (help)
            pg_print_command_help(command);
        return help ? PG_EXIT_PASS : command->run(&invocation);
    }
    pg_error_set(&err, PG_BAD_INPUT, "there is no command '%s'; see `precigraph --help`", *words);
    return pg_print_failure(&err);
}

/* jansson would go on without the value, and a summary could lose a problem or a suspect. */
static void *allocate_or_end(size_t size)
{
    return pg_realloc(NULL, size, 1);
}

int main(int argc, char **argv)
{
    pg_error err;

    json_set_alloc_funcs(allocate_or_end, free);
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    pg_error_from_errno(&err, "write", "the standard output");
    return pg_print_failure(&err);
}
