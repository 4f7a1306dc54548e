/* base/json_write.h: appends JSON to a text, for documents too large or too hot for a jansson tree.
 *
 * Each call takes the member's key, or NULL inside an array and at the top. Keys are trusted literals; for a
 * key that comes from a file call pg_json_key() and pass NULL next. Commas are added as needed.
 * Strings come out as valid UTF-8 with '<' escaped, so the result may stand inside an HTML <script>. */
#ifndef PG_BASE_JSON_WRITE_H
#define PG_BASE_JSON_WRITE_H
#include "base/text.h"

/* The inside of a string literal, without the quotes. */
void pg_json_escape(pg_text *out, pg_view string);

/* Starts a member or element whose value the caller appends. */
static inline void pg_json_begin(pg_text *out, const char *key)
{
    char last = out->size ? out->at[out->size - 1] : '[';

    if (last != '{' && last != '[' && last != ':')
        pg_text_add_char(out, ',');
    if (key) {
        pg_text_add_char(out, '"');
        pg_text_add(out, key);
        pg_text_add(out, "\":");
    }
}

static inline void pg_json_raw(pg_text *out, const char *key, const char *json)
{
    pg_json_begin(out, key);
    pg_text_add(out, json);
}

#define pg_json_object(out, key) pg_json_raw(out, key, "{")
#define pg_json_array(out, key) pg_json_raw(out, key, "[")
#define pg_json_end_object(out) pg_text_add_char(out, '}')
#define pg_json_end_array(out) pg_text_add_char(out, ']')
#define pg_json_null(out, key) pg_json_raw(out, key, "null")
#define pg_json_bool(out, key, value) pg_json_raw(out, key, (value) ? "true" : "false")

void pg_json_key(pg_text *out, pg_view key);
void pg_json_view(pg_text *out, const char *key, pg_view string);
void pg_json_string(pg_text *out, const char *key, const char *string); /* null for NULL */
void pg_json_integer(pg_text *out, const char *key, int64_t number);
/* JSON has no non-finite numbers: they are the strings "nan", "inf" and "-inf". */
void pg_json_double(pg_text *out, const char *key, double number);
#endif
