/* SPDX-License-Identifier: MIT */
/* When to look at a pending event next. Pure functions: no clock, no state. */
#ifndef GPUEV_PACING_H
#define GPUEV_PACING_H

#include "../event/event.h"

enum { GPUEV__LONGEST_SLEEP_NS = 1000000 };

/* What history says of the next record, in times since that record. All 0 if it says nothing. */
struct gpuev__forecast {
    int64_t quiet_ns; /* the work is unlikely to end before this */
    int64_t spin_ns;  /* steady work ends between quiet_ns and this; 0 if it is not steady */
};

/* From the durations of recent records, in any order; 0 stands for none. */
GPUEV__PRIVATE struct gpuev__forecast gpuev__forecast(const uint32_t took_us[GPUEV__HISTORY]);

/*
 * How long to sleep before the next poll; 0 means spin. age_ns runs from the record, waited_ns
 * from the start of the wait, and lateness_ns is how much sleeps overshoot.
 */
GPUEV__PRIVATE int64_t gpuev__pace(struct gpuev__forecast forecast, int64_t age_ns,
                                   int64_t waited_ns, int64_t lateness_ns);

#endif
