#include "base/json_write.h"

#include <math.h>

#include "base/bytes.h"

static bool is_plain(char c)
{
    return (signed char)c >= 0x20 && c != '"' && c != '\\' && c != '<';
}

static size_t plain_prefix(pg_view string)
{
    size_t size = 0;

    for (; size + 16 <= string.size; size += 16) {
        pg_bytes bytes = pg_bytes_load(string.at + size);

        if (pg_bytes_string_stops(bytes) | pg_bytes_equal(bytes, '<'))
            break;
    }
    while (size < string.size && is_plain(string.at[size]))
        size++;
    return size;
}

void pg_json_escape(pg_text *out, pg_view string)
{
    for (;;) {
        size_t size = plain_prefix(string);

        pg_text_add_view(out, (pg_view){string.at, size});
        if (size == string.size)
            return;
        string = (pg_view){string.at + size, string.size - size};
        size = pg_utf8_length(string);
        if (size > 1)
            pg_text_add_view(out, (pg_view){string.at, size});
        else if (size == 0)
            pg_text_add(out, "\\ufffd");
        else if (*string.at == '\n')
            pg_text_add(out, "\\n");
        else if (*string.at == '"' || *string.at == '\\')
            pg_text_add(out, *string.at == '"' ? "\\\"" : "\\\\");
        else if (*string.at == '<')
            pg_text_add(out, "\\u003c");
        else
            pg_text_printf(out, "\\u%04x", (unsigned)*string.at);
        size = PG_MAX(size, 1);
        string = (pg_view){string.at + size, string.size - size};
    }
}

void pg_json_view(pg_text *out, const char *key, pg_view string)
{
    pg_json_raw(out, key, "\"");
    pg_json_escape(out, string);
    pg_text_add_char(out, '"');
}

void pg_json_key(pg_text *out, pg_view key)
{
    pg_json_view(out, NULL, key);
    pg_text_add_char(out, ':');
}

void pg_json_string(pg_text *out, const char *key, const char *string)
{
    if (string)
        pg_json_view(out, key, pg_view_of(string));
    else
        pg_json_null(out, key);
}

void pg_json_integer(pg_text *out, const char *key, int64_t number)
{
    pg_json_begin(out, key);
    pg_text_add_integer(out, number);
}

void pg_json_double(pg_text *out, const char *key, double number)
{
    const char *quote = isfinite(number) ? "" : "\"";

    pg_json_raw(out, key, quote);
    pg_text_add_double(out, number);
    pg_text_add(out, quote);
}
