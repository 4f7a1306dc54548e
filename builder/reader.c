#include "builder/reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"

enum { PADDING = 64, REPLACEMENT_CHARACTER = 0xfffd };

static void stop(pg_reader *reader, pg_status status)
{
    reader->status = status;
    reader->at = reader->end = memset(reader->window, 0, PADDING);
    reader->refill_at = reader->end + PADDING;
}

static int64_t fill_window(pg_reader *reader, size_t size, uint64_t offset)
{
    if (!reader->text.at)
        return pg_read_at(reader->fd, reader->window, size, offset);
    size = PG_MIN(size, reader->text.size - offset);
    memcpy(reader->window, reader->text.at + offset, size);
    return (int64_t)size;
}

static void load_window(pg_reader *reader, uint64_t offset)
{
    int64_t size = fill_window(reader, PG_READER_WINDOW, offset);

    if (size < 0) {
        stop(reader, pg_fail_errno(reader->err, "read", reader->path));
        return;
    }
    reader->window_offset = offset;
    reader->at = reader->window;
    reader->end = memset(reader->window + size, 0, PADDING);
    reader->refill_at = size < PG_READER_WINDOW ? reader->end + PADDING : reader->end - PG_READER_LOOKAHEAD;
}

static inline void look_ahead(pg_reader *reader)
{
    if (reader->at >= reader->refill_at)
        load_window(reader, pg_reader_here(reader).offset);
}

/* Counting lines only after a failure keeps that work out of the parser. */
static uint64_t current_line(pg_reader *reader)
{
    uint64_t line = 1, goal = pg_reader_here(reader).offset;
    int64_t size = 1;

    for (uint64_t offset = 0; offset < goal && size > 0; offset += (uint64_t)size) {
        size = fill_window(reader, PG_MIN(goal - offset, PG_READER_WINDOW), offset);
        for (int64_t i = 0; i < size; i++)
            line += reader->window[i] == '\n';
    }
    return line;
}

void pg_reader_fail(pg_reader *reader, pg_status status, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    if (reader->status != PG_OK)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pg_error_set(reader->err, status, "%s:%llu: %s", reader->path, (unsigned long long)current_line(reader),
                 message);
    stop(reader, status);
}

static void fail_cut(pg_reader *reader)
{
    pg_reader_fail(reader, PG_CUT_SHORT, "the file is cut short");
}

static void fail_syntax(pg_reader *reader, const char *expected)
{
    unsigned char found = (unsigned char)*reader->at;
    const char *remedy = reader->remedy;

    if (reader->at >= reader->end)
        fail_cut(reader);
    else if (found > ' ' && found < 0x7f)
        pg_reader_fail(reader, PG_BAD_INPUT, "expected %s but found '%c'; %s", expected, found, remedy);
    else
        pg_reader_fail(reader, PG_BAD_INPUT,
                       "expected %s but found the byte 0x%02x; %s, and keep it in UTF-8", expected, found,
                       remedy);
}

pg_status pg_reader_open(pg_reader *reader, const char *path, pg_error *err)
{
    uint64_t size = 0;

    *reader =
        (pg_reader){.window = pg_realloc(NULL, PG_READER_WINDOW + PADDING, 1), .path = path, .err = err};
    pg_status status = pg_open_file(&reader->fd, &size, path, err);
    if (status == PG_OK && size > PG_MAX_FILE_SIZE)
        status = pg_fail(err, PG_TOO_LARGE, "%s is over the limit of 256 GiB; dump a smaller scope", path);
    reader->remedy = "the file is damaged, or is not as msprobe wrote it: copy it again, or dump again";
    stop(reader, status);
    if (status == PG_OK)
        load_window(reader, 0);
    if (memcmp(reader->at, "\xef\xbb\xbf", 3) == 0)
        reader->at += 3;
    return reader->status;
}

/* Moves to the next character that is not space, and returns it. */
static inline char skip_space(pg_reader *reader)
{
    for (;;) {
        look_ahead(reader);
        char c = *reader->at;
        if (c > ' ' || (c != ' ' && c != '\n' && c != '\r' && c != '\t'))
            return c;
        reader->at += 1 + __builtin_ctz(~pg_bytes_equal(pg_bytes_load(reader->at + 1), ' '));
    }
}

