/* SPDX-License-Identifier: MIT */
/* Choosing a backend, or falling back: all that the layers above see of this one. */
#ifndef GPUEV_CHOICE_H
#define GPUEV_CHOICE_H

#include "state.h"
#include "vendors.h"

/* What a call may be told about a stream. */
#define GPUEV__STREAM_FLAGS (GPUEV__VENDOR_FLAGS | GPUEV__DEVICE_FLAGS)

/* The backend that a call's flags name, or else the first. */
static inline const struct gpuev__backend *gpuev__backend_for(unsigned flags)
{
    for (size_t i = 1; i < GPUEV__BACKENDS; i++)
        if (flags & gpuev__backends[i]->flag)
            return gpuev__backends[i];
    return gpuev__backends[0];
}

/* Checks a public call's flags. */
GPUEV__PRIVATE gpuev_status gpuev__accept_flags(const char *call, unsigned flags, unsigned allowed);

/*
 * Whether GPU work may exist on a stream of the vendor that the flags name. If they name none,
 * every vendor counts. It initialises no driver, and loads none but the one that the flags mean.
 */
GPUEV__PRIVATE bool gpuev__may_hold_work(unsigned flags, gpuev__stream stream);

/*
 * Probes for a call that is about the stream's work. Stores the backend, or NULL if there is no GPU
 * and a null event would tell the truth.
 */
GPUEV__PRIVATE gpuev_status gpuev__choose_backend(unsigned flags, gpuev__stream stream,
                                                  const struct gpuev__backend **out);

/*
 * The same for a call that makes no event for its caller, and so starts no driver. It stores NULL
 * if the stream has no work, and a driver that nobody has started is then no failure.
 */
GPUEV__PRIVATE gpuev_status gpuev__choose_started(unsigned flags, gpuev__stream stream,
                                                  const struct gpuev__backend **out);

/* Loads the driver, without starting it, and observes it. With none, it falls back as above. */
GPUEV__PRIVATE gpuev_status gpuev__observe_driver(unsigned flags, struct gpuev__observer *observer,
                                                  bool *found);

#endif
