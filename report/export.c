#include "report/export.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/parallel.h"
#include "report/csv.h"
#include "report/dump_files.h"
#include "report/edits.h"
#include "report/gate.h"
#include "report/html.h"
#include "report/pairs.h"
#include "report/vis.h"
#include "report/vis_db.h"

const pg_export_format pg_formats[] = {
    {"vis", pg_vis_write, NULL},
    {"pairs", pg_pairs_write, NULL},
    {"html", NULL, pg_html_write},
    {"vis.db", NULL, pg_vis_db_write},
    {"csv", pg_csv_write, NULL},
    {"junit", NULL, pg_junit_write},
    {"markdown", NULL, pg_markdown_write},
    {"dump", pg_dump_files_write, NULL},
    {NULL},
};

bool pg_wants_format(const pg_options *options, const char *name)
{
    for (unsigned i = 0; pg_formats[i].name; i++)
        if (strcmp(pg_formats[i].name, name) == 0)
            return options->formats >> i & 1;
    return false;
}

pg_status pg_make_output_folder(const pg_options *options, pg_error *err)
{
    bool is_new = !pg_exists(options->output);
    pg_status status = pg_make_folders(options->output, err);
    struct stat facts;

    if (status == PG_OK && is_new && pg_wants_format(options, "vis.db") && stat(options->output, &facts) == 0)
        chmod(options->output, facts.st_mode & 07755);
    return status;
}

pg_status pg_export_graph(const pg_comparison *comparison, pg_place place, const pg_options *options,
                          const char *folder, pg_error *err)
{
    pg_status status = PG_OK;

    for (unsigned i = 0; pg_formats[i].name && status == PG_OK; i++)
        if (options->formats >> i & 1 && pg_formats[i].write_graph)
            status = pg_formats[i].write_graph(comparison, place, options, folder, err);
    return status;
}

pg_status pg_export_whole(const pg_result *result, const pg_options *options, const char *folder,
                          pg_error *err)
{
    pg_status status = PG_OK;

    for (unsigned i = 0; pg_formats[i].name && status == PG_OK; i++)
        if (options->formats >> i & 1 && pg_formats[i].write_result)
            status = pg_formats[i].write_result(result, options, folder, err);
    return status;
}

struct stored_export {
    const pg_result *result;
    const pg_options *options;
    const char *folder;
};

static pg_status export_stored_graph(void *context, uint32_t index, pg_error *err)
{
    const struct stored_export *export = context;
    pg_edited edited;
    pg_status status = pg_edited_load(&edited, export->result, index, err);

    if (status == PG_OK)
        status = pg_export_graph(edited.comparison, export->result->graphs.at[index].place, export->options,
                                 export->folder, err);
    pg_edited_free(&edited);
    return status;
}

static bool needs_graphs(unsigned formats)
{
    for (unsigned i = 0; pg_formats[i].name; i++)
        if (formats >> i & 1 && pg_formats[i].write_graph)
            return true;
    return false;
}

pg_status pg_export_stored_graphs(const pg_result *result, const pg_options *options, const char *folder,
                                  pg_error *err)
{
    return pg_parallel(needs_graphs(options->formats) ? result->graphs.count : 0, export_stored_graph,
                       &(struct stored_export){result, options, folder}, err);
}

pg_status pg_export(const char *result_folder, const pg_options *options, pg_error *err)
{
    pg_result *result;
    pg_status status = pg_result_open_edited(&result, result_folder, err);

    if (status == PG_OK)
        status = pg_make_output_folder(options, err);
    if (status == PG_OK)
        status = pg_export_stored_graphs(result, options, options->output, err);
    if (status == PG_OK)
        status = pg_export_whole(result, options, options->output, err);
    pg_result_free(result);
    return status;
}