static void expect_end(pg_reader *reader)
{
    skip_space(reader);
    if (reader->at < reader->end)
        fail_syntax(reader, "the end of the file");
}

void pg_reader_open_text(pg_reader *reader, const char *name, pg_error *err)
{
    *reader = (pg_reader){.window = pg_realloc(NULL, PG_READER_WINDOW + PADDING, 1),
                          .fd = -1,
                          .text = pg_view_of(""),
                          .path = name,
                          .remedy = "the file is damaged: copy it again",
                          .err = err};
    load_window(reader, 0);
}

void pg_reader_restart(pg_reader *reader, pg_view text)
{
    expect_end(reader);
    reader->text = text;
    if (reader->status == PG_OK)
        load_window(reader, 0);
}

pg_status pg_reader_close(pg_reader *reader)
{
    expect_end(reader);
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->window);
    free(reader->unescaped.at);
    return reader->status;
}

pg_json_type pg_reader_peek(pg_reader *reader)
{
    static const uint8_t types[256] = {
        ['{'] = PG_JSON_OBJECT, ['['] = PG_JSON_ARRAY,  ['"'] = PG_JSON_STRING, ['n'] = PG_JSON_NULL,
        ['t'] = PG_JSON_BOOL,   ['f'] = PG_JSON_BOOL,   ['-'] = PG_JSON_NUMBER, ['N'] = PG_JSON_NUMBER,
        ['I'] = PG_JSON_NUMBER, ['0'] = PG_JSON_NUMBER, ['1'] = PG_JSON_NUMBER, ['2'] = PG_JSON_NUMBER,
        ['3'] = PG_JSON_NUMBER, ['4'] = PG_JSON_NUMBER, ['5'] = PG_JSON_NUMBER, ['6'] = PG_JSON_NUMBER,
        ['7'] = PG_JSON_NUMBER, ['8'] = PG_JSON_NUMBER, ['9'] = PG_JSON_NUMBER};
    pg_json_type type = types[(unsigned char)skip_space(reader)];

    if (type == PG_JSON_NOTHING)
        fail_syntax(reader, "a value");
    return type;
}

bool pg_reader_expect(pg_reader *reader, pg_json_type type, const char *what)
{
    static const char *const names[] = {"",     "null",   "true or false", "a number",
                                        "text", "a list", "an object"};
    pg_json_type found = pg_reader_peek(reader);

    if (found != type)
        pg_reader_fail(reader, PG_BAD_INPUT, "%s should be %s but is %s; %s", what, names[type], names[found],
                       reader->remedy);
    return found == type;
}

void pg_reader_enter(pg_reader *reader)
{
    reader->at++;
    reader->just_opened = true;
    if (++reader->depth > PG_MAX_NESTING)
        pg_reader_fail(reader, PG_TOO_LARGE, "nested deeper than the limit of %d; is this an msprobe dump?",
                       PG_MAX_NESTING);
}

static inline bool next_member(pg_reader *reader, char closer)
{
    char c = skip_space(reader);
    bool first = reader->just_opened;

    reader->just_opened = false;
    if (c == closer) {
        reader->at++;
        reader->depth--;
        return false;
    }
    if (!first && c == ',')
        reader->at++;
    else if (!first)
        fail_syntax(reader, closer == '}' ? "',' or '}'" : "',' or ']'");
    return reader->status == PG_OK;
}

bool pg_reader_next_item(pg_reader *reader)
{
    return next_member(reader, ']');
}

bool pg_reader_next_key(pg_reader *reader, pg_view *key)
{
    if (!next_member(reader, '}'))
        return false;
    if (skip_space(reader) != '"') {
        fail_syntax(reader, "a key in double quotes");
        return false;
    }
    *key = pg_reader_string(reader);
    if (*reader->at != ':') {
        if (key->at != reader->unescaped.at) { /* skipping space may move the window */
            reader->unescaped.size = 0;
            pg_text_add_view(&reader->unescaped, *key);
            *key = pg_text_view(&reader->unescaped);
        }
        if (skip_space(reader) != ':') {
            fail_syntax(reader, "':'");
            return false;
        }
    }
    reader->at++;
    return true;
}

