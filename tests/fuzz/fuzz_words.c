/* A command line, one word a line, with its layouts, ranges and filters; or msprobe's, or its compare.json.
 */
#include <ctype.h>

#include "base/parallel.h"
#include "cli/command.h"
#include "report/job.h"
#include "tests/fuzz/outputs.h"
#include "tests/scratch.h"

/* Stands in for the command line's own, so that no path among the words is read or written. */
pg_status pg_run_job_interactively(json_t **summary, const pg_options *options, pg_error *err)
{
    pg_options safe = *options;

    for (const pg_option *option = pg_option_table; option->name; option++)
        if (option->type == PG_OPTION_INPUT_PATH || option->type == PG_OPTION_OUTPUT_PATH)
            *(const char **)((char *)&safe + option->offset) = NULL;
    safe.target = given_input("target");
    safe.golden = options->golden ? given_input("golden") : NULL;
    safe.formats = 0;
    pg_parallel_set_threads(1);
    return pg_run_job(summary, &safe, NULL, err);
}

static void run_own_command(char **words)
{
    char *name = *words;
    pg_command command = {name, "", "", 1, PG_MAX_OPERANDS, ~0U};
    pg_invocation invocation;
    json_t *summary = NULL;
    pg_error err;
    bool help;

    if (pg_parse_arguments(&invocation, &help, &command, words + 1, &err) == PG_OK && !help)
        pg_run_job_interactively(&summary, &invocation.options, &err);
    json_decref(summary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    pg_view input = {(const char *)data, size};
    char *text = pg_format("%.*s", PG_VIEW_ARGS(input));
    PG_VEC(char *) words = {0};

    for (char *rest = text; rest;)
        PG_PUSH(words, strsep(&rest, "\n"));
    PG_PUSH(words, NULL);
    if (strcmp(*words.at, "graph_visualize") == 0)
        pg_run_graph_visualize(words.at + 1);
    else if (islower((unsigned char)**words.at))
        run_own_command(words.at);
    else
        pg_run_msprobe_graph((char *[]){"-f", "pytorch", "graph", "-o", "unused", "-i",
                                        (char *)scratch_file("compare.json", input), NULL});
    free(words.at);
    free(text);
    return 0;
}
