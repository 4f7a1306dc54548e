#include "report/options.h"

#include <stddef.h>

#include "report/export.h"

#define FIELD(name) offsetof(pg_options, name)
enum { EVERY_JOB = PG_FOR_COMPARE | PG_FOR_BUILD | PG_FOR_EXPORT, ON_DUMPS = PG_FOR_COMPARE | PG_FOR_BUILD };

const pg_option pg_option_table[] = {
    {"output", "o", PG_OPTION_OUTPUT_PATH, EVERY_JOB | PG_FOR_REDUMP, FIELD(output), "DIR",
     "the folder to write to"},
    {"format", NULL, PG_OPTION_FORMAT, EVERY_JOB, FIELD(formats), "F",
     "also write this format; may be repeated"},
    {"match", NULL, PG_OPTION_CHOICE, PG_FOR_COMPARE, FIELD(match), "auto|exact|fuzzy",
     "how to pair nodes (auto)"},
    {"layer-mapping", "lm", PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(layer_mapping), "YAML",
     "msprobe's layer mapping"},
    {"pairs", NULL, PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(pairs), "FILE",
     "explicit pairs, as a .vis.config"},
    {"noise", NULL, PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(noise), "DUMP",
     "a second golden run, to measure the noise by"},
    {"policy", NULL, PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(policy), "YAML",
     "tolerances and ignores by pattern"},
    {"target-layout", NULL, PG_OPTION_TEXT, PG_FOR_COMPARE | PG_FOR_BUILD, FIELD(target_layout), "LAYOUT",
     "merge ranks first: tp=2,pp=4 and vpp, cp, ep, dp, order"},
    {"golden-layout", NULL, PG_OPTION_TEXT, PG_FOR_COMPARE, FIELD(golden_layout), "LAYOUT",
     "the same for the golden run"},
    {"steps", NULL, PG_OPTION_TEXT, PG_FOR_COMPARE | PG_FOR_BUILD, FIELD(steps), "LIST",
     "only these steps, such as 0,4-7"},
    {"ranks", NULL, PG_OPTION_TEXT, PG_FOR_COMPARE | PG_FOR_BUILD, FIELD(ranks), "LIST", "only these ranks"},
    {"min-coverage", NULL, PG_OPTION_PERCENT, PG_FOR_COMPARE, FIELD(min_coverage), "N%",
     "fail if fewer records are compared (50%)"},
    {"fail-on", NULL, PG_OPTION_CHOICE, EVERY_JOB, FIELD(fail_on), "error|warning|never",
     "the verdict that exits with 1 (error)"},
    {"complete-stack", "cs", PG_OPTION_FLAG, EVERY_JOB, FIELD(complete_stack), NULL,
     "export whole stacks, not shortened ones"},
    {"rematch", NULL, PG_OPTION_FLAG, PG_FOR_IMPORT, FIELD(rematch), NULL,
     "pair an imported file's nodes anew, but for manual matches"},
    {"op-type", NULL, PG_OPTION_TERMS, ON_DUMPS, FIELD(filter.types), "TYPE,...",
     "keep only the ops of these types"},
    {"op-name", NULL, PG_OPTION_TERMS, ON_DUMPS, FIELD(filter.names), "NAME,...",
     "or of these names; name-regex(RE) is a pattern"},
    {"task-class", NULL, PG_OPTION_TERMS, ON_DUMPS, FIELD(filter.task_classes), "CLASS,...",
     "keep only ai-core, ai-cpu, communication, other or unknown kernels"},
    {"ge-graph", NULL, PG_OPTION_INPUT_PATH, ON_DUMPS, FIELD(ge_graph[PG_TARGET]), "JSON",
     "a kernel dump's GE graph, for fusion and edges"},
    {"golden-ge-graph", NULL, PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(ge_graph[PG_GOLDEN]), "JSON",
     "the golden run's"},
    {"profile", NULL, PG_OPTION_INPUT_PATH, ON_DUMPS, FIELD(profile[PG_TARGET]), "CSV",
     "a kernel dump's op_summary or kernel_details, or their folder"},
    {"golden-profile", NULL, PG_OPTION_INPUT_PATH, PG_FOR_COMPARE, FIELD(profile[PG_GOLDEN]), "CSV",
     "the golden run's"},
    {"top", NULL, PG_OPTION_COUNT, PG_FOR_REDUMP, FIELD(redump.top), "N", "how many suspects to dump (5)"},
    {"node", NULL, PG_OPTION_TERMS, PG_FOR_REDUMP, FIELD(redump.nodes), "NAME,...",
     "dump these nodes instead"},
    {"at-step", NULL, PG_OPTION_COUNT, PG_FOR_REDUMP, FIELD(redump.step), "N", "only those of this step"},
    {"at-rank", NULL, PG_OPTION_COUNT, PG_FOR_REDUMP, FIELD(redump.rank), "N", "only those of this rank"},
    {"task", NULL, PG_OPTION_CHOICE, PG_FOR_REDUMP, FIELD(redump.task), "tensor|statistics|overflow",
     "what to dump (tensor)"},
    {"range", NULL, PG_OPTION_FLAG, PG_FOR_REDUMP, FIELD(redump.range), NULL,
     "dump everything from the first node to the last"},
    {"dump-path", NULL, PG_OPTION_TEXT, PG_FOR_REDUMP, FIELD(redump.dump_path), "PATH",
     "where the runs will write (./redump)"},
    {"dump-step", NULL, PG_OPTION_TEXT, PG_FOR_REDUMP, FIELD(redump.dump_step), "STEPS",
     "ACL's dump_step, such as 0|3-5"},
    {NULL},
};

