/* SPDX-License-Identifier: MIT */
/*
 * The operations on events, each inside the guard. There is no sync, because HIP's would block
 * every other thread's query of the event.
 */
#include "hip_backend.h"

static unsigned hip_features(void)
{
    return GPUEV_FEATURE_EVENTS | GPUEV_FEATURE_STREAM_CONTEXT | GPUEV_FEATURE_CAPTURE_GUARD |
           GPUEV_FEATURE_TIMING;
}

static gpuev__outcome hip_device_info(int ordinal, struct gpuev__device_info *out)
{
    GPUEV__HIP_RETURN_GUARDED(
        GPUEV__HIP_CALL(hipDeviceGetName, out->name, (int)sizeof out->name - 1, ordinal));
}

static gpuev__outcome hip_create_on_device(struct gpuev__hip_guard *guard,
                                           struct gpuev__native *native)
{
    gpuev__hip_event event = NULL;
    gpuev__outcome outcome = gpuev__hip_switch_device(guard, (int)native->context.id);

    /*
     * Every event is timed, for hip_ask_the_clock(); the runtime stamps untimed records too. The
     * flag that drops the system-wide fence stays off: "ready" promises visible results.
     */
    if (outcome.status == GPUEV_OK)
        outcome = GPUEV__HIP_CALL(hipEventCreateWithFlags, &event, 0);
    native->handle = (struct CUevent_st *)event;
    native->device = (int)native->context.id;
    return outcome;
}

static gpuev__outcome hip_create(struct gpuev__native *native, const gpuev_ipc_handle *import)
{
    (void)import;
    GPUEV__HIP_RETURN_GUARDED(hip_create_on_device(&guard, native));
}

static bool hip_destroy(struct gpuev__native *native)
{
    struct gpuev__hip_guard guard;

    if (gpuev__hip_is_callable() && gpuev__hip_enter(&guard).status == GPUEV_OK) {
        gpuev__hip_api.hipEventDestroy(gpuev__hip_event_of(native));
        gpuev__hip_leave(&guard);
    }
    return true;
}

static gpuev__outcome hip_record_call(struct gpuev__hip_guard *guard, struct gpuev__native *native,
                                      gpuev__stream stream, unsigned flags, bool *captured)
{
    gpuev__outcome outcome = gpuev__hip_enter_stream(guard, stream, flags, captured);

    if (outcome.status != GPUEV_OK)
        return outcome;

    gpuev__hip_code code =
        gpuev__hip_api.hipEventRecord(gpuev__hip_event_of(native), gpuev__hip_stream_of(stream));
    if (code == GPUEV__HIP_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_CONTEXT, GPUEV__HIP_BAD_HANDLE,
                              "hipEventRecord failed with HIP error 400: the stream is not of the "
                              "event's device; make the event from the stream, or for its device");
    return gpuev__hip_outcome(code, "hipEventRecord");
}

static gpuev__outcome hip_record(struct gpuev__native *native, gpuev__stream stream, unsigned flags,
                                 bool *captured)
{
    GPUEV__HIP_RETURN_GUARDED(hip_record_call(&guard, native, stream, flags, captured));
}

/*
 * The runtime's query looks into the stream of the record, and from ROCm 6.2 may write there, even
 * if it has been destroyed. The time from an event to itself has the same answer, and leaves the
 * stream alone. It is GPUEV__HIP_BAD_HANDLE for an event that is untimed or was never recorded.
 */
static gpuev__hip_code hip_ask_the_clock(const struct gpuev__native *native)
{
    float ms;

    return gpuev__hip_api.hipEventElapsedTime(&ms, gpuev__hip_event_of(native),
                                              gpuev__hip_event_of(native));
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

    if (running >= unsafe.first && running < unsafe.end && gpuev__hip_stream_of(stream))
        gpuev__hip_api.hipStreamIsCapturing(gpuev__hip_stream_of(stream), &status);
    if (status == GPUEV__HIP_NOT_CAPTURING)
        return gpuev__just(GPUEV_OK);
    return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                          "the event's stream is now in a graph capture, which this call would "
                          "invalidate: wait for the event before the capture or after it");
}

