/* SPDX-License-Identifier: MIT */
/*
 * The three syncs. Each begins with a call of the runtime that does not block, so the runtime
 * initialises itself and reports its own errors. If gpuev then sees the work finish, that is the
 * answer: the runtime's sync would go on to wait for work that other threads have added since. In
 * every other case, the runtime's sync has the last word.
 */
#include "wrap.h"

static int sync_stream(rt_stream stream, rt_stream named, int (*runtime_sync)(rt_stream))
{
    /* A query fails as a sync does. It may have ended a capture, so a second call would differ. */
    int code = cudaStreamQuery(named);

    if (code == RT_NOT_READY) {
        struct thread_state state = enter_gpuev();
        bool done =
            gpuev_has_driver() && gpuev_stream_sync(named, GPUEV_CUDA, GPUEV_FOREVER) == GPUEV_OK;

        leave_gpuev(state);
        if (done)
            return RT_SUCCESS;
    } else if (code != RT_SUCCESS) {
        return code;
    }
    return runtime_sync(stream);
}

WRAPPER(cudaStreamSynchronize, rt_stream stream)
{
    return sync_stream(stream, or_legacy(stream), __real_cudaStreamSynchronize);
}

WRAPPER(cudaStreamSynchronize_ptsz, rt_stream stream)
{
    return sync_stream(stream, or_per_thread(stream), __real_cudaStreamSynchronize_ptsz);
}

WRAPPER(cudaEventSynchronize, rt_event event)
{
    int code = cudaEventQuery(event);

    if (code == RT_NOT_READY) {
        struct thread_state state = enter_gpuev();
        bool done =
            gpuev_has_driver() && gpuev_native_sync(event, GPUEV_CUDA, GPUEV_FOREVER) == GPUEV_OK;

        leave_gpuev(state);
        if (done)
            return RT_SUCCESS;
    } else if (code != RT_SUCCESS) {
        return code;
    }
    return __real_cudaEventSynchronize(event);
}

WRAPPER(cudaDeviceSynchronize, void)
{
    int capture;

    /* A device has no query. This gives the thread its context, and fails only if a sync would. */
    if (cudaStreamIsCapturing(GPUEV_STREAM_LEGACY, &capture) == RT_SUCCESS) {
        struct thread_state state = enter_gpuev();
        bool done = gpuev_has_driver() &&
                    gpuev_device_sync(GPUEV_DEVICE_CURRENT, GPUEV_CUDA, GPUEV_FOREVER) == GPUEV_OK;

        leave_gpuev(state);
        if (done)
            return RT_SUCCESS;
    }
    return __real_cudaDeviceSynchronize();
}
