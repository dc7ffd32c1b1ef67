/* SPDX-License-Identifier: MIT */
/* A driver's state in this process. */
#ifndef GPUEV_STATE_H
#define GPUEV_STATE_H

#include "copies.h"

/*
 * A state, the driver's code for it, and a count that tells its reason from earlier ones, in one
 * word so that they change together. 0 before the search.
 */
typedef uint64_t gpuev__state_word;

static inline gpuev__state_word gpuev__state_word_of(gpuev_state state, int code)
{
    if (code == GPUEV__FOUND_A_FORK)
        code = 0;
    return (uint64_t)(uint32_t)code << 32 | ((uint64_t)state + 1);
}

static inline gpuev_state gpuev__state_in(gpuev__state_word word)
{
    return (gpuev_state)((word - 1) & 0xffu);
}

static inline int gpuev__code_in(gpuev__state_word word)
{
    return (int)(uint32_t)(word >> 32);
}

/* Static and all zeroes at first, so that an unloaded plugin leaves nothing behind. */
struct gpuev__driver {
    _Atomic gpuev__state_word state; /* changes under the lock; publishes what is bound */
    atomic_int device_count;         /* published by the state */

    /* What a forked child needs to know of its parent. All sequentially consistent. */
    atomic_uint owner; /* the generation that began to start the driver, or 0 */
    atomic_uint starts_running;
    _Atomic gpuev__state_word start_failure;

    gpuev__spinlock lock;
    struct gpuev__library library; /* constant once it is usable */
    struct gpuev__reason reason;   /* for the latest failure */
    uint16_t reasons_given;

    _Atomic(gpuev_event *) leftovers; /* to be destroyed; pushed with release, taken with acquire */

    struct gpuev__copies copies;
    struct gpuev__settings settings;
};

static inline bool gpuev__driver_inherited(const struct gpuev__driver *driver)
{
    unsigned owner = gpuev__load_relaxed(&driver->owner);

    return owner != 0 && owner != gpuev__generation();
}

/* For a ready driver: refuses an ordinal that is beyond its devices. */
static inline gpuev__outcome gpuev__check_ordinal(const struct gpuev__driver *driver, int ordinal)
{
    int devices = gpuev__load_relaxed(&driver->device_count);

    if (ordinal < devices)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_INVALID, "there is no device %d: pass an ordinal below %d",
                          ordinal, devices);
}

/* For a ready driver: fails if another copy is in use, whose default streams it cannot see. */
static inline gpuev__outcome gpuev__check_one_copy(const struct gpuev__vendor *vendor,
                                                   struct gpuev__driver *driver)
{
    if (!gpuev__copy_in_use(vendor, &driver->copies, driver->library.handle))
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(
        GPUEV_ERR_CONTEXT,
        "a second copy of %s is in use in this process, and gpuev cannot see its "
        "default streams: load that copy before gpuev's first use, or name it in %s",
        vendor->product, vendor->variable);
}

/* Takes GPUEV_PASSIVE and GPUEV_RETRY as a probe does, and leaves the last error alone. */
GPUEV__PRIVATE gpuev__state_word gpuev__decide(const struct gpuev__backend *backend,
                                               unsigned flags);

/* As gpuev__decide(), but any state other than READY becomes the last error. */
GPUEV__PRIVATE gpuev_state gpuev__probe(const struct gpuev__backend *backend, unsigned flags);

/* Makes any state other than READY the last error, and gives it. */
GPUEV__PRIVATE gpuev_state gpuev__report(const struct gpuev__backend *backend,
                                         gpuev__state_word word);

GPUEV__PRIVATE gpuev_state gpuev__probe_isolated(const struct gpuev__backend *backend,
                                                 unsigned flags, int64_t timeout_ns);

/* Remembers a state, and gives the one that stands: READY is final, whoever loses a race. */
GPUEV__PRIVATE gpuev__state_word gpuev__publish_state(struct gpuev__driver *driver,
                                                      gpuev__state_word word,
                                                      const struct gpuev__reason *reason);

/* Goes back to before the failure, and loads nothing. */
GPUEV__PRIVATE void gpuev__forget_failure(struct gpuev__driver *driver);

/* Whether there is evidence that a start gave this code because of a fork. */
GPUEV__PRIVATE bool gpuev__blames_a_fork(const struct gpuev__backend *backend,
                                         const struct gpuev__library *library, int code);

GPUEV__PRIVATE struct gpuev__library gpuev__copy_library(struct gpuev__driver *driver);

/* The cause includes the driver's code. A ready driver's remedy is empty. */
GPUEV__PRIVATE void gpuev__find_reason(const struct gpuev__backend *backend, gpuev__state_word word,
                                       struct gpuev__reason *out);

/* Writes "state: cause. Remedy: remedy." as snprintf does. */
GPUEV__PRIVATE size_t gpuev__describe(const struct gpuev__backend *backend, gpuev__state_word word,
                                      char *buf, size_t size);

#endif
