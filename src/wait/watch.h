/* SPDX-License-Identifier: MIT */
/* Following one record of one event: what a wait and a queue entry have in common. */
#ifndef GPUEV_WATCH_H
#define GPUEV_WATCH_H

#include "pacing.h"

struct gpuev__watch {
    struct gpuev__follower record;
    gpuev_status status; /* final once it is not GPUEV_PENDING */
    int driver_code;
    bool seen_pending; /* if not, the time at which it is seen finished teaches nothing */
};

/* Fixes the record. Makes no driver call, and must be ended by gpuev__unfollow(). */
GPUEV__PRIVATE void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event);

/* Asks, unless the status is final. due_ns is when this poll was meant to happen. */
GPUEV__PRIVATE gpuev_status gpuev__watch_poll(struct gpuev__watch *watch, int64_t due_ns);

/* How long to sleep before the next poll of a pending watch that began at began_ns. */
GPUEV__PRIVATE int64_t gpuev__watch_pace(const struct gpuev__watch *watch, int64_t began_ns,
                                         int64_t now_ns);

/* Sets the last error, and gives GPUEV_PENDING. */
GPUEV__PRIVATE gpuev_status gpuev__timed_out(int64_t timeout_ns);

#endif
