/* SPDX-License-Identifier: MIT */
/* Streams, and the one kernel that they can run: "work", from tests/support/gpu.c. */
#include "fake.h"

#include <string.h>
#include <time.h>

enum { STREAMS = 1024, OP_CHUNK = 4096, MOST_KERNELS = 4096 };

static struct CUstream_st streams[STREAMS];
static size_t streams_used;
static struct op *free_ops;

static int64_t clock_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool fake_reached(struct mark mark)
{
    return !mark.counter || *mark.counter >= mark.value;
}

static bool is_dead(const struct CUstream_st *stream)
{
    return !stream->context->active || stream->context->id != stream->context_id;
}

result fake_new_stream(gpuev__cu_stream *out, struct CUctx_st *context, bool blocking)
{
    TRY(fake_context_usable(context));
    if (streams_used == STREAMS)
        return 2;
    *out = &streams[streams_used++];
    **out =
        (struct CUstream_st){.context = context, .context_id = context->id, .blocking = blocking};
    return 0;
}

result fake_stream(gpuev__cu_stream handle, struct CUstream_st **out)
{
    static _Thread_local struct CUstream_st *per_thread;
    struct CUctx_st *context;

    if ((uintptr_t)handle > 2) {
        if (handle < streams || handle >= streams + streams_used)
            fake_crash("not a stream");
        *out = handle;
        return is_dead(handle) ? 709 : fake_context_usable(handle->context);
    }
    TRY(fake_current(&context));
    if (handle == GPUEV_STREAM_PER_THREAD && context->family != context)
        return 400;

    struct CUstream_st **slot = handle == GPUEV_STREAM_PER_THREAD ? &per_thread : &context->legacy;
    if (!*slot || (*slot)->context_id != context->id)
        TRY(fake_new_stream(slot, context, true));
    *out = *slot;
    return 0;
}

/* The legacy stream would wait for every blocking stream, which one in a capture cannot allow. */
bool fake_legacy_conflict(const struct CUstream_st *stream, bool invalidate)
{
    for (size_t i = 0; stream == stream->context->legacy && i < streams_used; i++) {
        if (streams[i].capture && streams[i].blocking && streams[i].context == stream->context) {
            streams[i].capture->invalid |= invalidate;
            return true;
        }
    }
    return false;
}

/* Whether the work of `other` counts as the stream's own. */
static bool covers(const struct CUstream_st *stream, const struct CUstream_st *other)
{
    return other == stream || (stream == stream->context->legacy && other->blocking &&
                               other->context == stream->context && !is_dead(other));
}

void fake_order_blocking_streams(struct CUstream_st *stream)
{
    for (struct CUstream_st *other = streams; other < streams + streams_used; other++)
        if (other != stream && covers(stream, other) && other->finished < other->queued)
            fake_submit(stream,
                        (struct op){.kind = WAIT, .mark = {&other->finished, other->queued}});
}

void fake_leave_capture(const struct CUgraph_st *graph)
{
    for (size_t i = 0; i < streams_used; i++)
        if (streams[i].capture == graph)
            streams[i].capture = NULL;
}

result fake_submit(struct CUstream_st *stream, struct op op)
{
    if (stream->capture) {
        if (stream->capture->invalid)
            return 901;
        if (op.event)
            op.event->in_graph = true;
        stream->capture->ops[stream->capture->count++] = op;
        return 0;
    }
    if (!free_ops) {
        free_ops = fake_map(OP_CHUNK * sizeof *free_ops);
        for (size_t i = 1; i < OP_CHUNK; i++)
            free_ops[i - 1].next = &free_ops[i];
    }

    struct op *queued = free_ops;
    free_ops = queued->next;
    *queued = op;
    queued->next = NULL;
    queued->queued_ns = clock_ns();
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->queued++;
    stream->kernels += op.kind == KERNEL;
    return 0;
}

static bool run_kernel(struct CUstream_st *stream, struct op *op)
{
    if (op->gate) {
        if (__atomic_load_n(op->gate, __ATOMIC_SEQ_CST) < op->number)
            return false;
        op->gate = NULL;
        stream->clock_ns = clock_ns();
    }
    if (op->duration_ns > 0 && clock_ns() < stream->clock_ns + op->duration_ns)
        return false;
    if (!op->last) {
        stream->context->family->fault = 700;
        return false;
    }
    stream->clock_ns += op->duration_ns;
    __atomic_store_n(op->last, op->number, __ATOMIC_SEQ_CST);
    return true;
}

/* True if the operation is over. */
static bool run_op(struct CUstream_st *stream, struct op *op)
{
    if (stream->clock_ns < op->queued_ns)
        stream->clock_ns = op->queued_ns;
    switch (op->kind) {
    case KERNEL:
        return run_kernel(stream, op);
    case COPY:
        memcpy(op->to, op->from, op->size);
        return true;
    case RECORD:
        if (op->event->mark.counter == &stream->finished &&
            op->event->mark.value == stream->finished + 1)
            op->event->time_ns = stream->clock_ns;
        if (!fake_reached(op->mark))
            *op->mark.counter = op->mark.value;
        return true;
    default:
        return fake_reached(op->mark);
    }
}

void fake_advance(void)
{
    for (bool moved = true; moved;) {
        moved = false;
        for (struct CUstream_st *stream = streams; stream < streams + streams_used; stream++) {
            while (stream->first && !is_dead(stream) && !stream->context->family->fault &&
                   run_op(stream, stream->first)) {
                struct op *op = stream->first;

                stream->first = op->next;
                stream->finished++;
                stream->kernels -= op->kind == KERNEL;
                op->next = free_ops;
                free_ops = op;
                moved = true;
            }
        }
    }
}

