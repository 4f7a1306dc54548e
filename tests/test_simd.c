/* Every instruction set's loops against plain arithmetic. */
#include <math.h>

#include "compare/simd.h"
#include "tests/unit.h"

enum { MOST = 300 };

/* By the formats' definitions. */
static double float_from(uint32_t bits, int exponent_bits, int mantissa_bits, pg_number_type type)
{
    int top = (1 << exponent_bits) - 1, exponent = (int)(bits >> mantissa_bits) & top,
        unit = 1 << mantissa_bits;
    int mantissa = (int)bits & (unit - 1);
    double size = ldexp(exponent ? unit + mantissa : mantissa, PG_MAX(exponent, 1) - top / 2 - mantissa_bits);

    if (exponent == top && (type == PG_F8_E4M3 ? mantissa == unit - 1 : type != PG_F4_E2M1))
        size = mantissa ? NAN : INFINITY;
    return bits >> (exponent_bits + mantissa_bits) & 1 ? -size : size;
}

static double number_from(const unsigned char *bytes, size_t i, pg_number_type type)
{
    static const uint8_t sizes[] = {8, 4, 2, 2, 1, 1, 1, 1, 8, 4, 2, 1, 8, 4, 2, 1, 1};
    union {
        uint64_t bits;
        double f64;
        float f32;
    } raw = {0};
    int spare = 64 - 8 * sizes[type];

    memcpy(&raw, bytes + (type == PG_F4_E2M1 ? i / 2 : i * sizes[type]), sizes[type]);
    uint32_t bits = (uint32_t)raw.bits;
    switch (type) {
    case PG_F64:
        return raw.f64;
    case PG_F32:
        return raw.f32;
    case PG_F16:
        return float_from(bits, 5, 10, type);
    case PG_BF16:
        return float_from(bits, 8, 7, type);
    case PG_F8_E5M2:
        return float_from(bits, 5, 2, type);
    case PG_F8_E4M3:
        return float_from(bits, 4, 3, type);
    case PG_F8_E8M0:
        return bits == 0xff ? NAN : ldexp(1, (int)bits - 127);
    case PG_F4_E2M1:
        return float_from(i % 2 ? bits >> 4 : bits & 15, 2, 1, type);
    case PG_BOOL:
        return bits != 0;
    default:
        return type >= PG_U64 ? (double)raw.bits : (double)((int64_t)(raw.bits << spare) >> spare);
    }
}

static bool same(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

TEST(every_type_widens_exactly)
{
    enum { COUNT = 1 << 16 };
    static unsigned char memory[8 * COUNT + 1];
    static double out[COUNT];
    unsigned char *bytes = memory + 1;

    for (size_t i = 0; i < (size_t)4 * COUNT; i++) /* all 16-bit patterns, then random ones */
        memcpy(bytes + 2 * i, &(uint16_t){(uint16_t)(i < COUNT ? i : random_bits())}, 2);
    for (const pg_simd *simd = pg_best_simd(); simd->name; simd++) {
        for (pg_number_type type = 0; type < PG_NUMBER_TYPE_COUNT; type++) {
            simd->widen(out, (const char *)bytes, COUNT, type);
            for (size_t i = 0; i < COUNT; i++)
                if (!same(out[i], number_from(bytes, i, type)))
                    fail_msg("%s, type %d, number %zu: %a", simd->name, type, i, out[i]);
        }
    }
}

static pg_sums plain_sums(const double *target, const double *golden, size_t count)
{
    pg_sums sums = {0};

    for (size_t i = 0; i < count; i++) {
        double a = target[i], b = golden[i], relative = fabs(a - b) / (b == 0 ? 0x1p-23 : fabs(b));

        sums = (pg_sums){sums.aa + a * a,
                         sums.bb + b * b,
                         sums.ab + a * b,
                         sums.dd + (a - b) * (a - b),
                         fmax(sums.largest_error, fabs(a - b)),
                         fmax(sums.largest_golden, fabs(b)),
                         fmax(sums.largest_relative, relative),
                         sums.within_thousandth + (relative < 0.001),
                         sums.within_five_thousandths + (relative < 0.005)};
    }
    return sums;
}

static bool is_close(double a, double b)
{
    return fabs(a - b) <= 1e-13 * fabs(b);
}

TEST(sums_equal_plain_ones_and_show_a_nan_or_inf)
{
    static const double spreads[] = {0, 1e-7, 1e-3, 1e-2, 0.9}, non_finite[] = {NAN, INFINITY};
    double a[MOST], b[MOST];

    for (int round = 0; round < 2000; round++) {
        size_t count = 1 + random_below(MOST);
        double spread = RANDOM_OF(spreads);

        for (size_t i = 0; i < count; i++) {
            double number = ldexp((double)random_below(2000001) / 1e6 - 1, (int)random_below(12) - 6);

            a[i] = number * (1 + spread * ((double)random_below(2001) / 1000 - 1));
            b[i] = random_below(200) ? number : 0;
        }
        pg_sums want = plain_sums(a, b, count);
        for (const pg_simd *simd = pg_best_simd(); simd->name; simd++) {
            pg_sums got = simd->sum(a, b, count, 0x1p-23);

            assert_true(is_close(got.aa, want.aa) && is_close(got.bb, want.bb) && is_close(got.ab, want.ab) &&
                        is_close(got.dd, want.dd));
            assert_true(got.largest_error == want.largest_error &&
                        got.largest_golden == want.largest_golden &&
                        got.largest_relative == want.largest_relative);
            assert_int_equal(got.within_thousandth, want.within_thousandth);
            assert_int_equal(got.within_five_thousandths, want.within_five_thousandths);
        }
        (random_below(2) ? a : b)[random_below(count)] = RANDOM_OF(non_finite);
        for (const pg_simd *simd = pg_best_simd(); simd->name; simd++) {
            pg_sums got = simd->sum(a, b, count, 0x1p-23);

            assert_false(isfinite(got.aa + got.bb));
        }
    }
}

TEST(masks_and_non_finite_numbers_are_dropped)
{
    static const double numbers[] = {NAN, -NAN, INFINITY, -INFINITY, -3e38, -9900, -9899, -0.0, 1, 1e300};
    double a[MOST], b[MOST], want[2][MOST];

    for (const pg_simd *simd = pg_best_simd(); simd->name; simd++) {
        uint64_t mismatches = 0;

        for (size_t i = 0; i < MOST; i++) {
            double x = a[i] = numbers[i % 10], y = b[i] = numbers[i / 10 % 10];
            bool masked = x <= -9900 && y <= -9900, finite = isfinite(x) && isfinite(y);

            mismatches += !masked && !finite && !same(x, y);
            want[0][i] = masked || !finite ? 0 : x;
            want[1][i] = masked || !finite ? 0 : y;
        }
        simd->drop_masked(a, b, MOST, -9900);
        assert_int_equal(simd->drop_non_finite(a, b, MOST), mismatches);
        assert_memory_equal(a, want[0], sizeof a);
        assert_memory_equal(b, want[1], sizeof b);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_widens_exactly),
        cmocka_unit_test(sums_equal_plain_ones_and_show_a_nan_or_inf),
        cmocka_unit_test(masks_and_non_finite_numbers_are_dropped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
