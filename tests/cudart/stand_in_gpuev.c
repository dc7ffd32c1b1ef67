/* SPDX-License-Identifier: MIT */
/* Each call spoils errno, and notes it if it could be cancelled, start a thread or the driver. */
#include "stand_in.h"

#include <errno.h>
#include <gpuev.h>
#include <pthread.h>

static void enter(bool proper)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    if (state != PTHREAD_CANCEL_DISABLE)
        note("CANCELLABLE");
    pthread_setcancelstate(state, &state);
    if (!proper)
        note("IMPROPER");
    errno = EINTR;
}

static gpuev_status wait_for(const char *what, intptr_t handle, unsigned flags, int64_t timeout_ns)
{
    enter(flags == GPUEV_CUDA && timeout_ns < 0);
    note("gpuev-%s(%d)", what, (int)handle);
    return world.wait_fails ? GPUEV_ERR_DRIVER : GPUEV_OK;
}

bool gpuev_available(unsigned flags)
{
    enter(flags & GPUEV_PASSIVE);
    if (calls[0] == '\0')
        note("BEFORE-THE-RUNTIME");
    return !world.no_driver;
}

gpuev_status gpuev_stream_sync(rt_stream stream, unsigned flags, int64_t timeout_ns)
{
    return wait_for("stream", (intptr_t)stream, flags, timeout_ns);
}

gpuev_status gpuev_native_sync(rt_event native, unsigned flags, int64_t timeout_ns)
{
    return wait_for("native", (intptr_t)native, flags, timeout_ns);
}

gpuev_status gpuev_device_sync(int device, unsigned flags, int64_t timeout_ns)
{
    return wait_for("device", device, flags, timeout_ns);
}

gpuev_status gpuev_sync_begin(gpuev_event **out, rt_stream stream, unsigned flags,
                              int64_t timeout_ns)
{
    enter(flags == GPUEV_CUDA && timeout_ns < 0);
    *out = (gpuev_event *)stream;
    return world.record_fails ? GPUEV_ERR_NO_MEMORY : GPUEV_OK;
}

gpuev_status gpuev_event_wait(gpuev_event *event, int64_t timeout_ns)
{
    return wait_for("record", (intptr_t)event, GPUEV_CUDA, timeout_ns);
}

void gpuev_event_free(gpuev_event *event)
{
    enter(event != NULL);
    note("free");
}
