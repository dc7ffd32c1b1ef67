/* SPDX-License-Identifier: MIT */
/* Recording an event. */
#include "event.h"

/* Events draw record ids in blocks, so that threads rarely meet at the counter. */
enum { ID_BLOCK = 64 };

static uint64_t next_id(uint64_t id)
{
    static _Atomic uint64_t blocks_drawn;

    if (id % ID_BLOCK != 0)
        return id + 1;
    return atomic_fetch_add_explicit(&blocks_drawn, 1, memory_order_relaxed) * ID_BLOCK + 1;
}

unsigned gpuev__thread_number(void)
{
    static atomic_uint threads_seen;
    static _Thread_local unsigned number;

    if (number == 0)
        number = atomic_fetch_add_explicit(&threads_seen, 1, memory_order_relaxed) + 1;
    return number;
}

static uint64_t key_of(gpuev__stream stream, const struct gpuev__context *context)
{
    if (!gpuev__is_default_stream(stream))
        return (uintptr_t)stream;

    /* Odd, as no handle is. Each context has default streams of its own, and so has each thread. */
    uint64_t thread = stream == GPUEV_STREAM_PER_THREAD ? gpuev__thread_number() : 0;
    return ((uintptr_t)context->handle + (thread << 40)) * 2 + 1;
}

/* Locks the event and gives it a new record id, before the driver hears of the record. */
static uint64_t begin_record(gpuev_event *event)
{
    uint64_t word = gpuev__word(event) & ~(uint64_t)GPUEV__RECORDING;

    uint64_t id = next_id(gpuev__id(word));

    while (!atomic_compare_exchange_strong(&event->word, &word,
                                           id << GPUEV__ID_SHIFT | GPUEV__RECORDING)) {
        word = gpuev__settled_word(event);
        id = next_id(gpuev__id(word));
    }
    if (atomic_load(&event->followers))
        gpuev__tell_followers(event, word);
    return id;
}

GPUEV__OUT_OF_LINE static gpuev_status record_real(gpuev_event *event, gpuev__stream stream,
                                                   bool foreign)
{
    gpuev__outcome outcome = gpuev__just(gpuev__check_made(event));
    bool captured = false;

    if (outcome.status != GPUEV_OK)
        return outcome.status;

    uint64_t id = begin_record(event);
    if (stream == GPUEV_STREAM_HOST)
        outcome = GPUEV__REFUSAL(GPUEV_ERR_INVALID, "a GPU event cannot be recorded on the host "
                                                    "stream: make the event for GPUEV_DEVICE_HOST");
    else if (foreign)
        outcome =
            GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                           "the record's flags name a vendor that is not the event's: "
                           "pass GPUEV_HIP or none, and make a HIP stream's event with GPUEV_HIP");
    else
        outcome = event->backend->record(&event->native, stream, &captured);

    uint64_t word = id << GPUEV__ID_SHIFT | (captured ? GPUEV__CAPTURED : 0);
    /* The driver still holds the earlier record, whose "ready" would be false for this work. */
    if (outcome.status != GPUEV_OK) {
        gpuev__store_relaxed(&event->failure,
                             (uint64_t)(uint32_t)outcome.code << 32 | (uint32_t)-outcome.status);
        word = id << GPUEV__ID_SHIFT | GPUEV__FAILED;
    } else {
        gpuev__store_relaxed(&event->native.stream, stream);
        gpuev__store_relaxed(&event->stream_key, key_of(stream, &event->native.context));
        gpuev__store_relaxed(&event->recorded_ns, gpuev__now_ns());
    }
    /* The last access: a thread that waits for this record may now free the event. */
    atomic_store_explicit(&event->word, word, memory_order_release);
    gpuev__trace(GPUEV_TRACE_RECORD, outcome.status, event, id, stream);
    return outcome.status;
}

/* For the null event and host events, which are ready at once. */
GPUEV__OUT_OF_LINE static gpuev_status check_no_gpu_work(const struct gpuev__backend *backend,
                                                         gpuev__stream stream)
{
    if (!gpuev__may_hold_work(backend, stream))
        return GPUEV_OK;
    return GPUEV__FAIL(GPUEV_ERR_NULL_EVENT,
                       "a null or host event cannot stand for a stream that may hold GPU work: "
                       "record host work on GPUEV_STREAM_HOST, or see gpuev_describe() for why the "
                       "event is not a GPU's");
}

/*
 * Takes effect in one step, so that the event is never pending, and a child that is forked
 * meanwhile can go on using it. `status` is the record's outcome.
 */
GPUEV__OUT_OF_LINE static gpuev_status record_host(gpuev_event *event, gpuev__stream stream,
                                                   gpuev_status status)
{
    uint64_t word = gpuev__word(event), id;

    if (status == GPUEV_OK)
        gpuev__store_relaxed(&event->recorded_ns, gpuev__now_ns());
    else
        gpuev__store_relaxed(&event->failure, (uint32_t)-status);
    do
        id = next_id(gpuev__id(word));
    while (!atomic_compare_exchange_strong(&event->word, &word,
                                           id << GPUEV__ID_SHIFT |
                                               (status == GPUEV_OK ? GPUEV__DONE : GPUEV__FAILED)));
    if (atomic_load(&event->followers))
        gpuev__tell_followers(event, word);
    gpuev__trace(GPUEV_TRACE_RECORD, status, event, id, stream);
    return status;
}

gpuev_status gpuev_event_record(gpuev_event *event, gpuev__stream stream)
{
    if (!event)
        return stream == GPUEV_STREAM_HOST ? GPUEV_OK : check_no_gpu_work(NULL, stream);
    return gpuev__is_host(event) ? record_host(event, stream, check_no_gpu_work(NULL, stream))
                                 : record_real(event, stream, false);
}

gpuev_status gpuev_event_record_for(unsigned flags, gpuev_event *event, gpuev__stream stream)
{
    gpuev_status status = gpuev__check_vendor_flags(__func__, flags);
    const struct gpuev__backend *named = flags ? gpuev__backend_for(flags) : NULL;

    /* Bad flags are a failed record like any other, and so they stick. */
    if (event && !gpuev__is_host(event))
        return record_real(event, stream, status != GPUEV_OK || (named && named != event->backend));
    if (status == GPUEV_OK)
        status = check_no_gpu_work(named, stream);
    return event ? record_host(event, stream, status) : status;
}
