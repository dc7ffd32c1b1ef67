/* SPDX-License-Identifier: MIT */
/*
 * A lock for a few stores. Held across a call into the dynamic linker or a driver, it would
 * deadlock against a plugin's constructor.
 *
 * It holds its owner's generation, so a forked child takes over one that it inherited held. What it
 * protects must make sense after any prefix of those stores.
 */
#ifndef GPUEV_SPINLOCK_H
#define GPUEV_SPINLOCK_H

#include "os.h"

typedef atomic_uint gpuev__spinlock; /* 0 while it is free */

static inline void gpuev__spin_lock(gpuev__spinlock *lock)
{
    unsigned self = gpuev__generation(), seen = 0;

    for (unsigned tries = 0; !atomic_compare_exchange_strong(lock, &seen, self);) {
        if (seen == self) {
            gpuev__back_off(tries++);
            seen = 0;
        }
    }
}

static inline void gpuev__spin_unlock(gpuev__spinlock *lock)
{
    GPUEV__ASSERT(atomic_load(lock) != 0);
    atomic_store_explicit(lock, 0, memory_order_release);
}

/* True in a child whose parent was in the midst of the stores. */
static inline bool gpuev__spinlock_inherited(gpuev__spinlock *lock)
{
    unsigned owner = atomic_load(lock);

    return owner != 0 && owner != gpuev__generation();
}

#endif
