#include "server/access.h"

#include <arpa/inet.h>
#include <strings.h>

static bool is_listed(pg_view name, const char *const *names)
{
    for (; names && *names; names++)
        if (strlen(*names) == name.size && strncasecmp(name.at, *names, name.size) == 0)
            return true;
    return false;
}

/* Any port will do, because a tunnel may change it. */
static pg_view without_port(const char *host)
{
    const char *colon = strrchr(host, ':');

    return colon && pg_view_is_digits(pg_view_of(colon + 1)) ? (pg_view){host, (size_t)(colon - host)}
                                                             : pg_view_of(host);
}

static bool is_address(pg_view name)
{
    bool is_v6 = name.size > 2 && name.at[0] == '[' && name.at[name.size - 1] == ']';
    char *text = pg_format("%.*s", (int)name.size - 2 * is_v6, name.at + is_v6);
    struct in6_addr address;
    bool parses = inet_pton(is_v6 ? AF_INET6 : AF_INET, text, &address) == 1;

    free(text);
    return parses;
}

static bool is_origin_of(const char *origin, const char *scheme, const char *host)
{
    return pg_view_starts(pg_view_of(origin), scheme) && strcasecmp(origin + strlen(scheme), host) == 0;
}

/* The Host check defeats DNS rebinding, which needs a name; the Origin check, requests that another site's
 * page makes. */
bool pg_check_site(pg_request *request)
{
    static const char *const loopback[] = {"127.0.0.1", "localhost", "[::1]", NULL};
    const pg_server_settings *settings = request->settings;
    const char *host = pg_request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = pg_request_header(request, MHD_HTTP_HEADER_ORIGIN);
    pg_view name = without_port(host ? host : "");
    bool is_named = is_listed(name, settings->hosts);

    if (!host || !(is_named || is_listed(name, loopback) || (settings->address && is_address(name))))
        return pg_refuse(
            request, MHD_HTTP_FORBIDDEN, "%s",
            request->service
                ? "this server does not answer to that name; start it with --host NAME"
                : "this server answers only as 127.0.0.1 or localhost; from elsewhere, use ssh -L");
    /* A proxy in front may add the TLS. */
    if (!origin || (!settings->certificate && is_origin_of(origin, "http://", host)) ||
        ((settings->certificate || is_named) && is_origin_of(origin, "https://", host)))
        return true;
    if (!is_listed(pg_view_of(origin), settings->origins))
        return pg_refuse(request, MHD_HTTP_FORBIDDEN, "pages from other origins may not use this server");
    request->reply.origin = origin;
    return true;
}

static pg_clearance clearance_of(const pg_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = pg_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    pg_tokens *tokens = request->settings->tokens;

    if (header && strncasecmp(header, scheme, strlen(scheme)) == 0)
        return pg_tokens_check(tokens, header + strlen(scheme) + strspn(header + strlen(scheme), " "));
    /* An image cannot send a header. Addresses end up in logs, so no token that opens more works there. */
    const char *in_query = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, "token");
    return in_query && pg_tokens_check(tokens, in_query) == PG_BADGE ? PG_BADGE : PG_ANYONE;
}

bool pg_check_token(pg_request *request, pg_clearance needed)
{
    request->clearance = clearance_of(request);
    if (request->clearance >= needed)
        return true;
    if (request->clearance != PG_ANYONE)
        return pg_refuse(request, MHD_HTTP_FORBIDDEN, "this route needs a token with the role %s, not %s",
                         pg_clearance_names[needed], pg_clearance_names[request->clearance]);
    return pg_refuse(request, MHD_HTTP_UNAUTHORIZED,
                     "the token is missing or wrong; open the whole link that precigraph printed, or send "
                     "\"Authorization: Bearer TOKEN\"");
}
