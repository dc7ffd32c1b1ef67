/* SPDX-License-Identifier: MIT */
/*
 * A snapshot is a private stream that has waited for a shared event. It stays busy until the work
 * of that record ends, whatever others record afterwards. So any stream will do, and no choice
 * below can end a wait early. But one that waits for other records too can end it late.
 *
 * Where a backend has no such streams, it is a copy of the event's stamp, which tells of a new
 * record.
 */
#include "task.h"
#include "watch.h"

#include <limits.h>

/* Each stream takes GPU memory, so there are two ways in which records come to share one. */
enum {
    /* Beyond so many watches, a stream also takes the next few, in proportion to their number. */
    MOST_ALONE = 16,
    SHARING_PARTS = 8,
    /* A wait that ends before its work leaves its stream busy. So many are left for one key. */
    MOST_LEFT_BUSY = 3,
    PROMPT_NS = 500000
};

/* A stream's key is the one handle that it has waited for, or else this. */
enum { SEVERAL_HANDLES = 1 };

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
    if (stream && atomic_fetch_sub(&stream->refs, 1) == 1) {
        atomic_store(&stream->refs, 1);
        gpuev__task_end(&(struct gpuev__task){
            {stream->backend, {.context = stream->native.context}, GPUEV__DROP},
            .result.event = stream,
            .offered = true});
    }
}

/* Gives an idle stream that has the key, or any key for 0; or else the nth busy one; or NULL. */
static gpuev_event *find_stream(const struct gpuev__context *context, uint64_t key, int nth_busy)
{
    gpuev_event *stream = gpuev__next_stream(NULL);

    for (gpuev_event *next; stream; stream = next) {
        if (is_in_context(stream, context) &&
            (key == 0 || gpuev__load_relaxed(&stream->stream_key) == key) &&
            (query_snapshot(stream, false).status == GPUEV_OK || --nth_busy == 0))
            break;
        next = gpuev__next_stream(stream);
        release_stream(stream);
    }
    return stream;
}

/*
 * Has a stream made, or the stamp's place learnt. Gives GPUEV_PENDING if the driver is stalled.
 * With no helper to be had, it takes that risk itself.
 */
static gpuev__outcome prepare(const gpuev_event *event, const struct gpuev__context *context,
                              gpuev_event **out)
{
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
        step == GPUEV__TAKE ? gpuev__just(GPUEV_PENDING) : gpuev__task_outcome(&task);
    if (step == GPUEV__MADE) {
        *out = task.result.event;
        task.result.event = NULL;
    }
    gpuev__task_end(&task);
    return outcome;
}

/* Gives a reference to the stream that the group last took in a context, or NULL. */
static gpuev_event *latest_stream(struct gpuev__group *group, const struct gpuev__context *context,
                                  size_t *watches)
{
    gpuev_event *stream = NULL;

    gpuev__spin_lock(&group->lock);
    *watches = group->count;
    for (struct gpuev__link *link = group->watches.previous; link != &group->watches && !stream;
         link = link->previous)
        if (is_in_context(GPUEV__WATCH_OF(link, grouped)->snapshot, context))
            stream = GPUEV__WATCH_OF(link, grouped)->snapshot;
    if (stream)
        atomic_fetch_add(&stream->refs, 1);
    gpuev__spin_unlock(&group->lock);
    return stream;
}

