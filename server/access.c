#include "server/access.h"

#include <openssl/crypto.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <strings.h>

pg_status pg_access_init(pg_access *access, pg_error *err)
{
    unsigned char secret[PG_TOKEN_LENGTH / 2];

    if (RAND_bytes(secret, sizeof secret) != 1)
        return pg_fail(err, PG_IO_FAILED,
                       "OpenSSL gave no random bytes for the token; check its configuration");
    for (size_t i = 0; i < sizeof secret; i++)
        snprintf(access->token + 2 * i, 3, "%02x", secret[i]);
    return PG_OK;
}

/* Any port will do, because a tunnel may change it. */
static bool names_loopback(const char *host)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};

    for (size_t i = 0; i < PG_COUNT(names); i++) {
        size_t size = strlen(names[i]);

        if (strncasecmp(host, names[i], size) == 0)
            return !host[size] || (host[size] == ':' && pg_view_is_digits(pg_view_of(host + size + 1)));
    }
    return false;
}

/* The Host check defeats DNS rebinding; the Origin check, requests that another site's page makes. */
bool pg_check_site(pg_request *request)
{
    static const char scheme[] = "http://";
    const char *host = pg_request_header(request, MHD_HTTP_HEADER_HOST);
    const char *origin = pg_request_header(request, MHD_HTTP_HEADER_ORIGIN);

    if (!host || !names_loopback(host))
        return pg_refuse(request, MHD_HTTP_FORBIDDEN,
                         "this server answers only as 127.0.0.1 or localhost; from elsewhere, use ssh -L");
    if (origin &&
        (!pg_view_starts(pg_view_of(origin), scheme) || strcasecmp(origin + strlen(scheme), host) != 0))
        return pg_refuse(request, MHD_HTTP_FORBIDDEN, "pages from other origins may not use this server");
    return true;
}

static pg_clearance clearance_of(const pg_request *request, const pg_access *access)
{
    static const char scheme[] = "Bearer ";
    const char *header = pg_request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);

    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return PG_ANYONE;
    const char *token = header + strlen(scheme);
    token += strspn(token, " ");
    return strlen(token) == PG_TOKEN_LENGTH && CRYPTO_memcmp(token, access->token, PG_TOKEN_LENGTH) == 0
               ? PG_WRITER
               : PG_ANYONE;
}

bool pg_check_token(pg_request *request, const pg_access *access, pg_clearance needed)
{
    return clearance_of(request, access) >= needed ||
           pg_refuse(request, MHD_HTTP_UNAUTHORIZED,
                     "the token is missing or wrong; open the whole link that precigraph printed, or send "
                     "\"Authorization: Bearer TOKEN\"");
}
