/* SPDX-License-Identifier: MIT */
/*
 * The operations, each inside the guard. A context is a device here. There is no sync, because
 * HIP's would block every other thread's query of the event.
 */
#include "hip_backend.h"

/* Gives the value of `expression`, an outcome, or else the guard's refusal. */
#define HIP_RETURN_GUARDED(expression)                                                             \
    struct gpuev__hip_guard guard;                                                                 \
    gpuev__outcome outcome = gpuev__hip_enter(&guard);                                             \
    if (outcome.status == GPUEV_OK) {                                                              \
        outcome = (expression);                                                                    \
        gpuev__hip_leave(&guard);                                                                  \
    }                                                                                              \
    return outcome

#define HIP_CALL(function, ...) gpuev__hip_outcome(gpuev__hip_api.function(__VA_ARGS__), #function)

/* The legacy stream's own handle fails before 6.2, and null means the same. */
static gpuev__hip_stream hip_stream(gpuev__stream stream)
{
    return stream == GPUEV_STREAM_LEGACY ? NULL : (gpuev__hip_stream)stream;
}

static gpuev__hip_event hip_event(const struct gpuev__native *native)
{
    return (gpuev__hip_event)native->handle;
}

/* For a call that may say "not yet". */
static gpuev__outcome hip_answer(gpuev__hip_code code, const char *call)
{
    return code == GPUEV__HIP_PENDING ? gpuev__just(GPUEV_PENDING) : gpuev__hip_outcome(code, call);
}

static unsigned hip_features(void)
{
    return GPUEV_FEATURE_EVENTS | GPUEV_FEATURE_STREAM_CONTEXT | GPUEV_FEATURE_CAPTURE_GUARD |
           GPUEV_FEATURE_TIMING;
}

static gpuev__outcome hip_device_info(int ordinal, struct gpuev__device_info *out)
{
    HIP_RETURN_GUARDED(HIP_CALL(hipDeviceGetName, out->name, (int)sizeof out->name - 1, ordinal));
}

/* ---- Devices and streams ---- */

static gpuev__outcome hip_find_device(int device, gpuev__stream stream, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__check_ordinal(&gpuev__hip_driver, device);

    if (!gpuev__is_default_stream(stream)) {
        device = gpuev__hip_api.hipGetStreamDeviceId(hip_stream(stream));
        if (device < 0)
            return GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                                  "the stream is not HIP's, or was destroyed: pass a live one");
    } else if (device < 0) {
        outcome = HIP_CALL(hipGetDevice, &device);
    }
    /* A reset leaves events usable, so the ordinal serves as the id. */
    *out =
        (struct gpuev__context){.handle = (void *)((uintptr_t)device + 1), .id = (unsigned)device};
    return outcome;
}

static gpuev__outcome hip_device_context(int device, unsigned flags, struct gpuev__context *out)
{
    (void)flags;
    HIP_RETURN_GUARDED(hip_find_device(device, NULL, out));
}

static gpuev__outcome hip_stream_context(gpuev__stream stream, unsigned flags,
                                         struct gpuev__context *out)
{
    HIP_RETURN_GUARDED(hip_find_device(gpuev__named_device(stream, flags), stream, out));
}

/* Every thread has a device, so only a second runtime can put a default stream in doubt. */
static gpuev__outcome hip_check_default_stream(unsigned flags)
{
    gpuev__outcome outcome =
        gpuev__check_ordinal(&gpuev__hip_driver, gpuev__named_device(NULL, flags));

    return outcome.status == GPUEV_OK && gpuev__hip_is_callable()
               ? gpuev__check_one_copy(&gpuev__amd, &gpuev__hip_driver)
               : outcome;
}

