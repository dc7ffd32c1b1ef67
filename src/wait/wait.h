/* SPDX-License-Identifier: MIT */
/* What the waits and the queue share above the lanes. */
#ifndef GPUEV_WAIT_H
#define GPUEV_WAIT_H

#include "lanes.h"

/*
 * timeout.c. Sets the last error, and gives GPUEV_PENDING. `pending` is a pending watch, and
 * `name` is what the caller knows it as.
 */
GPUEV__PRIVATE gpuev_status gpuev__timed_out(int64_t timeout_ns, const char *name,
                                             const struct gpuev__watch *pending);

/* The same for a stream that was only asked. */
GPUEV__PRIVATE gpuev_status gpuev__stream_is_busy(gpuev__stream stream);

/* wait.c. As gpuev_event_wait(), with a timeout that began earlier; or now, for 0. */
GPUEV__PRIVATE gpuev_status gpuev__wait_since(gpuev_event *event, int64_t began_ns,
                                              int64_t timeout_ns);

#endif
