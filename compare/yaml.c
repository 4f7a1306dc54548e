#include "compare/yaml.h"

#include <yaml.h>

#include "base/files.h"

enum { MAX_SIZE = 1 << 20, MAX_DEPTH = 16 };
/* The document with its aliases written out, a value counting as its text and VALUE_SIZE bytes. */
enum { MAX_EXPANDED = 16 << 20, VALUE_SIZE = 8 };

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors; /* each is [the value, its expanded size] */
    json_int_t expanded;
    const char *path;
    pg_error *err;
    pg_status status;
};

static void fail(struct loader *loader, size_t line, const char *problem, const char *detail)
{
    if (loader->status == PG_OK)
        loader->status =
            pg_fail(loader->err, PG_BAD_INPUT, "%s:%zu: %s%s", loader->path, line + 1, problem, detail);
}

static yaml_event_type_t advance(struct loader *loader)
{
    yaml_event_delete(&loader->event);
    if (loader->status == PG_OK && !yaml_parser_parse(&loader->parser, &loader->event))
        fail(loader, loader->parser.problem_mark.line,
             loader->parser.problem ? loader->parser.problem : "not YAML",
             loader->parser.error == YAML_READER_ERROR
                 ? "; save the file as UTF-8"
                 : "; indent with spaces, not tabs, and put a value with * [ { or : in single quotes");
    return loader->event.type;
}

static json_t *load_value(struct loader *loader, int depth);

static void load_member(struct loader *loader, json_t *object, json_t *merged, int depth)
{
    size_t line = loader->event.start_mark.line;
    json_t *key = load_value(loader, depth);

    advance(loader);
    json_t *value = load_value(loader, depth);
    const char *name = json_string_value(key);
    if (!name)
        fail(loader, line, "a key must be plain text", "");
    else if (strcmp(name, "<<") == 0 && json_is_object(value))
        json_object_update_missing(merged, value);
    else if (json_object_get(object, name))
        fail(loader, line, "this key is given twice; merge the two entries of ", name);
    else
        json_object_set(object, name, value);
    json_decref(key);
    json_decref(value);
}

static json_t *load_mapping(struct loader *loader, int depth)
{
    json_t *object = json_object(), *merged = json_object();

    while (advance(loader) != YAML_MAPPING_END_EVENT && loader->status == PG_OK)
        load_member(loader, object, merged, depth + 1);
    json_object_update_missing(object, merged);
    json_decref(merged);
    return object;
}

static json_t *load_alias(struct loader *loader)
{
    const json_t *anchor = json_object_get(loader->anchors, (const char *)loader->event.data.alias.anchor);
    size_t line = loader->event.start_mark.line;

    if (!anchor)
        fail(loader, line, "no anchor has this name; quote a value that starts with *", "");
    if ((loader->expanded += json_integer_value(json_array_get(anchor, 1))) > MAX_EXPANDED)
        fail(loader, line, "the aliases expand to over the limit of 16 MiB", "");
    return loader->status == PG_OK ? json_incref(json_array_get(anchor, 0)) : NULL;
}

/* The value that starts at the current event; NULL after a failure. */
static json_t *load_value(struct loader *loader, int depth)
{
    const yaml_event_t *event = &loader->event;
    bool is_mapping = event->type == YAML_MAPPING_START_EVENT;
    json_int_t before = loader->expanded;
    json_t *value = NULL;

    if (depth > MAX_DEPTH)
        fail(loader, event->start_mark.line, "nested deeper than the limit of 16", "");
    if (loader->status != PG_OK)
        return NULL;
    if (event->type == YAML_ALIAS_EVENT)
        return load_alias(loader);
    const yaml_char_t *label = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                               : is_mapping                     ? event->data.mapping_start.anchor
                                                                : event->data.sequence_start.anchor;
    char *anchor = label ? pg_copy_string((const char *)label) : NULL;
    loader->expanded += VALUE_SIZE;
    if (event->type == YAML_SCALAR_EVENT) {
        loader->expanded += (json_int_t)event->data.scalar.length;
        value = json_string((const char *)event->data.scalar.value);
    } else if (is_mapping) {
        value = load_mapping(loader, depth);
    } else {
        for (value = json_array(); advance(loader) != YAML_SEQUENCE_END_EVENT && loader->status == PG_OK;)
            json_array_append_new(value, load_value(loader, depth + 1));
    }
    if (anchor)
        json_object_set_new(loader->anchors, anchor, json_pack("[OI]", value, loader->expanded - before));
    free(anchor);
    return value;
}

static json_t *load_document(struct loader *loader)
{
    json_t *document = NULL;

    advance(loader);
    while (advance(loader) == YAML_DOCUMENT_START_EVENT) {
        size_t line = loader->event.start_mark.line;

        advance(loader);
        json_t *value = load_value(loader, 0);
        bool empty = json_is_string(value) && !json_string_length(value); /* a stray --- */
        if (document && !empty)
            fail(loader, line, "a second document starts here; merge the two", "");
        if (document || empty)
            json_decref(value);
        else
            document = value;
        advance(loader);
    }
    if (!document)
        fail(loader, 0, "the file is empty", "");
    return document;
}

/* Text from a web page has these. YAML takes them for letters, and they cannot be seen. */
static void refuse_no_break_spaces(struct loader *loader, pg_view text)
{
    bool in_comment = false;

    for (size_t i = 0, line = 0; i + 1 < text.size; i++) {
        line += text.at[i] == '\n';
        in_comment = text.at[i] == '#' || (in_comment && text.at[i] != '\n');
        if (!in_comment && memcmp(text.at + i, "\xc2\xa0", 2) == 0)
            fail(loader, line, "this line has a no-break space; type its spaces again", "");
    }
}

pg_status pg_read_yaml(json_t **out, const char *path, pg_error *err)
{
    pg_text text = {0};
    struct loader loader = {.anchors = json_object(), .path = path, .err = err};

    loader.status = pg_read_file(&text, path, MAX_SIZE, err);
    refuse_no_break_spaces(&loader, pg_text_view(&text));
    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)pg_text_view(&text).at, text.size);
    *out = load_document(&loader);
    if (loader.status != PG_OK) {
        json_decref(*out);
        *out = NULL;
    }
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    json_decref(loader.anchors);
    free(text.at);
    return loader.status;
}
