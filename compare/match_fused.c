/* Pairs one op with the run of ops that it replaces. No list of fused kernels is needed: the run starts where
 * the op's inputs are first read and ends on a result of the op's size. A run of one is another op doing the
 * same job. */
#include "compare/matcher.h"
#include "compare/metrics.h"

enum { LONGEST_RUN = 96, TELLING_SLOTS = 12 };

struct search {
    pg_matcher *matcher;
    pg_side single_side, run_side;
    const pg_ids *stretch; /* on the run's side */
    uint32_t next;         /* the first position there that no run has taken */
};

static float dissimilarity(const struct search *search, uint32_t single_slot, uint32_t run_slot)
{
    bool forwards = search->single_side == PG_TARGET;

    return pg_dissimilarity(search->matcher->comparison, forwards ? single_slot : run_slot,
                            forwards ? run_slot : single_slot);
}

static bool is_candidate(const pg_matcher *matcher, pg_side side, uint32_t node)
{
    return pg_is_free(matcher, side, node) && pg_does_work(matcher, side, node);
}

static bool shares_an_input(const struct search *search, uint32_t single, uint32_t member)
{
    const pg_graph *a = search->matcher->side[search->single_side].graph,
                   *b = search->matcher->side[search->run_side].graph;
    pg_span slots_a = a->nodes.at[single].slots, slots_b = b->nodes.at[member].slots;

    for (uint32_t i = slots_a.first; i < slots_a.first + PG_MIN(slots_a.count, TELLING_SLOTS); i++)
        for (uint32_t j = slots_b.first; j < slots_b.first + PG_MIN(slots_b.count, TELLING_SLOTS); j++)
            if (!pg_slot_is_result(a, i) && !pg_slot_is_result(b, j) && pg_slot_is_tensor(a, i) &&
                pg_slot_is_tensor(b, j) && dissimilarity(search, i, j) < 0.05F)
                return true;
    return false;
}

/* The position of the run's last op, or PG_NONE. With more ops to place, it is the one whose result is
 * nearest. */
static uint32_t find_end(float *distance, const struct search *search, uint32_t single, pg_span range,
                         bool takes_all)
{
    const pg_graph *a = search->matcher->side[search->single_side].graph,
                   *b = search->matcher->side[search->run_side].graph;
    uint32_t result = pg_first_tensor(a, single, true), end = PG_NONE;

    for (uint32_t i = range.first; i < range.first + range.count && result != PG_NONE; i++) {
        uint32_t member = search->stretch->at[i], other = pg_first_tensor(b, member, true);

        if (other == PG_NONE || !is_candidate(search->matcher, search->run_side, member) ||
            pg_slot_form(a, result)->elements != pg_slot_form(b, other)->elements)
            continue;
        float own = dissimilarity(search, result, other);
        if (end == PG_NONE || own < *distance / 2 || (takes_all && (own <= *distance || *distance > 0.02F))) {
            end = i;
            *distance = own;
        }
    }
    return end;
}

static void place_single(struct search *search, uint32_t single, bool is_last, bool is_alone)
{
    pg_matcher *matcher = search->matcher;
    uint32_t limit = PG_MIN(search->stretch->count, search->next + LONGEST_RUN), start = search->next,
             working = 0;
    float distance = 1;

    while (start < limit && !(pg_is_free(matcher, search->run_side, search->stretch->at[start]) &&
                              shares_an_input(search, single, search->stretch->at[start])))
        start++;
    bool shares = start < limit;
    start = shares ? start : search->next;
    uint32_t end = find_end(&distance, search, single, (pg_span){start, limit - start}, is_last);
    if (end == PG_NONE)
        return;

    pg_ids members[2] = {0};
    uint32_t boundary[2];
    for (uint32_t i = start; i <= end; i++) {
        uint32_t member = search->stretch->at[i];

        working += is_candidate(matcher, search->run_side, member);
        if (working && pg_is_free(matcher, search->run_side, member))
            PG_PUSH(members[search->run_side], member);
    }
    boundary[search->single_side] = single;
    boundary[search->run_side] = search->stretch->at[end];
    members[search->single_side] = (pg_ids){&single, 1};
    /* Results that differ are the finding that we are after, unless nothing reads them, as with logging. */
    bool matters = working >= 3 || (matcher->side[PG_TARGET].contents[boundary[PG_TARGET]].feeds_another &&
                                    matcher->side[PG_GOLDEN].contents[boundary[PG_GOLDEN]].feeds_another);
    if (distance < 0.02F ? shares || working >= 2 : matters && (shares || (is_alone && working >= 2))) {
        pg_link_group(matcher, members, boundary,
                      members[search->run_side].count > 1 ? PG_RULE_FUSED : PG_RULE_SAME_INPUTS);
        search->next = end + 1;
    }
    free(members[search->run_side].at);
}

void pg_match_fused(pg_matcher *matcher, const pg_ids stretches[2])
{
    uint32_t candidates[2] = {0};

    for (pg_side side = 0; side < PG_SIDE_COUNT; side++)
        PG_EACH (node, stretches[side])
            candidates[side] += is_candidate(matcher, side, *node);
    pg_side side = candidates[PG_TARGET] <= candidates[PG_GOLDEN] ? PG_TARGET : PG_GOLDEN;
    struct search search = {matcher, side, pg_other_side(side), &stretches[pg_other_side(side)]};
    uint32_t left = candidates[side];
    PG_EACH (node, stretches[side])
        if (is_candidate(matcher, side, *node))
            place_single(&search, *node, --left == 0, candidates[side] == 1);
}
