/* SPDX-License-Identifier: MIT */
/* Reading an event's word. */
#include "event.h"

#define FAILED_EVENT(status) [-(status)] = {.word = GPUEV__FAILED, .failure = -(status)},
static gpuev_event failed_events[] = {GPUEV__ERRORS(FAILED_EVENT)};

gpuev_event *gpuev__failed_event(gpuev_status status)
{
    return &failed_events[-status];
}

uint64_t gpuev__word_between_records(const gpuev_event *event)
{
    uint64_t word = gpuev__word(event);

    /* In a forked child, the thread that was recording does not exist. */
    for (unsigned tries = 0; (word & GPUEV__RECORDING) && !gpuev__is_inherited(event); tries++) {
        gpuev__back_off(tries);
        word = gpuev__word(event);
    }
    return word;
}

gpuev__outcome gpuev__word_error(const gpuev_event *event, uint64_t word)
{
    /* Asking the driver about such an event would invalidate the capture. */
    if (word & GPUEV__CAPTURED)
        return GPUEV__REFUSAL(
            GPUEV_ERR_CAPTURED,
            "the event was last recorded inside a graph capture, where no work "
            "runs: record it again outside, or make it an external event (GPUEV_EXTERNAL in C)");
    if (!(word & GPUEV__FAILED))
        return gpuev__just(GPUEV_OK);

    uint64_t failure = gpuev__load_relaxed(&event->failure);
    gpuev_status status = (gpuev_status)(0 - (int)(failure & 0xffu));
    int code = (int)(uint32_t)(failure >> 32);
    return GPUEV__FAILURE(status, code,
                          event->native.handle || gpuev__is_host(event)
                              ? "the event's last record failed with %s: record it again"
                          : event->backend
                              ? "the sync that this event stands for failed with %s: begin another"
                              : "making this event failed with %s: make another",
                          gpuev_status_name(status));
}

uint64_t gpuev_event_record_id(const gpuev_event *event)
{
    return event ? gpuev__id(gpuev__word(event)) : 0;
}
