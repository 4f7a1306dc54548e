/* builder/csv.h: reads CSV as programs write it and as spreadsheets save it again: with a byte order mark,
 * any line ends, empty rows, and commas, semicolons or tabs between the cells.
 *
 * It reads through one bounded window. The first failure sticks, and pg_csv_close() gives the status. */
#ifndef PG_BUILDER_CSV_H
#define PG_BUILDER_CSV_H
#include "base/error.h"
#include "base/text.h"

enum { PG_CSV_LONGEST_ROW = 1 << 20 };

typedef struct {
    PG_VEC(pg_view) cells; /* of the current row, trimmed; each is a C string, valid until the next row */
    bool row_is_open;      /* the file ends without a line break */
    char separator;
    pg_status status;
    uint64_t line, next_line, offset, size;
    char *window, *at, *end;
    int fd;
    const char *path;
    pg_error *err;
} pg_csv;

/* `path` and `err` must outlive the reader. Close it even after a failure. */
void pg_csv_open(pg_csv *csv, const char *path, pg_error *err);
pg_status pg_csv_close(pg_csv *csv);
bool pg_csv_next(pg_csv *csv); /* skips rows that hold nothing */
/* Fails with "PATH:LINE: " and the message. */
void pg_csv_fail(pg_csv *csv, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first cell of the current row that is one of the headings, in any case; else PG_NONE. The headings are
 * joined by '|'. */
uint32_t pg_csv_column(const pg_csv *csv, const char *headings);

/* Empty for PG_NONE, or past the row's end. */
static inline pg_view pg_csv_cell(const pg_csv *csv, uint32_t column)
{
    return column < csv->cells.count ? csv->cells.at[column] : (pg_view){"", 0};
}

bool pg_csv_is_missing(pg_view cell); /* blank, null or N/A */
/* False if the cell is missing, and after failing because it is no number. Takes nan, inf, True and False.
 * Raises *digits, unless that is NULL, to the count of significant digits in a fraction. */
bool pg_csv_number(double *out, uint32_t *digits, pg_csv *csv, uint32_t column, const char *heading);
#endif
