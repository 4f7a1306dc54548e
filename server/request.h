/* server/request.h: one request, and the reply that its handler builds. */
#ifndef PG_SERVER_REQUEST_H
#define PG_SERVER_REQUEST_H
#include <microhttpd.h>

#include "server/server.h"
#include "server/traffic.h"

enum { PG_LONGEST_NAME = 100 };

/* A body that is made piece by piece, so that it is never held whole. */
typedef struct {
    void *context;
    bool (*next)(void *context, pg_text *piece); /* replaces *piece; false at the end */
    void (*close)(void *context);
} pg_stream;

typedef struct {
    unsigned status;
    const char *type;
    pg_text body;
    pg_stream stream;                   /* stands for the body if it has a context */
    uint64_t version;                   /* for a stream: changes whenever the body does */
    char *file_name, *allow, *location; /* for Content-Disposition, Allow and Location, or NULL */
    const char *origin;                 /* another site's, which may read the reply; or NULL */
} pg_reply;

typedef struct {
    struct MHD_Connection *connection;
    const struct pg_route *route;
    pg_text parameters; /* decoded names and values in turn, each followed by a NUL */
    pg_text body;
    json_t *json; /* the body parsed, or whatever else the handler wants released with the request */
    struct pg_spool *spool; /* takes the body of an upload */
    bool wants_only_head;
    bool transfers; /* counts among the service's */
    pg_clearance clearance;
    const pg_server_settings *settings;
    pg_library *library;
    pg_service *service; /* NULL in `view` */
    pg_traffic *traffic;
    /* What the path names, as far as it does. */
    char id[PG_LONGEST_NAME + 1], name[PG_LONGEST_NAME + 1];
    pg_place place;
    pg_served *served;
    uint32_t graph_index;
    pg_open_graph *graph;
    /* What the parameters ask of the ops; NULL if nothing. */
    pg_filter *filter;
    pg_answer *narrowed;

    pg_reply reply;
    pg_error err;
} pg_request;

void pg_request_free(pg_request *request);                                  /* accepts NULL */
const char *pg_request_header(const pg_request *request, const char *name); /* or NULL */

/* Makes the reply a problem report on request->err. Returns false, as every function here does once it has
 * refused. */
bool pg_report_problem(pg_request *request, unsigned status);
#define pg_refuse(request, status, ...)                                                                      \
    (pg_error_set(&(request)->err, PG_BAD_INPUT, __VA_ARGS__), pg_report_problem(request, status))
/* Refuses with request->err unless the status is PG_OK. */
bool pg_succeeds(pg_request *request, pg_status status);

bool pg_is_plain_name(pg_view name);                 /* one that needs no escape in a path */
bool pg_parse_digits(uint32_t *out, pg_view digits); /* below PG_NONE */
bool pg_decode_parameters(pg_request *request);
typedef struct {
    const char *name, *value;
} pg_parameter_pair;
bool pg_next_parameter(pg_parameter_pair *pair, const pg_request *request); /* from a zeroed one */
const char *pg_parameter(const pg_request *request, const char *name);      /* NULL if absent or empty */
/* These leave *out as it is if the parameter is absent. */
bool pg_count_parameter(uint32_t *out, pg_request *request, const char *name);
bool pg_flag_parameter(bool *out, pg_request *request, const char *name);
/* Words joined by commas, as bit i for words[i]. A NULL word cannot be chosen. */
bool pg_set_parameter(unsigned *out, pg_request *request, const char *name, const char *const *words,
                      size_t count);
bool pg_paging_parameters(pg_paging *out, pg_request *request, const char *offset, const char *limit);

/* reply.c */
bool pg_client_has(const pg_request *request, uint64_t version); /* so the reply needs no body */
/* Compresses, tags and queues the reply. */
enum MHD_Result pg_send_reply(pg_request *request, bool cacheable);
#endif
