#include "report/html.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <zlib.h>

#include "base/files.h"
#include "base/json_write.h"
#include "report/edits.h"
#include "report/excerpt.h"
#include "report/page.h"
#include "report/query.h"

enum {
    BUDGET = 16 << 20,          /* of JSON, which packs to well under the 10 MB that trackers commonly take */
    SMALLEST_SHARE = 256 << 10, /* less would show too little around a suspect */
    GRAPHS_SHARING = 8,
};

/* The graphs of the suspects, by rank, and then the others. */
static pg_ids order_graphs(const pg_result *result)
{
    const json_t *suspects = json_object_get(result->summary, "suspects");
    bool *listed = pg_alloc(result->graphs.count, sizeof *listed);
    pg_ids order = {0};

    for (size_t i = 0; i < json_array_size(suspects); i++) {
        uint32_t index = pg_result_find(result, pg_place_of(json_array_get(suspects, i)));

        if (index != PG_NONE && !listed[index]) {
            listed[index] = true;
            PG_PUSH(order, index);
        }
    }
    for (uint32_t index = 0; index < result->graphs.count; index++)
        if (!listed[index])
            PG_PUSH(order, index);
    free(listed);
    return order;
}

static double weight_of(const pg_result *result, uint32_t index)
{
    const json_t *entry = json_array_get(json_object_get(result->summary, "graphs"), index);

    return 1 + json_number_value(json_object_get(entry, "nodes"));
}

/* A graph shares what is left with the next few, by their sizes. */
static size_t share_of(const pg_result *result, pg_ids order, uint32_t position, size_t left)
{
    double weights = 0;

    for (uint32_t i = position; i < PG_MIN(order.count, position + GRAPHS_SHARING); i++)
        weights += weight_of(result, order.at[i]);
    size_t share = (size_t)((double)left * weight_of(result, order.at[position]) / weights);
    return PG_MAX(share, SMALLEST_SHARE);
}

static pg_status write_data(pg_text *out, const pg_result *result, pg_error *err)
{
    pg_ids order = order_graphs(result);
    pg_status status = PG_OK;

    pg_json_object(out, NULL);
    pg_json_begin(out, "summary");
    pg_summary_print(out, result->summary);
    pg_json_array(out, "graphs");
    size_t end = out->size + BUDGET;
    for (uint32_t i = 0; i < order.count && out->size + SMALLEST_SHARE <= end; i++) {
        pg_edited edited;

        if ((status = pg_edited_load(&edited, result, order.at[i], err)) != PG_OK)
            break;
        pg_write_excerpt(out, edited.comparison, result->graphs.at[order.at[i]].place, result->summary,
                         share_of(result, order, i, end - out->size));
        pg_edited_free(&edited);
    }
    pg_json_end_array(out);
    pg_json_end_object(out);
    free(order.at);
    return status;
}

/* Deflated and in base64, in which no name can end the element that holds the data. */
static void add_as_script_data(pg_text *out, pg_view json)
{
    enum { LEVEL = 3 }; /* the higher ones take much longer for little */
    uLongf size = compressBound(json.size);
    unsigned char *packed = pg_realloc(NULL, size, 1), *base64 = pg_realloc(NULL, size / 3 + 2, 4);

    if (compress2(packed, &size, (const Bytef *)json.at, json.size, LEVEL) != Z_OK)
        pg_out_of_memory();
    pg_text_add_view(out,
                     (pg_view){(const char *)base64, (size_t)EVP_EncodeBlock(base64, packed, (int)size)});
    free(base64);
    free(packed);
}
static void allow_by_hash(pg_text *out, const char *directive, pg_view source)
{
    unsigned char digest[SHA256_DIGEST_LENGTH], base64[2 * SHA256_DIGEST_LENGTH];

    SHA256((const unsigned char *)source.at, source.size, digest);
    EVP_EncodeBlock(base64, digest, sizeof digest);
    pg_text_printf(out, "; %s 'sha256-%s'", directive, (const char *)base64);
}

static void write_document(pg_text *out, pg_view data)
{
    pg_text_add(out,
                "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
                "base-uri 'none'; form-action 'none'");
    allow_by_hash(out, "script-src", pg_page_script());
    allow_by_hash(out, "style-src", pg_page_style());
    pg_text_add(out, "\">\n<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<title>precigraph</title>\n<style>");
    pg_text_add_view(out, pg_page_style());
    pg_text_add(out, "</style>\n</head>\n<body>\n<div id=\"app\"></div>\n"
                     "<script type=\"application/octet-stream\" id=\"exported-result\">");
    add_as_script_data(out, data);
    pg_text_add(out, "</script>\n<script>");
    pg_text_add_view(out, pg_page_script());
    pg_text_add(out, "</script>\n</body>\n</html>\n");
}

pg_status pg_html_write(const pg_result *result, const pg_options *options, const char *folder, pg_error *err)
{
    pg_text data = {0}, document = {0};
    char *path = pg_join_path(folder, "report.html");
    pg_status status = write_data(&data, result, err);

    (void)options;
    if (status == PG_OK) {
        write_document(&document, pg_text_view(&data));
        status = pg_write_file(path, pg_text_view(&document), err);
    }
    free(path);
    free(document.at);
    free(data.at);
    return status;
}
