/* SPDX-License-Identifier: MIT */
/* The operations of the syncs, on a stream or on a whole device. */
#include "hip_backend.h"

gpuev__outcome gpuev__hip_find_work(gpuev__stream stream, unsigned flags,
                                    struct gpuev__context out[2])
{
    gpuev__stream like = stream == GPUEV__EVERY_STREAM ? NULL : stream;
    gpuev__outcome outcome = gpuev__is_default_stream(like) ? gpuev__hip_check_default_stream(flags)
                                                            : gpuev__just(GPUEV_OK);

    return outcome.status == GPUEV_OK ? gpuev__hip_stream_context(like, flags, out) : outcome;
}

/* For each call that names the stream, or could harm a capture. */
#define HIP_UNLESS_WITHDRAWN(work, call)                                                           \
    (gpuev__is_withdrawn(work) ? GPUEV__HIP_PENDING : gpuev__hip_api.call)

static gpuev__outcome hip_enter_work(struct gpuev__hip_guard *guard, const struct gpuev__work *work)
{
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    gpuev__outcome outcome = gpuev__hip_switch_device(guard, (int)work->context.id);

    if (outcome.status == GPUEV_OK)
        outcome = gpuev__hip_outcome(
            HIP_UNLESS_WITHDRAWN(work,
                                 hipStreamIsCapturing(gpuev__hip_stream_of(work->stream), &status)),
            "hipStreamIsCapturing");
    return status == GPUEV__HIP_NOT_CAPTURING ? outcome : gpuev__refuse_capturing_stream();
}

/*
 * Null would ask about the blocking streams as well. The legacy handle asks about the one stream,
 * but fails before ROCm 6.2, and crashes that.
 */
enum { ROCM_6_3 = 60300000 };

static bool hip_null_stream_has_work(const struct gpuev__work *work)
{
    return gpuev__hip_driver.library.version >= ROCM_6_3 &&
           HIP_UNLESS_WITHDRAWN(work, hipStreamQuery((gpuev__hip_stream)GPUEV_STREAM_LEGACY)) ==
               GPUEV__HIP_PENDING;
}

/* For each device of an older runtime, a record on the null stream. Whose it is does not matter. */
static _Atomic(gpuev__hip_event) hip_null_records[256];

/* A query of null adds a marker to it, and blocks once its queue is full. One marker is enough. */
static gpuev__hip_code hip_query_null_stream(const struct gpuev__work *work)
{
    size_t device = (size_t)work->context.id;
    bool records =
        gpuev__hip_driver.library.version < ROCM_6_3 && device < GPUEV__COUNT(hip_null_records);
    gpuev__hip_event event = records ? atomic_load(&hip_null_records[device]) : NULL, none = NULL;

    if (event ? gpuev__hip_api.hipEventElapsedTime(&(float){0}, event, event) == GPUEV__HIP_PENDING
              : hip_null_stream_has_work(work))
        return GPUEV__HIP_PENDING;

    gpuev__hip_code code = HIP_UNLESS_WITHDRAWN(work, hipStreamQuery(NULL));
    if (code != GPUEV__HIP_PENDING || !records)
        return code;
    gpuev__watch_for_unload();
    if (!event && gpuev__hip_api.hipEventCreateWithFlags(&event, 0) == 0 &&
        !atomic_compare_exchange_strong(&hip_null_records[device], &none, event))
        gpuev__hip_api.hipEventDestroy(event);
    else if (event)
        (void)HIP_UNLESS_WITHDRAWN(work, hipEventRecord(event, NULL));
    return code;
}

/* Only an unload calls this, so nobody is using the event. */
gpuev__outcome gpuev__hip_release_device(int ordinal)
{
    gpuev__hip_event event = (size_t)ordinal < GPUEV__COUNT(hip_null_records)
                                 ? atomic_load(&hip_null_records[ordinal])
                                 : NULL;

    GPUEV__HIP_RETURN_GUARDED(event ? GPUEV__HIP_CALL(hipEventDestroy, event)
                                    : gpuev__just(GPUEV_OK));
}