static result create(gpuev__cu_stream *out, unsigned flags)
{
    struct CUctx_st *context;

    TRY(fake_current(&context));
    return fake_new_stream(out, context, flags == 0);
}

static result get_context(gpuev__cu_stream handle, gpuev__cu_context *out)
{
    TRY(fake_stream(handle, &handle));
    *out = handle->context;
    return 0;
}

/* Neither a query nor a sync of a stream is allowed in a capture, or harmless there. */
static result find_uncaptured(gpuev__cu_stream handle, struct CUstream_st **out)
{
    TRY(fake_stream(handle, out));
    if (fake_legacy_conflict(*out, true))
        return 906;
    if (!(*out)->capture)
        return fake_unsafe_call();
    (*out)->capture->invalid = true;
    return 900;
}

static result synchronize(gpuev__cu_stream handle)
{
    TRY(fake_stream(handle, &handle));
    for (struct CUstream_st *stream = streams; stream < streams + streams_used; stream++)
        for (uint64_t queued = stream->queued; covers(handle, stream) && stream->finished < queued;
             fake_pause())
            TRY(fake_context_usable(handle->context));
    return 0;
}

static result query(gpuev__cu_stream handle)
{
    TRY(find_uncaptured(handle, &handle));
    while (handle->waiters > 0 && handle->kernels > MOST_KERNELS)
        fake_pause();
    for (struct CUstream_st *stream = streams; stream < streams + streams_used; stream++)
        if (covers(handle, stream) && stream->finished < stream->queued)
            return 600;
    return 0;
}

/* Threads that wait in the driver and make others stall: in all, and those that stall records. */
static int stallers, total_stallers;

void fake_stall(const struct CUstream_st *record_on)
{
    while (record_on ? total_stallers > 0 || record_on->waiters > 0 : stallers > 0)
        fake_pause();
}

static void wait_for_kernels(struct CUstream_st *stream, int down_to, bool stalling)
{
    stallers += stalling;
    stream->waiters += stalling;
    while (stream->kernels > down_to && !is_dead(stream) && !stream->context->family->fault)
        fake_pause();
    stream->waiters -= stalling;
    stallers -= stalling;
}

static result wait_for_context(bool stalling)
{
    struct CUctx_st *context;

    TRY(fake_current(&context));
    total_stallers += stalling;
    for (size_t i = 0; i < streams_used; i++)
        if (streams[i].context == context)
            wait_for_kernels(&streams[i], 0, stalling);
    total_stallers -= stalling;
    return 0;
}

static result copy_to_pageable(void *to, void *from, size_t size, gpuev__cu_stream handle)
{
    TRY(fake_stream(handle, &handle));
    wait_for_kernels(handle, 0, true);
    memcpy(to, from, size);
    return 0;
}

static result launch(gpuev__cu_stream handle, void **arguments)
{
    TRY(fake_stream(handle, &handle));
    wait_for_kernels(handle, MOST_KERNELS, true);
    return fake_submit(handle, (struct op){.kind = KERNEL,
                                           .gate = *(uint32_t **)arguments[0],
                                           .last = *(uint32_t **)arguments[1],
                                           .number = *(uint32_t *)arguments[2],
                                           .duration_ns = *(int64_t *)arguments[3]});
}

static result copy(void *to, void *from, size_t size, gpuev__cu_stream handle)
{
    TRY(fake_stream(handle, &handle));
    return fake_submit(handle, (struct op){.kind = COPY, .to = to, .from = from, .size = size});
}

API(cuStreamCreate, (gpuev__cu_stream * out, unsigned flags), create(out, flags))
API(cuStreamGetCtx, (gpuev__cu_stream handle, gpuev__cu_context *out), get_context(handle, out))
API(cuStreamQuery, (gpuev__cu_stream handle), query(handle))
API(cuStreamSynchronize, (gpuev__cu_stream handle),
    find_uncaptured(handle, &(gpuev__cu_stream){NULL}) == 900 ? 900 : synchronize(handle))
API(cuMemcpyAsync,
    (unsigned long long to, unsigned long long from, size_t size, gpuev__cu_stream handle),
    copy((void *)(uintptr_t)to, (void *)(uintptr_t)from, size, handle))
API(cuModuleLoadData, (struct CUmod_st * *out, const void *image), *out = (struct CUmod_st *)image,
    wait_for_context(true))
API(cuMemFree_v2, (unsigned long long memory), memory ? wait_for_context(true) : 1)
API(cuMemFreeHost, (void *memory), memory ? wait_for_context(true) : 1)
API(cuCtxSynchronize, (void), wait_for_context(false))
API(cuMemcpyDtoHAsync_v2, (void *to, unsigned long long from, size_t size, gpuev__cu_stream handle),
    copy_to_pageable(to, (void *)(uintptr_t)from, size, handle))
API(cuModuleGetFunction, (struct CUfunc_st * *out, struct CUmod_st *module, const char *name),
    *out = (struct CUfunc_st *)module, strcmp(name, "work") ? 500 : 0)
API(cuLaunchKernel,
    (struct CUfunc_st * kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
     unsigned depth, unsigned shared, gpuev__cu_stream handle, void **arguments, void **extra),
    kernel &&x &&y &&z &&width &&height &&depth && !shared && !extra ? launch(handle, arguments)
                                                                     : 1)
/* With no thread to run it later, the function runs before the call returns. */
API(cuLaunchHostFunc, (gpuev__cu_stream handle, void (*function)(void *), void *data),
    synchronize(handle) ? 700 : (fake_call_host(function, data), 0))
