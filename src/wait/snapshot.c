/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is a private stream that has waited for a shared event. It stays busy until the work
 * of that record ends, whatever others record afterwards. Where a backend has no such streams, it
 * is a copy of the event's stamp, which tells of a new record.
 */
#include "task.h"
#include "watch.h"

/*
 * A context gets few streams, since making one now and then stalls all of its launches until its
 * kernels end. A wait that ends before its work leaves its stream busy, so a loop of timeouts on
 * one handle gets only some of them. No wait takes a busy one: it would wait for that work too.
 */
enum { MOST_STREAMS = 8, MOST_FOR_A_HANDLE = 3, PROMPT_NS = 500000 };
static atomic_int unlisted_streams; /* being made, or in use and not kept; orders nothing */

static bool is_in_context(const gpuev_event *stream, const struct gpuev__context *context)
{
    return stream->native.context.handle == context->handle &&
           stream->native.context.id == context->id;
}

static gpuev__outcome query_snapshot(const gpuev_event *stream, bool sync_if_idle)
{
    struct gpuev__work work = {(gpuev__stream)stream->native.handle, stream->native.context, NULL};

    return stream->backend->query_stream(&work, sync_if_idle);
}

/* One that is not kept is destroyed, which can stall. */
static void release_stream(gpuev_event *stream)
{
    if (atomic_fetch_sub(&stream->refs, 1) == 1) {
        atomic_fetch_sub(&unlisted_streams, 1);
        atomic_store(&stream->refs, 1);
        gpuev__task_end(&(struct gpuev__task){
            {stream->backend, {.context = stream->native.context}, GPUEV__DROP},
            .result.event = stream,
            .offered = true});
    }
}

/* Gives an idle stream that has the key, or any key for 0; or else NULL. Counts the busy ones. */
static gpuev_event *find_idle(const struct gpuev__context *context, uint64_t key, int *busy)
{
    gpuev_event *stream = gpuev__next_stream(NULL);

    for (gpuev_event *next; stream; stream = next) {
        if (is_in_context(stream, context) &&
            (key == 0 || gpuev__load_relaxed(&stream->stream_key) == key)) {
            if (query_snapshot(stream, false).status == GPUEV_OK)
                break;
            ++*busy;
        }
        next = gpuev__next_stream(stream);
        release_stream(stream);
    }
    return stream;
}

/* The driver's own sync keeps to the record too, but it has no timeout, and may spin. */
static gpuev__outcome block_in_driver_if_untimed(struct gpuev__watch *watch)
{
    gpuev_event *event = watch->record.event;

    if (!event->owes_side_effects || !event->backend->sync)
        return gpuev__just(GPUEV_PENDING);

    gpuev__outcome outcome = event->backend->sync(&event->native);
    event->owes_side_effects = false;
    watch->status = outcome.status;
    return outcome;
}

/*
 * Has a stream made, or the stamp's place learnt. Gives GPUEV_PENDING if the driver is stalled.
 * With no helper to be had, it takes that risk itself.
 */
static gpuev__outcome prepare(struct gpuev__watch *watch, const struct gpuev__context *context,
                              gpuev_event **out)
{
    const gpuev_event *event = watch->record.event;
    struct gpuev__task task = {.plan = {event->backend, {.context = *context}, GPUEV__TAKE},
                               .step = GPUEV__TAKE};
    /* The owner may record at any moment, so a sync that can do without the stream waits little. */
    int64_t due_ns = event->owes_side_effects ? gpuev__now_ns() + PROMPT_NS : 0;

    if ((event->owes_side_effects ? gpuev__task_offer : gpuev__task_await)(&task) != GPUEV_OK)
        gpuev__task_run_here(&task);
    for (unsigned tries = 0; gpuev__next_step(&task) == GPUEV__TAKE && gpuev__now_ns() < due_ns;)
        gpuev__back_off(tries++);

    enum gpuev__step step = gpuev__next_step(&task);
    gpuev__outcome outcome =
        step == GPUEV__TAKE ? block_in_driver_if_untimed(watch) : gpuev__task_outcome(&task);
    if (step == GPUEV__MADE) {
        *out = task.result.event;
        task.result.event = NULL;
    }
    gpuev__task_end(&task);
    return outcome;
}

