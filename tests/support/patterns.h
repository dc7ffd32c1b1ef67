/* SPDX-License-Identifier: MIT */
/* The lengths of the jobs that programs put on a stream, for the benchmark and the pacing tests. */
#ifndef PATTERNS_H
#define PATTERNS_H

#include "host.h"

enum shape { STEADY, CYCLE, THREE_KINDS, GROWING, RARELY_SHORT };

struct pattern { /* NOLINT(clang-analyzer-optin.performance.Padding) */
    const char *name;
    enum shape shape;
    int64_t work_ns;
    int spread_permille;
    int in_flight; /* at most */
    bool bursts;   /* the next ones are launched only once all are done */
};

static const struct pattern patterns[] = {
    {"steady 1 ms", STEADY, MS, 20, 1, false},
    {"cycle of 0.3, 2, 0.8 ms", CYCLE, MS, 20, 1, false},
    {"1 ms, three in flight", STEADY, MS, 20, 3, false},
    {"bursts of 8 x 0.5 ms", STEADY, MS / 2, 20, 8, true},
    {"0.5, 1 or 2 ms at random", THREE_KINDS, MS, 20, 1, false},
    {"growing from 1 to 2 ms", GROWING, MS, 20, 1, false},
    {"1 ms +-50%", STEADY, MS, 500, 1, false},
    {"steady 200 us", STEADY, 200 * US, 20, 1, false},
    {"steady 20 ms", STEADY, 20 * MS, 5, 1, false},
    {"20 ms +-2%", STEADY, 20 * MS, 20, 1, false},
    {"20 ms +-50%", STEADY, 20 * MS, 500, 1, false},
    {"50 us among 5 ms", RARELY_SHORT, 5 * MS, 20, 1, false},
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
    return ns + ns * pattern->spread_permille * (next_random(&seed) % 2001 - 1000) / 1000000;
}

#endif
