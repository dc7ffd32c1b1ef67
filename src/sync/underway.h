/* SPDX-License-Identifier: MIT */
/* A sync that is under way. It is an event, so every wait, list and queue can take it. */
#ifndef GPUEV_UNDERWAY_H
#define GPUEV_UNDERWAY_H

#include "../wait/task.h"

struct gpuev__underway {
    gpuev_event event;                /* first, since freeing it frees all of this */
    struct gpuev__backend operations; /* the event's backend, which is about the sync */

    /*
     * For a stream, the first marks the work and the second asks again, and either can end the
     * sync. For a device, each marks one context, and the sync needs both.
     */
    struct gpuev__task tasks[2];
    unsigned thread; /* whose per-thread stream it is about, or 0 */
    _Atomic int64_t next_ask_ns;
};

/* What a sync is about, once its flags and its stream have been looked into. */
struct gpuev__sync_request {
    const struct gpuev__backend *backend; /* NULL if there is no work */
    gpuev__stream stream;
    struct gpuev__context contexts[2];
    unsigned flags;
    int64_t began_ns, timeout_ns;
};

/*
 * Makes the event, and has the work marked. `blocking` says that only this thread will look. It
 * gives GPUEV_PENDING for a sync that is to be waited for. Either way, the event's destroy follows.
 */
GPUEV__PRIVATE gpuev_status gpuev__underway_start(struct gpuev__underway *sync,
                                                  const struct gpuev__sync_request *request,
                                                  bool blocking);

/* For a sync that has timed out: whether a last question to the stream finds it idle after all. */
GPUEV__PRIVATE bool gpuev__underway_ask_last(struct gpuev__underway *sync);

#endif
