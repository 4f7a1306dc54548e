/* The files of a re-dump: msprobe's config.json, at the levels L0, L1, mix and L2, and ACL's
 * acl_dump_<rank>.json.
 */
#include <ctype.h>

#include "base/json_write.h"
#include "report/query_index.h"
#include "report/redump_choice.h"

struct writer {
    pg_text *out;
    pg_text file;
    const pg_redump_options *options;
    const pg_redump_choice *choice;
    const char *folder; /* within the output */
    char *dump_path;
};

const char *pg_redump_level(const pg_redump_choice *choice)
{
    return choice->is_kernels ? "L2" : !choice->has_modules ? "L1" : choice->has_apis ? "mix" : "L0";
}

static uint64_t *sorted_keys(const pg_map *set)
{
    uint64_t *keys = pg_alloc(set->entries.count, sizeof *keys);

    for (uint32_t i = 0; i < set->entries.count; i++)
        keys[i] = set->entries.at[i].key;
    pg_sort_keys(keys, set->entries.count);
    return keys;
}

void pg_write_number_set(pg_text *out, const char *key, const pg_map *set)
{
    uint64_t *keys = sorted_keys(set);

    pg_json_array(out, key);
    for (uint32_t i = 0; i < set->entries.count; i++)
        pg_json_integer(out, NULL, (int64_t)keys[i]);
    pg_json_end_array(out);
    free(keys);
}

/* Adds writer->file, indented for the people who will edit it. Takes and frees the name. */
static void finish_file(struct writer *writer, char *name)
{
    json_t *content = json_loadb(writer->file.at, writer->file.size, 0, NULL);
    char *indented = json_dumps(content, JSON_INDENT(4)), *text = pg_format("%s\n", indented),
         *path = pg_format("%s%s", writer->folder, name);

    pg_json_object(writer->out, NULL);
    pg_json_string(writer->out, "name", path);
    pg_json_string(writer->out, "text", text);
    pg_json_end_object(writer->out);
    writer->file.size = 0;
    json_decref(content);
    void *strings[] = {indented, text, path, name};
    for (size_t i = 0; i < PG_COUNT(strings); i++)
        free(strings[i]);
}

/* An underscore in a dump's name may stand for itself, a slash or a dot. */
static void write_name_pattern(pg_text *out, pg_view flattened)
{
    pg_text pattern = {0};

    pg_text_add(&pattern, "name-regex(");
    for (const char *c = flattened.at; c < flattened.at + flattened.size; c++) {
        if (*c == '_')
            pg_text_add(&pattern, "[_/.]");
        else
            pg_text_printf(&pattern, "%s%c", strchr("^$*+?()[]{}|", *c) ? "\\" : "", *c);
    }
    pg_text_add_char(&pattern, ')');
    pg_json_view(out, NULL, pg_text_view(&pattern));
    free(pattern.at);
}

static void write_list(struct writer *writer, pg_span entries)
{
    const pg_redump_choice *choice = writer->choice;

    for (uint32_t i = entries.first; i < entries.first + entries.count; i++) {
        if (choice->entries.at[i].is_true_name)
            pg_json_view(&writer->file, NULL,
                         pg_pool_get(&choice->spellings, choice->entries.at[i].spelling));
        else if (choice->is_kernels)
            write_name_pattern(&writer->file, pg_pool_get(&choice->names, i));
        else
            pg_json_view(&writer->file, NULL, pg_pool_get(&choice->names, i));
    }
}

/* Without entries, it is the choice's range that is written. */
static void write_config(struct writer *writer, const char *task, const char *level, pg_span entries)
{
    const pg_redump_choice *choice = writer->choice;
    pg_text *file = &writer->file;

    pg_json_object(file, NULL);
    pg_json_string(file, "task", task);
    pg_json_string(file, "dump_path", writer->dump_path);
    pg_write_number_set(file, "rank", choice->is_one_device ? &(pg_map){0} : &choice->ranks);
    pg_write_number_set(file, "step", &choice->steps);
    pg_json_string(file, "level", level);
    pg_json_object(file, task);
    pg_json_array(file, "scope");
    if (!entries.count) {
        write_list(writer, (pg_span){choice->first, 1});
        write_list(writer, (pg_span){choice->last, 1});
    }
    pg_json_end_array(file);
    pg_json_array(file, "list");
    write_list(writer, entries);
    pg_json_end_array(file);
    pg_json_raw(file, "data_mode", "[\"all\"]");
    if (strcmp(task, "statistics") == 0)
        pg_json_string(file, "summary_mode", "statistics");
    pg_text_add(file, "}}");
}

/* msprobe for PyTorch dumps the kernels of exactly one API in a run. */
static void write_kernel_configs(struct writer *writer)
{
    const pg_redump_choice *choice = writer->choice;

    for (uint32_t i = 0; i < choice->entries.count; i++) {
        if (!choice->entries.at[i].has_own_kernels)
            continue;
        char *name = pg_format("config_L2_%.200s.json", pg_pool_get(&choice->names, i).at);
        for (char *c = name; *c; c++) /* names come from dumps */
            *c = (char)(isalnum((unsigned char)*c) || *c == '.' ? *c : '_');
        write_config(writer, "tensor", "L2", (pg_span){i, 1});
        finish_file(writer, name);
    }
}

