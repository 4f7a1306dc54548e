#include "builder/layout.h"

#include <strings.h>

#include "base/view.h"

static const char *const axis_names[PG_AXIS_COUNT] = {"tp", "cp", "ep", "dp", "pp"};

static bool is_word(pg_view text, const char *word)
{
    return text.size == strlen(word) && strncasecmp(text.at, word, text.size) == 0;
}

static pg_axis axis_named(pg_view name)
{
    pg_axis axis = 0;

    while (axis < PG_AXIS_COUNT && !is_word(name, axis_names[axis]))
        axis++;
    return axis;
}

static pg_view take_word(const char **text, const char *stops)
{
    pg_view word = {*text + strspn(*text, " "), 0};

    word.size = strcspn(word.at, stops);
    *text = word.at + word.size;
    while (word.size && word.at[word.size - 1] == ' ')
        word.size--;
    return word;
}

/* Sets a bit in *listed for each axis named; the others go last. */
static bool read_order(pg_layout *layout, unsigned *listed, const char **text)
{
    uint32_t count = 0;

    *listed = 0;
    do {
        *text += count > 0;
        pg_axis axis = axis_named(take_word(text, "-,"));
        if (axis == PG_AXIS_COUNT || *listed >> axis & 1)
            return false;
        *listed |= 1U << axis;
        layout->order[count++] = axis;
    } while (**text == '-');
    for (pg_axis axis = 0; axis < PG_AXIS_COUNT; axis++)
        if (!(*listed >> axis & 1))
            layout->order[count++] = axis;
    return true;
}

static bool read_size(uint32_t *size, const char **text)
{
    pg_view digits = take_word(text, ",");

    *size = digits.size < 6 && pg_view_is_digits(digits) ? (uint32_t)strtoul(digits.at, NULL, 10) : 0;
    return *size >= 1 && *size <= PG_MAX_MERGED_RANKS;
}

pg_status pg_parse_layout(pg_layout *out, const char *text, pg_error *err)
{
    unsigned listed = ~0U, given = 0;
    uint64_t ranks = 1;

    *out = (pg_layout){{1, 1, 1, 1, 1}, {PG_TP, PG_CP, PG_EP, PG_DP, PG_PP}, 1, 1};
    for (const char *rest = text; rest && *rest; rest += *rest == ',') {
        pg_view key = take_word(&rest, "=,");
        pg_axis axis = axis_named(key);
        bool sound = *rest == '=';

        rest += sound;
        if (!sound || !(is_word(key, "order") ? read_order(out, &listed, &rest)
                        : is_word(key, "vpp") ? read_size(&out->chunks, &rest)
                                              : axis < PG_AXIS_COUNT && read_size(&out->sizes[axis], &rest)))
            return pg_fail(err, PG_BAD_INPUT,
                           "cannot read '%.*s' in the layout '%s'; write one such as tp=2,pp=4, with any of "
                           "tp, pp, vpp, "
                           "cp, ep, dp and order=tp-cp-ep-dp-pp",
                           PG_VIEW_ARGS(key), text);
        unsigned bit = 1U << (axis + is_word(key, "vpp")); /* order is past the axes, and vpp past that */
        if (given & bit)
            return pg_fail(err, PG_BAD_INPUT, "the layout '%s' gives %.*s twice", text, PG_VIEW_ARGS(key));
        given |= bit;
    }
    for (pg_axis axis = 0; axis < PG_AXIS_COUNT; axis++) {
        ranks *= axis == PG_DP ? 1 : out->sizes[axis];
        if (out->sizes[axis] > 1 && !(listed >> axis & 1))
            return pg_fail(err, PG_BAD_INPUT, "the order in the layout '%s' lacks %s", text,
                           axis_names[axis]);
    }
    if (ranks > PG_MAX_MERGED_RANKS)
        return pg_fail(err, PG_TOO_LARGE, "the layout '%s' merges over the limit of %d ranks", text,
                       PG_MAX_MERGED_RANKS);
    return PG_OK;
}

uint32_t pg_layout_replica_size(const pg_layout *layout)
{
    return layout->sizes[PG_TP] * layout->sizes[PG_CP] * layout->sizes[PG_EP] * layout->sizes[PG_PP] *
           layout->pooled;
}

pg_seat pg_seat_of(const pg_layout *layout, uint32_t rank)
{
    uint32_t digits[PG_AXIS_COUNT], rest = rank;

    for (int i = 0; i < PG_AXIS_COUNT; i++) {
        digits[layout->order[i]] = rest % layout->sizes[layout->order[i]];
        rest /= layout->sizes[layout->order[i]];
    }
    return (pg_seat){rank, digits[PG_DP] / layout->pooled, digits[PG_PP], digits[PG_EP]};
}

uint32_t pg_rank_of_replica(const pg_layout *layout, uint32_t replica, uint32_t index)
{
    uint32_t rank = 0, weight = 1;

    for (const pg_axis *axis = layout->order; axis < layout->order + PG_AXIS_COUNT; axis++) {
        uint32_t digits = *axis == PG_DP ? layout->pooled : layout->sizes[*axis];

        rank += weight * (index % digits + (*axis == PG_DP ? replica * digits : 0));
        index /= digits;
        weight *= layout->sizes[*axis];
    }
    return rank;
}
