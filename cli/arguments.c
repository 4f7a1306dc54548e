#include <stddef.h>
#include <stdio.h>

#include "base/parallel.h"
#include "cli/command.h"

static const pg_switch switches[] = {
    {"json", NULL, offsetof(pg_invocation, json), " compare build collect redump submit ",
     "print the summary as JSON"},
    {"shard", "I/N", offsetof(pg_invocation, shard), " compare build ",
     "do part I of N, from 0; then run collect"},
    {"port", "N", offsetof(pg_invocation, port), " view ", "the port on 127.0.0.1 (any free one)"},
    {"no-open", NULL, offsetof(pg_invocation, no_open), " view ", "only print the URL"},
    {"threads", "N", offsetof(pg_invocation, threads), " compare build collect export view ",
     "cores to use (all)"},
    {"port", "N", offsetof(pg_invocation, port), " serve ", "the port; 0 picks a free one (8642)"},
    {"data", "DIR", offsetof(pg_invocation, serve.data), " serve ",
     "where the catalogue, results and uploads are kept"},
    {"root", "DUMPS", offsetof(pg_invocation, serve.root), " serve ",
     "the folder that paths in requests lie under (none: uploads only)"},
    {"listen", "ADDRESS", offsetof(pg_invocation, serve.address), " serve ",
     "such as 0.0.0.0 or :: (127.0.0.1)"},
    {"tls-cert", "PEM", offsetof(pg_invocation, serve.certificate), " serve ",
     "serve HTTPS with this certificate chain"},
    {"tls-key", "PEM", offsetof(pg_invocation, serve.key), " serve ", "and this key"},
    {"plain-http", NULL, offsetof(pg_invocation, serve.plain_http), " serve ",
     "allow HTTP beyond loopback, behind a proxy"},
    {"host", "NAME...", offsetof(pg_invocation, serve.hosts), " serve ",
     "a host name to answer to; may be repeated"},
    {"cors-origin", "ORIGIN...", offsetof(pg_invocation, serve.origins), " serve ",
     "a site whose pages may call the API; may be repeated"},
    {"jobs", "N", offsetof(pg_invocation, serve.jobs), " serve ", "comparisons that run at once (2)"},
    {"max-queue", "N", offsetof(pg_invocation, serve.queue), " serve ", "comparisons that may wait (100)"},
    {"max-connections", "N", offsetof(pg_invocation, serve.connections), " serve ", "open connections (512)"},
    {"max-upload", "SIZE", offsetof(pg_invocation, serve.largest_upload), " serve ", "of one archive (8G)"},
    {"max-expanded", "SIZE", offsetof(pg_invocation, serve.largest_expanded), " serve ",
     "of one archive, unpacked (32G)"},
    {"cache", "SIZE", offsetof(pg_invocation, serve.cache), " serve ",
     "memory for open results (2G, or a quarter of all)"},
    {"keep-days", "N", offsetof(pg_invocation, serve.keep_days), " serve ",
     "remove what is older (keep all)"},
    {"keep-size", "SIZE", offsetof(pg_invocation, serve.keep_size), " serve ",
     "remove the oldest beyond this (keep all)"},
    {"drain-seconds", "N", offsetof(pg_invocation, serve.drain_seconds), " serve ",
     "how long a stop waits for running jobs (60)"},
    {"wait", NULL, offsetof(pg_invocation, submit.wait), " submit ", "wait for the verdict, and exit by it"},
    {"label", "NAME=VALUE...", offsetof(pg_invocation, submit.labels), " submit ",
     "such as project=llama; may be repeated"},
    {"baseline", "NAME", offsetof(pg_invocation, submit.baseline), " submit ",
     "compare with this baseline, in place of GOLDEN"},
    {"promote", "NAME", offsetof(pg_invocation, submit.promote), " submit ",
     "if the gate passes, make TARGET this baseline"},
    {"alone", NULL, offsetof(pg_invocation, submit.alone), " submit ", "check TARGET alone, as build does"},
    {"remote", NULL, offsetof(pg_invocation, submit.remote), " submit ",
     "paths lie under the server's --root; upload nothing"},
    {"ca-file", "PEM", offsetof(pg_invocation, submit.ca_file), " submit ",
     "trust this certificate authority"},
};

static bool takes(const pg_command *command, const pg_switch *own)
{
    char *word = pg_format(" %s ", command->name);
    bool listed = strstr(own->commands, word);

    free(word);
    return listed;
}

static const pg_option *find_job_option(const pg_command *command, pg_view name, bool is_long)
{
    for (const pg_option *option = pg_option_table; option->name; option++)
        if (option->jobs & command->jobs &&
            (is_long ? pg_option_name_is(name, option->name)
                     : option->short_name && pg_view_is(name, option->short_name)))
            return option;
    return NULL;
}

/* To let the last of two lists or files win would drop the other's steps or rules in silence. */
static bool is_given_already(const pg_options *options, const pg_option *option)
{
    const pg_options defaults = pg_default_options();

    return (option->type == PG_OPTION_TEXT || option->type == PG_OPTION_INPUT_PATH) &&
           *(const char *const *)((const char *)options + option->offset) !=
               *(const char *const *)((const char *)&defaults + option->offset);
}

