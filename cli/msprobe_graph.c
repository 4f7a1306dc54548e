/* msprobe's two command lines, translated into a job: `graph` of 1.2.1 writes .vis files, and
 * `graph_visualize` of 26 a .vis.db. */
#include <stdio.h>
#include <time.h>

#include "base/json_write.h"
#include "builder/reader.h"
#include "cli/command.h"
#include "cli/terminal.h"

enum { GRAPH = 1, VISUALIZE = 2, BOTH = GRAPH | VISUALIZE };
typedef enum {
    INPUT,
    TARGET,
    GOLDEN,
    OUTPUT,
    MAPPING,
    FUZZY,
    COMPLETE_STACK,
    PROGRESS,
    IGNORED,
    FILE_TYPE,
    RANK_SIZE, /* this and the rest describe a layout */
    TP,
    PP,
    VPP,
    ORDER,
    MEANING_COUNT
} meaning;
typedef enum { NO_VALUE, OPTIONAL_VALUE, VALUE, VALUE_FOR_EACH_SIDE } arity;

static const struct flag {
    const char *short_name, *long_name;
    unsigned commands;
    meaning meaning;
    arity arity;
} flags[] = {
    {"-i", "--input_path", GRAPH, INPUT, VALUE},
    {"-tp", "--target_path", VISUALIZE, TARGET, VALUE},
    {"-gp", "--golden_path", VISUALIZE, GOLDEN, VALUE},
    {"-o", "--output_path", BOTH, OUTPUT, VALUE},
    {"-lm", "--layer_mapping", BOTH, MAPPING, OPTIONAL_VALUE},
    {"-f", "--fuzzy_match", GRAPH, FUZZY},
    {"-fm", "--fuzzy_match", VISUALIZE, FUZZY},
    {"-cs", "--complete_stack", GRAPH, COMPLETE_STACK},
    {"-progress_log", "--is_print_progress_log", VISUALIZE, PROGRESS},
    {"-tensor_log", "--is_print_compare_log", VISUALIZE, IGNORED},
    {"-oc", "--overflow_check", BOTH, IGNORED}, /* overflow levels are always there */
    {NULL, "--rank_size", VISUALIZE, RANK_SIZE, VALUE_FOR_EACH_SIDE},
    {NULL, "--tp", VISUALIZE, TP, VALUE_FOR_EACH_SIDE},
    {NULL, "--pp", VISUALIZE, PP, VALUE_FOR_EACH_SIDE},
    {NULL, "--vpp", VISUALIZE, VPP, VALUE_FOR_EACH_SIDE},
    {NULL, "--order", VISUALIZE, ORDER, VALUE_FOR_EACH_SIDE},
    {NULL, "--file_type", VISUALIZE, FILE_TYPE, VALUE},
};

static const struct command {
    unsigned id;
    const char *name, *format, *usage;
} graph =
    {GRAPH, "graph", "vis",
     "usage: precigraph -f pytorch|mindspore graph -i compare.json -o DIR [-lm [YAML]] [-oc] [-f] [-cs]"},
  visualize = {VISUALIZE, "graph_visualize", "vis.db",
               "usage: precigraph graph_visualize -tp TARGET [-gp GOLDEN] -o DIR [-lm [YAML]] [-oc] [-fm] "
               "[-tensor_log] [-progress_log] [--rank_size N [N] --tp N [N] --pp N [N] [--vpp N [N]] "
               "[--order S [S]] [--file_type db|json]]"};

/* By meaning. */
struct given {
    bool is_set[MEANING_COUNT];
    const char *value[MEANING_COUNT], *golden_value[MEANING_COUNT];
};

static bool is_flag(const char *word, const char *short_name, const char *long_name)
{
    pg_view name = {word, strcspn(word, "=")};

    return (short_name && pg_view_is(name, short_name)) || pg_view_is(name, long_name);
}