static gpuev__outcome choose_stream(const struct gpuev__watch *watch,
                                    const struct gpuev__context *context, gpuev_event **out)
{
    const gpuev_event *event = watch->record.event;
    enum gpuev__purpose purpose = watch->group->purpose;
    size_t others;
    gpuev_event *latest = latest_stream(watch->group, context, &others), *stream = NULL;
    bool shares = purpose == GPUEV__FOR_ALL || others >= MOST_ALONE;
    uint64_t key = shares ? SEVERAL_HANDLES : (uintptr_t)event->native.handle;
    gpuev__outcome outcome = gpuev__just(GPUEV_OK);

    if (!latest || !shares || atomic_fetch_sub(&latest->room, 1) <= 0) {
        /* A wait for any leaves most of its streams busy, and a sync with no timeout none. */
        int most_busy = purpose == GPUEV__FOR_ANY && !shares ? 1 : MOST_LEFT_BUSY;

        stream = find_stream(context, key, event->owes_side_effects ? INT_MAX : most_busy);
        if (!stream)
            stream = find_stream(context, 0, INT_MAX);
        if (!stream)
            outcome = prepare(event, context, &stream);
    }
    if (stream) {
        gpuev__store_relaxed(&stream->room, purpose == GPUEV__FOR_ALL ? INT_MAX
                                            : shares ? (int)(others / SHARING_PARTS)
                                                     : 0);
        release_stream(latest);
    }
    *out = stream ? stream : latest;
    if (!*out)
        return outcome;
    gpuev__store_relaxed(&(*out)->stream_key, stream ? key : SEVERAL_HANDLES);
    return gpuev__just(GPUEV_OK);
}

static gpuev__outcome copy_stamp(struct gpuev__watch *watch)
{
    const gpuev_event *event = watch->record.event;
    gpuev__outcome outcome = gpuev__just(GPUEV_OK);

    if (!event->backend->stamp(&event->native))
        outcome = prepare(event, &GPUEV__NO_CONTEXT, &watch->snapshot);
    if (outcome.status == GPUEV_OK) {
        watch->stamp = event->backend->stamp(&event->native);
        watch->first_stamp = atomic_load(watch->stamp);
    }
    return outcome;
}

static gpuev__outcome take_stream(struct gpuev__watch *watch)
{
    gpuev_event *event = watch->record.event, *stream = NULL;
    const struct gpuev__context *context = &event->native.context, *owners = context->owners;

    /* A free or a sync in any other context would wait for the record too, and could deadlock. */
    if (owners && owners[0].handle && !owners[1].handle)
        context = owners;
    if (!context->handle)
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                              "gpuev cannot tell the handle's context, which a wait needs to keep "
                              "to its record: name the handle's device, or make that context "
                              "current where the handle is passed");

    gpuev__outcome outcome = choose_stream(watch, context, &stream);
    if (stream)
        outcome = event->backend->stream_wait(&event->native, (gpuev__stream)stream->native.handle,
                                              0, false);
    if (outcome.status == GPUEV_OK) {
        watch->snapshot = stream;
        gpuev__spin_lock(&watch->group->lock);
        gpuev__list_append(&watch->group->watches, &watch->grouped);
        watch->group->count++;
        gpuev__spin_unlock(&watch->group->lock);
    } else {
        release_stream(stream);
    }
    return outcome;
}

gpuev__outcome gpuev__snapshot_take(struct gpuev__watch *watch)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__outcome outcome =
        watch->record.event->backend->stamp ? copy_stamp(watch) : take_stream(watch);

    gpuev__no_cancel_end(saved);
    return outcome;
}

gpuev__outcome gpuev__snapshot_look(struct gpuev__watch *watch, bool event_is_ready)
{
    gpuev_event *event = watch->record.event, *stream = watch->snapshot;
    unsigned holders = atomic_load(&stream->refs) - (stream->native.context.id != GPUEV__NO_ID);

    /* In a wait for all, the last watch that has a stream answers for the others. */
    if (event_is_ready && watch->group->purpose == GPUEV__FOR_ALL && holders > 1) {
        gpuev__snapshot_drop(watch);
        return gpuev__just(GPUEV_OK);
    }

    gpuev__outcome outcome = query_snapshot(stream, event->owes_side_effects);
    if (outcome.status == GPUEV_OK && event->owes_side_effects)
        event->owes_side_effects = false;
    return outcome;
}

void gpuev__snapshot_drop(struct gpuev__watch *watch)
{
    /* In a child, the list may be half changed. */
    if (!gpuev__is_inherited(watch->snapshot)) {
        gpuev__spin_lock(&watch->group->lock);
        gpuev__list_remove(&watch->grouped);
        watch->group->count--;
        gpuev__spin_unlock(&watch->group->lock);
    }
    release_stream(watch->snapshot);
    watch->snapshot = NULL;
}
