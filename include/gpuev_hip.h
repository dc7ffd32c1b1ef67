/* SPDX-License-Identifier: MIT */
/*
 * gpuev for AMD's HIP, in C11. Include this in place of gpuev.h: a hipStream_t or a hipEvent_t then
 * passes without a cast, and adds GPUEV_HIP to its call. Other arguments, NULL among them, mean
 * what they did. It needs no AMD header. C++ has the same in gpuev.hpp.
 *
 * HIP support has been tested on AMD's runtime with a simulated device, never on AMD hardware.
 */
#ifndef GPUEV_HIP_H
#define GPUEV_HIP_H

#ifdef __cplusplus
#error "gpuev_hip.h is for C: in C++, include gpuev.hpp"
#endif

#include "gpuev.h"

/* The tags behind hipStream_t and hipEvent_t. */
struct ihipStream_t;
struct ihipEvent_t;

/* As gpuev_event_native() and gpuev_event_detach(), for an event that has GPUEV_HIP. */
#define gpuev_hip_native(event) ((struct ihipEvent_t *)gpuev_event_native(event))
#define gpuev_hip_detach(event) ((struct ihipEvent_t *)gpuev_event_detach(event))

static inline struct CUstream_st *gpuev__from_hip(struct ihipStream_t *stream)
{
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
    if (!stream)
        return GPUEV_STREAM_PER_THREAD;
#endif
    return (struct CUstream_st *)stream;
}

static inline struct CUstream_st *gpuev__from_cuda(struct CUstream_st *stream)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream)
        return GPUEV_STREAM_PER_THREAD;
#endif
    return stream;
}

/* Only the last two evaluate their argument. Any other type of pointer still draws a warning. */
#define GPUEV__VENDOR(x)                                                                           \
    _Generic((x), struct ihipStream_t * : GPUEV_HIP, struct ihipEvent_t * : GPUEV_HIP, default : 0u)
#define GPUEV__ANY_STREAM(x)                                                                       \
    _Generic((x), struct ihipStream_t * : gpuev__from_hip, default : gpuev__from_cuda)(x)
#define GPUEV__ANY_EVENT(x)                                                                        \
    _Generic((x), struct ihipEvent_t * : (struct CUevent_st *)(x), default : (x))

#undef gpuev_event_new_recorded
#undef gpuev_event_record
#undef gpuev_stream_wait
#undef gpuev_stream_wait_stream
#undef gpuev_stream_sync
#undef gpuev_pool_record
#undef gpuev_queue_add_stream

#define gpuev_event_new_recorded(out, stream, flags)                                               \
    gpuev_event_new_recorded(out, GPUEV__ANY_STREAM(stream), (flags) | GPUEV__VENDOR(stream))
#define gpuev_event_adopt(out, native, flags)                                                      \
    gpuev_event_adopt(out, GPUEV__ANY_EVENT(native), (flags) | GPUEV__VENDOR(native))
#define gpuev_event_borrow(out, native, flags)                                                     \
    gpuev_event_borrow(out, GPUEV__ANY_EVENT(native), (flags) | GPUEV__VENDOR(native))
#define gpuev_event_record(event, stream)                                                          \
    gpuev_event_record_for(GPUEV__VENDOR(stream), event, GPUEV__ANY_STREAM(stream))
#define gpuev_stream_wait(stream, event) gpuev_stream_wait(GPUEV__ANY_STREAM(stream), event)
#define gpuev_stream_wait_stream(stream, other)                                                    \
    gpuev_stream_wait_stream_for(GPUEV__VENDOR(stream) | GPUEV__VENDOR(other),                     \
                                 GPUEV__ANY_STREAM(stream), GPUEV__ANY_STREAM(other))
#define gpuev_stream_sync(stream, flags, timeout_ns)                                               \
    gpuev_stream_sync(GPUEV__ANY_STREAM(stream), (flags) | GPUEV__VENDOR(stream), timeout_ns)
#define gpuev_pool_record(pool, stream, out)                                                       \
    gpuev_pool_record_for(GPUEV__VENDOR(stream), pool, GPUEV__ANY_STREAM(stream), out)
#define gpuev_queue_add_stream(queue, stream, flags, user)                                         \
    gpuev_queue_add_stream(queue, GPUEV__ANY_STREAM(stream), (flags) | GPUEV__VENDOR(stream), user)

#endif
