/* SPDX-License-Identifier: MIT */
/* The application's trace hook. */
#ifndef GPUEV_TRACE_H
#define GPUEV_TRACE_H

#include "common.h"

/* Names the hook that is set, with a number that no other has had; 0 for none. */
GPUEV__PRIVATE _Atomic uint64_t gpuev__hook_ticket;
GPUEV__PRIVATE void gpuev__call_hook(const gpuev_trace *notice);

static inline bool gpuev__tracing(void)
{
    return gpuev__load_relaxed(&gpuev__hook_ticket) != 0;
}

static inline void gpuev__trace(gpuev_trace_kind kind, gpuev_status status,
                                const gpuev_event *event, uint64_t id, gpuev__stream stream,
                                int device)
{
    if (gpuev__tracing())
        gpuev__call_hook(&(gpuev_trace){kind, status, event, id, stream, device});
}

#endif
