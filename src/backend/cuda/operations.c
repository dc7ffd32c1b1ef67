/* SPDX-License-Identifier: MIT */
/* The operations on an event, each inside its guard. */
#include "cuda_backend.h"

/* An interprocess event maps memory, which a capture in another thread might object to. */
static unsigned cu_mapping_needs(const struct gpuev__native *native)
{
    return native->flags & GPUEV_INTERPROCESS ? GPUEV__CU_SPARE_CAPTURES : 0u;
}

static bool cu_is_lost(const struct gpuev__context *context)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, context, 0, 0);
    return code == GPUEV__CU_REPLACED || code == GPUEV__CU_DEAD_CONTEXT;
}

static gpuev__cu_code cu_create_call(struct gpuev__native *native, const gpuev_ipc_handle *import)
{
    unsigned flags = (native->flags & GPUEV_TIMING ? 0u : GPUEV__CU_EVENT_UNTIMED) |
                     (native->flags & GPUEV_BLOCKING_SYNC ? GPUEV__CU_EVENT_BLOCKING : 0u) |
                     (native->flags & GPUEV_INTERPROCESS ? GPUEV__CU_EVENT_INTERPROCESS : 0u);
    int device = 0;

    if (GPUEV__CU_TRY(gpuev__cu.cuCtxGetDevice, &device) == 0)
        native->device = device;
    if (native->flags & GPUEV__SNAPSHOT) {
        gpuev__stream stream = NULL;
        gpuev__cu_code code =
            GPUEV__CU_TRY(gpuev__cu.cuStreamCreate, &stream, GPUEV__CU_STREAM_NON_BLOCKING);

        native->handle = (gpuev__handle)stream;
        return code;
    }
    return import ? GPUEV__CU_TRY(gpuev__cu.cuIpcOpenEventHandle, &native->handle, *import)
                  : gpuev__cu.cuEventCreate(&native->handle, flags);
}

static gpuev__outcome cu_create(struct gpuev__native *native, const gpuev_ipc_handle *import)
{
    gpuev__cu_code code;

    gpuev__cu_note_context(&native->context);
    GPUEV__CU_GUARDED(code, &native->context, GPUEV__CU_OWN_CONTEXT | cu_mapping_needs(native),
                      cu_create_call(native, import));
    if (import && code == GPUEV__CU_BAD_CONTEXT)
        return GPUEV__FAILURE(GPUEV_ERR_CONTEXT, GPUEV__CU_BAD_CONTEXT,
                              "cuIpcOpenEventHandle refused the context: a process cannot import "
                              "its own event, so use the original there");
    return gpuev__cu_outcome(code, import                            ? "cuIpcOpenEventHandle"
                                   : native->flags & GPUEV__SNAPSHOT ? "cuStreamCreate"
                                                                     : "cuEventCreate");
}

static bool cu_destroy(struct gpuev__native *native)
{
    gpuev__cu_code code = 0;

    /* If the guard refuses, the handle went with its context, or is the parent's. */
    if (!atomic_load(&native->in_graph))
        GPUEV__CU_GUARDED(
            code, &native->context, cu_mapping_needs(native),
            native->flags & GPUEV__SNAPSHOT
                ? GPUEV__CU_TRY(gpuev__cu.cuStreamDestroy_v2, (gpuev__stream)native->handle)
                : gpuev__cu.cuEventDestroy_v2(native->handle));
    /* Or else this is a host function, where the guard cannot ask. */
    return code != GPUEV__CU_NOT_PERMITTED;
}

