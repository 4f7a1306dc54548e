/* The routes in which the server describes itself. */
#include <yaml.h>

#include "base/json_write.h"
#include "report/export.h"
#include "server/order.h"
#include "server/routes.h"

__asm__(".pushsection .rodata\npg_openapi_yaml:\n.incbin \"server/openapi.yaml\"\n.byte 0\n.popsection");
extern const char pg_openapi_yaml[] __attribute__((visibility("hidden")));

static json_t *json_of(yaml_document_t *document, int id)
{
    const yaml_node_t *node = yaml_document_get_node(document, id);
    json_t *value = NULL;

    if (node->type == YAML_MAPPING_NODE) {
        value = json_object();
        for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++)
            json_object_set_new(value,
                                (const char *)yaml_document_get_node(document, pair->key)->data.scalar.value,
                                json_of(document, pair->value));
    } else if (node->type == YAML_SEQUENCE_NODE) {
        value = json_array();
        for (const int *item = node->data.sequence.items.start; item < node->data.sequence.items.top; item++)
            json_array_append_new(value, json_of(document, *item));
    } else if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        value = json_loads((const char *)node->data.scalar.value, JSON_DECODE_ANY, NULL);
    }
    return value ? value : json_string((const char *)node->data.scalar.value);
}

static json_t *schema_of(const pg_option *option)
{
    json_t *words;

    switch (option->type) {
    case PG_OPTION_FLAG:
        return json_pack("{ss}", "type", "boolean");
    case PG_OPTION_INPUT_PATH:
        return json_pack("{ss}", "$ref", "#/components/schemas/Source");
    case PG_OPTION_CHOICE:
        words = json_array();
        for (pg_view word; (word = pg_option_choice(option, (unsigned)json_array_size(words))).size;)
            json_array_append_new(words, json_stringn(word.at, word.size));
        return json_pack("{so}", "enum", words);
    case PG_OPTION_TERMS:
        return json_pack("{s[ss] s{ss}}", "type", "string", "array", "items", "type", "string");
    default:
        return json_pack("{s[ss]}", "type", "string", "number");
    }
}

/* The options and formats come from their tables. */
bool pg_show_openapi(pg_request *request)
{
    json_t *properties, *formats;
    yaml_document_t document;
    yaml_parser_t parser;

    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)pg_openapi_yaml, strlen(pg_openapi_yaml));
    if (yaml_parser_load(&parser, &document)) {
        request->json = json_of(&document, 1);
        yaml_document_delete(&document);
    }
    yaml_parser_delete(&parser);
    if (json_unpack(request->json, "{s{s{s{so} s{so}}}}", "components", "schemas", "Options", "properties",
                    &properties, "Format", "enum", &formats) != 0)
        return pg_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "server/openapi.yaml is malformed");
    for (const pg_option *option = pg_option_table; option->name; option++) {
        if (!pg_is_remote_option(option, PG_FOR_COMPARE | PG_FOR_BUILD | PG_FOR_IMPORT))
            continue;
        json_t *schema = schema_of(option);
        json_object_set_new(schema, "description", json_string(option->help));
        json_object_set_new(properties, option->name, schema);
    }
    for (const pg_export_format *format = pg_formats; format->name; format++)
        json_array_append_new(formats, json_string(format->name));
    json_object_set_new(json_object_get(request->json, "info"), "version", json_string(PG_VERSION));
    pg_write_json(&request->reply.body, request->json);
    return true;
}

bool pg_show_server(pg_request *request)
{
    const pg_service *service = request->service;
    pg_text *out = &request->reply.body;

    pg_json_object(out, NULL);
    pg_json_string(out, "version", PG_VERSION);
    pg_json_string(out, "mode", service ? "serve" : "view");
    pg_json_string(out, "role", pg_clearance_names[request->clearance]);
    pg_json_bool(out, "has_root", service && service->root);
    pg_json_integer(out, "largest_upload", service ? (int64_t)service->settings.largest_upload : 0);
    pg_json_array(out, "formats");
    for (const pg_export_format *format = pg_formats; service && format->name; format++)
        pg_json_string(out, NULL, format->name);
    pg_json_end_array(out);
    pg_json_end_object(out);
    return true;
}
