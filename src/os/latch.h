/* SPDX-License-Identifier: MIT */
/*
 * A lock for a few stores. Held across a call into the dynamic linker or a driver, it would
 * deadlock against a plugin's constructor.
 *
 * It holds its owner's generation, so a forked child takes over one that it inherited held. What it
 * protects must make sense after any prefix of those stores.
 */
#ifndef GPUEV_LATCH_H
#define GPUEV_LATCH_H

#include "os.h"

typedef atomic_uint gpuev__latch; /* 0 while it is free */

static inline void gpuev__latch_take(gpuev__latch *latch)
{
    unsigned self = gpuev__generation(), seen = 0;

    for (unsigned tries = 0; !atomic_compare_exchange_strong(latch, &seen, self);) {
        if (seen == self) {
            gpuev__back_off(tries++);
            seen = 0;
        }
    }
}

static inline void gpuev__latch_drop(gpuev__latch *latch)
{
    atomic_store_explicit(latch, 0, memory_order_release);
}

/* True in a child whose parent was in the midst of the stores. */
static inline bool gpuev__latch_inherited(gpuev__latch *latch)
{
    unsigned owner = atomic_load(latch);

    return owner != 0 && owner != gpuev__generation();
}

#endif
