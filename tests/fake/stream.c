/* SPDX-License-Identifier: MIT */
/* Streams, and the calls that feed them or wait for them. */
#include "fake.h"

#include <stdlib.h>
#include <string.h>

enum { STREAMS = 1024, NON_BLOCKING = 1 };

struct CUstream_st fake_streams[STREAMS];
size_t fake_streams_used;

/* A handle is a place here. The next new stream takes a destroyed one's, even if that is busy. */
static struct CUstream_st *handles[STREAMS];

bool fake_is_dead(const struct CUstream_st *stream)
{
    return !stream->context->active || stream->context->id != stream->context_id;
}

/* A stream that is used again keeps its counts, to which old marks still point. */
static result new_stream(struct CUstream_st **out, struct CUctx_st *context, bool blocking)
{
    static unsigned long long last_id;
    struct CUstream_st *stream = fake_streams;

    TRY(fake_context_usable(context));
    while (stream < fake_streams + fake_streams_used && (!stream->destroyed || stream->first))
        stream++;
    if (stream == fake_streams + STREAMS)
        return 2;
    fake_streams_used += stream == fake_streams + fake_streams_used;
    stream->context = context;
    stream->context_id = context->id;
    stream->id = ++last_id;
    stream->blocking = blocking;
    stream->destroyed = false;
    *out = stream;
    return 0;
}

result fake_new_stream(gpuev__cu_stream *out, struct CUctx_st *context, bool blocking)
{
    struct CUstream_st **handle = handles;

    fake_stall(STALL_HANDLE, NULL);
    while (handle < handles + STREAMS - 1 && *handle)
        handle++;
    TRY(new_stream(handle, context, blocking));
    *out = (gpuev__cu_stream)handle;
    return 0;
}

static result own_stream(struct CUstream_st **slot, struct CUctx_st *context,
                         struct CUstream_st **out)
{
    if (!*slot || (*slot)->context_id != context->id)
        TRY(new_stream(slot, context, slot != &context->whole));
    *out = *slot;
    return 0;
}

result fake_stream(gpuev__cu_stream handle, struct CUstream_st **out)
{
    static _Thread_local struct CUstream_st *per_thread[CONTEXTS];
    struct CUstream_st **place = (struct CUstream_st **)handle;
    struct CUctx_st *context;

    if ((uintptr_t)handle > 2) {
        if (place < handles || place >= handles + STREAMS || !*place)
            fake_crash("not a stream, or a destroyed one");
        *out = *place;
        return fake_is_dead(*out) ? 709 : fake_context_usable((*out)->context);
    }
    TRY(fake_current(&context));
    if (handle != GPUEV_STREAM_PER_THREAD)
        return own_stream(&context->legacy, context, out);
    return context->family == context ? own_stream(&per_thread[context->index], context, out) : 400;
}

result fake_whole(struct CUctx_st *context, struct CUstream_st **out)
{
    TRY(fake_context_usable(context));
    return own_stream(&context->whole, context, out);
}

bool fake_capture_conflict(const struct CUstream_st *stream, bool invalidate)
{
    bool found = false;

    if (stream != stream->context->legacy && stream != stream->context->whole)
        return false;
    EACH_STREAM(other) {
        if (other->capture && fake_covers(stream, other)) {
            other->capture->invalid |= invalidate;
            found = true;
        }
    }
    return found;
}

void fake_leave_capture(const struct CUgraph_st *graph)
{
    EACH_STREAM(stream) {
        if (stream->capture == graph)
            stream->capture = NULL;
    }
}

static result create(gpuev__cu_stream *out, unsigned flags)
{
    struct CUctx_st *context;

    TRY(fake_current(&context));
    return fake_new_stream(out, context, flags != NON_BLOCKING);
}

static result destroy(gpuev__cu_stream handle)
{
    struct CUstream_st *stream;

    if ((uintptr_t)handle <= 2)
        return 400;
    TRY(fake_stream(handle, &stream));
    fake_stall(STALL_HANDLE, NULL);
    fake_keep_order(stream->context, stream);
    stream->destroyed = true;
    *(struct CUstream_st **)handle = NULL;
    return 0;
}

static result get_context(gpuev__cu_stream handle, gpuev__cu_context *out)
{
    TRY(fake_stream(handle, &handle));
    *out = handle->context;
    return 0;
}

static result refuse_in_capture(const struct CUstream_st *stream)
{
    if (!stream->capture)
        return 0;
    stream->capture->invalid = true;
    return 900;
}

static result get_flags(gpuev__cu_stream handle, unsigned *flags)
{
    TRY(fake_stream(handle, &handle));
    TRY(refuse_in_capture(handle));
    *flags = handle->blocking ? 0 : NON_BLOCKING;
    return 0;
}

static result get_both_contexts(gpuev__cu_stream handle, gpuev__cu_context *out,
                                struct CUgreenCtx_st **green)
{
    TRY(fake_stream(handle, &handle));
    *out = handle->context->family;
    *green = handle->context == *out ? NULL : (struct CUgreenCtx_st *)handle->context;
    return 0;
}

static result get_stream_id(gpuev__cu_stream handle, unsigned long long *id)
{
    TRY(fake_stream(handle, &handle));
    TRY(refuse_in_capture(handle));
    *id = handle->id;
    return 0;
}

