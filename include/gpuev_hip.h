/* SPDX-License-Identifier: MIT */
/*
 * gpuev for AMD's HIP, in C11. Include this in place of gpuev.h. It needs no AMD header, and C++
 * has the same in gpuev.hpp. docs/platforms.md says what HIP support has been tested on.
 *
 * A hipStream_t or a hipEvent_t passes without a cast, and adds GPUEV_HIP to its call. A
 * cudaStream_t adds GPUEV_CUDA, so a call that mixes the vendors is refused. NULL and the
 * GPUEV_STREAM_ constants name no vendor.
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

/* The constants lose their type, which tells them from cudaStreamLegacy and cudaStreamPerThread. */
#undef GPUEV__STREAM
#define GPUEV__STREAM(number) ((void *)(intptr_t)(number))

struct gpuev__typed {
    struct CUstream_st *handle;
    unsigned vendor;
};

static inline struct gpuev__typed gpuev__from_hip(struct ihipStream_t *stream)
{
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
    if (!stream)
        stream = GPUEV_STREAM_PER_THREAD;
#endif
    return (struct gpuev__typed){(struct CUstream_st *)stream, GPUEV_HIP};
}

static inline struct gpuev__typed gpuev__from_untyped(struct CUstream_st *stream)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream)
        stream = GPUEV_STREAM_PER_THREAD;
#endif
    return (struct gpuev__typed){stream, 0};
}

static inline struct gpuev__typed gpuev__from_cuda(struct CUstream_st *stream)
{
    return (struct gpuev__typed){gpuev__from_untyped(stream).handle,
                                 stream == GPUEV_STREAM_HOST ? 0 : GPUEV_CUDA};
}

static inline gpuev_status gpuev__new_recorded(gpuev_event **out, struct gpuev__typed stream,
                                               unsigned flags)
{
    return (gpuev_event_new_recorded)(out, stream.handle, flags | stream.vendor);
}

static inline gpuev_status gpuev__record(gpuev_event *event, struct gpuev__typed stream)
{
    return gpuev_event_record_for(stream.vendor, event, stream.handle);
}

static inline gpuev_status gpuev__stream_wait(struct gpuev__typed stream, gpuev_event *event)
{
    return gpuev_stream_wait_for(stream.vendor, stream.handle, event);
}

static inline gpuev_status gpuev__wait_stream(struct gpuev__typed stream, struct gpuev__typed other)
{
    return gpuev_stream_wait_stream_for(stream.vendor | other.vendor, stream.handle, other.handle);
}

static inline gpuev_status gpuev__stream_sync(struct gpuev__typed stream, unsigned flags,
                                              int64_t timeout_ns)
{
    return (gpuev_stream_sync)(stream.handle, flags | stream.vendor, timeout_ns);
}

static inline gpuev_status gpuev__sync_begin(gpuev_event **out, struct gpuev__typed stream,
                                             unsigned flags, int64_t timeout_ns)
{
    return (gpuev_sync_begin)(out, stream.handle, flags | stream.vendor, timeout_ns);
}

static inline gpuev_status gpuev__pool_record(gpuev_pool *pool, struct gpuev__typed stream,
                                              gpuev_event **out)
{
    return gpuev_pool_record_for(stream.vendor, pool, stream.handle, out);
}

static inline gpuev_status gpuev__add_stream(gpuev_queue *queue, struct gpuev__typed stream,
                                             unsigned flags, void *user)
{
    return (gpuev_queue_add_stream)(queue, stream.handle, flags | stream.vendor, user);
}

/* The second does not evaluate its argument. Any other type of pointer still draws a warning. */
/* clang-format off */
#define GPUEV__TYPED(x)                                                                            \
    _Generic((x), struct ihipStream_t *: gpuev__from_hip, struct CUstream_st *: gpuev__from_cuda,  \
             default: gpuev__from_untyped)(x)
#define GPUEV__VENDOR(x) _Generic((x), struct ihipEvent_t *: GPUEV_HIP, default: 0u)
#define GPUEV__ANY_EVENT(x)                                                                        \
    _Generic((x), struct ihipEvent_t *: (struct CUevent_st *)(x), default: (x))
/* clang-format on */

#undef gpuev_event_new_recorded
#undef gpuev_event_record
#undef gpuev_stream_wait
#undef gpuev_stream_wait_stream
#undef gpuev_stream_sync
#undef gpuev_sync_begin
#undef gpuev_pool_record
#undef gpuev_queue_add_stream

#define gpuev_event_new_recorded(out, stream, flags)                                               \
    gpuev__new_recorded(out, GPUEV__TYPED(stream), flags)
#define gpuev_event_adopt(out, native, flags)                                                      \
    gpuev_event_adopt(out, GPUEV__ANY_EVENT(native), (flags) | GPUEV__VENDOR(native))
#define gpuev_event_borrow(out, native, flags)                                                     \
    gpuev_event_borrow(out, GPUEV__ANY_EVENT(native), (flags) | GPUEV__VENDOR(native))
#define gpuev_event_record(event, stream) gpuev__record(event, GPUEV__TYPED(stream))
#define gpuev_stream_wait(stream, event) gpuev__stream_wait(GPUEV__TYPED(stream), event)
#define gpuev_stream_wait_stream(stream, other)                                                    \
    gpuev__wait_stream(GPUEV__TYPED(stream), GPUEV__TYPED(other))
#define gpuev_stream_sync(stream, flags, timeout_ns)                                               \
    gpuev__stream_sync(GPUEV__TYPED(stream), flags, timeout_ns)
#define gpuev_native_sync(native, flags, timeout_ns)                                               \
    gpuev_native_sync(GPUEV__ANY_EVENT(native), (flags) | GPUEV__VENDOR(native), timeout_ns)
#define gpuev_sync_begin(out, stream, flags, timeout_ns)                                           \
    gpuev__sync_begin(out, GPUEV__TYPED(stream), flags, timeout_ns)
#define gpuev_pool_record(pool, stream, out) gpuev__pool_record(pool, GPUEV__TYPED(stream), out)
#define gpuev_queue_add_stream(queue, stream, flags, user)                                         \
    gpuev__add_stream(queue, GPUEV__TYPED(stream), flags, user)

#endif
