/* SPDX-License-Identifier: MIT */
/* Blocking in the driver. */
#include "../event/event.h"

GPUEV__OUT_OF_LINE static gpuev_status sync_real(gpuev_event *event)
{
    gpuev_status status = gpuev__check_made(event);

    if (status != GPUEV_OK)
        return status;

    uint64_t word = gpuev__settled_word(event);
    gpuev__trace(GPUEV_TRACE_WAIT_BEGIN, GPUEV_OK, event, gpuev__id(word), NULL);
    status = gpuev__answer(event, word, true).status;
    gpuev__trace(GPUEV_TRACE_WAIT_END, status, event, gpuev__id(word), NULL);
    return status;
}

gpuev_status gpuev_event_sync(gpuev_event *event)
{
    return event ? sync_real(event) : GPUEV_OK;
}
