/* builder/reader.h: a pull parser for Python's JSON, in which NaN, Infinity and -Infinity are numbers.
 *
 * It reads through one bounded window, so memory does not depend on the file's size and a file that is
 * truncated meanwhile is merely cut short. The first failure sticks: later calls return nothing, every loop
 * ends, and pg_reader_close() gives the status. Views are valid until the next call. */
#ifndef PG_BUILDER_READER_H
#define PG_BUILDER_READER_H
#include "base/bytes.h"
#include "base/error.h"
#include "base/text.h"

#define PG_MAX_FILE_SIZE (256ULL << 30)
enum {
    PG_MAX_NESTING = 1000,
    PG_MAX_STRING = 16 << 20,
    PG_MAX_NUMBER = 5000, /* characters */
    PG_READER_WINDOW = 256 << 10,
    PG_READER_LOOKAHEAD = 8192, /* after a peek, this much of the file is in the window */
};

typedef enum {
    PG_JSON_NOTHING, /* after a failure */
    PG_JSON_NULL,
    PG_JSON_BOOL,
    PG_JSON_NUMBER,
    PG_JSON_STRING,
    PG_JSON_ARRAY,
    PG_JSON_OBJECT,
} pg_json_type;

typedef struct {
    const char *at, *end; /* zeros follow `end` */
    const char *refill_at;
    bool just_opened; /* the next member needs no comma */
    uint32_t depth;
    pg_status status;
    char *window;
    uint64_t window_offset;
    pg_text unescaped;
    int fd;
    pg_view text; /* read in place of a file, if it is set */
    const char *path;
    const char *remedy; /* ends the message on bad syntax; change it for a file that people type */
    pg_error *err;
} pg_reader;

typedef struct {
    double value;
    bool is_integer;
    pg_view text;
} pg_number;

/* A place to come back to. */
typedef struct {
    uint64_t offset;
    uint32_t depth;
} pg_reader_mark;

/* `path` and `err` must outlive the reader. Close it even after a failure. */
pg_status pg_reader_open(pg_reader *reader, const char *path, pg_error *err);
/* Reads texts in memory, each given by pg_reader_restart(). `name` stands for the path. */
void pg_reader_open_text(pg_reader *reader, const char *name, pg_error *err);
/* Checks that only space is left of the last text, which must still stand, and moves on to this one. */
void pg_reader_restart(pg_reader *reader, pg_view text);
/* Checks that only space is left. PG_CUT_SHORT means that the file ended too early. */
pg_status pg_reader_close(pg_reader *reader);
/* Fails with "PATH:LINE: " and the message. */
void pg_reader_fail(pg_reader *reader, pg_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

pg_json_type pg_reader_peek(pg_reader *reader);
/* Peeks, and fails unless the value has this type. `what` names the value for the message. */
bool pg_reader_expect(pg_reader *reader, pg_json_type type, const char *what);

/* Each of these consumes the value whose type a peek has just given. */
void pg_reader_enter(pg_reader *reader); /* an object or array; then loop on one of the next two */
bool pg_reader_next_key(pg_reader *reader, pg_view *key);
bool pg_reader_next_item(pg_reader *reader);
/* UTF-8. A lone surrogate or a NUL becomes U+FFFD. */
pg_view pg_reader_string(pg_reader *reader);
pg_number pg_reader_number(pg_reader *reader);
bool pg_reader_literal(pg_reader *reader); /* a bool, or null as false */

void pg_reader_skip(pg_reader *reader); /* any value; needs no peek */

/* Moves on by `size` bytes of the window that the caller knows to be one or more whole members. */
static inline void pg_reader_pass_members(pg_reader *reader, size_t size)
{
    reader->at += size;
    reader->just_opened = false;
}

/* A short cut for pg_reader_next_key() where the key can be guessed. `text` is the key as Python writes it,
 * through the space after the colon. If anything else comes next, the reader stays where it is. */
static inline bool pg_reader_take_key(pg_reader *reader, const char *text)
{
    const char *at = reader->at + 2;

    if (reader->at >= reader->refill_at || memcmp(reader->at, ",\n", 2) != 0 || reader->just_opened)
        return false;
    at += __builtin_ctz(~pg_bytes_equal(pg_bytes_load(at), ' '));
    if (memcmp(at, text, strlen(text)) != 0)
        return false;
    reader->at = at + strlen(text);
    return true;
}

static inline pg_reader_mark pg_reader_here(const pg_reader *reader)
{
    return (pg_reader_mark){reader->window_offset + (uint64_t)(reader->at - reader->window), reader->depth};
}

void pg_reader_return(pg_reader *reader, pg_reader_mark mark);
#endif