/* Neither a query nor a sync of a stream is allowed in a capture, or harmless there. */
static result find_uncaptured(gpuev__cu_stream handle, struct CUstream_st **out)
{
    TRY(fake_stream(handle, out));
    if (fake_capture_conflict(*out, true))
        return 906;
    TRY(refuse_in_capture(*out));
    return fake_unsafe_call();
}

/* For the work that is there now. */
static result wait_for(const struct CUstream_st *stream)
{
    for (uint64_t submitted = fake_submitted; fake_is_busy(stream, submitted);
         fake_wait(UNTIL_IDLE, PAUSE_NS))
        TRY(fake_context_usable(stream->context));
    return fake_context_usable(stream->context);
}

static result synchronize(gpuev__cu_stream handle)
{
    TRY(find_uncaptured(handle, &handle));
    return wait_for(handle);
}

static result query(gpuev__cu_stream handle)
{
    TRY(find_uncaptured(handle, &handle));
    fake_stall(STALL_QUERY, handle);
    return fake_is_busy(handle, fake_submitted) ? 600 : 0;
}

static result current_whole(struct CUstream_st **out)
{
    struct CUctx_st *context;

    TRY(fake_current(&context));
    return fake_whole(context, out);
}

static result synchronize_context(void)
{
    struct CUstream_st *whole;

    TRY(current_whole(&whole));
    return fake_capture_conflict(whole, true) ? 900 : wait_for(whole);
}

static result hold_context(void)
{
    struct CUstream_st *whole;

    TRY(current_whole(&whole));
    fake_hold(whole, UNTIL_IDLE);
    return 0;
}

static result launch(gpuev__cu_stream handle, void **arguments)
{
    TRY(fake_stream(handle, &handle));
    fake_stall(STALL_SUBMIT, handle);
    if (fake_queue_is_full(handle))
        fake_hold(handle, UNTIL_ROOM);
    return fake_submit(handle, (struct op){.kind = KERNEL,
                                           .gate = *(uint32_t **)arguments[0],
                                           .last = *(uint32_t **)arguments[1],
                                           .number = *(uint32_t *)arguments[2],
                                           .duration_ns = *(int64_t *)arguments[3]});
}

static result copy(void *to, void *from, size_t size, gpuev__cu_stream handle)
{
    TRY(fake_stream(handle, &handle));
    fake_stall(STALL_SUBMIT, handle);
    return fake_submit(handle, (struct op){.kind = COPY, .to = to, .from = from, .size = size});
}

static result copy_to_pageable(void *to, void *from, size_t size, gpuev__cu_stream handle)
{
    TRY(copy(to, from, size, handle));
    TRY(fake_stream(handle, &handle));
    fake_hold(handle, UNTIL_IDLE);
    return 0;
}

/* With no thread to run it later, the function runs before the call returns. */
static result launch_host_function(gpuev__cu_stream handle, void (*function)(void *), void *data)
{
    TRY(fake_stream(handle, &handle));
    TRY(wait_for(handle));
    fake_call_host(function, data);
    return 0;
}

API(cuStreamCreate, (gpuev__cu_stream * out, unsigned flags), create(out, flags))
API(cuStreamDestroy_v2, (gpuev__cu_stream handle), destroy(handle))
API(cuStreamGetFlags, (gpuev__cu_stream handle, unsigned *flags), get_flags(handle, flags))
API(cuStreamGetCtx, (gpuev__cu_stream handle, gpuev__cu_context *out), get_context(handle, out))
API(cuStreamGetCtx_v2,
    (gpuev__cu_stream handle, gpuev__cu_context *out, struct CUgreenCtx_st **green),
    get_both_contexts(handle, out, green))
API(cuStreamGetId, (gpuev__cu_stream handle, unsigned long long *id), get_stream_id(handle, id))
API(cuStreamQuery, (gpuev__cu_stream handle), query(handle))
API(cuStreamSynchronize, (gpuev__cu_stream handle), synchronize(handle))
API(cuMemcpyAsync,
    (unsigned long long to, unsigned long long from, size_t size, gpuev__cu_stream handle),
    copy((void *)(uintptr_t)to, (void *)(uintptr_t)from, size, handle))
API(cuModuleLoadData, (struct CUmod_st * *out, const void *image), *out = (struct CUmod_st *)image,
    getenv("CUDA_DISABLE_PTX_JIT") ? 223 : hold_context())
API(cuMemFree_v2, (unsigned long long memory), memory ? hold_context() : 1)
API(cuMemFreeHost, (void *memory), memory ? hold_context() : 1)
API(cuCtxSynchronize, (void), synchronize_context())
API(cuMemcpyDtoHAsync_v2, (void *to, unsigned long long from, size_t size, gpuev__cu_stream handle),
    copy_to_pageable(to, (void *)(uintptr_t)from, size, handle))
API(cuModuleGetFunction, (struct CUfunc_st * *out, struct CUmod_st *module, const char *name),
    *out = (struct CUfunc_st *)module, strcmp(name, "work") ? 500 : 0)
API(cuLaunchKernel,
    (struct CUfunc_st * kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
     unsigned depth, unsigned shared, gpuev__cu_stream handle, void **arguments, void **extra),
    kernel &&x &&y &&z &&width &&height &&depth && !shared && !extra ? launch(handle, arguments)
                                                                     : 1)
API(cuLaunchHostFunc, (gpuev__cu_stream handle, void (*function)(void *), void *data),
    launch_host_function(handle, function, data))
