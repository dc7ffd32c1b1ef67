/* SPDX-License-Identifier: MIT */
/* The calls that take the place of the driver's syncs: of a stream, a device and a handle. */
#include "../wait/wait.h"
#include "underway.h"

#include <stdlib.h>

#define SYNC_FLAGS (GPUEV__VENDOR_FLAGS | GPUEV_FRUGAL | GPUEV_REQUIRE_GPU | GPUEV_PASSIVE)

/* Gives GPUEV_PENDING if there may be work to wait for. With `poll`, that is the answer. */
GPUEV__INLINE gpuev_status look_into(struct gpuev__sync_request *request, bool poll)
{
    bool of_device = request->stream == GPUEV__EVERY_STREAM, timed = request->timeout_ns >= 0;
    gpuev_status status = gpuev__choose_started(request->flags, of_device ? NULL : request->stream,
                                                &request->backend);

    if (!request->backend)
        return status;
    if (timed)
        request->began_ns = gpuev__now_ns();
    status = request->backend->find_work(request->stream, request->flags, request->contexts).status;
    if (status != GPUEV_OK || !(request->contexts[0].handle || request->contexts[1].handle))
        return status;

    /* An idle stream needs no helper, and leaves no event that could bring the side effects. */
    struct gpuev__work work = {request->stream, request->contexts[0], NULL};
    status = !of_device && (poll || !timed || request->stream == GPUEV_STREAM_PER_THREAD)
                 ? request->backend->query_stream(&work, !timed).status
                 : GPUEV_PENDING;
    if (status == GPUEV_PENDING && !timed)
        request->began_ns = gpuev__now_ns();
    return status;
}

static void trace_beginning(struct gpuev__underway *sync)
{
    gpuev_event *event = &sync->event;
    gpuev__stream stream = gpuev__load_relaxed(&event->native.stream);

    if (gpuev__next_step(&sync->tasks[0]) == GPUEV__MADE)
        event->native.device = sync->tasks[0].result.event->native.device;
    gpuev__trace_event(GPUEV_TRACE_NEW, GPUEV_OK, event, 0, NULL);
    gpuev__trace_event(GPUEV_TRACE_RECORD, GPUEV_OK, event, gpuev__id(gpuev__word(event)),
                       stream == GPUEV__EVERY_STREAM ? NULL : stream);
}

/* ---- Waiting in this call ---- */

struct blocking_sync {
    struct gpuev__underway underway;
    const struct gpuev__sync_request *request;
    bool traced;
    gpuev_status status;
};

static void run_blocking_sync(void *data)
{
    struct blocking_sync *sync = data;
    gpuev_event *event = &sync->underway.event;

    sync->status = gpuev__underway_start(&sync->underway, sync->request, true);
    sync->traced = sync->status == GPUEV_PENDING;
    if (sync->traced) {
        trace_beginning(&sync->underway);
        sync->status = gpuev__wait_since(event, sync->request->began_ns, sync->request->timeout_ns);
    }
    if (sync->status == GPUEV_PENDING && gpuev__underway_ask_last(&sync->underway))
        sync->status = GPUEV_OK;
    if (sync->status == GPUEV_OK && event->owes_side_effects)
        gpuev__bring_side_effects(event);
}

static void end_blocking_sync(void *data)
{
    struct blocking_sync *sync = data;
    gpuev_event *event = &sync->underway.event;

    if (sync->traced)
        gpuev__trace_event(GPUEV_TRACE_FREE, GPUEV_OK, event, gpuev__id(gpuev__word(event)), NULL);
    event->backend->destroy(&event->native);
}

GPUEV__OUT_OF_LINE static gpuev_status wait_for_work(const struct gpuev__sync_request *request)
{
    struct blocking_sync sync = {.request = request};

    gpuev__run_then(run_blocking_sync, end_blocking_sync, &sync);
    return sync.status;
}

gpuev_status gpuev_stream_sync(gpuev__stream stream, unsigned flags, int64_t timeout_ns)
{
    struct gpuev__sync_request request = {
        .stream = stream, .flags = flags, .timeout_ns = timeout_ns};
    gpuev_status status = gpuev__accept_flags(__func__, flags, SYNC_FLAGS | GPUEV__DEVICE_FLAGS);

    if (status == GPUEV_OK)
        status = look_into(&request, timeout_ns == 0);
    if (status != GPUEV_PENDING)
        return status;
    return timeout_ns == 0 ? gpuev__stream_is_busy(stream) : wait_for_work(&request);
}

