/* server/digest.h: SHA-256 and random names, in hex. */
#ifndef PG_SERVER_DIGEST_H
#define PG_SERVER_DIGEST_H
#include <openssl/evp.h>

#include "base/text.h"

typedef struct {
    char text[65];
} pg_hex;

pg_hex pg_random_hex(size_t bytes); /* 32 at most */
pg_hex pg_digest_of(pg_view bytes);

/* Feed it with EVP_DigestUpdate(), and release it with EVP_MD_CTX_free(). */
EVP_MD_CTX *pg_digest_begin(void);
pg_hex pg_digest_end(EVP_MD_CTX *digest);
#endif
