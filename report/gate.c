#include "report/gate.h"

#include "base/files.h"

const char *pg_text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

const char *pg_text_at(const json_t *array, size_t index)
{
    const char *text = json_string_value(json_array_get(array, index));

    return text ? text : "";
}

long long pg_count_in(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

void pg_describe_reach(pg_text *out, const json_t *suspect)
{
    long long repeats = pg_count_in(suspect, "repeats"), consequences = pg_count_in(suspect, "consequences");

    if (repeats)
        pg_text_printf(out, "the same is found at %lld more call%s", repeats, repeats == 1 ? "" : "s");
    if (consequences)
        pg_text_printf(out, "%s%lld later %s it", repeats ? "; " : "", consequences,
                       consequences == 1 ? "node inherits" : "nodes inherit");
}

/* Frees the text. */
static pg_status save(pg_text text, const char *folder, const char *name, pg_error *err)
{
    char *path = pg_join_path(folder, name);
    pg_status status = pg_write_file(path, pg_text_view(&text), err);

    free(path);
    free(text.at);
    return status;
}

pg_status pg_junit_write(const pg_result *result, const pg_options *options, const char *folder,
                         pg_error *err)
{
    pg_text text = {0};

    pg_junit_render(&text, result->summary, options->fail_on);
    return save(text, folder, "junit.xml", err);
}

pg_status pg_markdown_write(const pg_result *result, const pg_options *options, const char *folder,
                            pg_error *err)
{
    pg_text text = {0};

    (void)options;
    pg_markdown_render(&text, result->summary);
    return save(text, folder, "report.md", err);
}
