/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is a private stream that waits for a shared event. It stays busy until the work of
 * that record ends, whatever others record afterwards. The syncs' pool keeps these streams.
 */
#include "task.h"
#include "watch.h"

/*
 * They are few, since each takes GPU memory, and making one now and then stalls the whole context
 * until its kernels end. A wait that times out leaves its stream busy.
 */
enum { MOST_SNAPSHOTS = 8, MOST_REPLACED = 2 };
static atomic_int snapshots_taken; /* orders nothing */

/*
 * A free or a sync in the stream's context waits for the record too, which could deadlock unless
 * the work is that context's own. So this gives NULL unless it is.
 */
static const struct gpuev__context *snapshot_context(const gpuev_event *event)
{
    const struct gpuev__context *context = &event->native.context, *owners = context->owners;

    if (owners && owners[0].handle && !owners[1].handle)
        context = owners;
    return context->id == GPUEV__NO_ID || (event->native.flags & GPUEV_INTERPROCESS) ||
                   (event->backend->refused_flags & GPUEV__SNAPSHOT)
               ? NULL
               : context;
}

static gpuev_event *take_stream(const struct gpuev__backend *backend,
                                const struct gpuev__context *context, bool may_make)
{
    struct gpuev__task task = {.plan = {backend, {.context = *context}, GPUEV__TAKE},
                               .step = GPUEV__TAKE};
    gpuev_event *stream = NULL;

    gpuev__pool_take(gpuev__kept_pool(backend), &stream, backend, context,
                     GPUEV__SNAPSHOT | GPUEV__ONLY_IF_KEPT);
    if (stream || !may_make)
        return stream;
    gpuev__task_await(&task);
    if (gpuev__next_step(&task) == GPUEV__MADE) {
        stream = task.result.event;
        atomic_fetch_add(&stream->refs, 1);
    }
    gpuev__task_end(&task);
    return stream;
}

gpuev__outcome gpuev__snapshot_query(const gpuev_event *snapshot, bool sync_if_idle)
{
    struct gpuev__work work = {(gpuev__stream)snapshot->native.handle, snapshot->native.context,
                               NULL};

    return snapshot->backend->query_stream(&work, sync_if_idle);
}

static gpuev_event *take_idle_stream(const struct gpuev__backend *backend,
                                     const struct gpuev__context *context)
{
    gpuev_event *stream = NULL, *busy = NULL;
    int others = atomic_fetch_add(&snapshots_taken, 1);

    for (int set_aside = 0;; set_aside++) {
        bool may_make = others + set_aside < MOST_SNAPSHOTS && set_aside <= MOST_REPLACED;

        stream = take_stream(backend, context, may_make);
        if (!stream || gpuev__snapshot_query(stream, false).status == GPUEV_OK)
            break;
        stream->next_idle = busy;
        busy = stream;
    }
    for (gpuev_event *next; busy; busy = next) {
        next = busy->next_idle;
        gpuev__release(busy, false);
    }
    if (!stream)
        atomic_fetch_sub(&snapshots_taken, 1);
    return stream;
}

gpuev_event *gpuev__snapshot_take(gpuev_event *event, gpuev_event *common)
{
    const struct gpuev__context *context = snapshot_context(event);
    gpuev_event *stream = common;

    if (!context)
        return NULL;
    if (common && common->native.context.id == context->id)
        atomic_fetch_add(&common->refs, 1);
    else
        stream = take_idle_stream(event->backend, context);
    if (!stream ||
        event->backend->stream_wait(&event->native, (gpuev__stream)stream->native.handle, 0, false)
                .status == GPUEV_OK)
        return stream;
    gpuev__snapshot_drop(stream);
    return NULL;
}

void gpuev__snapshot_drop(gpuev_event *snapshot)
{
    if (!gpuev__snapshot_has_others(snapshot))
        atomic_fetch_sub(&snapshots_taken, 1);
    gpuev__release(snapshot, false);
}