static inline const char *find_string_stop(const char *at)
{
    unsigned stops;

    while (!(stops = pg_bytes_string_stops(pg_bytes_load(at))))
        at += 16;
    return at + __builtin_ctz(stops);
}

static uint32_t read_hex4(pg_reader *reader)
{
    uint32_t code = 0;

    for (int i = 0; i < 4; i++, reader->at++) {
        unsigned digit = (unsigned)*reader->at - '0', letter = ((unsigned)*reader->at | 0x20) - 'a';

        if (digit > 9 && letter > 5) {
            fail_syntax(reader, "a hexadecimal digit");
            break;
        }
        code = code * 16 + (digit <= 9 ? digit : letter + 10);
    }
    return code;
}

static uint32_t read_code_point(pg_reader *reader)
{
    uint32_t code = read_hex4(reader);

    if (code >= 0xd800 && code < 0xdc00 && memcmp(reader->at, "\\u", 2) == 0) {
        reader->at += 2;
        uint32_t low = read_hex4(reader);
        if (low >= 0xdc00 && low < 0xe000)
            return 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
        if (reader->status == PG_OK)
            reader->at -= 6;
    }
    return code == 0 || (code >= 0xd800 && code < 0xe000) ? REPLACEMENT_CHARACTER : code;
}

static void read_escape(pg_reader *reader)
{
    static const char written[] = "n\"\\/bfrt", meant[] = "\n\"\\/\b\f\r\t";
    const char *known = memchr(written, *++reader->at, sizeof written - 1);

    if (known) {
        pg_text_add_char(&reader->unescaped, meant[known - written]);
        reader->at++;
    } else if (*reader->at == 'u') {
        reader->at++;
        uint32_t code = read_code_point(reader);
        int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        pg_text_add_char(&reader->unescaped, (char)((tail ? 0xff80U >> tail : 0) | code >> 6 * tail));
        while (tail--)
            pg_text_add_char(&reader->unescaped, (char)(0x80 | (code >> 6 * tail & 0x3f)));
    } else {
        fail_syntax(reader, "an escape such as \\\\ or \\n");
    }
}

static void read_wide_character(pg_reader *reader)
{
    size_t left = (size_t)(reader->end - reader->at);
    size_t length = (signed char)*reader->at < 0 ? pg_utf8_length((pg_view){reader->at, left}) : 0;

    pg_text_add_view(&reader->unescaped, (pg_view){reader->at, length});
    reader->at += length;
    if (!length && left < 4 && !memchr(reader->at, '"', left))
        fail_cut(reader);
    else if (!length)
        fail_syntax(reader, "text or a closing quote");
}

static pg_view read_string_slowly(pg_reader *reader)
{
    reader->unescaped.size = 0;
    while (reader->status == PG_OK) {
        const char *plain = reader->at;

        reader->at = find_string_stop(plain);
        pg_text_add_view(&reader->unescaped, (pg_view){plain, (size_t)(reader->at - plain)});
        if (reader->unescaped.size > PG_MAX_STRING) {
            pg_reader_fail(reader, PG_TOO_LARGE, "a string is over the limit of 16 MiB; is a quote missing?");
        } else if (reader->at >= reader->refill_at) {
            look_ahead(reader);
        } else if (*reader->at == '"') {
            reader->at++;
            return pg_text_view(&reader->unescaped);
        } else if (*reader->at == '\\') {
            read_escape(reader);
        } else {
            read_wide_character(reader);
        }
    }
    return (pg_view){"", 0};
}

pg_view pg_reader_string(pg_reader *reader)
{
    const char *start = ++reader->at, *end = find_string_stop(start);

    if (*end != '"')
        return read_string_slowly(reader);
    reader->at = end + 1;
    return (pg_view){start, (size_t)(end - start)};
}

static void read_word(pg_reader *reader, const char *word)
{
    const char *rest = word;

    while (*rest && *reader->at == *rest)
        reader->at++, rest++;
    if (*rest)
        fail_syntax(reader, word);
}

bool pg_reader_literal(pg_reader *reader)
{
    char first = *reader->at;

    read_word(reader, first == 't' ? "true" : first == 'f' ? "false" : "null");
    return first == 't';
}

