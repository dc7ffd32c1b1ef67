/* SPDX-License-Identifier: MIT */
/* An event's memory and its handle. */
#include "event.h"

#include <stdlib.h>

void gpuev__event_init(gpuev_event *event, const struct gpuev__backend *backend,
                       const struct gpuev__context *context, unsigned flags)
{
    unsigned kind = gpuev__kind(backend, flags);

    *event = (gpuev_event){
        .word = GPUEV__DONE,
        .owned = backend != NULL,
        .refs = 1,
        .backend = backend,
        .native = {.context = *context,
                   .device = -1,
                   .flags = (uint16_t)kind,
                   .shared = (kind & (GPUEV_INTERPROCESS | GPUEV_EXTERNAL)) != 0},
    };
}

gpuev_event *gpuev__allocate(const struct gpuev__backend *backend,
                             const struct gpuev__context *context, unsigned flags)
{
    gpuev_event *event = malloc(sizeof *event);

    if (event)
        gpuev__event_init(event, backend, context, flags);
    return event;
}

static void add_leftover(gpuev_event *event)
{
    struct gpuev__driver *driver = event->backend->driver;

    gpuev__watch_for_unload();
    event->next_idle = gpuev__load_relaxed(&driver->leftovers);
    while (!atomic_compare_exchange_weak(&driver->leftovers, &event->next_idle, event))
        continue;
}

void gpuev__destroy(gpuev_event *event)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    if (event->owned && !event->backend->destroy(&event->native)) {
        add_leftover(event);
    } else {
        free(event->native.context.owners);
        free(event);
    }
    gpuev__no_cancel_end(saved);
}

void gpuev__destroy_later(gpuev_event *event)
{
    if (!event->owned || gpuev__is_inherited(event) || event->native.context.id == GPUEV__NO_ID)
        gpuev__destroy(event);
    else
        add_leftover(event);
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
    gpuev_event *event = gpuev__allocate(backend, context, flags);

    if (!event)
        return GPUEV__OUT_OF_MEMORY("an event");
    if (backend)
        gpuev__destroy_leftovers(backend);

    gpuev_status status = backend ? backend->create(&event->native, import).status : GPUEV_OK;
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

gpuev_status gpuev__wrap(gpuev_event *event, gpuev__handle handle, unsigned flags, bool owned)
{
    const struct gpuev__backend *backend = event->backend;
    int device = gpuev__named_device(NULL, flags);
    gpuev_status status = gpuev__check_ordinal(backend->driver, device).status;

    event->native.device = device;
    event->native.handle = handle;
    gpuev__share(event);
    if (status == GPUEV_OK)
        status = backend->wrap(&event->native).status;
    event->owned = owned && status == GPUEV_OK;
    return status;
}

unsigned gpuev_event_flags(const gpuev_event *event)
{
    if (!event)
        return 0;
    /* An event of the first vendor reports none. */
    return event->native.flags |
           (event->backend ? event->backend->flag & ~gpuev__backends[0]->flag : 0);
}
