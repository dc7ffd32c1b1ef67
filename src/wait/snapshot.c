/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is a private stream that waits for a shared event. It stays busy until the work of
 * that record ends, whatever others record afterwards. The syncs' pool keeps these streams.
 */
#include "task.h"
#include "watch.h"

/*
 * They are few, since each takes GPU memory, and making one now and then stalls the whole context
 * until its kernels end. A wait that ends before its work leaves its stream busy, so a loop of
 * timeouts on one handle gets only some of them.
 */
enum { MOST_SNAPSHOTS = 8, MOST_FOR_A_HANDLE = 3, PROMPT_NS = 500000 };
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

/* The driver's own sync keeps to the record too, but it has no timeout, and may spin. */
static void block_in_driver_if_untimed(struct gpuev__watch *watch)
{
    gpuev_event *event = watch->record.event;

    if (event->owes_side_effects && event->backend->sync) {
        watch->status = event->backend->sync(&event->native).status;
        event->owes_side_effects = false;
    }
}

/* The owner may record at any moment, so a sync that can do without the stream waits little. */
static gpuev_event *make_stream(struct gpuev__watch *watch, const struct gpuev__context *context)
{
    const gpuev_event *event = watch->record.event;
    struct gpuev__task task = {.plan = {event->backend, {.context = *context}, GPUEV__TAKE},
                               .step = GPUEV__TAKE};
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    int64_t due_ns = event->owes_side_effects ? gpuev__now_ns() + PROMPT_NS : 0;
    gpuev_event *stream = NULL;

    (event->owes_side_effects ? gpuev__task_offer : gpuev__task_await)(&task);
    for (unsigned tries = 0; gpuev__next_step(&task) == GPUEV__TAKE && gpuev__now_ns() < due_ns;)
        gpuev__back_off(tries++);
    if (gpuev__next_step(&task) == GPUEV__MADE) {
        stream = task.result.event;
        atomic_fetch_add(&stream->refs, 1);
    } else {
        block_in_driver_if_untimed(watch);
    }
    gpuev__task_end(&task);
    gpuev__no_cancel_end(saved);
    return stream;
}

gpuev__outcome gpuev__snapshot_query(const gpuev_event *snapshot, bool sync_if_idle)
{
    struct gpuev__work work = {(gpuev__stream)snapshot->native.handle, snapshot->native.context,
                               NULL};

    return snapshot->backend->query_stream(&work, sync_if_idle);
}

static gpuev_event *take_idle_stream(struct gpuev__watch *watch,
                                     const struct gpuev__context *context)
{
    const struct gpuev__backend *backend = watch->record.event->backend;
    gpuev_event *stream = NULL, *busy = NULL;
    int in_use = atomic_fetch_add(&snapshots_taken, 1), for_this_handle = 0;

    for (;; in_use++) {
        gpuev__pool_take(gpuev__kept_pool(backend), &stream, backend, context,
                         GPUEV__SNAPSHOT | GPUEV__ONLY_IF_KEPT);
        if (!stream && in_use < MOST_SNAPSHOTS && for_this_handle < MOST_FOR_A_HANDLE)
            stream = make_stream(watch, context);
        if (!stream || gpuev__snapshot_query(stream, false).status == GPUEV_OK)
            break;
        for_this_handle += gpuev__load_relaxed(&stream->stream_key) == watch->history_key;
        stream->next_idle = busy;
        busy = stream;
    }
    for (gpuev_event *next; busy; busy = next) {
        next = busy->next_idle;
        gpuev__release(busy, false);
    }
    if (stream)
        gpuev__store_relaxed(&stream->stream_key, watch->history_key);
    else
        atomic_fetch_sub(&snapshots_taken, 1);
    return stream;
}

void gpuev__snapshot_take(struct gpuev__watch *watch, gpuev_event *common)
{
    gpuev_event *event = watch->record.event, *stream = common;
    const struct gpuev__context *context = snapshot_context(event);

    if (context && common && common->native.context.id == context->id)
        atomic_fetch_add(&common->refs, 1);
    else
        stream = context ? take_idle_stream(watch, context) : NULL;
    if (stream &&
        event->backend->stream_wait(&event->native, (gpuev__stream)stream->native.handle, 0, false)
                .status == GPUEV_OK) {
        watch->snapshot = stream;
        return;
    }
    if (stream)
        gpuev__snapshot_drop(stream);
    block_in_driver_if_untimed(watch);
}

void gpuev__snapshot_drop(gpuev_event *snapshot)
{
    if (!gpuev__snapshot_has_others(snapshot))
        atomic_fetch_sub(&snapshots_taken, 1);
    gpuev__release(snapshot, false);
}