static gpuev__cu_code cu_record_call(struct gpuev__native *native, gpuev__stream stream,
                                     bool *captured)
{
    unsigned capture = GPUEV__CU_NOT_CAPTURING;
    bool external = native->flags & GPUEV_EXTERNAL;
    gpuev__cu_code code = GPUEV__CU_TRY(gpuev__cu.cuStreamIsCapturing, stream, &capture);

    /* For an ordinary event this is only a guard; an external one cannot do without it. */
    if (code != 0 && (external || code != GPUEV__CU_UNSUPPORTED))
        return code;
    if (capture != GPUEV__CU_NOT_CAPTURING && external) {
        code = GPUEV__CU_TRY(gpuev__cu.cuEventRecordWithFlags, native->handle, stream,
                             GPUEV__CU_EXTERNAL_NODE);
        if (code == 0)
            atomic_store(&native->in_graph, true);
        return code;
    }
    *captured = capture != GPUEV__CU_NOT_CAPTURING;

    unsigned long long stream_id = 0;
    if (!*captured && !gpuev__is_default_stream(stream))
        (void)GPUEV__CU_TRY(gpuev__cu.cuStreamGetId, stream, &stream_id);
    gpuev__store_relaxed(&native->stream_id, stream_id);
    return gpuev__cu.cuEventRecord(native->handle, stream);
}

static gpuev__outcome cu_record_here(struct gpuev__native *native, gpuev__stream stream,
                                     bool *captured)
{
    gpuev__cu_code code;

    if (gpuev__is_default_stream(stream) && !gpuev__driver_inherited(&gpuev__cu_driver)) {
        gpuev__outcome outcome = gpuev__cu_check_default_record(&native->context);

        if (outcome.status != GPUEV_OK)
            return outcome;
    }
    GPUEV__CU_GUARDED(code, &native->context,
                      gpuev__is_default_stream(stream) ? GPUEV__CU_ANY_CONTEXT : 0u,
                      cu_record_call(native, stream, captured));
    if (code == GPUEV__CU_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_CONTEXT, GPUEV__CU_BAD_HANDLE,
                              "cuEventRecord failed with CUDA error 400: the stream is not of the "
                              "event's context; make the event from the stream, or for its device");
    return gpuev__cu_outcome(code, "cuEventRecord");
}

static gpuev__outcome cu_record(struct gpuev__native *native, gpuev__stream stream, unsigned flags,
                                bool *captured)
{
    struct gpuev__cu_guard device;
    gpuev__outcome outcome = gpuev__cu_enter_device(&device, stream, flags | GPUEV_PASSIVE);

    if (outcome.status == GPUEV_OK)
        outcome = cu_record_here(native, stream, captured);
    gpuev__cu_leave(&device);
    return outcome;
}

static gpuev__cu_code cu_elapsed_call(float *ms, gpuev__cu_event start, gpuev__cu_event end)
{
    gpuev__cu_code code = GPUEV__CU_TRY(gpuev__cu.cuEventElapsedTime_v2, ms, start, end);

    if (code == GPUEV__CU_UNSUPPORTED)
        code = GPUEV__CU_TRY(gpuev__cu.cuEventElapsedTime, ms, start, end);
    return code;
}

static gpuev__outcome cu_query(struct gpuev__native *native)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &native->context, GPUEV__CU_SPARE_CAPTURES,
                      gpuev__cu.cuEventQuery(native->handle));
    return gpuev__cu_answer(code, "cuEventQuery");
}

static gpuev__outcome cu_sync(struct gpuev__native *native)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &native->context, GPUEV__CU_SPARE_CAPTURES,
                      gpuev__cu.cuEventSynchronize(native->handle));
    return gpuev__cu_outcome(code, "cuEventSynchronize");
}

/* Sets *refused instead of making a wait that would invalidate a capture. */
static gpuev__cu_code cu_wait_call(struct gpuev__native *native, gpuev__stream stream,
                                   bool captured, bool *refused)
{
    unsigned capture = GPUEV__CU_NOT_CAPTURING;
    bool external = native->flags & GPUEV_EXTERNAL;
    gpuev__cu_code code = GPUEV__CU_TRY(gpuev__cu.cuStreamIsCapturing, stream, &capture);

    if (gpuev__cu_if_supported(code) != 0)
        return code;

    bool capturing = capture != GPUEV__CU_NOT_CAPTURING;
    bool legacy = !stream || stream == GPUEV_STREAM_LEGACY;
    /* Others may have recorded a shared event in the capture, and only a failing call would tell.
     */
    if (captured || (capturing && !external && gpuev__load_relaxed(&native->shared) &&
                     !(native->flags & GPUEV_INTERPROCESS))) {
        *refused = legacy; /* that stream cannot join a capture */
        return legacy ? 0 : gpuev__cu.cuStreamWaitEvent(stream, native->handle, 0);
    }
    *refused = capturing && !external;
    if (*refused)
        return 0;
    code = gpuev__cu.cuStreamWaitEvent(stream, native->handle,
                                       capturing ? GPUEV__CU_EXTERNAL_NODE : 0);
    if (code == 0 && capturing)
        atomic_store(&native->in_graph, true);
    return code;
}