/* Makes the stream the one that the caller means, and finds out whether it is in a capture. */
static gpuev__outcome hip_enter_stream(struct gpuev__hip_guard *guard, gpuev__stream stream,
                                       unsigned flags, bool *capturing)
{
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    gpuev__outcome outcome =
        gpuev__is_default_stream(stream) ? hip_check_default_stream(flags) : gpuev__just(GPUEV_OK);

    if (outcome.status == GPUEV_OK)
        outcome = gpuev__hip_switch_device(guard, gpuev__named_device(stream, flags));
    if (outcome.status == GPUEV_OK)
        outcome = HIP_CALL(hipStreamIsCapturing, hip_stream(stream), &status);
    *capturing = status != GPUEV__HIP_NOT_CAPTURING;
    return outcome;
}

/* ---- The syncs ---- */

static gpuev__outcome hip_find_work(gpuev__stream stream, unsigned flags,
                                    struct gpuev__context out[2])
{
    gpuev__stream like = stream == GPUEV__EVERY_STREAM ? NULL : stream;
    gpuev__outcome outcome =
        gpuev__is_default_stream(like) ? hip_check_default_stream(flags) : gpuev__just(GPUEV_OK);

    return outcome.status == GPUEV_OK ? hip_stream_context(like, flags, out) : outcome;
}

static gpuev__outcome hip_enter_work(struct gpuev__hip_guard *guard, const struct gpuev__work *work)
{
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    gpuev__outcome outcome = gpuev__hip_switch_device(
        guard, gpuev__is_default_stream(work->stream) ? (int)work->context.id : -1);

    if (outcome.status == GPUEV_OK)
        outcome = HIP_CALL(hipStreamIsCapturing, hip_stream(work->stream), &status);
    return status == GPUEV__HIP_NOT_CAPTURING ? outcome : gpuev__refuse_capturing_stream();
}

static gpuev__outcome hip_stream_query_call(struct gpuev__hip_guard *guard,
                                            const struct gpuev__work *work, bool sync_if_idle)
{
    gpuev__outcome outcome = hip_enter_work(guard, work);

    if (outcome.status != GPUEV_OK)
        return outcome;

    gpuev__hip_code code = gpuev__hip_api.hipStreamQuery(hip_stream(work->stream));
    /* Only this gives back what hipFreeAsync has freed. The work has finished, whatever it says. */
    if (code == 0 && sync_if_idle)
        gpuev__hip_api.hipStreamSynchronize(hip_stream(work->stream));
    /* ROCm 6.0 will not say while any other stream captures. An event on this one will. */
    return hip_answer(code == GPUEV__HIP_NOT_IN_CAPTURE ? GPUEV__HIP_PENDING : code,
                      "hipStreamQuery");
}

static gpuev__outcome hip_query_stream(const struct gpuev__work *work, bool sync_if_idle)
{
    HIP_RETURN_GUARDED(hip_stream_query_call(&guard, work, sync_if_idle));
}

static gpuev__outcome hip_mark_call(struct gpuev__hip_guard *guard, const struct gpuev__work *work,
                                    struct gpuev__native *native, bool *exact)
{
    gpuev__hip_stream stream = hip_stream(work->stream);
    gpuev__outcome outcome = hip_enter_work(guard, work);
    unsigned flags = 0;

    if (outcome.status != GPUEV_OK)
        return outcome;
    *exact = !stream || (gpuev__hip_api.hipStreamGetFlags(stream, &flags) == 0 &&
                         (flags & GPUEV__HIP_STREAM_NON_BLOCKING));
    gpuev__store_relaxed(&native->stream, work->stream);
    return HIP_CALL(hipEventRecord, hip_event(native), stream);
}

static gpuev__outcome hip_mark(const struct gpuev__work *work, struct gpuev__native *native,
                               bool *exact)
{
    if (work->stream == GPUEV__EVERY_STREAM)
        return gpuev__just(GPUEV_ERR_UNSUPPORTED);

    HIP_RETURN_GUARDED(hip_mark_call(&guard, work, native, exact));
}

static gpuev__outcome hip_sync_device_call(struct gpuev__hip_guard *guard, int device)
{
    gpuev__outcome outcome = gpuev__hip_switch_device(guard, device);

    if (outcome.status != GPUEV_OK)
        return outcome;
    return gpuev__hip_outcome(gpuev__hip_api.hipDeviceSynchronize(), "hipDeviceSynchronize");
}

