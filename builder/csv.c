#include "builder/csv.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/files.h"
#include "base/number.h"

enum { WINDOW = 4 * PG_CSV_LONGEST_ROW, PADDING = 32 };

void pg_csv_fail(pg_csv *csv, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    if (csv->status != PG_OK)
        return;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    csv->status = pg_fail(csv->err, PG_BAD_INPUT, "%s:%" PRIu64 ": %s", csv->path, csv->line, message);
}

/* Afterwards the window holds the next row whole, unless that is too long. Line breaks follow its end. */
static void refill(pg_csv *csv)
{
    size_t kept = (size_t)(csv->end - csv->at);

    if (kept > PG_CSV_LONGEST_ROW || csv->offset == csv->size)
        return;
    size_t wanted = PG_MIN(WINDOW - kept, csv->size - csv->offset);
    memmove(csv->window, csv->at, kept);
    int64_t got = pg_read_at(csv->fd, csv->window + kept, wanted, csv->offset);
    if (got < 0)
        csv->status = pg_fail_errno(csv->err, "read", csv->path);
    csv->offset += (uint64_t)PG_MAX(got, 0);
    csv->size = got < (int64_t)wanted ? csv->offset : csv->size;
    csv->at = csv->window;
    csv->end = memset(csv->window + kept + PG_MAX(got, 0), '\n', PADDING);
    if (!kept && memcmp(csv->at, "PK\3\4", 4) == 0)
        pg_csv_fail(csv, "this is a workbook, not CSV; save it as CSV in UTF-8");
    if (memchr(csv->at, 0, (size_t)(csv->end - csv->at)))
        pg_csv_fail(csv, "there are NUL bytes here or below, so the file is damaged or in UTF-16; save it as "
                         "CSV in UTF-8");
}

/* No heading and no file name holds a separator, so the first one in the file is the file's. */
static void find_separator(pg_csv *csv)
{
    if (csv->end - csv->at >= 5 && strncasecmp(csv->at, "sep=", 4) == 0) { /* Excel's own note */
        csv->at += 4;
    }
    const char *at = csv->at;
    while (at < csv->end && *at != ',' && *at != ';' && *at != '\t')
        at++;
    csv->separator = (char)(at < csv->end ? *at : ',');
}

void pg_csv_open(pg_csv *csv, const char *path, pg_error *err)
{
    *csv = (pg_csv){.line = 1, .next_line = 1, .path = path, .err = err};
    if ((csv->status = pg_open_file(&csv->fd, &csv->size, path, err)) != PG_OK)
        return;
    csv->window = csv->at = csv->end = pg_realloc(NULL, PG_MIN(csv->size, WINDOW) + PADDING, 1);
    memset(csv->end, '\n', PADDING);
    refill(csv);
    if (memcmp(csv->at, "\xef\xbb\xbf", 3) == 0)
        csv->at += 3;
    find_separator(csv);
}

pg_status pg_csv_close(pg_csv *csv)
{
    if (csv->window)
        close(csv->fd);
    free(csv->window);
    free(csv->cells.at);
    return csv->status;
}

static inline char *find_cell_end(char *at, char separator)
{
    for (;; at += 16) {
        pg_bytes bytes = pg_bytes_load(at);
        unsigned stops =
            pg_bytes_equal(bytes, separator) | pg_bytes_equal(bytes, '\n') | pg_bytes_equal(bytes, '\r');

        if (stops)
            return at + __builtin_ctz(stops);
    }
}

