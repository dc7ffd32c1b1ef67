/* SPDX-License-Identifier: MIT */
#include "pacing.h"

enum {
    FIRST_SPIN_NS = 25000,     /* work this short is over before a sleep could return */
    SHORTEST_SLEEP_NS = 10000, /* a sleep costs about this much CPU time */
    FIRST_LOOK_NS = 100000,    /* see sleep_towards() */
    UNWATCHED_NS = 800000,
    LAST_SLEEP_NS = 170000,
    EAGER_STEP_NS = 28000, /* see eager_step() */
    EAGER_AGES_PER_STEP = 270,
    FRUGAL_FIRST_STEP_NS = 64000, /* see frugal_pace() */
    FRUGAL_STEP_NS = 200000,
    FRUGAL_UNWATCHED_NS = 3000000
};

/*
 * About 30 us at an age of 1 ms, 110 us at 20 ms, and 1 ms at 130 ms. The square is there so that
 * a long wait spends few wake-ups on getting that far. After that it is a thousandth of the age.
 */
static int64_t eager_step(int64_t age_ns)
{
    int64_t age = gpuev__min(age_ns, GPUEV__SECOND);
    int64_t step_ns = EAGER_STEP_NS + age / EAGER_AGES_PER_STEP + age * age / (34 * GPUEV__SECOND);

    return gpuev__min(gpuev__min(step_ns, gpuev__max(age / 2, SHORTEST_SLEEP_NS)), GPUEV__MS) +
           (age_ns - age) / 1000;
}

/* History may be wrong, so no sleep that relies on it is longer than this. */
static int64_t longest_unwatched(struct gpuev__moment now)
{
    if (now.frugal)
        return gpuev__max(gpuev__min(now.age_ns, 100 * GPUEV__SECOND) * 3, FRUGAL_UNWATCHED_NS);
    return gpuev__max(now.age_ns / 8 * 7, UNWATCHED_NS);
}

/*
 * One sleep of those that lead up to a job's expected end, left_ns from now. A long job gets an
 * early look. A long sleep in a virtual machine can end 100 us late, so the last one is short.
 */
static int64_t sleep_towards(int64_t left_ns, struct gpuev__moment now)
{
    if (now.age_ns < FIRST_LOOK_NS / 2 && left_ns > 2 * GPUEV__MS)
        return FIRST_LOOK_NS - now.age_ns;
    if (left_ns < LAST_SLEEP_NS * 3 / 2)
        return left_ns;
    return gpuev__min(left_ns - LAST_SLEEP_NS, longest_unwatched(now));
}

static int64_t eager_pace(const struct gpuev__forecast *forecast,
                          const struct gpuev__window *window, struct gpuev__moment now)
{
    int64_t left_ns =
        (window ? window->from_us : forecast->quiet_us) * GPUEV__US - now.lateness_ns - now.age_ns;

    if (left_ns >= SHORTEST_SLEEP_NS)
        return sleep_towards(left_ns, now);
    return window || now.waited_ns < FIRST_SPIN_NS ? 0 : eager_step(now.age_ns);
}

/* Even steps, from the time when an irregular job may first have ended. */
static int64_t step_after_quiet(const struct gpuev__forecast *forecast, int64_t step_ns,
                                struct gpuev__moment now)
{
    int64_t quiet_left_ns = gpuev__max(forecast->quiet_us * GPUEV__US - now.age_ns, 0);

    return gpuev__min(quiet_left_ns + gpuev__max(step_ns, now.age_ns / 36), longest_unwatched(now));
}

/*
 * The first poll comes just before the expected end, so that the next one brackets it. With no
 * expectation, the steps make a wait up to 3% late.
 */
static int64_t frugal_pace(const struct gpuev__forecast *forecast,
                           const struct gpuev__window *window, struct gpuev__moment now)
{
    if (window) {
        int64_t left_ns = window->from_us * GPUEV__US - now.lateness_ns - now.age_ns;

        if (left_ns >= FRUGAL_FIRST_STEP_NS / 2)
            return gpuev__min(left_ns, longest_unwatched(now));
        return gpuev__max(left_ns, 0) + FRUGAL_FIRST_STEP_NS +
               (window->to_us - window->from_us) * GPUEV__US / 2;
    }

    int64_t typical_ns = forecast->typical_us * GPUEV__US;
    int64_t least_ns = gpuev__min(gpuev__max(now.age_ns, typical_ns) / 2 + FRUGAL_FIRST_STEP_NS / 2,
                                  FRUGAL_STEP_NS);
    int64_t share_ns = (typical_ns > 0 ? typical_ns : gpuev__min(now.age_ns, 50 * GPUEV__MS)) / 20;
    return step_after_quiet(forecast, gpuev__max(least_ns, share_ns), now);
}

/* The GPU stays busy however late we are, and close polling would be dear. */
static int64_t unhurried_pace(const struct gpuev__forecast *forecast, struct gpuev__moment now)
{
    if (!now.on_trial)
        return step_after_quiet(forecast,
                                forecast->typical_us * GPUEV__US * 3 / 10 + SHORTEST_SLEEP_NS, now);
    return gpuev__tolerance_us((uint32_t)gpuev__min(now.age_ns / GPUEV__US, UINT32_MAX)) *
               GPUEV__US / 2 +
           gpuev__min(gpuev__max(forecast->quiet_us * GPUEV__US / 2 - now.age_ns, 0), UNWATCHED_NS);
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
        else if (past_ns < grace_ns && i + 1 < forecast->window_count && !now.frugal)
            return grace_ns;
    }
    if (now.work_behind && forecast->typical_us > 0)
        return unhurried_pace(forecast, now);
    return (now.frugal ? frugal_pace : eager_pace)(forecast, window, now);
}