static gpuev__outcome hip_sync_device(const struct gpuev__context *context)
{
    HIP_RETURN_GUARDED(hip_sync_device_call(&guard, (int)context->id));
}

/* ---- Events ---- */

static gpuev__outcome hip_create_on_device(struct gpuev__hip_guard *guard,
                                           struct gpuev__native *native)
{
    gpuev__hip_event event = NULL;
    gpuev__outcome outcome = gpuev__hip_switch_device(guard, (int)native->context.id);

    /* The flag that drops the system-wide fence stays off: "ready" promises visible results. */
    if (outcome.status == GPUEV_OK)
        outcome = HIP_CALL(hipEventCreateWithFlags, &event,
                           native->flags & GPUEV_TIMING ? 0u : GPUEV__HIP_EVENT_UNTIMED);
    native->handle = (struct CUevent_st *)event;
    native->device = (int)native->context.id;
    return outcome;
}

static gpuev__outcome hip_create(struct gpuev__native *native, const gpuev_ipc_handle *import)
{
    (void)import;
    HIP_RETURN_GUARDED(hip_create_on_device(&guard, native));
}

static void hip_destroy(struct gpuev__native *native)
{
    struct gpuev__hip_guard guard;

    if (gpuev__hip_is_callable() && gpuev__hip_enter(&guard).status == GPUEV_OK) {
        gpuev__hip_api.hipEventDestroy(hip_event(native));
        gpuev__hip_leave(&guard);
    }
}

/* Only an interprocess event has a handle for other processes. */
static gpuev__outcome hip_check_handle_call(gpuev__hip_event event)
{
    gpuev__hip_ipc_handle exported;

    if (gpuev__hip_api.hipIpcGetEventHandle(&exported, event) != 0)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_UNSUPPORTED,
                          "the handle is an interprocess event, which HIP can call finished while "
                          "its work runs: use HIP's own calls for it");
}

static gpuev__outcome hip_check_handle(gpuev__handle handle)
{
    HIP_RETURN_GUARDED(hip_check_handle_call((gpuev__hip_event)handle));
}

static gpuev__outcome hip_record_call(struct gpuev__hip_guard *guard, struct gpuev__native *native,
                                      gpuev__stream stream, unsigned flags, bool *captured)
{
    gpuev__outcome outcome = hip_enter_stream(guard, stream, flags, captured);

    if (outcome.status != GPUEV_OK)
        return outcome;

    gpuev__hip_code code = gpuev__hip_api.hipEventRecord(hip_event(native), hip_stream(stream));
    if (code == GPUEV__HIP_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_CONTEXT, GPUEV__HIP_BAD_HANDLE,
                              "hipEventRecord failed with HIP error 400: the stream is not of the "
                              "event's device; make the event from the stream, or for its device");
    return gpuev__hip_outcome(code, "hipEventRecord");
}

static gpuev__outcome hip_record(struct gpuev__native *native, gpuev__stream stream, unsigned flags,
                                 bool *captured)
{
    HIP_RETURN_GUARDED(hip_record_call(&guard, native, stream, flags, captured));
}

/*
 * The runtime takes an event for a captured one if its stream has begun a capture since the record.
 * These are the versions in which a call on the event would then invalidate that capture. For
 * queries ROCm 7.2.1 cured it, but a version's last digits count builds and not releases.
 */
struct hip_versions {
    int first, end;
};
static const struct hip_versions hip_queries_invalidate = {60200000, 70300000};
static const struct hip_versions hip_waits_invalidate = {0, 70000000};

static gpuev__outcome hip_check_stream_of(const struct gpuev__native *native,
                                          struct hip_versions unsafe)
{
    gpuev__stream stream = gpuev__load_relaxed(&native->stream);
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    int running = gpuev__hip_driver.library.version;

    if (running >= unsafe.first && running < unsafe.end && hip_stream(stream))
        gpuev__hip_api.hipStreamIsCapturing(hip_stream(stream), &status);
    if (status == GPUEV__HIP_NOT_CAPTURING)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                          "the event's stream is now in a graph capture, which this call would "
                          "invalidate: wait for the event before the capture or after it");
}