static void write_acl(struct writer *writer, uint32_t rank)
{
    const pg_redump_options *options = writer->options;
    const pg_redump_choice *choice = writer->choice;
    char *path = pg_format("%s/rank_%u", writer->dump_path, rank);
    pg_text *file = &writer->file;

    pg_text_add(file, "{\"dump\":{");
    pg_json_string(file, "dump_path", path);
    if (options->task == PG_REDUMP_OVERFLOW) {
        pg_json_string(file, "dump_debug", "on");
    } else {
        pg_json_string(file, "dump_mode", "all");
        pg_json_string(file, "dump_data", options->task == PG_REDUMP_TENSOR ? "tensor" : "stats");
        if (options->task == PG_REDUMP_STATISTICS)
            pg_json_raw(file, "dump_stats",
                        "[\"Max\",\"Min\",\"Avg\",\"L2norm\",\"Nan\",\"Negative Inf\",\"Positive Inf\"]");
        pg_json_string(file, "dump_op_switch", "on");
        if (options->dump_step)
            pg_json_string(file, "dump_step", options->dump_step);
        pg_json_raw(file, "dump_list", "[{\"layer\":[");
        for (uint32_t i = 0; i < choice->entries.count; i++)
            pg_json_view(file, NULL, pg_pool_get(&choice->spellings, choice->entries.at[i].spelling));
        pg_text_add(file, "]}]");
    }
    pg_text_add(file, "}}");
    finish_file(writer, pg_format("acl_dump_%u.json", rank));
    free(path);
}

static bool wants_acl(const pg_redump_choice *choice, const pg_redump_options *options)
{
    return choice->is_kernels || options->task == PG_REDUMP_OVERFLOW;
}

static void write_side(struct writer *writer)
{
    const pg_redump_choice *choice = writer->choice;
    const pg_redump_options *options = writer->options;
    uint64_t *ranks = sorted_keys(&choice->ranks);

    if (options->task != PG_REDUMP_OVERFLOW) {
        write_config(writer, options->task == PG_REDUMP_TENSOR ? "tensor" : "statistics",
                     pg_redump_level(choice), (pg_span){0, options->range ? 0 : choice->entries.count});
        finish_file(writer, pg_copy_string("config.json"));
    }
    if (!wants_acl(choice, options) && choice->is_pytorch && options->task == PG_REDUMP_TENSOR)
        write_kernel_configs(writer);
    for (uint32_t i = 0; i < choice->ranks.entries.count && wants_acl(choice, options); i++)
        write_acl(writer, (uint32_t)ranks[i]);
    free(ranks);
}

/* Each note has an id, by which the page words it in its own language. */
static void write_notes(pg_text *out, const pg_redump_choice *choices, const pg_redump_options *options)
{
    const pg_redump_choice *choice = choices[PG_TARGET].entries.count ? choices : choices + PG_GOLDEN;
    bool rebuilt = false;

    for (pg_side side = 0; side < PG_SIDE_COUNT && options->task != PG_REDUMP_OVERFLOW; side++)
        PG_EACH (entry, choices[side].entries)
            rebuilt |= choices[side].is_kernels && !entry->is_true_name;
    const struct {
        bool applies;
        const char *id, *text;
    } notes[] = {
        {wants_acl(choice, options), "make-folder",
         "create each ACL file's dump_path before the run; ACL does not"},
        {rebuilt, "rebuilt-names",
         "the ACL files have names rebuilt from the dump's flattened ones, and ACL dumps nothing for a wrong "
         "name; "
         "compare with --ge-graph or --profile to get the true names"},
        {!wants_acl(choice, options), "no-kernel-names",
         "there is no ACL file, because an API dump does not name its kernels; dump at L2 first, or ask for "
         "the "
         "task overflow"},
    };
    pg_json_array(out, "notes");
    for (size_t i = 0; i < PG_COUNT(notes); i++) {
        if (!notes[i].applies)
            continue;
        pg_json_object(out, NULL);
        pg_json_string(out, "id", notes[i].id);
        pg_json_string(out, "text", notes[i].text);
        pg_json_end_object(out);
    }
    pg_json_end_array(out);
}

static pg_status check_options(const pg_redump_choice *choice, const pg_redump_options *options,
                               pg_error *err)
{
    if (choice->is_no_range)
        return pg_fail(err, PG_BAD_INPUT,
                       "a range takes the APIs or modules of one unmerged step and rank, and needs an API "
                       "call after them; leave that option out, or choose a step and rank");
    if (wants_acl(choice, options) && strpbrk(options->dump_path, " `~<>|"))
        return pg_fail(err, PG_BAD_INPUT,
                       "ACL refuses a dump path with a space or any of ` ~ < > |, as '%s' has",
                       options->dump_path);
    if (options->dump_step && options->dump_step[strspn(options->dump_step, "0123456789|-")])
        return pg_fail(err, PG_BAD_INPUT, "dump-step is a list such as 0|3-5, not '%s'", options->dump_step);
    return PG_OK;
}

pg_status pg_write_redump_files(pg_text *out, const pg_redump_choice choices[PG_SIDE_COUNT],
                                const pg_redump_options *options, pg_error *err)
{
    pg_status status = PG_OK;

    pg_json_array(out, "files");
    for (pg_side side = 0; side < PG_SIDE_COUNT && status == PG_OK; side++) {
        if (!choices[side].entries.count || (status = check_options(&choices[side], options, err)) != PG_OK)
            continue;
        struct writer writer = {out, .options = options, &choices[side], side == PG_GOLDEN ? "golden/" : "",
                                pg_format("%s/%s", options->dump_path, pg_side_names[side])};
        write_side(&writer);
        free(writer.file.at);
        free(writer.dump_path);
    }
    pg_json_end_array(out);
    write_notes(out, choices, options);
    return status;
}