static gpuev__outcome hip_query_call(struct gpuev__native *native)
{
    gpuev__hip_code code = hip_ask_the_clock(native);

    if (code != GPUEV__HIP_BAD_HANDLE)
        return gpuev__hip_answer(code, "hipEventElapsedTime");

    gpuev__outcome outcome = hip_check_stream_of(native, hip_queries_invalidate);
    if (outcome.status != GPUEV_OK)
        return outcome;
    return gpuev__hip_answer(gpuev__hip_api.hipEventQuery(gpuev__hip_event_of(native)),
                             "hipEventQuery");
}

static gpuev__outcome hip_query(struct gpuev__native *native)
{
    GPUEV__HIP_RETURN_GUARDED(hip_query_call(native));
}

static gpuev__outcome hip_wait_call(struct gpuev__hip_guard *guard, struct gpuev__native *native,
                                    gpuev__stream stream, unsigned flags, bool captured)
{
    bool capturing;
    gpuev__outcome outcome = gpuev__hip_enter_stream(guard, stream, flags, &capturing);

    if (outcome.status != GPUEV_OK || (!captured && hip_ask_the_clock(native) == 0))
        return outcome;
    if (!captured)
        outcome = hip_check_stream_of(native, hip_waits_invalidate);
    if (outcome.status != GPUEV_OK)
        return outcome;
    /* HIP would accept an outside event in a capture, and the graph would not wait for it. */
    if (captured ? !gpuev__hip_stream_of(stream) : capturing)
        return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                              "the stream and the event are on different sides of a graph capture: "
                              "wait for the event before capturing");
    return GPUEV__HIP_CALL(hipStreamWaitEvent, gpuev__hip_stream_of(stream),
                           gpuev__hip_event_of(native), 0);
}

static gpuev__outcome hip_stream_wait(struct gpuev__native *native, gpuev__stream stream,
                                      unsigned flags, bool captured)
{
    GPUEV__HIP_RETURN_GUARDED(hip_wait_call(&guard, native, stream, flags, captured));
}

/*
 * The runtime locks both events in the order given, so two threads with opposite orders would
 * deadlock. They take turns instead. Both events have finished, so a turn waits for no work.
 */
static gpuev__hip_code hip_time_in_turn(struct gpuev__native *start, struct gpuev__native *end,
                                        float *ms)
{
    static gpuev__spinlock turn;
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    gpuev__spin_lock(&turn);
    gpuev__hip_code code = gpuev__hip_api.hipEventElapsedTime(ms, gpuev__hip_event_of(start),
                                                              gpuev__hip_event_of(end));
    gpuev__spin_unlock(&turn);
    gpuev__no_cancel_end(saved);
    return code;
}

static gpuev__outcome hip_elapsed_call(struct gpuev__native *start, struct gpuev__native *end,
                                       float *ms)
{
    gpuev__hip_code code = hip_ask_the_clock(start);

    if (code == 0)
        code = hip_ask_the_clock(end);
    if (code == 0)
        code = hip_time_in_turn(start, end, ms);
    if (code == GPUEV__HIP_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_NOT_RECORDED, GPUEV__HIP_BAD_HANDLE,
                              "hipEventElapsedTime failed with HIP error 400: record both events "
                              "first, with timing, on one device");
    return gpuev__hip_answer(code, "hipEventElapsedTime");
}

static gpuev__outcome hip_elapsed(struct gpuev__native *start, struct gpuev__native *end, float *ms)
{
    GPUEV__HIP_RETURN_GUARDED(hip_elapsed_call(start, end, ms));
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
    .device_context = gpuev__hip_device_context,
    .stream_context = gpuev__hip_stream_context,
    .release_device = gpuev__hip_release_device,
    .check_default_stream = gpuev__hip_check_default_stream,
    .find_work = gpuev__hip_find_work,
    .query_stream = gpuev__hip_query_stream,
    .mark = gpuev__hip_mark,
    .sync_device = gpuev__hip_sync_device,
    .create = hip_create,
    .wrap = gpuev__hip_check_handle,
    .stamp = gpuev__hip_stamp,
    .learn_stamp = gpuev__hip_learn_stamp,
    .destroy = hip_destroy,
    .record = hip_record,
    .query = hip_query,
    .side_effects = gpuev__hip_side_effects,
    .stream_wait = hip_stream_wait,
    .elapsed = hip_elapsed,
};
