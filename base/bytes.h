/* base/bytes.h: tests sixteen bytes at a time. SIMDe turns these into SSE2 on x86-64 and NEON on aarch64.
 * Each test gives a mask with bit i set where byte i passes. */
#ifndef PG_BASE_BYTES_H
#define PG_BASE_BYTES_H
#include <simde/x86/sse2.h>

typedef simde__m128i pg_bytes;

static inline pg_bytes pg_bytes_load(const char *at)
{
    return simde_mm_loadu_si128((const simde__m128i *)(const void *)at);
}

static inline unsigned pg_bytes_equal(pg_bytes bytes, char c)
{
    return (unsigned)simde_mm_movemask_epi8(simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8(c)));
}

/* Quotes, backslashes, control characters and non-ASCII bytes: where copying a JSON string must stop. */
static inline unsigned pg_bytes_string_stops(pg_bytes bytes)
{
    pg_bytes quotes = simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8('"'));
    pg_bytes backslashes = simde_mm_cmpeq_epi8(bytes, simde_mm_set1_epi8('\\'));
    pg_bytes unprintable = simde_mm_cmplt_epi8(bytes, simde_mm_set1_epi8(0x20));

    return (unsigned)simde_mm_movemask_epi8(
        simde_mm_or_si128(simde_mm_or_si128(quotes, backslashes), unprintable));
}
#endif