gpuev_status gpuev_device_sync(int device, unsigned flags, int64_t timeout_ns)
{
    struct gpuev__sync_request request = {
        .stream = GPUEV__EVERY_STREAM, .flags = flags, .timeout_ns = timeout_ns};
    gpuev_status status = gpuev__accept_flags(__func__, flags, SYNC_FLAGS);

    if (status != GPUEV_OK || device == GPUEV_DEVICE_HOST)
        return status;
    if (device != GPUEV_DEVICE_CURRENT)
        request.flags |= GPUEV_ON_DEVICE(device);
    if (request.flags & GPUEV__BAD_DEVICE)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s: %d is no device; pass an ordinal from 0 to 254, "
                           "GPUEV_DEVICE_CURRENT or GPUEV_DEVICE_HOST",
                           __func__, device);
    status = look_into(&request, false);
    return status == GPUEV_PENDING ? wait_for_work(&request) : status;
}

struct handle_sync {
    gpuev_event event;
    int64_t timeout_ns;
    gpuev_status status;
};

/* With a snapshot the wait brings the side effects, since the handle may have a later record. */
static void run_handle_sync(void *data)
{
    struct handle_sync *sync = data;
    gpuev_event *event = &sync->event;

    sync->status = gpuev_event_wait(event, sync->timeout_ns);
    if (sync->status == GPUEV_OK && event->owes_side_effects)
        gpuev__bring_side_effects(event);
}

static void forget_owners(void *data)
{
    free(((struct handle_sync *)data)->event.native.context.owners);
}

gpuev_status gpuev_native_sync(gpuev__handle native, unsigned flags, int64_t timeout_ns)
{
    const struct gpuev__backend *backend = NULL;
    gpuev_status status = gpuev__accept_flags(__func__, flags, SYNC_FLAGS | GPUEV__DEVICE_FLAGS);
    struct handle_sync sync;

    if (status != GPUEV_OK || !native)
        return status;
    status = gpuev__choose_backend(flags | GPUEV_PASSIVE | GPUEV_REQUIRE_GPU, GPUEV_STREAM_HOST,
                                   &backend);
    if (status != GPUEV_OK)
        return status;
    gpuev__event_init(&sync.event, backend, &GPUEV__NO_CONTEXT, flags);
    status = gpuev__wrap(&sync.event, native, flags, false);
    if (status != GPUEV_OK)
        return status;
    sync.event.owes_side_effects = timeout_ns < 0;
    sync.timeout_ns = timeout_ns;
    gpuev__run_then(run_handle_sync, forget_owners, &sync);
    return sync.status;
}

/* ---- Leaving the wait to the caller ---- */

static gpuev_status begin_sync(gpuev_event **out, const struct gpuev__sync_request *request)
{
    struct gpuev__underway *sync = malloc(sizeof *sync);

    if (!sync)
        return GPUEV__OUT_OF_MEMORY("a sync");

    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev_status status = gpuev__underway_start(sync, request, false);
    if (status < 0)
        gpuev__destroy(&sync->event);
    gpuev__no_cancel_end(saved);
    if (status < 0)
        return status;
    *out = &sync->event;
    trace_beginning(sync);
    return GPUEV_OK;
}

gpuev_status gpuev_sync_begin(gpuev_event **out, gpuev__stream stream, unsigned flags,
                              int64_t timeout_ns)
{
    struct gpuev__sync_request request = {
        .stream = stream, .flags = flags, .timeout_ns = timeout_ns};

    if (!out)
        return GPUEV__NULL_ARGUMENT(__func__, "out");
    *out = NULL;

    gpuev_status status =
        gpuev__accept_flags(__func__, flags, SYNC_FLAGS | GPUEV__DEVICE_FLAGS | GPUEV_WHOLE_DEVICE);
    if (status == GPUEV_OK && (flags & GPUEV_WHOLE_DEVICE) && !gpuev__is_default_stream(stream))
        status = GPUEV__FAIL(GPUEV_ERR_INVALID,
                             "%s: GPUEV_WHOLE_DEVICE means every stream; pass NULL for the stream",
                             __func__);
    if (flags & GPUEV_WHOLE_DEVICE) {
        request.stream = GPUEV__EVERY_STREAM;
        request.flags &= ~GPUEV_PREFER_CURRENT;
    }
    if (status == GPUEV_OK)
        status = look_into(&request, false);
    if (status == GPUEV_PENDING)
        status = begin_sync(out, &request);
    if (status != GPUEV_OK)
        *out = gpuev__failed_event(status);
    return status;
}
