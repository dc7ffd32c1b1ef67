/* SPDX-License-Identifier: MIT */
/* Watching one record of one event: what a wait and a queue entry have in common. */
#ifndef GPUEV_WATCH_H
#define GPUEV_WATCH_H

#include "../event/event.h"
#include "history.h"

struct gpuev__watch {
    struct gpuev__follower record;
    gpuev_status status; /* final once it is not GPUEV_PENDING */
    int driver_code;

    /* The rest only decides when to ask. */
    uint64_t lane; /* the same for records that finish in the order of their sequence */
    unsigned sequence;
    bool frugal;
    bool has_history;    /* the lane is a stream's key */
    int64_t recorded_ns; /* or 0 */
    int64_t paced_ns;    /* when it was first paced, or 0; only then does its end teach anything */
    int64_t pending_ns;  /* when it was last known to be pending */
    int64_t due_ns;      /* when the next poll is meant to happen */
    struct gpuev__job_outlook outlook;
};

/* Fixes the record. Makes no driver call, and must be ended by gpuev__unfollow(). */
GPUEV__PRIVATE void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event,
                                       atomic_bool *replaced);

/* Asks, unless the status is final. now_ns may be 0 before the watch has been paced. */
GPUEV__PRIVATE gpuev_status gpuev__watch_poll(struct gpuev__watch *watch, int64_t now_ns);

/* How long to sleep before the next poll of a pending watch that is the first of its lane. */
GPUEV__PRIVATE int64_t gpuev__watch_pace(struct gpuev__watch *watch, bool frugal, int64_t now_ns);

/* Sets the last error, and gives GPUEV_PENDING. */
GPUEV__PRIVATE gpuev_status gpuev__timed_out(int64_t timeout_ns);

#endif
