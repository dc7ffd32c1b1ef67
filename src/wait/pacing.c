/* SPDX-License-Identifier: MIT */
#include "pacing.h"

enum {
    /* A step is a base and a part of the job's age. */
    STEP_BASE_NS = 28000,
    STEP_PARTS = 256,
    FRUGAL_STEP_BASE_NS = 100000,
    FRUGAL_STEP_PARTS = 32,
    /* An age is near a length if it is within this part of it. */
    NEAR_PARTS = 16,
    /* A cluster is so many lengths that lie within a base and a part of each other. */
    CLUSTER_JOBS = 5,
    CLUSTER_BASE_NS = 10000,
    CLUSTER_PARTS = 48,
    /* A spin covers a cluster, and on each side a base and a part of its length. */
    MARGIN_BASE_NS = 4000,
    MARGIN_PARTS = 256,
    /* A sleep costs about this much CPU time, so a shorter one saves none. */
    SHORTEST_SLEEP_NS = 10000
};

static int64_t length_at(const struct gpuev__forecast *forecast, unsigned index)
{
    return forecast->lengths_us[index] * GPUEV__US;
}

int64_t gpuev__step_ns(struct gpuev__moment now)
{
    return now.frugal ? FRUGAL_STEP_BASE_NS + now.age_ns / FRUGAL_STEP_PARTS
                      : STEP_BASE_NS + now.age_ns / STEP_PARTS;
}

static int64_t bound_ns(struct gpuev__moment now)
{
    return gpuev__max(now.age_ns / GPUEV__BOUND_PARTS, GPUEV__LEAST_BOUND_NS) *
           (now.frugal ? 2 : 1);
}

/* The time until the age is near a recent job's length. Not positive if it is, or is past all. */
static int64_t until_near(const struct gpuev__forecast *forecast, int64_t age_ns)
{
    for (unsigned i = 0; i < forecast->count; i++) {
        int64_t length_ns = length_at(forecast, i);

        if (age_ns <= length_ns + length_ns / NEAR_PARTS)
            return length_ns - length_ns / NEAR_PARTS - age_ns;
    }
    return 0;
}

/* The time until the next spin is to begin. Not positive if it has. */
static int64_t until_spin(const struct gpuev__forecast *forecast, int64_t age_ns)
{
    for (unsigned i = 0; i + CLUSTER_JOBS <= forecast->count; i++) {
        int64_t from_ns = length_at(forecast, i), to_ns = length_at(forecast, i + CLUSTER_JOBS - 1);
        int64_t margin_ns = MARGIN_BASE_NS + from_ns / MARGIN_PARTS;

        if (age_ns <= to_ns + margin_ns &&
            to_ns - from_ns <= CLUSTER_BASE_NS + from_ns / CLUSTER_PARTS)
            return from_ns - margin_ns - age_ns;
    }
    return GPUEV__NEVER;
}

int64_t gpuev__pace(const struct gpuev__forecast *forecast, struct gpuev__moment now)
{
    int64_t unwatched_ns = forecast->surprised ? 0 : until_near(forecast, now.age_ns);
    int64_t sleep_ns =
        gpuev__max(gpuev__min(unwatched_ns, bound_ns(now)) - now.oversleep_ns, gpuev__step_ns(now));

    if (!now.frugal)
        sleep_ns = gpuev__min(sleep_ns, until_spin(forecast, now.age_ns) - now.oversleep_ns);
    return sleep_ns < SHORTEST_SLEEP_NS ? 0 : sleep_ns;
}

struct gpuev__measurement gpuev__measure_job(const struct gpuev__forecast *forecast,
                                             struct gpuev__moment pending, int64_t done_ns)
{
    int64_t gap_ns = done_ns - pending.age_ns, middle_ns = pending.age_ns + gap_ns / 2;

    if (gap_ns <= 2 * (gpuev__step_ns(pending) + pending.oversleep_ns))
        return (struct gpuev__measurement){GPUEV__MEASURED, middle_ns, 0};
    /* No sleep is planned across a recent job's length, so here the look itself was late. */
    for (unsigned i = 0; i < forecast->count; i++)
        if (pending.age_ns <= length_at(forecast, i) && length_at(forecast, i) <= done_ns)
            return (struct gpuev__measurement){GPUEV__NO_NEWS, length_at(forecast, i), 0};
    return (struct gpuev__measurement){GPUEV__SURPRISE, middle_ns, 0};
}
