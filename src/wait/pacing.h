/* SPDX-License-Identifier: MIT */
/* When to look at a pending job next. Pure functions, which docs/architecture.md explains. */
#ifndef GPUEV_PACING_H
#define GPUEV_PACING_H

#include "../base/common.h"

enum {
    GPUEV__HISTORY = 32,            /* how many of a stream's jobs are remembered */
    GPUEV__JOBS_AFTER_SURPRISE = 8, /* how many are watched closely after a surprise */
    /* No sleep is longer than this part of the job's age, or this time; if frugal, twice that. */
    GPUEV__BOUND_PARTS = 8,
    GPUEV__LEAST_BOUND_NS = 500000
};

/* What a stream's history says of its next job. All zeroes if there is none. */
struct gpuev__forecast {
    uint32_t lengths_us[GPUEV__HISTORY]; /* of recent jobs, the shortest first */
    unsigned count;
    bool surprised;    /* one of the last few was a surprise */
    int64_t budget_ns; /* for lateness, as the last measurement left it */
};

struct gpuev__moment {
    int64_t age_ns;       /* since the job started */
    int64_t oversleep_ns; /* by how much a sleep may end late */
    bool frugal;
};

/* The time between two looks at a job that is watched closely. */
GPUEV__PRIVATE int64_t gpuev__step_ns(struct gpuev__moment now);

/* How long to sleep before the next look; 0 means spin. */
GPUEV__PRIVATE int64_t gpuev__pace(const struct gpuev__forecast *forecast,
                                   struct gpuev__moment now);

struct gpuev__measurement {
    enum {
        GPUEV__MEASURED, /* the job was seen to end between two close looks */
        GPUEV__SURPRISE, /* it ended unwatched, at an age where no recent job did */
        GPUEV__NO_NEWS   /* it ended unwatched, and may have been like a recent job */
    } kind;
    int64_t length_ns; /* the best guess */
    int64_t budget_ns; /* only a paced driver keeps one */
};

/* What a job teaches that was pending at one moment, and done at a later age. */
GPUEV__PRIVATE struct gpuev__measurement gpuev__measure_job(const struct gpuev__forecast *forecast,
                                                            struct gpuev__moment pending,
                                                            int64_t done_ns);

#endif
