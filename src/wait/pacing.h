/* SPDX-License-Identifier: MIT */
/* When to look at a pending job next. A pure function: no clock, no state. */
#ifndef GPUEV_PACING_H
#define GPUEV_PACING_H

#include "forecast.h"

struct gpuev__moment {
    int64_t age_ns;      /* since the job started */
    int64_t waited_ns;   /* since the wait did */
    int64_t lateness_ns; /* by how much sleeps overshoot */
    bool frugal;
    bool work_behind; /* the GPU has more to do after this job */
    bool on_trial;    /* its length is wanted closely, even so */
};

/* How long to sleep before the next poll; 0 means spin. */
GPUEV__PRIVATE int64_t gpuev__pace(const struct gpuev__forecast *forecast,
                                   struct gpuev__moment now);

#endif