pg_options pg_default_options(void)
{
    return (pg_options){.match = PG_MATCH_AUTO,
                        .fail_on = PG_FAIL_ON_ERROR,
                        .min_coverage = 0.5,
                        .redump = {.top = 5, .step = PG_NONE, .rank = PG_NONE, .dump_path = "./redump"}};
}

bool pg_option_name_is(pg_view given, const char *name)
{
    for (size_t i = 0; i < given.size; i++)
        if (!name[i] || (given.at[i] == '_' ? '-' : given.at[i]) != name[i])
            return false;
    return !name[given.size];
}

const pg_option *pg_find_option(pg_view name)
{
    for (const pg_option *option = pg_option_table; option->name; option++)
        if (pg_option_name_is(name, option->name))
            return option;
    return NULL;
}

pg_view pg_option_choice(const pg_option *option, unsigned index)
{
    const char *word = option->argument;

    for (; index && *word; index--) {
        word += strcspn(word, "|");
        word += *word == '|';
    }
    return (pg_view){word, strcspn(word, "|")};
}

static pg_status set_choice(unsigned *out, const pg_option *option, const char *value, pg_error *err)
{
    for (unsigned index = 0; pg_option_choice(option, index).size; index++) {
        if (pg_view_is(pg_option_choice(option, index), value)) {
            *out = index;
            return PG_OK;
        }
    }
    return pg_fail(err, PG_BAD_INPUT, "%s is one of %s, not '%s'", option->name, option->argument, value);
}

/* 80%, 80 and 0.8 are the same; a bare 1 is 100%. */
static pg_status set_percent(double *out, const pg_option *option, const char *value, pg_error *err)
{
    char *end;
    double number = strtod(value, &end);

    if (end == value || (*end && strcmp(end, "%") != 0) || !(number >= 0 && number <= 100))
        return pg_fail(err, PG_BAD_INPUT, "%s is a share such as 80%% or 0.8, not '%s'", option->name, value);
    *out = *end || number > 1 ? number / 100 : number;
    return PG_OK;
}

static pg_status set_count(uint32_t *out, const pg_option *option, const char *value, pg_error *err)
{
    if (strlen(value) > 9 || !pg_view_is_digits(pg_view_of(value)))
        return pg_fail(err, PG_BAD_INPUT, "%s is a whole number, not '%s'", option->name, value);
    *out = (uint32_t)strtoul(value, NULL, 10);
    return PG_OK;
}

static pg_status add_terms(pg_terms *out, const pg_option *option, const char *value, pg_error *err)
{
    if (out->count == PG_MOST_TERM_LISTS)
        return pg_fail(err, PG_TOO_LARGE, "%s is given more than %d times; join its values with commas",
                       option->name, PG_MOST_TERM_LISTS);
    out->at[out->count++] = value;
    return PG_OK;
}

void pg_list_formats(pg_text *out)
{
    for (const pg_export_format *format = pg_formats; format->name; format++)
        pg_text_printf(out, "%s%s", format == pg_formats ? "" : ", ", format->name);
}

static pg_status add_formats(unsigned *out, const char *value, pg_error *err)
{
    pg_view name = {value, strcspn(value, ",")};
    pg_text known = {0};

    for (unsigned i = 0; pg_formats[i].name; i++) {
        if (pg_view_is(name, pg_formats[i].name)) {
            *out |= 1U << i;
            return value[name.size] ? add_formats(out, value + name.size + 1, err) : PG_OK;
        }
    }
    pg_list_formats(&known);
    pg_error_set(err, PG_BAD_INPUT, "there is no format '%.*s'; the formats are %s", PG_VIEW_ARGS(name),
                 pg_text_string(&known));
    free(known.at);
    return PG_BAD_INPUT;
}

pg_status pg_set_option(pg_options *options, const pg_option *option, const char *value, pg_error *err)
{
    void *field = (char *)options + option->offset;

    if (option->type == PG_OPTION_FLAG) {
        bool on = !value || strcmp(value, "true") == 0;

        *(bool *)field = on;
        return on || strcmp(value, "false") == 0
                   ? PG_OK
                   : pg_fail(err, PG_BAD_INPUT, "%s is true or false, not '%s'", option->name, value);
    }
    if (!value || !*value)
        return pg_fail(err, PG_BAD_INPUT, "%s needs a value: %s", option->name, option->argument);
    switch (option->type) {
    case PG_OPTION_CHOICE:
        return set_choice(field, option, value, err);
    case PG_OPTION_PERCENT:
        return set_percent(field, option, value, err);
    case PG_OPTION_COUNT:
        return set_count(field, option, value, err);
    case PG_OPTION_TERMS:
        return add_terms(field, option, value, err);
    case PG_OPTION_FORMAT:
        return add_formats(field, value, err);
    default:
        *(const char **)field = value;
        return PG_OK;
    }
}
