/* tests/unit.h: cmocka, and seeded random numbers. */
#ifndef PG_TESTS_UNIT_H
#define PG_TESTS_UNIT_H
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/hash.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* The same sequence in every run. */
static inline uint64_t random_bits(void)
{
    static uint64_t drawn;

    return pg_mix(1, drawn++);
}

static inline uint32_t random_below(size_t bound)
{
    return (uint32_t)(random_bits() % bound);
}

#define RANDOM_OF(array) ((array)[random_below(PG_COUNT(array))])
#endif
