/* SPDX-License-Identifier: MIT */
/* Getting from "not searched" to a state, from any number of threads at once. */
#include "state.h"

/* The caller holds the lock. */
static void publish(struct gpuev__driver *driver, gpuev__state_word word,
                    const struct gpuev__reason *reason)
{
    if (reason) {
        driver->reason = *reason;
        word |= (uint64_t)++driver->reasons_given << 8;
    }
    atomic_store(&driver->state, word);
}

struct gpuev__library gpuev__copy_library(struct gpuev__driver *driver)
{
    gpuev__spin_lock(&driver->lock);
    struct gpuev__library copy = driver->library;
    gpuev__spin_unlock(&driver->lock);
    return copy;
}

/* Racing threads each search, with no lock held; the first usable library stands for good. */
GPUEV__OUT_OF_LINE static gpuev__state_word load_driver(const struct gpuev__backend *backend)
{
    struct gpuev__driver *driver = backend->driver;
    struct gpuev__finding found;

    gpuev__search(backend->vendor,
                  gpuev__read_settings(&driver->settings, backend->vendor->variable), &found);
    gpuev__spin_lock(&driver->lock);
    /* A fork can cut this short, so the state has the last word on whether it was done. */
    if (!driver->library.usable || atomic_load(&driver->state) == 0) {
        driver->library = found.library;
        driver->library.usable = false;
        if (found.library.usable) {
            backend->vendor->bind(&found.functions);
            atomic_signal_fence(memory_order_release);
            driver->library.usable = true;
            publish(driver, gpuev__state_word_of(GPUEV_STATE_UNINITIALIZED, 0), NULL);
        } else {
            publish(driver, gpuev__state_word_of(found.state, found.code), &found.reason);
        }
    }
    gpuev__spin_unlock(&driver->lock);
    return atomic_load(&driver->state);
}

gpuev__state_word gpuev__publish_state(struct gpuev__driver *driver, gpuev__state_word word,
                                       const struct gpuev__reason *reason)
{
    gpuev__spin_lock(&driver->lock);
    if (gpuev__state_in(atomic_load(&driver->state)) != GPUEV_STATE_READY)
        publish(driver, word, reason);
    word = atomic_load(&driver->state);
    gpuev__spin_unlock(&driver->lock);
    return word;
}

void gpuev__forget_failure(struct gpuev__driver *driver)
{
    gpuev__spin_lock(&driver->lock);
    if (gpuev__state_in(atomic_load(&driver->state)) != GPUEV_STATE_READY)
        publish(driver,
                driver->library.usable ? gpuev__state_word_of(GPUEV_STATE_UNINITIALIZED, 0) : 0,
                NULL);
    gpuev__spin_unlock(&driver->lock);
}

/* No parent can have started a library that this very process was the first to load. */
bool gpuev__blames_a_fork(const struct gpuev__backend *backend,
                          const struct gpuev__library *library, int code)
{
    return code != 0 && code == backend->vendor->fork_code &&
           (library->finder != gpuev__generation() || (library->was_loaded && gpuev__was_forked()));
}

GPUEV__OUT_OF_LINE static gpuev__state_word publish_failure(const struct gpuev__backend *backend,
                                                            int code)
{
    struct gpuev__reason reason;
    gpuev_state state = backend->vendor->diagnose(code, &reason);

    if (gpuev__blames_a_fork(backend, &backend->driver->library, code))
        state = GPUEV_STATE_FORKED;
    else if (state == GPUEV_STATE_NO_DEVICE)
        gpuev__name_hidden_driver(backend->vendor, backend->driver->library.path, &reason);

    gpuev__state_word word =
        gpuev__publish_state(backend->driver, gpuev__state_word_of(state, code), &reason);

    atomic_store(&backend->driver->start_failure, word);
    return word;
}

static gpuev__state_word start_driver(const struct gpuev__backend *backend, bool passive)
{
    struct gpuev__driver *driver = backend->driver;
    gpuev__state_word word;
    int devices = 0, version = 0;

    if (passive && !backend->vendor->is_initialised())
        return gpuev__state_word_of(GPUEV_STATE_UNINITIALIZED, 0);

    atomic_fetch_add(&driver->starts_running, 1);
    atomic_store(&driver->owner, gpuev__generation());
    int code = backend->vendor->start(!passive, &devices, &version);
    /* A library that only forwards has just loaded the one that does the work. */
    atomic_store(&driver->copies.fresh_until_ns, 0);
    if (code == 0 && devices > 0) {
        gpuev__spin_lock(&driver->lock);
        if (driver->library.version == 0)
            driver->library.version = version;
        gpuev__spin_unlock(&driver->lock);
        atomic_store(&driver->device_count, devices);
        word = gpuev__publish_state(driver, gpuev__state_word_of(GPUEV_STATE_READY, 0), NULL);
    } else {
        word = publish_failure(backend, code);
    }
    atomic_fetch_sub(&driver->starts_running, 1);
    return word;
}

/* A child never starts a driver after its parent has: some crash even after a failure. */
static gpuev__state_word inherited_state(struct gpuev__driver *driver)
{
    if (gpuev__state_in(atomic_load(&driver->state)) == GPUEV_STATE_READY ||
        atomic_load(&driver->starts_running) > 0)
        return gpuev__state_word_of(GPUEV_STATE_FORKED, 0);
    return atomic_load(&driver->start_failure);
}

GPUEV__OUT_OF_LINE static gpuev__state_word advance(const struct gpuev__backend *backend,
                                                    gpuev__state_word known, unsigned flags)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    if (known != 0 && (flags & GPUEV_RETRY) && gpuev__copy_library(backend->driver).usable)
        known = gpuev__publish_state(backend->driver,
                                     gpuev__state_word_of(GPUEV_STATE_UNINITIALIZED, 0), NULL);
    else if (known == 0 || (flags & GPUEV_RETRY))
        known = load_driver(backend);
    if (gpuev__state_in(known) == GPUEV_STATE_UNINITIALIZED)
        known = start_driver(backend, flags & GPUEV_PASSIVE);
    gpuev__no_cancel_end(saved);
    return known;
}

gpuev__state_word gpuev__decide(const struct gpuev__backend *backend, unsigned flags)
{
    gpuev__state_word known = atomic_load(&backend->driver->state);
    gpuev_state state = gpuev__state_in(known);

    if (gpuev__driver_inherited(backend->driver))
        return inherited_state(backend->driver);
    if (state == GPUEV_STATE_READY || state == GPUEV_STATE_FORKED)
        return known;
    if (known == 0 || state == GPUEV_STATE_UNINITIALIZED || (flags & GPUEV_RETRY))
        return advance(backend, known, flags);
    return known;
}
