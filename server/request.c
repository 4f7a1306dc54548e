#include "server/request.h"

#include <ctype.h>

#include "base/json_write.h"

void pg_request_free(pg_request *request)
{
    if (!request)
        return;
    if (request->reply.stream.context)
        request->reply.stream.close(request->reply.stream.context);
    pg_answer_release(request->narrowed);
    pg_filter_free(request->filter);
    pg_open_graph_release(request->graph);
    pg_served_release(request->served);
    if (request->transfers)
        request->service->transfers--;
    json_decref(request->json);
    free(request->reply.location);
    free(request->parameters.at);
    free(request->body.at);
    free(request->reply.body.at);
    free(request->reply.file_name);
    free(request->reply.allow);
    free(request);
}

const char *pg_request_header(const pg_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

bool pg_report_problem(pg_request *request, unsigned status)
{
    pg_text *out = &request->reply.body;

    request->reply.status = status;
    request->reply.type = "application/problem+json";
    out->size = 0;
    pg_json_object(out, NULL);
    pg_json_string(out, "title", MHD_get_reason_phrase_for(status));
    pg_json_integer(out, "status", status);
    pg_json_string(out, "detail", request->err.message);
    pg_json_end_object(out);
    return false;
}

static unsigned http_status_of(pg_status status)
{
    switch (status) {
    case PG_BAD_INPUT:
        return MHD_HTTP_BAD_REQUEST;
    case PG_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case PG_TOO_LARGE:
        return 422; /* libmicrohttpd has renamed its constant */
    case PG_CANCELLED:
        return MHD_HTTP_CONFLICT;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

bool pg_succeeds(pg_request *request, pg_status status)
{
    return status == PG_OK ||
           pg_report_problem(request,
                             request->err.disk_full ? MHD_HTTP_INSUFFICIENT_STORAGE : http_status_of(status));
}

bool pg_is_plain_name(pg_view name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.at[i]) && name.at[i] != '_' &&
            (!i || (name.at[i] != '.' && name.at[i] != '-')))
            return false;
    return name.size > 0 && name.size <= PG_LONGEST_NAME;
}

bool pg_parse_digits(uint32_t *out, pg_view digits)
{
    uint64_t number = 0;

    if (!pg_view_is_digits(digits))
        return false;
    for (size_t i = 0; i < digits.size && number < PG_NONE; i++)
        number = number * 10 + (uint64_t)(digits.at[i] - '0');
    *out = (uint32_t)number;
    return number < PG_NONE;
}

/* False if the text holds a NUL, which would cut it short. */
static bool add_decoded(pg_text *out, const char *encoded)
{
    size_t room = strlen(encoded) + 1;
    char *decoded = memcpy(pg_text_room(out, room), encoded, room);
    size_t size = MHD_http_unescape(decoded);

    out->size += size + 1;
    return size == strlen(decoded);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    pg_request *request = context;

    (void)kind;
    if (add_decoded(&request->parameters, name) && add_decoded(&request->parameters, value ? value : ""))
        return MHD_YES;
    pg_refuse(request, MHD_HTTP_BAD_REQUEST, "the query holds a NUL character");
    return MHD_NO;
}

bool pg_decode_parameters(pg_request *request)
{
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, request);
    return request->reply.status == MHD_HTTP_OK;
}

bool pg_next_parameter(pg_parameter_pair *pair, const pg_request *request)
{
    pg_view all = pg_text_view(&request->parameters);

    pair->name = pair->value ? pair->value + strlen(pair->value) + 1 : all.at;
    if (pair->name == all.at + all.size)
        return false;
    pair->value = pair->name + strlen(pair->name) + 1;
    return true;
}

const char *pg_parameter(const pg_request *request, const char *name)
{
    for (pg_parameter_pair each = {0}; pg_next_parameter(&each, request);)
        if (strcmp(each.name, name) == 0)
            return *each.value ? each.value : NULL;
    return NULL;
}

bool pg_count_parameter(uint32_t *out, pg_request *request, const char *name)
{
    const char *value = pg_parameter(request, name);

    return !value || pg_parse_digits(out, pg_view_of(value)) ||
           pg_refuse(request, MHD_HTTP_BAD_REQUEST, "%s must be a whole number from 0 to %u, not '%s'", name,
                     PG_NONE - 1, value);
}

bool pg_flag_parameter(bool *out, pg_request *request, const char *name)
{
    const char *value = pg_parameter(request, name);

    if (!value)
        return true;
    *out = strcmp(value, "true") == 0 || strcmp(value, "1") == 0;
    return *out || strcmp(value, "false") == 0 || strcmp(value, "0") == 0 ||
           pg_refuse(request, MHD_HTTP_BAD_REQUEST, "%s must be true or false, not '%s'", name, value);
}

static bool refuse_word(pg_request *request, const char *name, pg_view word, const char *const *words,
                        size_t count)
{
    pg_text choices = {0};

    for (size_t i = 0; i < count; i++)
        if (words[i])
            pg_text_printf(&choices, "%s%s", choices.size ? ", " : "", words[i]);
    pg_refuse(request, MHD_HTTP_BAD_REQUEST, "%s cannot be '%.*s'; choose from: %s", name, PG_VIEW_ARGS(word),
              pg_text_string(&choices));
    free(choices.at);
    return false;
}

bool pg_set_parameter(unsigned *out, pg_request *request, const char *name, const char *const *words,
                      size_t count)
{
    for (const char *rest = pg_parameter(request, name); rest;) {
        pg_view word = {rest, strcspn(rest, ",")};
        size_t i = 0;

        while (i < count && !(words[i] && pg_view_is(word, words[i])))
            i++;
        if (i == count)
            return refuse_word(request, name, word, words, count);
        *out |= 1U << i;
        rest = rest[word.size] ? rest + word.size + 1 : NULL;
    }
    return true;
}

bool pg_paging_parameters(pg_paging *out, pg_request *request, const char *offset, const char *limit)
{
    *out = (pg_paging){0, PG_DEFAULT_PAGE};
    if (!pg_count_parameter(&out->offset, request, offset) ||
        !pg_count_parameter(&out->limit, request, limit))
        return false;
    out->limit = PG_MIN(out->limit, PG_LARGEST_PAGE);
    return true;
}
