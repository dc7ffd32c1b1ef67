/* SPDX-License-Identifier: MIT */
/*
 * The operations, each inside the guard. A context is a device here. There is no sync, because
 * HIP's would block every other thread's query of the event.
 */
#include "hip_backend.h"

#include "../choice.h"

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

/* ---- Devices ---- */

static gpuev__outcome hip_find_device(int device, gpuev__stream stream, struct gpuev__context *out)
{
    gpuev__outcome outcome = gpuev__just(GPUEV_OK);

    if (!gpuev__is_default_stream(stream)) {
        device = gpuev__hip_api.hipGetStreamDeviceId(hip_stream(stream));
        if (device < 0)
            return GPUEV__REFUSAL(GPUEV_ERR_INVALID,
                                  "the stream is not HIP's, or was destroyed: pass a live one");
    } else if (device == GPUEV_DEVICE_CURRENT) {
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
    (void)flags;
    HIP_RETURN_GUARDED(hip_find_device(GPUEV_DEVICE_CURRENT, stream, out));
}

static bool hip_is_lost(const struct gpuev__context *context)
{
    (void)context;
    return false;
}

/* Every thread has a device, so only a second runtime can put a default stream in doubt. */
static gpuev__outcome hip_check_default_stream(void)
{
    return gpuev__hip_is_callable() ? gpuev__check_one_copy(&gpuev__amd, &gpuev__hip_driver)
                                    : gpuev__just(GPUEV_OK);
}

/* ---- Events ---- */

static gpuev__outcome hip_create_on_device(struct gpuev__hip_guard *guard,
                                           struct gpuev__native *native)
{
    gpuev__hip_event event = NULL;
    gpuev__outcome outcome = gpuev__hip_outcome(
        gpuev__hip_switch_device(guard, (int)native->context.id), "hipSetDevice");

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

static gpuev__outcome hip_is_capturing(gpuev__stream stream, bool *capturing)
{
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    gpuev__outcome outcome = HIP_CALL(hipStreamIsCapturing, hip_stream(stream), &status);

    *capturing = status != GPUEV__HIP_NOT_CAPTURING;
    return outcome;
}

static gpuev__outcome hip_stream_query_call(gpuev__stream stream)
{
    bool capturing = false;
    gpuev__outcome outcome =
        gpuev__is_default_stream(stream) ? hip_check_default_stream() : gpuev__just(GPUEV_OK);

    if (outcome.status == GPUEV_OK)
        outcome = hip_is_capturing(stream, &capturing);
    if (outcome.status != GPUEV_OK)
        return outcome;
    if (capturing)
        return gpuev__stream_is_capturing();

    /* ROCm 6.0 will not say while any other stream captures. An event on this one will. */
    gpuev__hip_code code = gpuev__hip_api.hipStreamQuery(hip_stream(stream));
    return hip_answer(code == GPUEV__HIP_NOT_IN_CAPTURE ? GPUEV__HIP_PENDING : code,
                      "hipStreamQuery");
}

static gpuev__outcome hip_query_stream(gpuev__stream stream, unsigned flags, bool sync_if_idle)
{
    (void)flags, (void)sync_if_idle;
    HIP_RETURN_GUARDED(hip_stream_query_call(stream));
}

static gpuev__outcome hip_record_call(struct gpuev__native *native, gpuev__stream stream,
                                      bool *captured)
{
    gpuev__outcome outcome = hip_is_capturing(stream, captured);

    if (outcome.status != GPUEV_OK)
        return outcome;

    gpuev__hip_code code = gpuev__hip_api.hipEventRecord(hip_event(native), hip_stream(stream));
    if (code == GPUEV__HIP_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_CONTEXT, GPUEV__HIP_BAD_HANDLE,
                              "hipEventRecord failed with HIP error 400: the stream is not of the "
                              "event's device; make the event from the stream, or for its device");
    return gpuev__hip_outcome(code, "hipEventRecord");
}

static gpuev__outcome hip_record_guarded(struct gpuev__native *native, gpuev__stream stream,
                                         bool *captured)
{
    HIP_RETURN_GUARDED(hip_record_call(native, stream, captured));
}

static gpuev__outcome hip_record(struct gpuev__native *native, gpuev__stream stream, bool *captured)
{
    gpuev__outcome outcome =
        gpuev__is_default_stream(stream) ? hip_check_default_stream() : gpuev__just(GPUEV_OK);

    return outcome.status == GPUEV_OK ? hip_record_guarded(native, stream, captured) : outcome;
}

/*
 * ROCm 6 takes an event for a captured one if its stream has begun a capture since the record.
 * From `version` on, that would invalidate the capture.
 */
static gpuev__outcome hip_check_stream_of(const struct gpuev__native *native, int version)
{
    gpuev__stream stream = gpuev__load_relaxed(&native->stream);
    gpuev__hip_capture_status status = GPUEV__HIP_NOT_CAPTURING;
    int running = gpuev__hip_driver.library.version;

    if (running >= version && running < 70000000 && hip_stream(stream))
        gpuev__hip_api.hipStreamIsCapturing(hip_stream(stream), &status);
    if (status == GPUEV__HIP_NOT_CAPTURING)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                          "the event's stream is now in a graph capture, which ROCm 6 would "
                          "invalidate: wait for the event before the capture or after it");
}

enum { HIP_ANY_VERSION = 0, HIP_QUERIES_INVALIDATE = 60200000 };

static gpuev__outcome hip_query_call(struct gpuev__native *native)
{
    gpuev__outcome outcome = hip_check_stream_of(native, HIP_QUERIES_INVALIDATE);

    if (outcome.status != GPUEV_OK)
        return outcome;
    return hip_answer(gpuev__hip_api.hipEventQuery(hip_event(native)), "hipEventQuery");
}

static gpuev__outcome hip_query(struct gpuev__native *native)
{
    HIP_RETURN_GUARDED(hip_query_call(native));
}

static gpuev__outcome hip_wait_call(struct gpuev__native *native, gpuev__stream stream,
                                    bool captured)
{
    bool capturing = false;
    gpuev__outcome outcome = hip_is_capturing(stream, &capturing);

    if (outcome.status == GPUEV_OK && !captured)
        outcome = hip_check_stream_of(native, HIP_ANY_VERSION);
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
                                      bool captured)
{
    HIP_RETURN_GUARDED(hip_wait_call(native, stream, captured));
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

    gpuev__hip_code code = gpuev__hip_api.hipEventElapsedTime(ms, hip_event(start), hip_event(end));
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
    .vendor = &gpuev__amd,
    .driver = &gpuev__hip_driver,
    .refused_flags = GPUEV_INTERPROCESS | GPUEV_EXTERNAL,
    .refusal = "gpuev has no interprocess or external events for HIP, since it cannot test the "
               "first and ROCm 6 lacks the calls for the second: use HIP's own calls for them",
    .features = hip_features,
    .device_info = hip_device_info,
    .device_context = hip_device_context,
    .stream_context = hip_stream_context,
    .is_lost = hip_is_lost,
    .check_default_stream = hip_check_default_stream,
    .query_stream = hip_query_stream,
    .create = hip_create,
    .destroy = hip_destroy,
    .record = hip_record,
    .query = hip_query,
    .stream_wait = hip_stream_wait,
    .elapsed = hip_elapsed,
};