/* Moves the text between the quotes to where the first stood. Returns its end. */
static char *unquote(pg_csv *csv)
{
    char *out = csv->at++;

    for (; csv->at < csv->end; csv->at++) {
        if (*csv->at == '"' && *++csv->at != '"')
            return out;
        csv->next_line += *csv->at == '\n';
        *out++ = *csv->at;
    }
    if (csv->offset < csv->size || csv->next_line > csv->line)
        pg_csv_fail(csv, "a quote is opened here and never closed; the file is damaged");
    return out;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

/* Returns whether any cell holds something. */
static bool read_row(pg_csv *csv)
{
    const char *row = csv->at;
    bool filled = false;
    char stop;

    csv->cells.count = 0;
    csv->line = csv->next_line;
    do {
        char *start = csv->at, *end = *start == '"' ? unquote(csv) : NULL;

        csv->at = find_cell_end(csv->at, csv->separator);
        end = end ? end : csv->at;
        csv->row_is_open = csv->at == csv->end;
        stop = *csv->at;
        csv->at += !csv->row_is_open;
        while (start < end && is_space(*start))
            start++;
        while (start < end && is_space(end[-1]))
            end--;
        *end = '\0';
        filled |= start < end;
        PG_PUSH(csv->cells, {start, (size_t)(end - start)});
    } while (stop == csv->separator && !csv->row_is_open);
    csv->at += stop == '\r' && csv->at < csv->end && *csv->at == '\n';
    csv->next_line++;
    if (csv->at - row > PG_CSV_LONGEST_ROW)
        pg_csv_fail(csv, "a row is over the limit of 1 MiB; is this a CSV file?");
    return filled;
}

bool pg_csv_next(pg_csv *csv)
{
    while (csv->status == PG_OK && (refill(csv), csv->at < csv->end))
        if (read_row(csv))
            return csv->status == PG_OK;
    return false;
}

uint32_t pg_csv_column(const pg_csv *csv, const char *headings)
{
    for (size_t size; (size = strcspn(headings, "|")); headings += size + (headings[size] == '|'))
        for (uint32_t column = 0; column < csv->cells.count; column++)
            if (csv->cells.at[column].size == size &&
                strncasecmp(csv->cells.at[column].at, headings, size) == 0)
                return column;
    return PG_NONE;
}

bool pg_csv_is_missing(pg_view cell)
{
    return !cell.size ||
           ((*cell.at | 0x20) == 'n' &&
            (!strcasecmp(cell.at, "null") || !strcasecmp(cell.at, "n/a") || !strcasecmp(cell.at, "na")));
}

/* Plain decimals, which nearly all cells are; strtod would take most of the reading time. */
static bool parse_decimal(double *out, uint32_t *significant, const char *at)
{
    bool negative = *at == '-', seen_point = false, seen_digit = false;
    uint64_t digits = 0;
    uint32_t count = 0;
    long exponent = 0;

    for (at += negative; (*at >= '0' && *at <= '9') || (*at == '.' && !seen_point); at++) {
        if (*at == '.') {
            seen_point = true;
            continue;
        }
        digits = digits * 10 + (uint64_t)(*at - '0');
        count += count || *at != '0';
        exponent -= seen_point;
        seen_digit = true;
    }
    *significant = seen_point ? count : 0;
    if ((*at | 0x20) == 'e' && at[1]) {
        char *end;
        long power = strtol(at + 1, &end, 10);

        exponent += PG_MAX(PG_MIN(power, 9999), -9999);
        at = end;
    }
    if (*at || !seen_digit || count > 19 || !pg_decimal_to_double(out, digits, (int)exponent))
        return false;
    *out = negative ? -*out : *out;
    return true;
}

bool pg_csv_number(double *out, uint32_t *digits, pg_csv *csv, uint32_t column, const char *heading)
{
    pg_view cell = pg_csv_cell(csv, column);
    uint32_t significant = 0;
    char *end;

    if (pg_csv_is_missing(cell))
        return false;
    /* Where cells are parted by semicolons, the comma is the decimal point. */
    char *comma = csv->separator == ',' ? NULL : memchr(cell.at, ',', cell.size);
    if (comma)
        *comma = '.';
    if (!parse_decimal(out, &significant, cell.at) && (*out = strtod(cell.at, &end), *end)) {
        *out = strcasecmp(cell.at, "true") == 0;
        if (*out == 0 && strcasecmp(cell.at, "false") != 0) {
            pg_csv_fail(
                csv, "%s is '%.60s', which is no number; %s", heading, cell.at,
                *cell.at == '#' || *cell.at == '='
                    ? "a spreadsheet took the cell for a formula, as it does -inf: use the original file"
                    : "use the file as it was written");
            return false;
        }
    }
    if (digits)
        *digits = PG_MAX(*digits, significant);
    return true;
}