/* The value after '=' or in the next word; NULL if there is none. */
static const char *take_value(char ***words)
{
    const char *equals = strchr(**words, '=');
    const char *value = equals ? equals + 1 : (*words)[1] && *(*words)[1] != '-' ? *++*words : NULL;

    return value && *value ? value : NULL;
}

static pg_status parse_flags(struct given *out, const struct command *command, char **words, pg_error *err)
{
    for (; *words; words++) {
        const struct flag *flag = flags;

        while (flag < flags + PG_COUNT(flags) &&
               !(flag->commands & command->id && is_flag(*words, flag->short_name, flag->long_name)))
            flag++;
        if (flag == flags + PG_COUNT(flags) || (flag->arity == NO_VALUE && strchr(*words, '=')))
            return pg_fail(err, PG_BAD_INPUT, "%s has no option %s; %s", command->name, *words,
                           command->usage);
        out->is_set[flag->meaning] = true;
        out->value[flag->meaning] = flag->arity == NO_VALUE ? NULL : take_value(&words);
        if (flag->arity == VALUE_FOR_EACH_SIDE && words[1] && *words[1] != '-')
            out->golden_value[flag->meaning] = *++words;
        bool means_none =
            flag->meaning == GOLDEN && !**words; /* the plugin passes -gp '' for one run alone */
        if (flag->arity >= VALUE && !out->value[flag->meaning] && !means_none)
            return pg_fail(err, PG_BAD_INPUT, "%s needs a %s; %s",
                           flag->short_name ? flag->short_name : flag->long_name,
                           flag->short_name ? "path" : "value", command->usage);
    }
    return out->value[OUTPUT] && (out->value[INPUT] || out->value[TARGET])
               ? PG_OK
               : pg_fail(err, PG_BAD_INPUT, "%s", command->usage);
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

/* The lines that the TensorBoard plugin reads when it runs the command itself. */
static void log_progress(bool running, const pg_error *failure)
{
    pg_text messages = {0};

    if (failure)
        pg_json_string(&messages, NULL, failure->message);
    printf("PROGRESS: {\"current_progress\": %d, \"process_running\": %s, \"error_msg\": [%s]}\n",
           running || failure ? 0 : 100, running ? "true" : "false", pg_text_string(&messages));
    fflush(stdout);
    free(messages.at);
}

/* One side's --rank_size, --tp, --pp, --vpp and --order as a layout to free(); a lone value holds for both.
 */
static pg_status translate_layout(char **out, const struct given *given, pg_side side, pg_error *err)
{
    const char *value[MEANING_COUNT];
    uint32_t sizes[MEANING_COUNT] = {0};
    bool any = false;

    for (meaning each = RANK_SIZE; each <= ORDER; each++) {
        value[each] =
            side == PG_GOLDEN && given->golden_value[each] ? given->golden_value[each] : given->value[each];
        sizes[each] = value[each] && strlen(value[each]) < 8 && pg_view_is_digits(pg_view_of(value[each]))
                          ? (uint32_t)strtoul(value[each], NULL, 10)
                          : 0;
        any |= given->is_set[each];
    }
    if (!any)
        return PG_OK;
    if (!sizes[RANK_SIZE] || !sizes[TP] || !sizes[PP] ||
        sizes[RANK_SIZE] % ((uint64_t)sizes[TP] * sizes[PP]) != 0)
        return pg_fail(err, PG_BAD_INPUT,
                       "merging needs --rank_size, --tp and --pp, and the first a multiple of tp times pp");
    *out = pg_format("tp=%u,pp=%u,dp=%u,vpp=%s,order=%s", sizes[TP], sizes[PP],
                     sizes[RANK_SIZE] / sizes[TP] / sizes[PP], value[VPP] ? value[VPP] : "1",
                     value[ORDER] ? value[ORDER] : "tp-cp-ep-dp-pp");
    return PG_OK;
}

static pg_status choose_format(pg_options *options, const struct command *command, const struct given *given,
                               pg_error *err)
{
    const char *type = given->value[FILE_TYPE] ? given->value[FILE_TYPE] : "db";
    bool json = strcmp(type, "json") == 0;

    if (json ? options->golden != NULL : strcmp(type, "db") != 0)
        return pg_fail(err, PG_BAD_INPUT, "--file_type is db, or json for a merged run without -gp");
    return pg_set_option(options, pg_find_option(pg_view_of("format")),
                         json && options->target_layout ? "dump" : command->format, err);
}

static pg_status run_job(const struct command *command, const struct given *given, pg_error *err)
{
    pg_options options = pg_default_options();
    json_t *summary = NULL;
    time_t now = time(NULL);
    char stamp[32];

    strftime(stamp, sizeof stamp, "%Y%m%d%H%M%S", localtime(&now));
    options.vis_stamp = stamp;
    options.target = given->value[TARGET];
    options.golden = given->value[GOLDEN];
    options.output = given->value[OUTPUT];
    options.complete_stack = given->is_set[COMPLETE_STACK];
    options.layer_mapping =
        given->is_set[FUZZY] ? NULL : given->value[MAPPING]; /* as in msprobe, fuzzy wins */
    options.match = given->is_set[FUZZY]                             ? PG_MATCH_FUZZY
                    : given->is_set[MAPPING] || command->id != GRAPH ? PG_MATCH_AUTO
                                                                     : PG_MATCH_EXACT;
    char *layouts[PG_SIDE_COUNT] = {0};
    pg_status status = translate_layout(&layouts[PG_TARGET], given, PG_TARGET, err);
    if (status == PG_OK && options.golden)
        status = translate_layout(&layouts[PG_GOLDEN], given, PG_GOLDEN, err);
    options.target_layout = layouts[PG_TARGET];
    options.golden_layout = layouts[PG_GOLDEN];
    if (status == PG_OK && (status = choose_format(&options, command, given, err)) == PG_OK &&
        (status = pg_run_job_interactively(&summary, &options, err)) == PG_OK)
        pg_print_report(summary);
    json_decref(summary);
    free(layouts[PG_TARGET]);
    free(layouts[PG_GOLDEN]);
    return status;
}

static int run(const struct command *command, char **words)
{
    char *paths[PG_SIDE_COUNT] = {0};
    struct given given = {0};
    pg_error err;

    if (asks_for_help(words))
        return puts(command->usage) < 0 ? PG_EXIT_TROUBLE : PG_EXIT_PASS;
    pg_status status = parse_flags(&given, command, words, &err);
    if (status == PG_OK && given.value[INPUT]) {
        status = read_paths(paths, given.value[INPUT], &err);
        given.value[TARGET] = paths[PG_TARGET];
        given.value[GOLDEN] = paths[PG_GOLDEN];
    }
    if (status == PG_OK && given.is_set[PROGRESS])
        log_progress(true, NULL);
    if (status == PG_OK)
        status = run_job(command, &given, &err);
    if (given.is_set[PROGRESS])
        log_progress(false, status == PG_OK ? NULL : &err);
    free(paths[PG_TARGET]);
    free(paths[PG_GOLDEN]);
    return status == PG_OK ? PG_EXIT_PASS : pg_print_failure(&err);
}

int pg_run_msprobe_graph(char **words)
{
    static const char *const frameworks[] = {"pytorch", "mindspore", NULL};
    const char *framework = take_value(&words);
    pg_error err;

    if (framework && pg_view_among(pg_view_of(framework), frameworks) && words[1] &&
        strcmp(words[1], graph.name) == 0)
        return run(&graph, words + 2);
    if (asks_for_help(words))
        return run(&graph, words);
    pg_error_set(&err, PG_BAD_INPUT, "%s", graph.usage);
    return pg_print_failure(&err);
}

int pg_run_graph_visualize(char **words)
{
    return run(&visualize, words);
}
