/* SPDX-License-Identifier: MIT */
/* Choosing a backend, or falling back: all that the layers above see of this one. */
#ifndef GPUEV_CHOICE_H
#define GPUEV_CHOICE_H

#include "state.h"

GPUEV__PRIVATE const struct gpuev__backend gpuev__cuda;

/* The backend that a call's flags name. */
static inline const struct gpuev__backend *gpuev__backend_for(unsigned flags)
{
    (void)flags;
    return &gpuev__cuda;
}

enum { GPUEV__BACKENDS = 1 };

static inline const struct gpuev__backend *gpuev__backend_at(size_t index)
{
    (void)index;
    return &gpuev__cuda;
}

/* Refuses an ordinal that is beyond a ready driver's devices. */
static inline gpuev_status gpuev__check_ordinal(const struct gpuev__backend *backend, int ordinal)
{
    int devices = gpuev__load_relaxed(&backend->driver->device_count);

    if (ordinal < devices)
        return GPUEV_OK;
    return GPUEV__FAIL(GPUEV_ERR_INVALID, "there is no device %d: pass an ordinal below %d",
                       ordinal, devices);
}

/* Whether GPU work may exist on a stream. Never initialises a driver. */
GPUEV__PRIVATE bool gpuev__may_hold_work(gpuev__stream stream);

/*
 * Probes for a call that is about the stream's work. Stores the backend, or NULL if there is no GPU
 * and a null event would tell the truth.
 */
GPUEV__PRIVATE gpuev_status gpuev__choose_backend(unsigned flags, gpuev__stream stream,
                                                  const struct gpuev__backend **out);

#endif