static gpuev__outcome hip_stream_query_call(struct gpuev__hip_guard *guard,
                                            const struct gpuev__work *work, bool sync_if_idle)
{
    gpuev__hip_stream stream = gpuev__hip_stream_of(work->stream);
    gpuev__outcome outcome = hip_enter_work(guard, work);

    if (outcome.status != GPUEV_OK)
        return outcome;

    gpuev__hip_code code =
        stream ? HIP_UNLESS_WITHDRAWN(work, hipStreamQuery(stream)) : hip_query_null_stream(work);
    /* Only this gives back what hipFreeAsync has freed. The work has finished, whatever it says. */
    if (code == 0 && sync_if_idle)
        gpuev__hip_api.hipStreamSynchronize(stream);
    /* ROCm 6.0 will not say while any other stream captures. An event on this one will. */
    return gpuev__hip_answer(code == GPUEV__HIP_NOT_IN_CAPTURE ? GPUEV__HIP_PENDING : code,
                             "hipStreamQuery");
}

gpuev__outcome gpuev__hip_query_stream(const struct gpuev__work *work, bool sync_if_idle)
{
    GPUEV__HIP_RETURN_GUARDED(hip_stream_query_call(&guard, work, sync_if_idle));
}

static gpuev__outcome hip_mark_call(struct gpuev__hip_guard *guard, const struct gpuev__work *work,
                                    struct gpuev__native *native, bool *exact)
{
    gpuev__hip_stream stream = gpuev__hip_stream_of(work->stream);
    gpuev__outcome outcome = hip_enter_work(guard, work);
    unsigned flags = 0;

    if (outcome.status != GPUEV_OK)
        return outcome;
    *exact = !stream || (HIP_UNLESS_WITHDRAWN(work, hipStreamGetFlags(stream, &flags)) == 0 &&
                         (flags & GPUEV__HIP_STREAM_NON_BLOCKING));
    /* A record would make the stream itself wait for that work, which may be later than its own. */
    if (!*exact && hip_null_stream_has_work(work))
        return gpuev__just(GPUEV_PENDING);
    gpuev__store_relaxed(&native->stream, work->stream);
    return gpuev__hip_outcome(
        HIP_UNLESS_WITHDRAWN(work, hipEventRecord(gpuev__hip_event_of(native), stream)),
        "hipEventRecord");
}

gpuev__outcome gpuev__hip_mark(const struct gpuev__work *work, struct gpuev__native *native,
                               bool *exact)
{
    if (work->stream == GPUEV__EVERY_STREAM)
        return gpuev__just(GPUEV_ERR_UNSUPPORTED);

    GPUEV__HIP_RETURN_GUARDED(hip_mark_call(&guard, work, native, exact));
}

static gpuev__outcome hip_sync_device_call(struct gpuev__hip_guard *guard,
                                           const struct gpuev__work *work)
{
    gpuev__outcome outcome = gpuev__hip_switch_device(guard, (int)work->context.id);

    if (outcome.status != GPUEV_OK)
        return outcome;
    return gpuev__hip_outcome(HIP_UNLESS_WITHDRAWN(work, hipDeviceSynchronize()),
                              "hipDeviceSynchronize");
}

gpuev__outcome gpuev__hip_sync_device(const struct gpuev__work *work)
{
    GPUEV__HIP_RETURN_GUARDED(hip_sync_device_call(&guard, work));
}

/*
 * Any event's sync gives back what hipFreeAsync has freed on its device. One that was never
 * recorded waits for nothing, blocks nobody, and has no stream to look into.
 */
void gpuev__hip_side_effects(struct gpuev__native *native)
{
    struct gpuev__hip_guard guard;
    gpuev__hip_event blank;

    if (!gpuev__hip_is_callable() || gpuev__hip_enter(&guard).status != GPUEV_OK)
        return;
    if (gpuev__hip_switch_device(&guard, native->device).status == GPUEV_OK &&
        gpuev__hip_api.hipEventCreateWithFlags(&blank, 0) == 0) {
        gpuev__hip_api.hipEventSynchronize(blank);
        gpuev__hip_api.hipEventDestroy(blank);
    }
    gpuev__hip_leave(&guard);
}
