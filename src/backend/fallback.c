/* SPDX-License-Identifier: MIT */
/* Deciding whether a null event would tell the truth. */
#include "choice.h"

#include <stdio.h>
#include <string.h>

static bool default_streams_live(const struct gpuev__backend *backend)
{
    struct gpuev__driver *driver = backend->driver;

    gpuev_state state = gpuev__state_in(gpuev__decide(backend, GPUEV_PASSIVE));

    if (state == GPUEV_STATE_READY || state == GPUEV_STATE_FORKED)
        return true;
    /* Even our own copy may be in use: someone else's start can succeed after ours failed. */
    return gpuev__copy_in_use(backend->vendor, &driver->copies,
                              gpuev__driver_inherited(driver) ? driver->library.handle : NULL);
}

/* The last error has the state, which alone would not say why there is no null event. */
static gpuev_status refuse_to_fall_back(void)
{
    struct gpuev__error *last = &gpuev__last_error;
    size_t length = strlen(last->text);

    snprintf(last->text + length, sizeof last->text - length,
             " The stream may hold GPU work, so no null event can stand in; if a driver has been "
             "loaded or started since, probe it anew (GPUEV_RETRY in C).");
    last->author = NULL;
    return GPUEV_ERR_NO_GPU;
}

/* For flags that name no vendor: one in use that they do not mean, or NULL. It loads nothing. */
static const struct gpuev__vendor *unnamed_vendor_in_use(unsigned flags)
{
    for (size_t i = 1; i < GPUEV__BACKENDS && !(flags & GPUEV__VENDOR_FLAGS); i++) {
        const struct gpuev__backend *backend = gpuev__backends[i];
        struct gpuev__driver *driver = backend->driver;

        if (atomic_load(&driver->state) != 0
                ? default_streams_live(backend)
                : gpuev__copy_in_use(backend->vendor, &driver->copies, NULL))
            return backend->vendor;
    }
    return NULL;
}

bool gpuev__may_hold_work(unsigned flags, gpuev__stream stream)
{
    if (!gpuev__is_default_stream(stream))
        return stream != GPUEV_STREAM_HOST;
    return default_streams_live(gpuev__backend_for(flags)) || unnamed_vendor_in_use(flags);
}

gpuev_status gpuev__choose_backend(unsigned flags, gpuev__stream stream,
                                   const struct gpuev__backend **out)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    gpuev_state state = gpuev__probe(backend, flags & GPUEV_PASSIVE);

    *out = state == GPUEV_STATE_READY ? backend : NULL;
    if (state == GPUEV_STATE_READY)
        return GPUEV_OK;
    if (state == GPUEV_STATE_FORKED)
        return GPUEV_ERR_FORKED;
    if (state == GPUEV_STATE_MISCONFIGURED)
        return GPUEV_ERR_NO_GPU;

    const struct gpuev__vendor *other =
        stream == GPUEV_STREAM_HOST ? NULL : unnamed_vendor_in_use(flags);
    if (other)
        return GPUEV__FAIL(GPUEV_ERR_NO_GPU,
                           "a call that names no vendor is about %s, whose state is %s, but %s is "
                           "in use and the stream may hold its work: name that vendor (GPUEV_%s in "
                           "C), or for host work pass the host stream (GPUEV_STREAM_HOST in C)",
                           backend->vendor->api, gpuev_state_name(state), other->api, other->api);
    if ((flags & GPUEV_REQUIRE_GPU) || backend->driver->settings.required)
        return GPUEV_ERR_NO_GPU;
    return gpuev__may_hold_work(backend->flag, stream) ? refuse_to_fall_back() : GPUEV_OK;
}

gpuev_status gpuev__choose_started(unsigned flags, gpuev__stream stream,
                                   const struct gpuev__backend **out)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);

    *out = NULL;
    if (stream == GPUEV_STREAM_HOST)
        return GPUEV_OK;

    gpuev_state state = gpuev__state_in(gpuev__decide(backend, GPUEV_PASSIVE));
    if (state == GPUEV_STATE_READY) {
        *out = backend;
        return GPUEV_OK;
    }

    bool demanded = state == GPUEV_STATE_MISCONFIGURED || (flags & GPUEV_REQUIRE_GPU) ||
                    backend->driver->settings.required;
    if ((!demanded || state == GPUEV_STATE_UNINITIALIZED) && !gpuev__may_hold_work(flags, stream))
        return GPUEV_OK;
    return gpuev__choose_backend(flags | GPUEV_PASSIVE | GPUEV_REQUIRE_GPU, stream, out);
}
