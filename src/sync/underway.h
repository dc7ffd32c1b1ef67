/* SPDX-License-Identifier: MIT */
/* A sync that is under way. It is an event, so every wait, list and queue can take it. */
#ifndef GPUEV_UNDERWAY_H
#define GPUEV_UNDERWAY_H

#include "errand.h"

struct gpuev__underway {
    gpuev_event event;          /* first, since freeing it frees all of this */
    struct gpuev__backend face; /* the event's backend, whose operations are about the sync */

    /*
     * For a stream, the first marks the work and the second asks again, and either can end the
     * sync. For a device, each marks one context, and the sync needs both.
     */
    struct gpuev__errand *errands[2];
    struct gpuev__errand unhelped[2]; /* what those point to, unless helpers have them */
    bool helped, settles;
    unsigned thread; /* whose per-thread stream it is about, or 0 */
    _Atomic int64_t next_ask_ns;
};

/* What a sync is about, once its flags and its stream have been looked into. */
struct gpuev__sync_request {
    const struct gpuev__backend *backend; /* NULL if there is no work */
    gpuev__stream stream;
    struct gpuev__context contexts[2];
    unsigned flags;
    bool helped;  /* if not, a stream has been asked already, and was busy */
    bool settles; /* it is to bring the side effects of the driver's sync */
    int64_t began_ns;
};

/* Makes the event, and no call that can stall. gpuev__underway_end() must follow. */
GPUEV__PRIVATE void gpuev__underway_init(struct gpuev__underway *sync,
                                         const struct gpuev__sync_request *request);

/*
 * Marks the work, and gives the first answer. If that takes helpers, it waits for them until the
 * deadline once the stream has answered, and otherwise for as long as patience lasts.
 */
GPUEV__PRIVATE gpuev_status gpuev__underway_start(struct gpuev__underway *sync,
                                                  int64_t deadline_ns);

/* For a sync that has timed out: whether a last question to the stream finds it idle after all. */
GPUEV__PRIVATE bool gpuev__underway_ask_last(struct gpuev__underway *sync);

GPUEV__PRIVATE void gpuev__underway_end(struct gpuev__underway *sync);

#endif
