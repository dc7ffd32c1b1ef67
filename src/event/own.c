/* SPDX-License-Identifier: MIT */
/* Who owns an event and its handle: freeing, and letting others have the handle. */
#include "event.h"

void gpuev__release(gpuev_event *event, bool may_stall)
{
    /* The only holder needs no atomic write: nobody else can take a reference. */
    if (atomic_load(&event->refs) != 1 && atomic_fetch_sub(&event->refs, 1) != 1)
        return;
    if (event->pool) {
        gpuev__pool_take_back(event, may_stall);
    } else if (may_stall && event->owned && event->native.handle) {
        gpuev__destroy_leftovers(event->backend);
        gpuev__destroy(event);
    } else {
        gpuev__destroy_later(event);
    }
}

void gpuev_event_free(gpuev_event *event)
{
    if (!gpuev__is_allocated(event))
        return;
    gpuev__trace_event(GPUEV_TRACE_FREE, GPUEV_OK, event, gpuev__id(gpuev__word(event)), NULL);
    gpuev__release(event, true);
}

gpuev__handle gpuev_event_native(gpuev_event *event)
{
    if (!event || !event->native.handle)
        return NULL;
    gpuev__share(event);
    return event->native.handle;
}

gpuev__handle gpuev_event_detach(gpuev_event *event)
{
    if (!gpuev__is_allocated(event))
        return NULL;
    if (!event->native.handle) {
        gpuev__set_error(0, "gpuev_event_detach: %s has no native handle; free it",
                         gpuev__is_host(event) ? "a host event" : "a sync's event");
        return NULL;
    }
    if (atomic_load(&event->refs) != 1) {
        gpuev__set_error(0, "gpuev_event_detach: a queue still holds the event; drain or forget "
                            "its entry first");
        return NULL;
    }

    gpuev__handle handle = gpuev_event_native(event);
    event->owned = false;
    gpuev_event_free(event);
    return handle;
}

gpuev_status gpuev_event_export(gpuev_event *event, gpuev_ipc_handle *out)
{
    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    if (!event)
        return GPUEV__FAIL(GPUEV_ERR_NULL_EVENT,
                           "a null event cannot be exported: the driver's description "
                           "(gpuev_describe() in C) says why the event is null");

    gpuev_status status = gpuev__check_made(event);
    if (status != GPUEV_OK)
        return status;
    if (!(event->native.flags & GPUEV_INTERPROCESS))
        return GPUEV__FAIL(
            GPUEV_ERR_INVALID,
            "this event cannot be exported: make it an interprocess one (GPUEV_INTERPROCESS in C)");
    return event->backend->export_handle(&event->native, out).status;
}

gpuev_status gpuev_device_release(int device)
{
    const struct gpuev__backend *backend = gpuev__backend_for(0);

    if (device < GPUEV_DEVICE_HOST)
        return GPUEV__FAIL(GPUEV_ERR_INVALID, "%s: %d is no device; pass an ordinal", __func__,
                           device);
    if (device == GPUEV_DEVICE_HOST)
        return GPUEV_OK;
    gpuev__drop_kept_events(device);
    if (gpuev__state_in(atomic_load(&backend->driver->state)) != GPUEV_STATE_READY)
        return GPUEV_OK;

    gpuev_status status = gpuev__choose_backend(GPUEV_PASSIVE, GPUEV_STREAM_HOST, &backend);
    if (backend)
        status = gpuev__check_ordinal(backend->driver, device).status;
    return backend && status == GPUEV_OK ? backend->release_device(device).status : status;
}