static gpuev__outcome take_idle_stream(struct gpuev__watch *watch,
                                       const struct gpuev__context *context, gpuev_event **out)
{
    gpuev__outcome outcome = gpuev__just(GPUEV_PENDING);
    int busy = 0;

    *out = find_idle(context, watch->history_key, &busy);
    if (!*out && busy < MOST_FOR_A_HANDLE && !(*out = find_idle(context, 0, &(int){0}))) {
        if (atomic_fetch_add(&unlisted_streams, 1) + gpuev__count_streams(context) < MOST_STREAMS)
            outcome = prepare(watch, context, out);
        atomic_fetch_sub(&unlisted_streams, !*out || context->id != GPUEV__NO_ID);
    }
    if (*out)
        gpuev__store_relaxed(&(*out)->stream_key, watch->history_key);
    return outcome;
}

static gpuev__outcome copy_stamp(struct gpuev__watch *watch)
{
    const gpuev_event *event = watch->record.event;
    gpuev__outcome outcome = gpuev__just(GPUEV_OK);

    if (!event->backend->stamp(&event->native))
        outcome = prepare(watch, &GPUEV__NO_CONTEXT, &watch->snapshot);
    if (outcome.status == GPUEV_OK) {
        watch->stamp = event->backend->stamp(&event->native);
        watch->first_stamp = atomic_load(watch->stamp);
    }
    return outcome;
}

static gpuev__outcome take_stream(struct gpuev__watch *watch, const struct gpuev__watch *first)
{
    gpuev_event *event = watch->record.event, *stream = NULL;
    const struct gpuev__context *context = &event->native.context, *owners = context->owners;
    gpuev__outcome outcome = gpuev__just(GPUEV_PENDING);

    /* A free or a sync in any other context would wait for the record too, and could deadlock. */
    if (owners && owners[0].handle && !owners[1].handle)
        context = owners;
    for (const struct gpuev__watch *other = watch; other > first && !stream; other--)
        if (other[-1].status == GPUEV_PENDING && other[-1].snapshot &&
            is_in_context(other[-1].snapshot, context))
            stream = other[-1].snapshot;
    if (stream)
        atomic_fetch_add(&stream->refs, 1);
    else if (context->handle)
        outcome = take_idle_stream(watch, context, &stream);
    if (!stream)
        return outcome;
    outcome =
        event->backend->stream_wait(&event->native, (gpuev__stream)stream->native.handle, 0, false);
    watch->snapshot = stream;
    return outcome;
}

gpuev__outcome gpuev__snapshot_take(struct gpuev__watch *watch, const struct gpuev__watch *first)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__outcome outcome =
        watch->record.event->backend->stamp ? copy_stamp(watch) : take_stream(watch, first);

    gpuev__no_cancel_end(saved);
    return outcome.status == GPUEV_PENDING ? block_in_driver_if_untimed(watch) : outcome;
}

gpuev__outcome gpuev__snapshot_look(struct gpuev__watch *watch, bool event_is_ready)
{
    gpuev_event *event = watch->record.event, *stream = watch->snapshot;
    unsigned holders = atomic_load(&stream->refs) - (stream->native.context.id != GPUEV__NO_ID);

    /* Of the watches that have one stream, the last to end answers for them all. */
    gpuev__outcome outcome = event_is_ready && holders > 1
                                 ? gpuev__just(GPUEV_OK)
                                 : query_snapshot(stream, event->owes_side_effects);
    if (outcome.status == GPUEV_OK && holders > 1)
        gpuev__snapshot_drop(watch);
    else if (outcome.status == GPUEV_OK && event->owes_side_effects)
        event->owes_side_effects = false;
    return outcome;
}

void gpuev__snapshot_drop(struct gpuev__watch *watch)
{
    release_stream(watch->snapshot);
    watch->snapshot = NULL;
}