/* Reads one or more digits onto *digits, which wraps past nineteen of them. Returns how many. */
static inline int read_digits(pg_reader *reader, uint64_t *digits)
{
    const char *at = reader->at;
    uint64_t value = *digits;

    for (unsigned digit; (digit = (unsigned)*at - '0') <= 9; at++)
        value = value * 10 + digit;
    int count = (int)(at - reader->at);
    reader->at = at;
    *digits = value;
    if (!count)
        fail_syntax(reader, "a digit");
    return count;
}

/* The same, eight at a time, as a float has some sixteen decimals. */
static inline int read_decimals(pg_reader *reader, uint64_t *digits)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    const uint64_t ones = 0x0101010101010101;
    const char *start = reader->at, *at = start;
    int count;

    do {
        uint64_t word;

        memcpy(&word, at, sizeof word);
        word ^= '0' * ones;
        uint64_t others = ((word + 0x76 * ones) | word) & 0x80 * ones;
        count = others ? __builtin_ctzll(others) / 8 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *digits = *digits * scales[count] + (uint32_t)(word * 10000 + (word >> 32));
        at += count;
    } while (count == 8);
    reader->at = at;
    if (at == start)
        fail_syntax(reader, "a digit");
    return (int)(at - start);
}

static double read_magnitude(pg_reader *reader, bool *is_integer)
{
    const char *start = reader->at;
    uint64_t digits = 0, exponent = 0;
    int count = 0, decimals = 0, exponent_size = 0, exponent_sign = 1;
    double value;

    if (*start == '0')
        reader->at++;
    else
        count = read_digits(reader, &digits);
    if (*reader->at == '.') {
        const char *fraction = ++reader->at;

        decimals = read_decimals(reader, &digits);
        count += decimals;
        while (count > 19 && *start == '0' && *fraction++ == '0')
            count--;
    }
    if (reader->at - start <= PG_MAX_NUMBER && (*reader->at | 0x20) == 'e') {
        exponent_sign = *++reader->at == '-' ? -1 : 1;
        reader->at += *reader->at == '-' || *reader->at == '+';
        exponent_size = read_digits(reader, &exponent);
    }
    if (reader->at - start > PG_MAX_NUMBER)
        pg_reader_fail(reader, PG_TOO_LARGE, "a number is over the limit of %d digits; is the file damaged?",
                       PG_MAX_NUMBER);
    *is_integer = !decimals && !exponent_size;
    if (count <= 19 && exponent_size <= 4 &&
        pg_decimal_to_double(&value, digits, exponent_sign * (int)exponent - decimals))
        return value;
    return strtod(start, NULL);
}

pg_number pg_reader_number(pg_reader *reader)
{
    pg_number number = {.text = {reader->at, 0}};
    bool negative = *reader->at == '-';

    reader->at += negative;
    if (*reader->at == 'I') {
        read_word(reader, "Infinity");
        number.value = INFINITY;
    } else if (*reader->at == 'N' && !negative) {
        read_word(reader, "NaN");
        number.value = NAN;
    } else {
        number.value = read_magnitude(reader, &number.is_integer);
    }
    number.value = negative ? -number.value : number.value;
    number.text.size = reader->status == PG_OK ? (size_t)(reader->at - number.text.at) : 0;
    return number;
}

void pg_reader_skip(pg_reader *reader)
{
    pg_json_type type = pg_reader_peek(reader);
    pg_view key;

    if (type == PG_JSON_OBJECT || type == PG_JSON_ARRAY) {
        pg_reader_enter(reader);
        while (type == PG_JSON_OBJECT ? pg_reader_next_key(reader, &key) : pg_reader_next_item(reader))
            pg_reader_skip(reader);
    } else if (type == PG_JSON_STRING) {
        pg_reader_string(reader);
    } else if (type == PG_JSON_NUMBER) {
        pg_reader_number(reader);
    } else if (type != PG_JSON_NOTHING) {
        pg_reader_literal(reader);
    }
}

void pg_reader_return(pg_reader *reader, pg_reader_mark mark)
{
    if (reader->status != PG_OK)
        return;
    reader->depth = mark.depth;
    if (mark.offset >= reader->window_offset)
        reader->at = reader->window + (mark.offset - reader->window_offset);
    else
        load_window(reader, mark.offset);
}
