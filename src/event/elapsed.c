/* SPDX-License-Identifier: MIT */
/* The time between two records. */
#include "event.h"

static gpuev_status check_timed(const gpuev_event *event)
{
    uint64_t word = gpuev__word(event);
    gpuev_status status = gpuev__word_error(event, word).status;

    if (status != GPUEV_OK)
        return status;
    if (!(event->native.flags & GPUEV_TIMING))
        return GPUEV__FAIL(
            GPUEV_ERR_NOT_TIMED,
            "the event keeps no timestamp: make both events with timing (GPUEV_TIMING in C)");
    if (gpuev__id(word) == 0 && !gpuev__load_relaxed(&event->native.shared))
        return GPUEV__FAIL(GPUEV_ERR_NOT_RECORDED,
                           "the event was never recorded: record both events first");
    return GPUEV_OK;
}

gpuev_status gpuev_event_elapsed(gpuev_event *start, gpuev_event *end, int64_t *ns)
{
    if (!ns)
        return GPUEV__NULL_ARGUMENT(__func__, "ns");

    gpuev_status status = gpuev__check_made(start);
    if (status == GPUEV_OK)
        status = gpuev__check_made(end);
    if (status != GPUEV_OK)
        return status;
    if (!start || !end)
        return GPUEV__FAIL(GPUEV_ERR_NULL_EVENT,
                           "a null event has no timestamp: make both events with the host's clock "
                           "as a fallback (GPUEV_HOST_CLOCK in C)");
    status = check_timed(start);
    if (status == GPUEV_OK)
        status = check_timed(end);
    if (status != GPUEV_OK)
        return status;

    if (gpuev__is_host(start) != gpuev__is_host(end))
        return GPUEV__FAIL(GPUEV_ERR_CONTEXT, "a host event and a GPU event share no clock: make "
                                              "both events for the same device or stream");
    if (gpuev__is_host(start)) {
        *ns = gpuev__load_relaxed(&end->recorded_ns) - gpuev__load_relaxed(&start->recorded_ns);
        return GPUEV_OK;
    }
    if (start->backend != end->backend)
        return GPUEV__FAIL(GPUEV_ERR_CONTEXT,
                           "the events are of different vendors, which share no clock");
    /* A record under way can stall, and until it is made the driver has the earlier one's time. */
    if (((gpuev__word(start) | gpuev__word(end)) & GPUEV__RECORDING) && !gpuev__is_inherited(start))
        return GPUEV_PENDING;

    float ms = 0;
    status = start->backend->elapsed(&start->native, &end->native, &ms).status;
    if (status == GPUEV_OK)
        *ns = (int64_t)((double)ms * 1e6 + (ms < 0 ? -0.5 : 0.5));
    /* If we made both records ourselves, only their contexts are left to be wrong. */
    if (status == GPUEV_ERR_NOT_RECORDED && gpuev_event_record_id(start) != 0 &&
        gpuev_event_record_id(end) != 0)
        return GPUEV_ERR_CONTEXT;
    return status;
}
