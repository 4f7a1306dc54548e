/* A second dump's configurations for a stored result, written into a folder. */
#include <libgen.h>

#include "base/files.h"
#include "report/edits.h"
#include "report/redump.h"

/* The hashes of the files that were written there, by which they are told from the user's own. */
static const char ledger_name[] = ".precigraph-redump";
enum { LARGEST_FILE = 64 << 20 };

struct stored_graphs {
    pg_result *result;
    pg_edited edited;
    uint32_t index;
};

static pg_status open_stored(const pg_comparison **out, void *context, uint32_t index, pg_error *err)
{
    struct stored_graphs *stored = context;
    pg_status status = PG_OK;

    if (!stored->edited.comparison || stored->index != index) {
        pg_edited_free(&stored->edited);
        status = pg_edited_load(&stored->edited, stored->result, stored->index = index, err);
    }
    *out = stored->edited.comparison;
    return status;
}

static const char *text_of(const json_t *files, size_t index, const char *key)
{
    return json_string_value(json_object_get(json_array_get(files, index), key));
}

/* msprobe's own configuration is called config.json too, and may lie in the same folder. */
static pg_status check_replaceable(const char *path, pg_view ledger, pg_error *err)
{
    pg_text old = {0};

    if (!pg_exists(path))
        return PG_OK;
    pg_status status = pg_read_file(&old, path, LARGEST_FILE, err);
    char *entry = pg_format("%016llx", (unsigned long long)pg_hash(pg_text_view(&old).at, old.size));
    if (status == PG_OK && !pg_view_contains(ledger, entry))
        status =
            pg_fail(err, PG_BAD_INPUT,
                    "%s is not as redump wrote it, and would be lost; move it, or write elsewhere", path);
    free(entry);
    free(old.at);
    return status;
}

static pg_status write_file(const char *path, const char *text, pg_error *err)
{
    char *copy = pg_copy_string(path);
    pg_status status = pg_make_folders(dirname(copy), err);

    free(copy);
    return status == PG_OK ? pg_write_file(path, pg_view_of(text), err) : status;
}

static pg_status write_files(const json_t *files, const char *folder, pg_error *err)
{
    char *ledger_path = pg_join_path(folder, ledger_name);
    pg_text ledger = {0};
    pg_status status = pg_exists(ledger_path) ? pg_read_file(&ledger, ledger_path, LARGEST_FILE, err) : PG_OK;

    for (size_t i = 0; i < json_array_size(files) && status == PG_OK; i++) {
        char *path = pg_join_path(folder, text_of(files, i, "name"));
        pg_view text = pg_view_of(text_of(files, i, "text"));

        pg_text_printf(&ledger, "%016llx\n", (unsigned long long)pg_hash(text.at, text.size));
        status = check_replaceable(path, pg_text_view(&ledger), err);
        free(path);
    }
    if (status == PG_OK)
        status = write_file(ledger_path, pg_text_string(&ledger), err);
    for (size_t i = 0; i < json_array_size(files) && status == PG_OK; i++) {
        char *path = pg_join_path(folder, text_of(files, i, "name"));

        status = write_file(path, text_of(files, i, "text"), err);
        free(path);
    }
    free(ledger_path);
    free(ledger.at);
    return status;
}

pg_status pg_redump(json_t **plan, const char *result_folder, const pg_options *options, pg_error *err)
{
    struct stored_graphs stored = {0};
    pg_status status = pg_result_open_edited(&stored.result, result_folder, err);

    *plan = NULL;
    if (status == PG_OK)
        status = pg_plan_redump(plan, stored.result->summary, (pg_graph_source){open_stored, &stored},
                                &options->redump, err);
    if (status == PG_OK &&
        (status = write_files(json_object_get(*plan, "files"), options->output, err)) != PG_OK)
        json_decref(*plan);
    pg_edited_free(&stored.edited);
    pg_result_free(stored.result);
    return status;
}
