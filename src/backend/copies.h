/* SPDX-License-Identifier: MIT */
/* The copies of a vendor's library that are in the process, whoever loaded them. */
#ifndef GPUEV_COPIES_H
#define GPUEV_COPIES_H

#include "search.h"

struct gpuev__copies {
    _Atomic int64_t fresh_until_ns;     /* on the rough clock; stored after what it vouches for */
    _Atomic uint64_t changes_seen;      /* likewise */
    _Atomic uint64_t stem_changes_seen; /* likewise */
    atomic_bool too_many;
    gpuev__spinlock lock; /* for adding */
    atomic_uint count;    /* publishes the list */
    struct gpuev__copy {
        void *handle; /* kept open */
        struct gpuev__functions functions;
        atomic_bool seen_in_use; /* sticks: a driver denies it in a forked child and at exit */
        atomic_bool is_bound;    /* it forwards to the bound library, or that one to it */
    } list[8];
};

/*
 * Whether anyone has initialised a copy, and it has a device. Unless `bound` is NULL, that library
 * does not count, nor any that is the same driver. Loads nothing. A copy is noticed within 10 ms of
 * its loading, which is far less than a driver needs to start.
 */
GPUEV__PRIVATE bool gpuev__copy_in_use(const struct gpuev__vendor *vendor,
                                       struct gpuev__copies *copies, const void *bound);

#endif
