/* SPDX-License-Identifier: MIT */
/* Blocking in the driver. */
#include "../event/event.h"

struct traced_sync {
    struct gpuev__follower follower;
    gpuev_status status;
};

static void sync_and_trace(void *data)
{
    struct traced_sync *sync = data;
    gpuev_event *event = sync->follower.event;
    uint64_t id = sync->follower.id;

    gpuev__trace_event(GPUEV_TRACE_WAIT_BEGIN, GPUEV_OK, event, id, NULL);
    sync->status = gpuev__answer(event, gpuev__word_between_records(event), true).status;

    /* If the record was replaced, what the driver waited for may have been the new one. */
    gpuev_status followed = gpuev__followed_status(&sync->follower);
    gpuev__trace_event(GPUEV_TRACE_WAIT_END, followed == GPUEV_PENDING ? sync->status : followed,
                       event, id, NULL);
}

static void end_sync(void *data)
{
    gpuev__unfollow(&((struct traced_sync *)data)->follower);
}

static gpuev_status sync_by_polling(gpuev_event *event)
{
    gpuev_status status = gpuev_event_wait(event, GPUEV_FOREVER);

    if (status == GPUEV_OK && event->backend && event->backend->side_effects)
        event->backend->side_effects(&event->native);
    return status;
}

GPUEV__OUT_OF_LINE static gpuev_status sync_event(gpuev_event *event)
{
    struct traced_sync sync;

    sync.status = gpuev__check_made(event);
    if (sync.status != GPUEV_OK)
        return sync.status;
    if (!event->backend || !event->backend->sync)
        return sync_by_polling(event);
    if (!gpuev__tracing())
        return gpuev__answer(event, gpuev__word_between_records(event), true).status;
    gpuev__follow(&sync.follower, event, NULL);
    gpuev__run_then(sync_and_trace, end_sync, &sync);
    return sync.status;
}

gpuev_status gpuev_event_sync(gpuev_event *event)
{
    return event ? sync_event(event) : GPUEV_OK;
}