static gpuev__outcome hip_query_call(struct gpuev__native *native)
{
    gpuev__outcome outcome = hip_check_stream_of(native, hip_queries_invalidate);

    if (outcome.status != GPUEV_OK)
        return outcome;
    return hip_answer(gpuev__hip_api.hipEventQuery(hip_event(native)), "hipEventQuery");
}

static gpuev__outcome hip_query(struct gpuev__native *native)
{
    HIP_RETURN_GUARDED(hip_query_call(native));
}

static gpuev__outcome hip_wait_call(struct gpuev__hip_guard *guard, struct gpuev__native *native,
                                    gpuev__stream stream, unsigned flags, bool captured)
{
    bool capturing;
    gpuev__outcome outcome = hip_enter_stream(guard, stream, flags, &capturing);

    if (outcome.status == GPUEV_OK && !captured)
        outcome = hip_check_stream_of(native, hip_waits_invalidate);
    if (outcome.status != GPUEV_OK)
        return outcome;
    /* HIP would accept an outside event in a capture, and the graph would not wait for it. */
    if (captured ? !hip_stream(stream) : capturing)
        return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                              "the stream and the event are on different sides of a graph capture: "
                              "wait for the event before capturing");
    return HIP_CALL(hipStreamWaitEvent, hip_stream(stream), hip_event(native), 0);
}

static gpuev__outcome hip_stream_wait(struct gpuev__native *native, gpuev__stream stream,
                                      unsigned flags, bool captured)
{
    HIP_RETURN_GUARDED(hip_wait_call(&guard, native, stream, flags, captured));
}

/* Unless both have finished, the runtime may wait for them. */
static gpuev__outcome hip_elapsed_call(struct gpuev__native *start, struct gpuev__native *end,
                                       float *ms)
{
    gpuev__outcome outcome = hip_query_call(start);

    if (outcome.status == GPUEV_OK)
        outcome = hip_query_call(end);
    if (outcome.status != GPUEV_OK)
        return outcome;

    /* It locks both in the order given, so two threads with opposite orders would deadlock. */
    bool swapped = (uintptr_t)start->handle > (uintptr_t)end->handle;
    gpuev__hip_code code = gpuev__hip_api.hipEventElapsedTime(ms, hip_event(swapped ? end : start),
                                                              hip_event(swapped ? start : end));
    if (swapped)
        *ms = -*ms;
    if (code == GPUEV__HIP_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_NOT_RECORDED, GPUEV__HIP_BAD_HANDLE,
                              "hipEventElapsedTime failed with HIP error 400: record both events "
                              "first, with timing, on one device");
    return hip_answer(code, "hipEventElapsedTime");
}

static gpuev__outcome hip_elapsed(struct gpuev__native *start, struct gpuev__native *end, float *ms)
{
    HIP_RETURN_GUARDED(hip_elapsed_call(start, end, ms));
}

const struct gpuev__backend gpuev__hip = {
    .flag = GPUEV_HIP,
    .vendor = &gpuev__amd,
    .driver = &gpuev__hip_driver,
    .refused_flags = GPUEV_INTERPROCESS | GPUEV_EXTERNAL,
    .refusal = "gpuev has no interprocess or external events for HIP, since it cannot test the "
               "first and ROCm 6 lacks the calls for the second: use HIP's own calls for them",
    .features = hip_features,
    .device_info = hip_device_info,
    .device_context = hip_device_context,
    .stream_context = hip_stream_context,
    .check_default_stream = hip_check_default_stream,
    .find_work = hip_find_work,
    .query_stream = hip_query_stream,
    .mark = hip_mark,
    .sync_device = hip_sync_device,
    .create = hip_create,
    .check_handle = hip_check_handle,
    .destroy = hip_destroy,
    .record = hip_record,
    .query = hip_query,
    .stream_wait = hip_stream_wait,
    .elapsed = hip_elapsed,
};
