/* SPDX-License-Identifier: MIT */
#ifndef SEAMLESS_H
#define SEAMLESS_H

#include "gpuev.h"

/* One copy of the library. */
struct event_calls {
    gpuev_status (*make)(gpuev_event **out, int device, unsigned flags);
    gpuev_status (*record)(gpuev_event *event, struct CUstream_st *stream);
    gpuev_status (*query)(gpuev_event *event);
};

extern const struct event_calls seamless_calls;

#endif
