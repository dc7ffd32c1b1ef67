/* SPDX-License-Identifier: MIT */
/* When a stream's next job will end, by how long its last ones took. Pure functions. */
#ifndef GPUEV_FORECAST_H
#define GPUEV_FORECAST_H

#include "../base/common.h"

enum { GPUEV__HISTORY = 32, GPUEV__WINDOWS_AHEAD = 4 };

/* Times are since the job's start. All zeroes if history says nothing. */
struct gpuev__forecast {
    /* The job is expected to end in one of these, which are in order. None if it is irregular. */
    struct gpuev__window {
        uint32_t from_us, to_us;
    } windows[GPUEV__WINDOWS_AHEAD];
    uint32_t window_count;
    uint32_t quiet_us, typical_us; /* of an irregular job: the least to expect, and the median */
};

/* From the service times of recent jobs, the newest first. */
GPUEV__PRIVATE struct gpuev__forecast gpuev__forecast(const uint32_t *took_us, unsigned count);

/* How far apart the lengths of two jobs of one kind may be. */
static inline uint32_t gpuev__tolerance_us(uint32_t took_us)
{
    return took_us / 12 + 20;
}

/*
 * The likeliest length of a job that was pending at one age and done at another. `trusted` says
 * that the forecast has lately been borne out.
 */
GPUEV__PRIVATE uint32_t gpuev__likely_length_us(const struct gpuev__forecast *forecast,
                                                uint32_t pending_us, uint32_t done_us,
                                                bool trusted);

#endif
