/* SPDX-License-Identifier: MIT */
/*
 * How long each stream's recent jobs took, in a table of fixed size. A job is the work before a
 * record. It starts at that record or at the end of the job before it, whichever is later.
 */
#ifndef GPUEV_HISTORY_H
#define GPUEV_HISTORY_H

#include "pacing.h"

/* Fills the forecast for the job with this record, and gives the time at which it started. */
GPUEV__PRIVATE int64_t gpuev__recall(uint64_t stream_key, int64_t recorded_ns,
                                     struct gpuev__forecast *forecast);

GPUEV__PRIVATE void gpuev__learn(uint64_t stream_key, int64_t recorded_ns, int64_t start_ns,
                                 struct gpuev__measurement measurement);

#endif
