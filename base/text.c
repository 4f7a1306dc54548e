#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"

void pg_text_grow(pg_text *text, size_t more)
{
    text->capacity = PG_MAX(text->capacity * 2, text->size + more + 256);
    text->at = pg_realloc(text->at, text->capacity, 1);
}

void pg_text_add_integer(pg_text *text, int64_t number)
{
    text->size += pg_print_integer(pg_text_room(text, PG_NUMBER_ROOM), number);
}

void pg_text_add_double(pg_text *text, double number)
{
    text->size += pg_print_double(pg_text_room(text, PG_NUMBER_ROOM), number);
}

void pg_text_printf(pg_text *text, const char *format, ...)
{
    size_t room = 200, size = 0;

    do {
        va_list arguments;

        room = PG_MAX(room, size + 1);
        va_start(arguments, format);
        int written = vsnprintf(pg_text_room(text, room), room, format, arguments);
        va_end(arguments);
        size = written < 0 ? 0 : (size_t)written;
    } while (size >= room);
    text->size += size;
}

const char *pg_text_string(pg_text *text)
{
    *pg_text_room(text, 1) = '\0';
    return text->at;
}

size_t pg_utf8_length(pg_view bytes)
{
    const unsigned char *at = (const unsigned char *)bytes.at;
    size_t length = at[0] < 0x80 ? 1 : at[0] < 0xc2 ? 0 : at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
    /* The second byte's range rules out overlong forms, surrogates and code points past U+10FFFF. */
    unsigned low = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    unsigned high = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;

    if (length > bytes.size || at[0] > 0xf4)
        return 0;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (at[i] < low || at[i] > high)
            return 0;
    return length;
}
