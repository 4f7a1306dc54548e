#include "server/digest.h"

#include <openssl/rand.h>
#include <stdio.h>

enum { DIGEST_BYTES = 32 };

/* To go on would be to accept or issue a token that is none. */
static void require(bool works)
{
    if (works)
        return;
    fputs("precigraph: OpenSSL gives no SHA-256 or no random bytes; check its configuration\n", stderr);
    _Exit(2);
}

static pg_hex hex_of(const unsigned char *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    pg_hex hex = {0};

    for (size_t i = 0; i < size; i++) {
        hex.text[2 * i] = digits[bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[bytes[i] & 15];
    }
    return hex;
}

pg_hex pg_random_hex(size_t bytes)
{
    unsigned char random[DIGEST_BYTES];

    require(RAND_bytes(random, sizeof random) == 1);
    return hex_of(random, bytes);
}

EVP_MD_CTX *pg_digest_begin(void)
{
    EVP_MD_CTX *digest = EVP_MD_CTX_new();

    require(digest && EVP_DigestInit_ex(digest, EVP_sha256(), NULL) == 1);
    return digest;
}

pg_hex pg_digest_end(EVP_MD_CTX *digest)
{
    unsigned char bytes[DIGEST_BYTES];

    require(EVP_DigestFinal_ex(digest, bytes, NULL) == 1);
    return hex_of(bytes, sizeof bytes);
}

pg_hex pg_digest_of(pg_view bytes)
{
    EVP_MD_CTX *digest = pg_digest_begin();

    EVP_DigestUpdate(digest, bytes.at, bytes.size);
    pg_hex hex = pg_digest_end(digest);
    EVP_MD_CTX_free(digest);
    return hex;
}
