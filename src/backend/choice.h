/* SPDX-License-Identifier: MIT */
/* Choosing a backend, or falling back: all that the layers above see of this one. */
#ifndef GPUEV_CHOICE_H
#define GPUEV_CHOICE_H

#include "state.h"

GPUEV__PRIVATE const struct gpuev__backend gpuev__cuda;

GPUEV__PRIVATE const struct gpuev__backend gpuev__hip;

/* Not a vendor's, and so not counted below. */
GPUEV__PRIVATE const struct gpuev__backend gpuev__host;

enum { GPUEV__BACKENDS = 2 };

static inline const struct gpuev__backend *gpuev__backend_at(size_t index)
{
    return index == 0 ? &gpuev__cuda : &gpuev__hip;
}

/* The backend that a call's flags name. */
static inline const struct gpuev__backend *gpuev__backend_for(unsigned flags)
{
    if (!(flags & GPUEV_HIP))
        return &gpuev__cuda;
    if (!gpuev__load_relaxed(&gpuev__hip.driver->named))
        gpuev__store_relaxed(&gpuev__hip.driver->named, true);
    return &gpuev__hip;
}

/* For a call whose flags do nothing but name a backend. */
static inline gpuev_status gpuev__check_vendor_flags(const char *call, unsigned flags)
{
    if (flags & ~GPUEV_HIP)
        return GPUEV__FAIL(GPUEV_ERR_INVALID, "%s takes no flag but GPUEV_HIP", call);
    return GPUEV_OK;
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

/*
 * Whether GPU work may exist on a backend's stream. With NULL for the backend, the stream may be
 * CUDA's, or HIP's if the program has ever named that. Never initialises a driver.
 */
GPUEV__PRIVATE bool gpuev__may_hold_work(const struct gpuev__backend *backend,
                                         gpuev__stream stream);

/*
 * Probes for a call that is about the stream's work. Stores the backend, or NULL if there is no GPU
 * and a null event would tell the truth.
 */
GPUEV__PRIVATE gpuev_status gpuev__choose_backend(unsigned flags, gpuev__stream stream,
                                                  const struct gpuev__backend **out);

#endif
