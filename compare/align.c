#include "compare/align.h"

#include <string.h>

#include "base/hash.h"

enum { WINDOW = 96, WHOLE_TABLE = 160 * 160 };

uint32_t *pg_pair_by_key(const pg_keys keys[2], bool same_counts)
{
    struct queue {
        uint32_t head;
        int64_t surplus;
    } *queues = pg_alloc(keys[1].count, sizeof *queues);
    uint32_t *mates = pg_alloc_ids(keys[0].count), *next = pg_alloc_ids(keys[1].count);
    pg_map queue_of = {0};

    for (uint32_t j = keys[1].count; j-- > 0;) {
        if (!keys[1].at[j])
            continue;
        struct queue *queue = &queues[*pg_map_at(&queue_of, keys[1].at[j], j)];
        next[j] = queue->surplus++ ? queue->head : PG_NONE;
        queue->head = j;
    }
    for (uint32_t i = 0; i < keys[0].count; i++)
        if (keys[0].at[i] && (mates[i] = pg_map_get(&queue_of, keys[0].at[i])) != PG_NONE)
            queues[mates[i]].surplus--;
    for (uint32_t i = 0; i < keys[0].count; i++) {
        if (mates[i] == PG_NONE)
            continue;
        struct queue *queue = &queues[mates[i]];
        mates[i] = same_counts && queue->surplus ? PG_NONE : queue->head;
        if (mates[i] != PG_NONE)
            queue->head = next[mates[i]];
    }
    pg_map_free(&queue_of);
    free(queues);
    free(next);
    return mates;
}

/* Drops all but the longest rising run of mates. */
static void keep_rising(uint32_t *mates, uint32_t count)
{
    uint32_t *tails = pg_alloc_ids(count), *before = pg_alloc_ids(count), length = 0;

    for (uint32_t i = 0; i < count; i++) {
        uint32_t low = 0, high = length;

        if (mates[i] == PG_NONE)
            continue;
        while (low < high) {
            uint32_t middle = low + (high - low) / 2;

            if (mates[tails[middle]] < mates[i])
                low = middle + 1;
            else
                high = middle;
        }
        before[i] = low ? tails[low - 1] : PG_NONE;
        tails[low] = i;
        length += low == length;
    }
    for (uint32_t i = count, kept = length ? tails[length - 1] : PG_NONE; i-- > 0;) {
        if (i == kept)
            kept = before[i];
        else
            mates[i] = PG_NONE;
    }
    free(tails);
    free(before);
}

/* The best alignment of two short stretches, by dynamic programming. */
static void align_exactly(const pg_sequences *sequences, uint32_t *mates, pg_span a, pg_span b)
{
    size_t width = (size_t)b.count + 1;
    float *best = pg_alloc((a.count + 1) * width, sizeof *best); /* of the two suffixes */

    for (uint32_t i = a.count; i-- > 0;) {
        const uint32_t family = sequences->families[0].at[a.first + i],
                       *families = sequences->families[1].at + b.first;
        float *row = &best[i * width], most = 0;

        for (size_t j = b.count; j-- > 0;) {
            most = PG_MAX(most, row[width + j]);
            if (families[j] == family) {
                float total = sequences->score(sequences->context, a.first + i, b.first + (uint32_t)j) +
                              row[width + j + 1];

                most = PG_MAX(most, total);
            }
            row[j] = most;
        }
    }
    for (uint32_t i = 0, j = 0; i < a.count && j < b.count;) {
        const float *cell = &best[i * width + j];
        float score = sequences->score(sequences->context, a.first + i, b.first + j),
              total = score + cell[width + 1];

        if (score > 0 && total >= *cell)
            mates[a.first + i++] = b.first + j++;
        else if (cell[width] >= cell[1])
            i++;
        else
            j++;
    }
    free(best);
}

static pg_span drop(pg_span span, uint32_t count)
{
    return (pg_span){span.first + count, span.count - count};
}

static uint32_t common_prefix(const pg_sequences *sequences, pg_span a, pg_span b)
{
    uint32_t count = 0;

    while (count < a.count && count < b.count &&
           sequences->signatures[0].at[a.first + count] == sequences->signatures[1].at[b.first + count])
        count++;
    return count;
}

/* Keeps the first half of each window's pairs, and starts the next window after them. */
static void align_through_window(const pg_sequences *sequences, uint32_t *mates, pg_span a, pg_span b)
{
    while (a.count && b.count) {
        pg_span near_a = {a.first, PG_MIN(a.count, WINDOW)}, near_b = {b.first, PG_MIN(b.count, WINDOW)};
        uint32_t used_a = 0, used_b = 0;

        if (common_prefix(sequences, near_a, near_b) == WINDOW) {
            for (; used_a < WINDOW / 2; used_a++)
                mates[a.first + used_a] = b.first + used_b++;
        } else {
            align_exactly(sequences, mates, near_a, near_b);
        }
        for (uint32_t i = used_a; i < near_a.count; i++) {
            uint32_t *mate = &mates[a.first + i];

            if (*mate != PG_NONE && PG_MAX(used_a, used_b) < WINDOW / 2) {
                used_a = i + 1;
                used_b = *mate - b.first + 1;
            } else {
                *mate = PG_NONE;
            }
        }
        if (!used_a) { /* nothing pairs here: the longer list has a stretch of its own, or both have */
            used_a = a.count + WINDOW / 2 > b.count ? PG_MIN(a.count, WINDOW / 2) : 0;
            used_b = b.count + WINDOW / 2 > a.count ? PG_MIN(b.count, WINDOW / 2) : 0;
        }
        a = drop(a, used_a);
        b = drop(b, used_b);
    }
}

enum stage { BY_LANDMARK, BY_SIGNATURE, BY_WINDOW };

static void align_stretch(const pg_sequences *sequences, uint32_t *mates, pg_span a, pg_span b,
                          enum stage stage)
{
    if (!a.count || !b.count)
        return;
    if (a.count == b.count && common_prefix(sequences, a, b) == a.count) {
        for (uint32_t i = 0; i < a.count; i++)
            mates[a.first + i] = b.first + i;
    } else if ((uint64_t)a.count * b.count <= WHOLE_TABLE) {
        align_exactly(sequences, mates, a, b);
    } else if (stage == BY_WINDOW) {
        align_through_window(sequences, mates, a, b);
    } else {
        const pg_keys *all = stage == BY_LANDMARK ? sequences->landmarks : sequences->signatures;
        pg_keys keys[2] = {{all[0].at + a.first, a.count}, {all[1].at + b.first, b.count}};
        uint32_t *anchors = pg_pair_by_key(keys, true), done_a = 0, done_b = 0;

        keep_rising(anchors, a.count);
        for (uint32_t i = 0; i <= a.count; i++) {
            uint32_t j = i < a.count ? anchors[i] : b.count;

            if (j == PG_NONE)
                continue;
            align_stretch(sequences, mates, (pg_span){a.first + done_a, i - done_a},
                          (pg_span){b.first + done_b, j - done_b}, stage + 1);
            if (i < a.count)
                mates[a.first + i] = b.first + j;
            done_a = i + 1;
            done_b = j + 1;
        }
        free(anchors);
    }
}

uint32_t *pg_align(const pg_sequences *sequences)
{
    uint32_t *mates = pg_alloc_ids(sequences->signatures[0].count);

    align_stretch(sequences, mates, (pg_span){0, sequences->signatures[0].count},
                  (pg_span){0, sequences->signatures[1].count}, BY_LANDMARK);
    return mates;
}
