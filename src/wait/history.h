/* SPDX-License-Identifier: MIT */
/*
 * How long each stream's recent jobs took. It is a hint that no answer depends on, in a table of
 * fixed size. A job's service time runs from its record or its predecessor's end, whichever is
 * later.
 */
#ifndef GPUEV_HISTORY_H
#define GPUEV_HISTORY_H

#include "../os/spinlock.h"
#include "forecast.h"

struct gpuev__job_outlook {
    int64_t start_ns;
    struct gpuev__forecast forecast;
    bool on_trial;    /* it is to be timed closely, to see whether the stream has become regular */
    bool work_behind; /* for the caller to set: then an irregular job is polled only coarsely */
};

GPUEV__PRIVATE struct gpuev__job_outlook gpuev__look_ahead(uint64_t stream_key,
                                                           int64_t recorded_ns);

/* Learns from a job that was pending at one time and done at another. */
GPUEV__PRIVATE void gpuev__learn(uint64_t stream_key, int64_t recorded_ns,
                                 const struct gpuev__job_outlook *outlook, int64_t pending_ns,
                                 int64_t done_ns);

#endif
