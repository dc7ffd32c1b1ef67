/* SPDX-License-Identifier: MIT */
/* The operations of the syncs, on a stream or on a whole context. */
#include "cuda_backend.h"

gpuev__outcome gpuev__cu_find_work(gpuev__stream stream, unsigned flags,
                                   struct gpuev__context out[2])
{
    int ordinal = gpuev__named_device(NULL, flags);

    if (stream != GPUEV__EVERY_STREAM && !gpuev__is_default_stream(stream))
        return gpuev__cu_stream_context(stream, flags | GPUEV_PASSIVE, out);

    gpuev__outcome outcome = gpuev__cu_existing_default(flags, out);
    if (outcome.status == GPUEV_OK && stream == GPUEV__EVERY_STREAM && ordinal >= 0)
        outcome = gpuev__cu_own_context_on(ordinal, &out[1]);
    if (out[1].handle == out[0].handle)
        out[1].handle = NULL;
    return outcome;
}

/* For each call that names the stream, or could harm a capture. */
#define CU_UNLESS_WITHDRAWN(work, call) (gpuev__is_withdrawn(work) ? GPUEV__CU_PENDING : (call))

static unsigned cu_stream_needs(gpuev__stream stream)
{
    return gpuev__is_default_stream(stream) ? GPUEV__CU_OWN_CONTEXT : 0u;
}

/* Each call that follows this one would invalidate a capture. */
static gpuev__cu_code cu_check_capture(const struct gpuev__work *work, bool *refused)
{
    unsigned capture = GPUEV__CU_NOT_CAPTURING;
    gpuev__cu_code code = CU_UNLESS_WITHDRAWN(
        work, GPUEV__CU_TRY(gpuev__cu.cuStreamIsCapturing, work->stream, &capture));

    *refused = capture != GPUEV__CU_NOT_CAPTURING;
    return gpuev__cu_if_supported(code);
}

static gpuev__cu_code cu_stream_query_call(const struct gpuev__work *work, bool sync_if_idle,
                                           bool *refused)
{
    gpuev__cu_code code = cu_check_capture(work, refused);

    if (code != 0 || *refused)
        return code;
    code = CU_UNLESS_WITHDRAWN(work, GPUEV__CU_TRY(gpuev__cu.cuStreamQuery, work->stream));
    return code == 0 && sync_if_idle ? GPUEV__CU_TRY(gpuev__cu.cuStreamSynchronize, work->stream)
                                     : code;
}

gpuev__outcome gpuev__cu_query_stream(const struct gpuev__work *work, bool sync_if_idle)
{
    gpuev__cu_code code;
    bool refused = false;

    GPUEV__CU_GUARDED(code, &work->context,
                      GPUEV__CU_SPARE_CAPTURES | cu_stream_needs(work->stream),
                      cu_stream_query_call(work, sync_if_idle, &refused));
    return refused ? gpuev__refuse_capturing_stream() : gpuev__cu_answer(code, "cuStreamQuery");
}

/* A record on a blocking stream also waits for the legacy stream's earlier work. */
static gpuev__cu_code cu_mark_call(const struct gpuev__work *work, gpuev__cu_event event,
                                   bool *exact, bool *refused)
{
    gpuev__cu_code code = cu_check_capture(work, refused);
    gpuev__stream stream = work->stream;
    unsigned flags = 0;

    if (code != 0 || *refused)
        return code;
    *exact = !stream || stream == GPUEV_STREAM_LEGACY ||
             (CU_UNLESS_WITHDRAWN(work,
                                  GPUEV__CU_TRY(gpuev__cu.cuStreamGetFlags, stream, &flags)) == 0 &&
              (flags & GPUEV__CU_STREAM_NON_BLOCKING));
    return CU_UNLESS_WITHDRAWN(work, gpuev__cu.cuEventRecord(event, stream));
}

gpuev__outcome gpuev__cu_mark(const struct gpuev__work *work, struct gpuev__native *native,
                              bool *exact)
{
    gpuev__cu_code code;
    bool refused = false;

    if (work->stream == GPUEV__EVERY_STREAM) {
        *exact = true;
        GPUEV__CU_GUARDED(
            code, &work->context, GPUEV__CU_ANY_CONTEXT,
            CU_UNLESS_WITHDRAWN(work, GPUEV__CU_TRY(gpuev__cu.cuCtxRecordEvent,
                                                    work->context.handle, native->handle)));
        return code == GPUEV__CU_UNSUPPORTED ? gpuev__just(GPUEV_ERR_UNSUPPORTED)
                                             : gpuev__cu_outcome(code, "cuCtxRecordEvent");
    }
    GPUEV__CU_GUARDED(code, &work->context, cu_stream_needs(work->stream),
                      cu_mark_call(work, native->handle, exact, &refused));
    return refused ? gpuev__refuse_capturing_stream() : gpuev__cu_outcome(code, "cuEventRecord");
}

gpuev__outcome gpuev__cu_sync_device(const struct gpuev__work *work)
{
    gpuev__cu_code code;

    GPUEV__CU_GUARDED(code, &work->context, GPUEV__CU_SPARE_CAPTURES | GPUEV__CU_OWN_CONTEXT,
                      CU_UNLESS_WITHDRAWN(work, gpuev__cu.cuCtxSynchronize
                                                    ? gpuev__cu.cuCtxSynchronize()
                                                    : GPUEV__CU_UNSUPPORTED));
    return gpuev__cu_outcome(code, "cuCtxSynchronize");
}
