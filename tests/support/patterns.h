/* SPDX-License-Identifier: MIT */
/* The lengths of the jobs that programs put on a stream, for the benchmark and the pacing tests. */
#ifndef PATTERNS_H
#define PATTERNS_H

#include "host.h"

enum shape { STEADY, CYCLE, THREE_KINDS, GROWING, RARELY_SHORT, TWO_SPELLS, ANY_SCALE };

struct pattern { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    const char *name;
    enum shape shape;
    int64_t work_ns;
    int spread_permille;
    int in_flight;      /* at most */
    bool bursts;        /* the next ones are launched only once all are done */
    bool second_record; /* follows each one that is awaited */
};

static const struct pattern patterns[] = {
    {"steady 1 ms", STEADY, MS, 20, .in_flight = 1},
    {"cycle of 0.3, 2, 0.8 ms", CYCLE, MS, 20, .in_flight = 1},
    {"1 ms, three in flight", STEADY, MS, 20, .in_flight = 3},
    {"bursts of 8 x 0.5 ms", STEADY, MS / 2, 20, .in_flight = 8, .bursts = true},
    {"0.5, 1 or 2 ms at random", THREE_KINDS, MS, 20, .in_flight = 1},
    {"growing from 1 to 2 ms", GROWING, MS, 20, .in_flight = 1},
    {"1 ms +-50%", STEADY, MS, 500, .in_flight = 1},
    {"steady 200 us", STEADY, 200 * US, 20, .in_flight = 1},
    {"steady 20 ms", STEADY, 20 * MS, 5, .in_flight = 1},
    {"20 ms +-2%", STEADY, 20 * MS, 20, .in_flight = 1},
    {"20 ms +-50%", STEADY, 20 * MS, 500, .in_flight = 1},
    {"50 us among 5 ms", RARELY_SHORT, 5 * MS, 20, .in_flight = 1},
};
enum {
    PREDICTABLE_PATTERNS = 6,
    IRREGULAR_1_MS = 6,
    STEADY_200_US,
    STEADY_20_MS,
    ROUGH_20_MS,
    IRREGULAR_20_MS,
    SHORT_AMONG_LONG
};

/* After `warm_up` jobs, which last `before_ns` if that is given, so many `jobs` are counted. */
static const struct worst_case {
    struct pattern pattern;
    int64_t before_ns;
    int warm_up, jobs;
} worst_cases[] = {
    {{"100 ms, then 42", STEADY, 42 * MS, .in_flight = 1}, 100 * MS, 6, 20},
    {{"100 ms, then 14", STEADY, 14 * MS, .in_flight = 1}, 100 * MS, 6, 20},
    {{"20 ms, then 6.4", STEADY, 6400 * US, .in_flight = 1}, 20 * MS, 12, 20},
    {{"2 ms, then 0.9", STEADY, 900 * US, .in_flight = 1}, 2 * MS, 40, 20},
    {{"8 of 20 ms, 8 of 12.2", TWO_SPELLS, 20 * MS, .in_flight = 1}, 0, 8, 32},
    {{"20 ms +-50%, a second record", STEADY, 20 * MS, 500, 1, .second_record = true}, 0, 16, 30},
    {{"2 ms +-50%, a second record", STEADY, 2 * MS, 500, 1, .second_record = true}, 0, 32, 100},
    {{"0.1 to 30 ms at random", ANY_SCALE, 100 * US, .in_flight = 1}, 0, 32, 80},
    {{"steady 100 ms", STEADY, 100 * MS, .in_flight = 1}, 0, 6, 8},
};

/* The length of job number `job` out of `jobs`. It is the same every time. */
static inline int64_t job_length_ns(const struct pattern *pattern, int job, int jobs)
{
    static const int cycle_percent[] = {30, 200, 80}, kinds_percent[] = {50, 100, 200};
    unsigned seed = (unsigned)job * 7919;
    int64_t ns = pattern->work_ns;

    if (pattern->shape == CYCLE)
        ns = ns * cycle_percent[job % 3] / 100;
    else if (pattern->shape == THREE_KINDS)
        ns = ns * kinds_percent[next_random(&seed) % 3] / 100;
    else if (pattern->shape == GROWING)
        ns += ns * job / jobs;
    else if (pattern->shape == RARELY_SHORT && job % 10 == 9)
        ns /= 100;
    else if (pattern->shape == TWO_SPELLS && job / 8 % 2 == 1)
        ns = ns * 61 / 100;
    /* Evenly spread in the logarithm, up to 300 times as long. */
    for (int i = pattern->shape == ANY_SCALE ? next_random(&seed) % 574 : 0; i > 0; i--)
        ns += ns / 100;
    return ns + ns * pattern->spread_permille * (next_random(&seed) % 2001 - 1000) / 1000000;
}

#endif
