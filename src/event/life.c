/* SPDX-License-Identifier: MIT */
/* An event's memory and its handle. */
#include "event.h"

#include <stdlib.h>

gpuev_status gpuev__check_flags(const char *call, unsigned flags, unsigned allowed)
{
    if (flags & ~allowed)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s does not take the flags 0x%x: pass only the GPUEV_ flags that it "
                           "documents, and none of CUDA's",
                           call, flags & ~allowed);
    if ((flags & GPUEV_TIMING) && (flags & GPUEV_INTERPROCESS))
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s: an interprocess event cannot be timed; drop GPUEV_TIMING", call);
    if ((flags & GPUEV_HOST_CLOCK) && !(flags & GPUEV_TIMING))
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s: GPUEV_HOST_CLOCK is a fallback for timing; add GPUEV_TIMING", call);
    return GPUEV_OK;
}

gpuev_event *gpuev__allocate(const struct gpuev__backend *backend,
                             const struct gpuev__context *context, unsigned flags)
{
    gpuev_event *event = malloc(sizeof *event);

    if (event)
        *event = (gpuev_event){
            .word = GPUEV__DONE,
            .owned = backend != &gpuev__host,
            .refs = 1,
            .backend = backend,
            .native = {.context = *context,
                       .device = -1,
                       .flags = (uint16_t)(flags & GPUEV__KIND_FLAGS),
                       .shared = (flags & (GPUEV_INTERPROCESS | GPUEV_EXTERNAL)) != 0},
        };
    return event;
}

void gpuev__destroy(gpuev_event *event)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    if (event->owned)
        event->backend->destroy(&event->native);
    free(event);
    gpuev__no_cancel_end(saved);
}

void gpuev__destroy_later(gpuev_event *event)
{
    struct gpuev__driver *driver = event->backend->driver;

    if (!event->owned || gpuev__driver_inherited(driver)) {
        gpuev__destroy(event); /* with no driver call */
        return;
    }
    event->next_idle = gpuev__load_relaxed(&driver->leftovers);
    while (!atomic_compare_exchange_weak(&driver->leftovers, &event->next_idle, event))
        continue;
}

void gpuev__destroy_leftovers(const struct gpuev__backend *backend)
{
    if (!gpuev__load_relaxed(&backend->driver->leftovers))
        return;
    for (gpuev_event *event = atomic_exchange(&backend->driver->leftovers, NULL), *next; event;
         event = next) {
        next = event->next_idle;
        gpuev__destroy(event);
    }
}

gpuev_status gpuev__create(gpuev_event **out, const struct gpuev__backend *backend,
                           const struct gpuev__context *context, unsigned flags,
                           const gpuev_ipc_handle *import)
{
    gpuev__destroy_leftovers(backend);

    gpuev_event *event = gpuev__allocate(backend, context, flags);
    if (!event)
        return GPUEV__OUT_OF_MEMORY("an event");

    gpuev_status status = backend->create(&event->native, import).status;
    if (status == GPUEV_OK)
        *out = event;
    else
        free(event);
    return status;
}

void gpuev__share(gpuev_event *event)
{
    atomic_store(&event->native.shared, true);
    /* Whoever has an external event's handle can put it into a graph, unseen. */
    if (event->native.flags & GPUEV_EXTERNAL)
        atomic_store(&event->native.in_graph, true);
}

unsigned gpuev_event_flags(const gpuev_event *event)
{
    return event ? event->native.flags | (gpuev__is_host(event) ? GPUEV_HOST_CLOCK : 0u) : 0;
}
