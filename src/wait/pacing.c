/* SPDX-License-Identifier: MIT */
#include "pacing.h"

enum {
    FIRST_SPIN_NS = 25000,     /* work this short is over before a sleep could return */
    SHORTEST_SLEEP_NS = 10000, /* a sleep costs about this much CPU time */
    FIRST_QUIET_NS = 250000,   /* see quiet_sleep() */
    EARLY_QUIET_NS = 600000,
    WIDEST_SPIN_NS = 2000000, /* the most to spend on meeting the end of steady work */
    JITTER_NS = 4000,         /* of a launch, whatever the work */
    BASE_SLEEP_NS = 28000     /* see growing_sleep() */
};

struct gpuev__forecast gpuev__forecast(const uint32_t took_us[GPUEV__HISTORY])
{
    int64_t shortest = INT64_MAX, longest = 0, second_longest = 0;
    int known = 0;

    for (int i = 0; i < GPUEV__HISTORY; i++) {
        int64_t took_ns = (int64_t)took_us[i] * 1000;

        if (took_ns == 0)
            continue;
        known++;
        shortest = gpuev__min(shortest, took_ns);
        second_longest = gpuev__max(second_longest, gpuev__min(longest, took_ns));
        longest = gpuev__max(longest, took_ns);
    }
    if (known < 3)
        return (struct gpuev__forecast){0, 0};

    /* A full history forgives its longest entry: being preempted once proves nothing. */
    int64_t spread = (known == GPUEV__HISTORY ? second_longest : longest) - shortest;
    int64_t margin = gpuev__min(shortest / 128, WIDEST_SPIN_NS / 8) + JITTER_NS;
    if (spread > gpuev__min(shortest / 8 + FIRST_SPIN_NS, WIDEST_SPIN_NS / 2))
        return (struct gpuev__forecast){shortest / 3 * 2, 0};
    return (struct gpuev__forecast){shortest - margin, shortest + spread + 3 * margin};
}

/* History may be wrong, so even a quiet time starts with short sleeps. */
static int64_t quiet_sleep(int64_t age_ns)
{
    return gpuev__min(gpuev__max(2 * age_ns, FIRST_QUIET_NS), EARLY_QUIET_NS + age_ns / 8);
}

/*
 * About 30 us at an age of 1 ms, 100 us at 20 ms, and the longest sleep from 140 ms on. The square
 * is there so that a very long wait spends few wake-ups on getting that far.
 */
static int64_t growing_sleep(int64_t age_ns)
{
    int64_t age = gpuev__min(age_ns, INT32_MAX);

    return gpuev__min(gpuev__max(age / 2, SHORTEST_SLEEP_NS),
                      BASE_SLEEP_NS + age / 340 + (age * age >> 35));
}

int64_t gpuev__pace(struct gpuev__forecast forecast, int64_t age_ns, int64_t waited_ns,
                    int64_t lateness_ns)
{
    int64_t quiet_left_ns = forecast.quiet_ns - lateness_ns - age_ns;
    int64_t sleep_ns;

    if (quiet_left_ns >= SHORTEST_SLEEP_NS)
        sleep_ns = gpuev__min(quiet_left_ns, quiet_sleep(age_ns));
    else if (age_ns < forecast.spin_ns || waited_ns < FIRST_SPIN_NS)
        sleep_ns = 0;
    else
        sleep_ns = growing_sleep(age_ns);
    return gpuev__min(sleep_ns, GPUEV__LONGEST_SLEEP_NS);
}
