/* This file is compiled to reorder sums and to take maxima as if all numbers were finite, or the loops would
 * not be vectorised. So it tells NaN and Inf by their bits, and callers discard sums that met one. */
#include "compare/simd.h"

#include <math.h>

/* Inlined into each instruction set's functions, where the compiler vectorises them. */
#define INLINE static inline __attribute__((always_inline))

#define LOAD(type, bytes, i) (((const struct __attribute__((packed, may_alias)) { type n; } *)(bytes))[i].n)

INLINE float float_of(uint32_t bits)
{
    float number;

    memcpy(&number, &bits, sizeof number);
    return number;
}

INLINE uint32_t bits_of(float number)
{
    uint32_t bits;

    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* A small float: a sign, an exponent and a mantissa. Magnitudes from `special` on are infinite or NaN. */
INLINE float small_float(uint32_t bits, int exponent_bits, int mantissa_bits, uint32_t special)
{
    int width = exponent_bits + mantissa_bits, bias = (1 << (exponent_bits - 1)) - 1;
    uint32_t magnitude = bits & ((1U << width) - 1), shifted = magnitude << (23 - mantissa_bits);
    uint32_t subnormal =
        bits_of((float)(int32_t)magnitude * float_of((uint32_t)(128 - bias - mantissa_bits) << 23));
    uint32_t normal = magnitude >= special ? shifted | 0x7f800000 : shifted + ((uint32_t)(127 - bias) << 23);

    return float_of((magnitude < 1U << mantissa_bits ? subnormal : normal) | (bits >> width & 1) << 31);
}

INLINE float power_of_two(uint32_t exponent)
{
    return float_of(exponent == 0 ? 0x400000 : exponent == 0xff ? 0x7fc00000 : exponent << 23);
}

INLINE double number_at(const char *bytes, size_t i, pg_number_type type)
{
    switch (type) {
    case PG_F64:
        return LOAD(double, bytes, i);
    case PG_F32:
        return LOAD(float, bytes, i);
    case PG_F16:
        return small_float(LOAD(uint16_t, bytes, i), 5, 10, 0x7c00);
    case PG_BF16:
        return float_of((uint32_t)LOAD(uint16_t, bytes, i) << 16);
    case PG_F8_E5M2:
        return small_float(LOAD(uint8_t, bytes, i), 5, 2, 0x7c);
    case PG_F8_E4M3:
        return small_float(LOAD(uint8_t, bytes, i), 4, 3, 0x7f);
    case PG_F8_E8M0:
        return power_of_two(LOAD(uint8_t, bytes, i));
    case PG_F4_E2M1:
        return small_float(LOAD(uint8_t, bytes, i / 2) >> i % 2 * 4, 2, 1, 8);
    case PG_I64:
        return (double)LOAD(int64_t, bytes, i);
    case PG_I32:
        return LOAD(int32_t, bytes, i);
    case PG_I16:
        return LOAD(int16_t, bytes, i);
    case PG_I8:
        return LOAD(int8_t, bytes, i);
    case PG_U64:
        return (double)LOAD(uint64_t, bytes, i);
    case PG_U32:
        return LOAD(uint32_t, bytes, i);
    case PG_U16:
        return LOAD(uint16_t, bytes, i);
    case PG_U8:
        return LOAD(uint8_t, bytes, i);
    default:
        return (int32_t)(LOAD(uint8_t, bytes, i) != 0);
    }
}

INLINE void widen_as(double *restrict out, const char *restrict bytes, size_t count, pg_number_type type)
{
    for (size_t i = 0; i < count; i++)
        out[i] = number_at(bytes, i, type);
}

INLINE void widen(double *out, const char *bytes, size_t count, pg_number_type type)
{
#pragma GCC unroll 32
    for (int each = 0; each < PG_NUMBER_TYPE_COUNT; each++) /* unrolled, this makes the type a constant */
        if (each == (int)type)
            widen_as(out, bytes, count, (pg_number_type)each);
}

INLINE pg_sums sum(const double *target, const double *golden, size_t count, double epsilon)
{
    double aa = 0, bb = 0, ab = 0, dd = 0, largest_error = 0, largest_golden = 0, largest_relative = 0;
    uint64_t within_one = 0, within_five = 0;

    for (size_t i = 0; i < count; i++) {
        double a = target[i], b = golden[i];
        double error = fabs(a - b), size = fabs(b), relative = error / (size == 0 ? epsilon : size);

        aa += a * a;
        bb += b * b;
        ab += a * b;
        dd += error * error;
        largest_error = PG_MAX(largest_error, error);
        largest_golden = PG_MAX(largest_golden, size);
        largest_relative = PG_MAX(largest_relative, relative);
        within_one += relative < 0.001;
        within_five += relative < 0.005;
    }
    return (pg_sums){aa,         bb,         ab, dd, largest_error, largest_golden, largest_relative,
                     within_one, within_five};
}

typedef int64_t __attribute__((may_alias)) double_bits;
static const int64_t infinity_bits = 0x7ffLL << 52;

INLINE uint64_t drop_non_finite(double_bits *restrict a, double_bits *restrict b, size_t count)
{
    uint64_t mismatches = 0;

    for (size_t i = 0; i < count; i++) {
        int64_t x = a[i], y = b[i], size_x = x & INT64_MAX, size_y = y & INT64_MAX;
        int64_t finite = -(int64_t)((size_x < infinity_bits) & (size_y < infinity_bits));
        int64_t same = -(int64_t)((x == y) | ((size_x > infinity_bits) & (size_y > infinity_bits)));

        mismatches += ~(finite | same) & 1;
        a[i] = x & finite;
        b[i] = y & finite;
    }
    return mismatches;
}

INLINE void drop_masked(double_bits *restrict a, double_bits *restrict b, size_t count, double limit)
{
    int64_t first, last = INT64_MIN | infinity_bits; /* the bits of negative numbers grow with their size */

    memcpy(&first, &limit, sizeof first);
    for (size_t i = 0; i < count; i++) {
        int64_t x = a[i], y = b[i], kept = -(int64_t)((x < first) | (x > last) | (y < first) | (y > last));

        a[i] = x & kept;
        b[i] = y & kept;
    }
}

#define DEFINE_VARIANT(isa, attributes, supported)                                                           \
    static bool isa##_is_supported(void)                                                                     \
    {                                                                                                        \
        return supported;                                                                                    \
    }                                                                                                        \
    attributes static void isa##_widen(double *out, const char *bytes, size_t count, pg_number_type type)    \
    {                                                                                                        \
        widen(out, bytes, count, type);                                                                      \
    }                                                                                                        \
    attributes static pg_sums isa##_sum(const double *a, const double *b, size_t count, double epsilon)      \
    {                                                                                                        \
        return sum(a, b, count, epsilon);                                                                    \
    }                                                                                                        \
    attributes static uint64_t isa##_drop_non_finite(double *a, double *b, size_t count)                     \
    {                                                                                                        \
        return drop_non_finite((double_bits *)a, (double_bits *)b, count);                                   \
    }                                                                                                        \
    attributes static void isa##_drop_masked(double *a, double *b, size_t count, double limit)               \
    {                                                                                                        \
        drop_masked((double_bits *)a, (double_bits *)b, count, limit);                                       \
    }
#define VARIANT(isa)                                                                                         \
    {                                                                                                        \
#isa, isa##_is_supported, isa##_widen, isa##_sum, isa##_drop_non_finite, isa##_drop_masked           \
    }

#ifdef __x86_64__
DEFINE_VARIANT(avx512, __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,fma"))),
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                   __builtin_cpu_supports("avx512vl"))
DEFINE_VARIANT(avx2, __attribute__((target("avx2,fma"))),
               __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#endif
DEFINE_VARIANT(baseline, , true) /* SSE2 on x86-64, NEON on aarch64 */

const pg_simd pg_simd_variants[] = {
#ifdef __x86_64__
    VARIANT(avx512),
    VARIANT(avx2),
#endif
    VARIANT(baseline),
    {NULL},
};

const pg_simd *pg_best_simd(void)
{
    const pg_simd *simd = pg_simd_variants;

    while (!simd->is_supported())
        simd++;
    return simd;
}
