/* base/text.h: a growing buffer of text. Zero-initialise, and free(text.at). */
#ifndef PG_BASE_TEXT_H
#define PG_BASE_TEXT_H
#include "base/memory.h"
#include "base/view.h"

typedef struct {
    char *at;
    size_t size, capacity;
} pg_text;

void pg_text_grow(pg_text *text, size_t more);

/* Room for `more` bytes at the end; the caller adds what it wrote to text->size. */
static inline char *pg_text_room(pg_text *text, size_t more)
{
    if (text->capacity - text->size <= more)
        pg_text_grow(text, more);
    return text->at + text->size;
}

static inline void pg_text_add_view(pg_text *text, pg_view view)
{
    memcpy(pg_text_room(text, view.size), view.at, view.size);
    text->size += view.size;
}

static inline void pg_text_add(pg_text *text, const char *string)
{
    pg_text_add_view(text, pg_view_of(string));
}

static inline void pg_text_add_char(pg_text *text, char c)
{
    *pg_text_room(text, 1) = c;
    text->size++;
}

static inline pg_view pg_text_view(const pg_text *text)
{
    return (pg_view){text->at ? text->at : "", text->size};
}

void pg_text_add_integer(pg_text *text, int64_t number);
void pg_text_add_double(pg_text *text, double number); /* as pg_print_double */
void pg_text_printf(pg_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The text as a C string, valid until it next grows. */
const char *pg_text_string(pg_text *text);

/* The length of the well-formed UTF-8 character at the start of a non-empty view, or 0. */
size_t pg_utf8_length(pg_view bytes);
#endif
