/* Reading follows Eisel and Lemire, printing follows Giulietti's Schubfach. Both multiply by the leading
 * 128 bits of a power of ten, from one table. */
#include "base/number.h"

#include <math.h>
#include <string.h>

__extension__ typedef unsigned __int128 uint128;

enum { LEAST_POWER = -292, GREATEST_POWER = 324, EXACT_POWERS = 55, LIMBS = 20 };
static uint128 powers_of_ten[GREATEST_POWER - LEAST_POWER + 1]; /* top bit set, rounded down */

static uint128 leading_bits(const uint64_t *limbs)
{
    int top = LIMBS - 1;

    while (!limbs[top])
        top--;
    int shift = __builtin_clzll(limbs[top]);
    uint128 bits = ((uint128)limbs[top] << 64 | limbs[top - 1]) << shift;
    return shift ? bits | limbs[top - 2] >> (64 - shift) : bits;
}

/* A power of ten and the same power of five differ only in their binary exponent. */
__attribute__((constructor)) static void fill_powers_of_ten(void)
{
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = 1};

    for (int power = 0; power <= GREATEST_POWER; power++) {
        uint128 carry = 0, rest = 0;

        powers_of_ten[power - LEAST_POWER] = leading_bits(rising);
        if (-power >= LEAST_POWER)
            powers_of_ten[-power - LEAST_POWER] = leading_bits(falling);
        for (int low = 0, high = LIMBS - 1; low < LIMBS; low++, high--) {
            carry += (uint128)rising[low] * 5;
            rising[low] = (uint64_t)carry;
            carry >>= 64;
            rest = rest << 64 | falling[high];
            falling[high] = (uint64_t)(rest / 5);
            rest -= (uint128)falling[high] * 5;
        }
    }
}

static int floor_log2_of_power_of_ten(int power)
{
    return (power * 1741647) >> 19;
}

/* The top 128 bits of a 192-bit product. */
static uint128 multiply(uint128 wide, uint64_t narrow)
{
    return (wide >> 64) * narrow + (((uint128)(uint64_t)wide * narrow) >> 64);
}

bool pg_decimal_to_double(double *out, uint64_t digits, int exponent)
{
    if (digits == 0 || (exponent == 0 && digits <= INT64_MAX)) {
        *out = (double)(int64_t)digits;
        return true;
    }
    if (exponent < LEAST_POWER || exponent > 280)
        return false;
    int zeros = __builtin_clzll(digits);
    uint128 product = multiply(powers_of_ten[exponent - LEAST_POWER], digits << zeros);
    int top_bit = (int)(product >> 127), dropped = 74 + top_bit;
    uint128 half = (uint128)1 << (dropped - 1), rest = product & (2 * half - 1);

    /* The product is low by less than two units, which matters only next to a tie. */
    if (rest >= half - 2 && rest <= half)
        return false;
    uint64_t mantissa = (uint64_t)(product >> dropped) + (rest > half);
    int biased = floor_log2_of_power_of_ten(exponent) + 63 + top_bit - zeros + 1023;
    uint64_t bits = ((uint64_t)(biased - 1) << 52) + mantissa; /* the leading 1 carries into the exponent */
    memcpy(out, &bits, sizeof bits);
    return true;
}

static uint64_t multiply_to_odd(uint128 power, uint64_t number)
{
    uint128 product = multiply(power, number);

    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* For a positive finite number: the fewest digits, times 10^*exponent, that round to it. */
static uint64_t shortest_digits(double number, int *exponent)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    int biased = (int)(bits >> 52), binary = (biased ? biased : 1) - 1075;
    uint64_t fraction = bits & ((1ULL << 52) - 1), mantissa = fraction | (uint64_t)(biased != 0) << 52;
    bool narrow_below = fraction == 0 && biased > 1, odd = mantissa & 1;
    int power = (binary * 1262611 - (narrow_below ? 524031 : 0)) >> 22;
    int shift = binary + floor_log2_of_power_of_ten(-power) + 1;
    uint128 scale = powers_of_ten[-power - LEAST_POWER] + (-power < 0 || -power > EXACT_POWERS);
    uint64_t low = multiply_to_odd(scale, (4 * mantissa - 2 + narrow_below) << shift) + odd;
    uint64_t exact = multiply_to_odd(scale, 4 * mantissa << shift);
    uint64_t high = multiply_to_odd(scale, (4 * mantissa + 2) << shift) - odd;
    uint64_t digits = exact / 4, fewer = digits / 10;
    bool down = low <= 40 * fewer, up = 40 * fewer + 40 <= high;

    if (digits >= 10 && down != up) {
        *exponent = power + 1;
        return fewer + up;
    }
    *exponent = power;
    down = low <= 4 * digits;
    up = 4 * digits + 4 <= high;
    if (down != up)
        return digits + up;
    return digits + (exact > 4 * digits + 2 || (exact == 4 * digits + 2 && (digits & 1)));
}

/* Writes backwards from `end`, and returns the first digit. */
static char *print_digits(char *end, uint64_t number)
{
    static const char pairs[] =
        "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
        "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
        "8081828384858687888990919293949596979899";

    for (; number >= 100; number /= 100)
        memcpy(end -= 2, pairs + number % 100 * 2, 2);
    memcpy(end - 2, pairs + number * 2, 2);
    return end - 1 - (number >= 10);
}

size_t pg_print_integer(char *out, int64_t number)
{
    char buffer[48] = {0};
    char *first = print_digits(buffer + 24, number < 0 ? -(uint64_t)number : (uint64_t)number);

    if (number < 0)
        *--first = '-';
    memcpy(out, first, 24);
    return (size_t)(buffer + 24 - first);
}

static size_t print_positive(char *out, double number)
{
    char buffer[64];
    int exponent;

    memset(buffer, '0', sizeof buffer);
    char *end = buffer + 24, *first = print_digits(end, shortest_digits(number, &exponent));
    int point = (int)(end - first) + exponent; /* digits before the decimal point */
    while (end[-1] == '0')
        end--;
    int count = (int)(end - first);

    if (point < -3 || point > 16) {
        int size = count > 1 ? count + 1 : 1, power = point > 0 ? point - 1 : 1 - point;

        out[0] = first[0];
        out[1] = '.';
        memcpy(out + 2, first + 1, 16);
        memcpy(out + size, point > 0 ? "e+0" : "e-0", 4);
        size += power < 10 ? 3 : 2;
        return (size_t)size + pg_print_integer(out + size, power);
    }
    if (point <= 0) {
        memcpy(out, "0.000", 6);
        memcpy(out + 2 - point, first, 17);
        return (size_t)(2 - point) + (size_t)count;
    }
    memcpy(out, first, 16);
    out[point] = '.';
    memcpy(out + point + 1, first + point, 16);
    return (size_t)(count > point ? count : point + 1) + 1;
}

size_t pg_print_double(char *out, double number)
{
    size_t sign = signbit(number) && !isnan(number);

    *out = '-';
    if (isfinite(number) && number != 0)
        return sign + print_positive(out + sign, fabs(number));
    memcpy(out + sign, isnan(number) ? "nan" : number == 0 ? "0.0" : "inf", 4);
    return sign + 3;
}
