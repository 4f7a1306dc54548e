#include "report/cells.h"

enum { LONGEST_CELL = 16000 }; /* bytes; Excel takes 32,767 characters */

static bool take_digits(pg_view *text)
{
    const char *start = text->at;

    while (text->size && *text->at >= '0' && *text->at <= '9')
        *text = (pg_view){text->at + 1, text->size - 1};
    return text->at > start;
}

static bool take(pg_view *text, char wanted)
{
    if (!text->size || *text->at != wanted)
        return false;
    *text = (pg_view){text->at + 1, text->size - 1};
    return true;
}

static bool is_number(pg_view text)
{
    take(&text, '-');
    if (!take_digits(&text) || (take(&text, '.') && !take_digits(&text)))
        return false;
    if (take(&text, 'e')) {
        if (!take(&text, '-'))
            take(&text, '+');
        if (!take_digits(&text))
            return false;
    }
    take(&text, '%');
    return !text.size;
}

/* Spreadsheets skip leading space, and East Asian ones take the full-width signs too. */
static bool begins_a_formula(pg_view text)
{
    static const char *const signs[] = {"=", "+", "-", "@", "＝", "＋", "－", "＠"};

    while (text.size && ((unsigned char)*text.at <= ' ' || *text.at == '"'))
        text = (pg_view){text.at + 1, text.size - 1};
    for (size_t i = 0; i < PG_COUNT(signs); i++)
        if (pg_view_starts(text, signs[i]))
            return true;
    return false;
}

static bool is_ordinary(char c)
{
    return (signed char)c >= ' ' && c != '"' && c != ',' && c != ';';
}

static void add_quoted(pg_text *out, pg_view text, bool as_text)
{
    pg_text_add(out, as_text ? "\"'" : "\"");
    while (text.size) {
        size_t length = pg_utf8_length(text), taken = PG_MAX(length, 1);
        pg_view rest = {text.at + taken, text.size - taken};

        if (!length)
            pg_text_add(out, "\xef\xbf\xbd");
        else if ((unsigned char)*text.at < ' ')
            pg_text_add_char(out, ' ');
        else
            pg_text_add_view(out, *text.at == '"' ? pg_view_of("\"\"") : (pg_view){text.at, length});
        if (*text.at == ';' && begins_a_formula(rest)) /* where Excel parts cells at semicolons */
            pg_text_add_char(out, '\'');
        text = rest;
    }
    pg_text_add_char(out, '"');
}

static void add_text(pg_text *out, pg_view text, bool as_text)
{
    size_t plain = 0;

    text.size = PG_MIN(text.size, LONGEST_CELL);
    while (plain < text.size && is_ordinary(text.at[plain]))
        plain++;
    if (plain == text.size && !as_text)
        pg_text_add_view(out, text);
    else
        add_quoted(out, text, as_text);
    pg_text_add_char(out, ',');
}

void pg_add_cell(pg_text *out, pg_view text)
{
    if (is_number(text)) {
        pg_text_add_view(out, (pg_view){text.at, PG_MIN(text.size, LONGEST_CELL)});
        pg_text_add_char(out, ',');
    } else {
        add_text(out, text, begins_a_formula(text));
    }
}

void pg_add_text_cell(pg_text *out, pg_view text)
{
    add_text(out, text, is_number(text) || begins_a_formula(text));
}

void pg_end_row(pg_text *out)
{
    out->size--;
    pg_text_add(out, "\r\n");
}
