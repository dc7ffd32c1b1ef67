/* SPDX-License-Identifier: MIT */
/* Recording an event. */
#include "event.h"

unsigned gpuev__thread_number(void)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;

    if (number == 0)
        number = atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) + 1;
    return number;
}

uint64_t gpuev__stream_key(gpuev__stream stream, const struct gpuev__context *context)
{
    if (stream == GPUEV__EVERY_STREAM)
        return (uintptr_t)context->handle | UINT64_C(1) << 62;
    if (!gpuev__is_default_stream(stream))
        return (uintptr_t)stream;

    /* Odd, as no handle is. Each context has default streams of its own, and so has each thread. */
    uint64_t thread = stream == GPUEV_STREAM_PER_THREAD ? gpuev__thread_number() : 0;
    return ((uintptr_t)context->handle + (thread << 40)) * 2 + 1;
}

gpuev_status gpuev__record_on_gpu(gpuev_event *event, gpuev__stream stream, unsigned flags,
                                  gpuev_status status)
{
    /* The event has its new id, and is locked, before the driver hears of the record. */
    uint64_t id = gpuev__replace_record(event, GPUEV__RECORDING);
    gpuev__outcome outcome = gpuev__just(status);
    int device = event->native.device;
    bool captured = false;

    if (status == GPUEV_OK && stream == GPUEV_STREAM_HOST)
        outcome = GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                                 "a GPU event cannot be recorded on the host "
                                 "stream: make the event for the host (GPUEV_DEVICE_HOST in C)");
    else if (status == GPUEV_OK)
        outcome = event->backend->record(&event->native, stream, flags, &captured);

    uint64_t word = id << GPUEV__ID_SHIFT | (captured ? GPUEV__CAPTURED : 0);
    /* The driver still holds the earlier record, whose "ready" would be false for this work. */
    if (outcome.status != GPUEV_OK) {
        gpuev__store_relaxed(&event->failure, gpuev__failure_of(outcome));
        word = id << GPUEV__ID_SHIFT | GPUEV__FAILED;
    } else {
        gpuev__store_relaxed(&event->native.stream, stream);
        gpuev__store_relaxed(&event->stream_key, gpuev__stream_key(stream, &event->native.context));
        gpuev__store_relaxed(&event->recorded_ns, gpuev__now_ns());
    }
    /* The last access: a thread that waits for this record may now free the event. */
    atomic_store_explicit(&event->word, word, memory_order_release);
    gpuev__trace(GPUEV_TRACE_RECORD, outcome.status, event, id, stream, device);
    return outcome.status;
}

/* Bad flags are a failed record like any other, and so they stick. */
static gpuev_status record_any(gpuev_event *event, gpuev__stream stream, unsigned flags,
                               gpuev_status status)
{
    if (!event || gpuev__is_host(event))
        return gpuev__record_on_host(event, stream, flags, status);
    if (!event->backend)
        return gpuev__check_made(event);
    if (status == GPUEV_OK)
        status = gpuev__check_vendor(flags, event);
    if (status == GPUEV_OK)
        status = gpuev__check_not_a_sync(event);
    return gpuev__record_on_gpu(event, stream, flags, status);
}

gpuev_status gpuev_event_record(gpuev_event *event, gpuev__stream stream)
{
    return !event && stream == GPUEV_STREAM_HOST ? GPUEV_OK
                                                 : record_any(event, stream, 0, GPUEV_OK);
}

gpuev_status gpuev_event_record_for(unsigned flags, gpuev_event *event, gpuev__stream stream)
{
    return record_any(event, stream, flags,
                      gpuev__accept_flags(__func__, flags, GPUEV__STREAM_FLAGS));
}
