/* SPDX-License-Identifier: MIT */
#include "pacing.h"

enum {
    FIRST_SPIN_NS = 25000,     /* work this short is over before a sleep could return */
    SHORTEST_SLEEP_NS = 10000, /* a sleep costs about this much CPU time */
    FIRST_LOOK_NS = 100000,    /* see sleep_towards() */
    UNWATCHED_NS = 800000,
    LAST_SLEEP_NS = 170000,
    EAGER_STEP_NS = 28000, /* see eager_step() */
    EAGER_AGES_PER_STEP = 340,
    FRUGAL_FIRST_STEP_NS = 60000, /* see frugal_pace() */
    FRUGAL_STEP_NS = 170000,
    UNHURRIED_STEP_NS = 250000
};

/*
 * About 30 us at an age of 1 ms, 100 us at 20 ms, and 1 ms at 140 ms. The square is there so that
 * a long wait spends few wake-ups on getting that far. After that it is a thousandth of the age.
 */
static int64_t eager_step(int64_t age_ns)
{
    int64_t age = gpuev__min(age_ns, GPUEV__SECOND);
    int64_t step_ns = EAGER_STEP_NS + age / EAGER_AGES_PER_STEP + age * age / (34 * GPUEV__SECOND);

    return gpuev__min(gpuev__min(step_ns, gpuev__max(age / 2, SHORTEST_SLEEP_NS)), GPUEV__MS) +
           (age_ns - age) / 1000;
}

/*
 * One sleep of those that lead up to a job's expected end, left_ns from now. History may be wrong,
 * so none is longer than the job's age or 1 ms, and a long job gets an early look. A long sleep in
 * a virtual machine can end 100 us late, so the last one is short.
 */
static int64_t sleep_towards(int64_t left_ns, int64_t age_ns)
{
    if (age_ns < FIRST_LOOK_NS / 2 && left_ns > 2 * GPUEV__MS)
        return FIRST_LOOK_NS - age_ns;
    if (left_ns < LAST_SLEEP_NS * 3 / 2)
        return left_ns;
    return gpuev__min(left_ns - LAST_SLEEP_NS, gpuev__max(age_ns / 8 * 7, UNWATCHED_NS));
}

static int64_t eager_pace(const struct gpuev__window *window, int64_t target_ns,
                          struct gpuev__moment now)
{
    int64_t left_ns = target_ns - now.lateness_ns - now.age_ns;

    if (left_ns >= SHORTEST_SLEEP_NS)
        return sleep_towards(left_ns, now.age_ns);
    return window || now.waited_ns < FIRST_SPIN_NS ? 0 : eager_step(now.age_ns);
}

/*
 * The first poll comes just before the expected end, so that the next one brackets it. With no
 * expectation, the steps make a wait about 3% late.
 */
static int64_t frugal_pace(const struct gpuev__window *window, int64_t target_ns,
                           struct gpuev__moment now)
{
    int64_t left_ns = target_ns - now.lateness_ns - now.age_ns;
    int64_t share_ns = now.age_ns / (now.age_ns < 100 * GPUEV__MS ? 20 : 36);

    if (left_ns >= FRUGAL_FIRST_STEP_NS)
        return gpuev__min(left_ns,
                          gpuev__max(gpuev__min(now.age_ns, GPUEV__SECOND) * 3, 2 * GPUEV__MS) +
                              share_ns);
    if (window)
        return gpuev__max(FRUGAL_FIRST_STEP_NS, (window->to_us - window->from_us) * GPUEV__US / 2);
    return gpuev__max(gpuev__min(now.age_ns, FRUGAL_STEP_NS - FRUGAL_FIRST_STEP_NS) +
                          FRUGAL_FIRST_STEP_NS,
                      share_ns);
}

int64_t gpuev__pace(const struct gpuev__forecast *forecast, struct gpuev__moment now)
{
    const struct gpuev__window *window = NULL;

    for (unsigned i = 0; i < forecast->window_count && !window; i++) {
        int64_t past_ns = now.age_ns - forecast->windows[i].to_us * GPUEV__US;
        int64_t grace_ns = gpuev__tolerance_us(forecast->windows[i].to_us) * GPUEV__US / 2;

        if (past_ns < 0)
            window = &forecast->windows[i];
        /* A job that overruns its kind a little should not wait until the next kind is due. */
        else if (past_ns < grace_ns && i + 1 < forecast->window_count)
            return gpuev__max(grace_ns, now.frugal ? FRUGAL_FIRST_STEP_NS : 0);
    }

    int64_t target_ns = (window ? window->from_us : forecast->quiet_us) * GPUEV__US;
    /* The GPU stays busy however late we are, and close polling would be dear. */
    if (now.work_behind && forecast->quiet_us > 0) {
        int64_t step_ns = gpuev__max(gpuev__min(target_ns, UNHURRIED_STEP_NS),
                                     gpuev__min(now.age_ns, 2 * target_ns) / 4);

        return gpuev__max(gpuev__max(step_ns, now.age_ns / 36),
                          gpuev__min(target_ns - now.age_ns + step_ns,
                                     gpuev__max(now.age_ns / 8 * 7, UNWATCHED_NS)));
    }
    return (now.frugal ? frugal_pace : eager_pace)(window, target_ns, now);
}
