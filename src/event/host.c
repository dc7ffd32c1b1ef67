/* SPDX-License-Identifier: MIT */
/*
 * Recording the null event and host events. Neither has a backend. A host event's word says "done"
 * or "failed" at all times, so no query or wait needs one.
 */
#include "event.h"

GPUEV__OUT_OF_LINE static gpuev_status check_no_gpu_work(unsigned flags, gpuev__stream stream)
{
    if (!gpuev__may_hold_work(flags, stream))
        return GPUEV_OK;
    return GPUEV__FAIL(
        GPUEV_ERR_NULL_EVENT,
        "a null or host event cannot stand for a stream that may hold GPU work: "
        "record host work on the host stream (GPUEV_STREAM_HOST in C), or see the driver's "
        "description (gpuev_describe() in C) for why the event is not a GPU's");
}

/* It takes effect in one step, so a child that is forked meanwhile can go on using the event. */
gpuev_status gpuev__record_on_host(gpuev_event *event, gpuev__stream stream, unsigned flags,
                                   gpuev_status status)
{
    if (status == GPUEV_OK)
        status = check_no_gpu_work(flags, stream);
    if (!event)
        return status;
    if (status == GPUEV_OK)
        gpuev__store_relaxed(&event->recorded_ns, gpuev__now_ns());
    else
        gpuev__store_relaxed(&event->failure, (uint32_t)-status);

    uint64_t id = gpuev__replace_record(event, status == GPUEV_OK ? GPUEV__DONE : GPUEV__FAILED);
    gpuev__trace(GPUEV_TRACE_RECORD, status, event, id, stream, -1);
    return status;
}