static gpuev__outcome cu_stream_wait(struct gpuev__native *native, gpuev__stream stream,
                                     unsigned flags, bool captured)
{
    struct gpuev__context context = GPUEV__NO_CONTEXT;
    struct gpuev__cu_guard streams;
    bool refused = false;

    if (gpuev__is_default_stream(stream)) {
        gpuev__outcome found = gpuev__cu_stream_context(stream, flags, &context);

        if (found.status != GPUEV_OK)
            return found;
    }

    gpuev__cu_code code = gpuev__cu_enter(&streams, &context, GPUEV__CU_OWN_CONTEXT);
    if (code == 0)
        GPUEV__CU_GUARDED(code, &native->context, 0,
                          cu_wait_call(native, stream, captured, &refused));
    gpuev__cu_leave(&streams);
    if (refused)
        return GPUEV__REFUSAL(GPUEV_ERR_CAPTURED,
                              "the stream and the event are on different sides of a graph capture: "
                              "wait for the event before capturing, or make it an external event "
                              "(GPUEV_EXTERNAL in C)");
    return gpuev__cu_outcome(code, "cuStreamWaitEvent");
}

static gpuev__outcome cu_elapsed(struct gpuev__native *start, struct gpuev__native *end, float *ms)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &end->context, 0, 0);
    if (code == 0)
        GPUEV__CU_GUARDED(code, &start->context, GPUEV__CU_SPARE_CAPTURES,
                          cu_elapsed_call(ms, start->handle, end->handle));
    if (code == GPUEV__CU_BAD_HANDLE)
        return GPUEV__FAILURE(GPUEV_ERR_NOT_RECORDED, GPUEV__CU_BAD_HANDLE,
                              "cuEventElapsedTime failed with CUDA error 400: record both events "
                              "first, with timing, in one context");
    return gpuev__cu_answer(code, "cuEventElapsedTime");
}

static gpuev__outcome cu_export(struct gpuev__native *native, gpuev_ipc_handle *out)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &native->context, GPUEV__CU_SPARE_CAPTURES | GPUEV__CU_OWN_CONTEXT,
                      GPUEV__CU_TRY(gpuev__cu.cuIpcGetEventHandle, out, native->handle));
    return gpuev__cu_outcome(code, "cuIpcGetEventHandle");
}

const struct gpuev__backend gpuev__cuda = {
    .flag = GPUEV_CUDA,
    .vendor = &gpuev__nvidia,
    .driver = &gpuev__cu_driver,
    .features = gpuev__cu_features,
    .device_info = gpuev__cu_device_info,
    .device_context = gpuev__cu_device_context,
    .stream_context = gpuev__cu_stream_context,
    .release_device = gpuev__cu_release_device,
    .is_lost = cu_is_lost,
    .check_default_stream = gpuev__cu_check_default_stream,
    .find_work = gpuev__cu_find_work,
    .query_stream = gpuev__cu_query_stream,
    .mark = gpuev__cu_mark,
    .sync_device = gpuev__cu_sync_device,
    .create = cu_create,
    .wrap = gpuev__cu_find_owners,
    .destroy = cu_destroy,
    .record = cu_record,
    .query = cu_query,
    .sync = cu_sync,
    .stream_wait = cu_stream_wait,
    .elapsed = cu_elapsed,
    .export_handle = cu_export,
};