static pg_status add_repeated(pg_repeated *values, const pg_switch *own, const char *value, pg_error *err)
{
    for (int i = 0; i < PG_MOST_REPEATS; i++) {
        if (!values->at[i]) {
            values->at[i] = value;
            return PG_OK;
        }
    }
    return pg_fail(err, PG_TOO_LARGE, "--%s may be given at most %d times", own->name, PG_MOST_REPEATS);
}

char *pg_token_from_environment(void)
{
    static const char space[] = " \t\r\n";
    const char *token = getenv("PRECIGRAPH_TOKEN");

    if (!token || !*(token += strspn(token, space)))
        return NULL;
    return pg_format("%.*s", (int)strcspn(token, space), token);
}

/* Reads the option at *words, as --name value or --name=value, and moves to its last word. */
static pg_status parse_option(pg_invocation *out, const pg_command *command, char ***words, pg_error *err)
{
    const char *word = **words, *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    bool is_long = word[1] == '-';
    pg_view name = {word + 1 + is_long, strcspn(word + 1 + is_long, "=")};
    const pg_option *option = find_job_option(command, name, is_long);
    const pg_switch *own = NULL;

    for (size_t i = 0; i < PG_COUNT(switches) && is_long; i++)
        own = pg_option_name_is(name, switches[i].name) && takes(command, &switches[i]) ? &switches[i] : own;
    if (!option && !own)
        return pg_fail(err, PG_BAD_INPUT, "%s has no option %s; see `precigraph %s --help`", command->name,
                       word, command->name);
    const char *argument = option ? option->argument : own->argument;
    if (argument && !value && (*words)[1] && strncmp((*words)[1], "--", 2) != 0)
        value = *++*words;
    if (option && is_given_already(&out->options, option))
        return pg_fail(err, PG_BAD_INPUT, "--%s is given twice; it takes one %s", option->name, argument);
    if (option && out->given_count == PG_MOST_GIVEN)
        return pg_fail(err, PG_TOO_LARGE, "a command takes at most %d options", PG_MOST_GIVEN);
    if (option) {
        out->given[out->given_count].option = option;
        out->given[out->given_count++].value = value;
        return pg_set_option(&out->options, option, value, err);
    }
    if (!argument != !value)
        return pg_fail(err, PG_BAD_INPUT, "--%s %s", own->name,
                       argument ? "needs a value" : "takes no value");
    if (argument && pg_view_ends(pg_view_of(argument), "..."))
        return add_repeated((pg_repeated *)((char *)out + own->offset), own, value, err);
    if (argument)
        *(const char **)((char *)out + own->offset) = value;
    else
        *(bool *)((char *)out + own->offset) = true;
    return PG_OK;
}

pg_status pg_parse_count(uint32_t *out, const char *text, const char *name, uint32_t least, uint32_t most,
                         pg_error *err)
{
    unsigned long number = strtoul(text, NULL, 10);

    if (!pg_view_is_digits(pg_view_of(text)) || number < least || number > most)
        return pg_fail(err, PG_BAD_INPUT, "--%s is a number from %u to %u, not '%s'", name, least, most,
                       text);
    *out = (uint32_t)number;
    return PG_OK;
}

pg_status pg_parse_arguments(pg_invocation *out, bool *help, const pg_command *command, char **words,
                             pg_error *err)
{
    pg_status status = PG_OK;
    bool options_ended = false;
    uint32_t threads;

    *out = (pg_invocation){pg_default_options(), .words = words - 1};
    for (*help = false; *words && status == PG_OK && !*help; words++) {
        if (options_ended || **words != '-') {
            if (out->operand_count++ < PG_MAX_OPERANDS)
                out->operands[out->operand_count - 1] = *words;
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else if (!(*help = strcmp(*words, "--help") == 0 || strcmp(*words, "-h") == 0)) {
            status = parse_option(out, command, &words, err);
        }
    }
    if (status != PG_OK || *help)
        return status;
    if (out->operand_count < command->least_operands || out->operand_count > command->most_operands)
        return pg_fail(err, PG_BAD_INPUT, "usage: precigraph %s %s; see --help", command->name,
                       command->operands);
    out->options.target = out->operands[0];
    out->options.golden = out->operands[1];
    if (out->threads && (status = pg_parse_count(&threads, out->threads, "threads", 1, 4096, err)) == PG_OK)
        pg_parallel_set_threads(threads);
    return status;
}

static void print_option(const char *short_name, const char *name, const char *argument, const char *help)
{
    int width = printf("  %s%s%s--%s %s", short_name ? "-" : "", short_name ? short_name : "",
                       short_name ? ", " : "", name, argument ? argument : "");

    printf("%*s%s\n", PG_MAX(34 - width, 1), "", help);
}

void pg_print_command_help(const pg_command *command)
{
    pg_text formats = {0};

    printf("usage: precigraph %s %s [options]\n\n%s.\n\n", command->name, command->operands, command->help);
    for (const pg_option *option = pg_option_table; option->name; option++)
        if (option->jobs & command->jobs)
            print_option(option->short_name, option->name, option->argument, option->help);
    for (size_t i = 0; i < PG_COUNT(switches); i++)
        if (takes(command, &switches[i]))
            print_option(NULL, switches[i].name, switches[i].argument, switches[i].help);
    pg_list_formats(&formats);
    if (command->jobs & ~PG_FOR_REDUMP)
        printf("\nFormats: %s.\n", pg_text_string(&formats));
    free(formats.at);
}
