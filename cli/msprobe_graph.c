/* msprobe 1.2.1's command line, translated into a job that writes .vis files. */
#include <stdio.h>
#include <time.h>

#include "builder/reader.h"
#include "cli/command.h"
#include "cli/terminal.h"

static const char usage[] =
    "usage: precigraph -f pytorch|mindspore graph -i compare.json -o DIR [-lm [YAML]] [-oc] [-f] [-cs]";

static bool is_flag(const char *word, const char *short_name, const char *long_name)
{
    pg_view name = {word, strcspn(word, "=")};

    return pg_view_is(name, short_name) || pg_view_is(name, long_name);
}

/* The value after '=' or in the next word; NULL if there is none. */
static const char *take_value(char ***words)
{
    const char *equals = strchr(**words, '=');
    const char *value = equals ? equals + 1 : (*words)[1] && *(*words)[1] != '-' ? *++*words : NULL;

    return value && *value ? value : NULL;
}

static pg_status parse_flags(pg_options *options, const char **input, char **words, pg_error *err)
{
    static const char *const frameworks[] = {"pytorch", "mindspore", NULL};
    const char *framework = take_value(&words);
    bool fuzzy = false, mapped = false;

    if (!framework || !pg_view_among(pg_view_of(framework), frameworks) || !*++words ||
        strcmp(*words, "graph") != 0)
        return pg_fail(err, PG_BAD_INPUT, "%s", usage);
    while (*++words) {
        if (is_flag(*words, "-i", "--input_path")) {
            *input = take_value(&words);
        } else if (is_flag(*words, "-o", "--output_path")) {
            options->output = take_value(&words);
        } else if (is_flag(*words, "-lm", "--layer_mapping")) {
            options->layer_mapping = take_value(&words);
            mapped = true;
        } else if (strchr(*words, '=')) {
            return pg_fail(err, PG_BAD_INPUT, "graph has no option %s; %s", *words, usage);
        } else if (is_flag(*words, "-f", "--fuzzy_match")) {
            fuzzy = true;
        } else if (is_flag(*words, "-cs", "--complete_stack")) {
            options->complete_stack = true;
        } else if (!is_flag(*words, "-oc", "--overflow_check")) { /* overflow levels are always there */
            return pg_fail(err, PG_BAD_INPUT, "graph has no option %s; %s", *words, usage);
        }
    }
    if (fuzzy) /* as in msprobe, it wins */
        options->layer_mapping = NULL;
    options->match = fuzzy ? PG_MATCH_FUZZY : mapped ? PG_MATCH_AUTO : PG_MATCH_EXACT;
    return *input && options->output ? PG_OK : pg_fail(err, PG_BAD_INPUT, "%s", usage);
}

/* A key that was probably meant to be bench_path. Passing over it would compare nothing, and succeed. */
static bool is_misspelt(pg_view key)
{
    char *name = pg_format("%.*s", PG_VIEW_ARGS(key));
    bool suspect = strcasestr(name, "bench") || (strcasestr(name, "path") && !pg_view_is(key, "stack_path"));

    free(name);
    return suspect;
}

static pg_status read_paths(char *paths[PG_SIDE_COUNT], const char *input, pg_error *err)
{
    static const char remedy[] = "write it as {\"npu_path\": \"target\", \"bench_path\": \"golden\"}";
    char *misspelt = NULL;
    pg_reader reader;
    pg_view key;

    pg_reader_open(&reader, input, err);
    reader.remedy = remedy;
    if (pg_reader_expect(&reader, PG_JSON_OBJECT, "the document"))
        pg_reader_enter(&reader);
    while (pg_reader_next_key(&reader, &key)) {
        char **path = pg_view_is(key, "npu_path")     ? &paths[PG_TARGET]
                      : pg_view_is(key, "bench_path") ? &paths[PG_GOLDEN]
                                                      : NULL;

        if (path && *path)
            pg_reader_fail(&reader, PG_BAD_INPUT, "\"%.*s\" is given twice; %s", PG_VIEW_ARGS(key), remedy);
        else if (!path && !misspelt && is_misspelt(key))
            misspelt = pg_format("%.*s", PG_VIEW_ARGS(key));
        if (!path || pg_reader_peek(&reader) == PG_JSON_NULL) {
            pg_reader_skip(&reader);
        } else if (pg_reader_expect(&reader, PG_JSON_STRING, "a path")) {
            pg_view text = pg_reader_string(&reader);

            *path = text.size ? pg_format("%.*s", PG_VIEW_ARGS(text)) : NULL;
        }
    }
    pg_status status = pg_reader_close(&reader);
    if (status == PG_CUT_SHORT)
        status = pg_fail(err, PG_BAD_INPUT, "%s ends too early; %s", input, remedy);
    else if (status == PG_OK && !paths[PG_TARGET])
        status = pg_fail(err, PG_BAD_INPUT, "%s has no \"npu_path\"; %s", input, remedy);
    else if (status == PG_OK && !paths[PG_GOLDEN] && misspelt)
        status =
            pg_fail(err, PG_BAD_INPUT, "%s has \"%s\" but no \"bench_path\"; %s", input, misspelt, remedy);
    free(misspelt);
    return status;
}

static bool asks_for_help(char **words)
{
    while (*words && !is_flag(*words, "-h", "--help"))
        words++;
    return *words;
}

int pg_run_msprobe_graph(char **words)
{
    pg_options options = pg_default_options();
    char *paths[PG_SIDE_COUNT] = {0}, stamp[32];
    const char *input = NULL;
    json_t *summary = NULL;
    time_t now = time(NULL);
    pg_error err;

    if (asks_for_help(words))
        return puts(usage) < 0 ? PG_EXIT_TROUBLE : PG_EXIT_PASS;
    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime(&now));
    options.vis_stamp = stamp;
    pg_status status = pg_set_option(&options, pg_find_option(pg_view_of("format")), "vis", &err);
    if (status == PG_OK && (status = parse_flags(&options, &input, words, &err)) == PG_OK &&
        (status = read_paths(paths, input, &err)) == PG_OK) {
        options.target = paths[PG_TARGET];
        options.golden = paths[PG_GOLDEN];
        status = pg_run_job_interactively(&summary, &options, &err);
    }
    if (status == PG_OK)
        pg_print_report(summary);
    json_decref(summary);
    free(paths[PG_TARGET]);
    free(paths[PG_GOLDEN]);
    return status == PG_OK ? PG_EXIT_PASS : pg_print_failure(&err);
}
