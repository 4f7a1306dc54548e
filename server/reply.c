/* Turns a handler's reply into a response: validators, compression and the headers that every reply has. */
#define ZLIB_CONST
#include <stdio.h>
#include <zlib.h>

#include "server/connections.h"
#include "server/request.h"

enum { SMALLEST_COMPRESSED = 1400, STREAM_BLOCK = 256 << 10, GZIP_WINDOW = 15 + 16, GZIP_MEMORY = 8 };

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "private, no-cache"},
    {"Vary", "Accept-Encoding, Origin"},
};

static const char *const cors_headers[][2] = {
    {"Access-Control-Allow-Methods", "GET, POST, PUT, DELETE"},
    {"Access-Control-Allow-Headers", "Authorization, Content-Type, If-None-Match"},
    {"Access-Control-Expose-Headers", "Content-Disposition, ETag, Location, Retry-After"},
    {"Access-Control-Max-Age", "600"},
};

static bool accepts_gzip(const pg_request *request)
{
    const char *accepted = pg_request_header(request, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    const char *gzip = accepted ? strcasestr(accepted, "gzip") : NULL;

    if (!gzip)
        return false;
    const char *weight = memchr(gzip, '=', strcspn(gzip, ","));
    return !weight || strtod(weight + 1, NULL) > 0;
}

static bool start_gzip(z_stream *gzip)
{
    return deflateInit2(gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK;
}

/* Replaces the text with what the compressor puts out for it. */
static void compress_piece(z_stream *gzip, pg_text *piece, int flush)
{
    pg_text packed = {0};
    uInt room = (uInt)(piece->size / 4 + 1024);

    gzip->next_in = (const Bytef *)piece->at;
    gzip->avail_in = (uInt)piece->size;
    do {
        gzip->next_out = (Bytef *)pg_text_room(&packed, room);
        gzip->avail_out = room;
        deflate(gzip, flush);
        packed.size += room - gzip->avail_out;
    } while (gzip->avail_out == 0);
    free(piece->at);
    *piece = packed;
}

static struct MHD_Response *respond_whole(pg_text *body, bool *compressed)
{
    z_stream gzip = {0};

    *compressed = *compressed && body->size >= SMALLEST_COMPRESSED && start_gzip(&gzip);
    if (*compressed) {
        compress_piece(&gzip, body, Z_FINISH);
        deflateEnd(&gzip);
    }
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body->size, body->at, MHD_RESPMEM_MUST_FREE);
    if (response)
        *body = (pg_text){0};
    return response;
}

struct sender {
    pg_stream stream;
    z_stream gzip;
    bool compressed, ended;
    pg_text piece;
    size_t sent; /* of the piece */
};

static ssize_t send_more(void *context, uint64_t position, char *out, size_t room)
{
    struct sender *sender = context;

    (void)position;
    while (sender->sent == sender->piece.size) {
        if (sender->ended)
            return MHD_CONTENT_READER_END_OF_STREAM;
        sender->sent = sender->piece.size = 0;
        sender->ended = !sender->stream.next(sender->stream.context, &sender->piece);
        if (sender->compressed)
            compress_piece(&sender->gzip, &sender->piece, sender->ended ? Z_FINISH : Z_NO_FLUSH);
    }
    size_t size = PG_MIN(room, sender->piece.size - sender->sent);
    memcpy(out, sender->piece.at + sender->sent, size);
    sender->sent += size;
    return (ssize_t)size;
}

static void free_sender(void *context)
{
    struct sender *sender = context;

    if (sender->compressed)
        deflateEnd(&sender->gzip);
    sender->stream.close(sender->stream.context);
    free(sender->piece.at);
    free(sender);
}

static struct MHD_Response *respond_in_pieces(pg_stream *stream, bool *compressed)
{
    struct sender *sender = pg_alloc(1, sizeof *sender);

    sender->stream = *stream;
    *stream = (pg_stream){0};
    sender->compressed = *compressed = *compressed && start_gzip(&sender->gzip);
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, send_more, sender, free_sender);
    if (!response)
        free_sender(sender);
    return response;
}

static void add_header(struct MHD_Response *response, const char *name, const char *value)
{
    if (value)
        MHD_add_response_header(response, name, value);
}

static void add_headers(struct MHD_Response *response, const pg_reply *reply)
{
    for (size_t i = 0; i < PG_COUNT(fixed_headers); i++)
        add_header(response, fixed_headers[i][0], fixed_headers[i][1]);
    add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
    add_header(response, MHD_HTTP_HEADER_ALLOW, reply->allow);
    if (reply->status == MHD_HTTP_UNAUTHORIZED)
        add_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        add_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "5");
    add_header(response, MHD_HTTP_HEADER_LOCATION, reply->location);
    add_header(response, "Access-Control-Allow-Origin", reply->origin);
    for (size_t i = 0; reply->origin && i < PG_COUNT(cors_headers); i++)
        add_header(response, cors_headers[i][0], cors_headers[i][1]);
    if (reply->file_name) {
        char *disposition = pg_format("attachment; filename=\"%s\"", reply->file_name);

        add_header(response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition);
        free(disposition);
    }
}

struct tag {
    char text[32];
};

/* Weak, because it stands for the compressed body too. */
static struct tag tag_of(uint64_t version)
{
    struct tag tag;

    snprintf(tag.text, sizeof tag.text, "W/\"%016llx\"", (unsigned long long)version);
    return tag;
}

bool pg_client_has(const pg_request *request, uint64_t version)
{
    const char *known = pg_request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);

    return known && strstr(known, tag_of(version).text + strlen("W/"));
}

enum MHD_Result pg_send_reply(pg_request *request, bool cacheable)
{
    pg_reply *reply = &request->reply;
    bool compressed = accepts_gzip(request) && reply->type && strcmp(reply->type, "application/zip") != 0,
         tagged = cacheable && reply->status == MHD_HTTP_OK;
    pg_view body = pg_text_view(&reply->body);
    uint64_t version = reply->version || !tagged ? reply->version : pg_hash(body.at, body.size);
    struct tag tag = tag_of(version);

    if (tagged && pg_client_has(request, version)) {
        reply->status = MHD_HTTP_NOT_MODIFIED; /* libmicrohttpd leaves the body out */
        compressed = false;
    }
    /* libmicrohttpd sends a last chunk even after the head alone, where it would pass for the next reply. */
    bool closes =
        pg_has_outstayed(request->connection) || (request->wants_only_head && reply->stream.context);
    /* A 304 that announced chunks would leave some clients waiting for them. */
    struct MHD_Response *response = reply->stream.context && reply->status != MHD_HTTP_NOT_MODIFIED
                                        ? respond_in_pieces(&reply->stream, &compressed)
                                        : respond_whole(&reply->body, &compressed);
    if (!response)
        return MHD_NO;
    add_headers(response, reply);
    add_header(response, MHD_HTTP_HEADER_CONNECTION, closes ? "close" : NULL);
    add_header(response, MHD_HTTP_HEADER_ETAG, tagged ? tag.text : NULL);
    add_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, compressed ? "gzip" : NULL);
    enum MHD_Result queued = MHD_queue_response(request->connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}
