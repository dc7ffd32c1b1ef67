/* SPDX-License-Identifier: MIT */
/* Which context an event gets, and that the caller's is left alone. */
#include "../support/harness.h"

static struct stream shared_stream;

static void work_without_a_context(int index)
{
    gpuev_event *event = recorded(&shared_stream, GPUEV_TIMING), *other;
    int64_t ns;

    (void)index;
    OK(gpuev_event_new(&other, 0, GPUEV_TIMING));
    OK(gpuev_event_record(other, NULL));
    OK(gpuev_stream_wait(shared_stream.handle, other));
    OK(gpuev_stream_wait_stream(GPUEV_STREAM_HOST, shared_stream.handle));
    OK(gpuev_event_query(event));
    OK(gpuev_event_sync(other));
    OK(gpuev_event_elapsed(event, other, &ns));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_stream_wait_stream(shared_stream.handle, NULL));
    gpuev_event_free(other);
    OK(gpuev_event_new_recorded(&other, GPUEV_STREAM_PER_THREAD, 0));
    OK(gpuev_event_wait(other, AMPLE_NS));
    gpuev_event_free(other);
    gpuev_event_free(event);
    HOLDS(!current_context());
}

TEST(every_call_works_in_a_thread_that_never_touched_cuda)
{
    shared_stream = start();
    in_threads(1, work_without_a_context);
}

TEST(callers_own_context_is_used_and_no_other_is_created)
{
    gpuev__cu_context own, popped;
    gpuev_event *event;

    CU(cuInit(0));
    CU(cuCtxCreate_v2(&own, 0, 0));

    struct stream stream = stream_new();
    event = new_event(0);
    OK(gpuev_event_record(event, stream.handle));
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
    HOLDS(!primary_is_active(0));

    OK(gpuev_event_new(&event, 0, 0));
    GIVES(gpuev_event_record(event, NULL), GPUEV_ERR_CONTEXT);
    gpuev_event_free(event);
    CU(cuCtxPopCurrent_v2(&popped));
    HOLDS(popped == own && !current_context());
}

TEST(green_context_is_an_ordinary_one)
{
    static _Alignas(64) char resource[4096];
    struct CUdevResourceDesc_st *desc;
    struct CUgreenCtx_st *green;
    gpuev__cu_stream handle;
    gpuev__cu_context primary = gpu_start(0), context, popped;

    CU(cuDeviceGetDevResource(0, (struct CUdevResource_st *)resource, 1));
    CU(cuDevResourceGenerateDesc(&desc, (struct CUdevResource_st *)resource, 1));
    CU(cuGreenCtxCreate(&green, desc, 0, 1));
    CU(cuGreenCtxStreamCreate(&handle, green, 1, 0));
    CU(cuStreamGetCtx(handle, &context));
    CU(cuCtxPushCurrent_v2(context));

    struct stream stream = stream_wrap(handle);
    gpuev_event *own = held(&stream, GPUEV_TIMING), *ordinary;
    int64_t ns = -1;
    OK(gpuev_event_new(&ordinary, 0, GPUEV_TIMING));
    OK(gpuev_event_record(ordinary, handle));
    GIVES(gpuev_event_query(own), GPUEV_PENDING);
    GIVES(gpuev_event_query(ordinary), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_sync(own));
    OK(gpuev_event_wait(ordinary, AMPLE_NS));
    OK(gpuev_event_elapsed(own, ordinary, &ns));
    HOLDS(ns >= 0);
    gpuev_event_free(own);
    gpuev_event_free(ordinary);
    CU(cuCtxPopCurrent_v2(&popped));
    HOLDS(popped == context && current_context() == primary);
}

TEST(passive_event_needs_an_existing_context)
{
    gpuev_event *event;
    gpuev__cu_context context;

    CU(cuInit(0));
    GIVES(gpuev_event_new(&event, 0, GPUEV_PASSIVE), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_event_new_recorded(&event, NULL, GPUEV_PASSIVE), GPUEV_ERR_CONTEXT);
    OK(gpuev_stream_wait_stream(NULL, NULL));
    HOLDS(!primary_is_active(0));
    CU(cuDevicePrimaryCtxRetain(&context, 0));
    gpuev_event_free(new_event(GPUEV_PASSIVE));
}

FAKE_TEST(event_for_a_device_records_there_whichever_is_current)
{
    gpu_start(1);

    struct stream second = stream_new(), first = start();
    gpuev__cu_context current = current_context();
    gpuev_event *event;

    OK(gpuev_event_new(&event, 1, 0));
    OK(gpuev_event_record(event, second.handle));
    GIVES(gpuev_event_record(event, first.handle), GPUEV_ERR_CONTEXT);
    gpuev_event_free(event);
    gpuev_event_free(recorded(&second, 0));
    HOLDS(current_context() == current && fake->context_depth() == 1);
}

FAKE_TEST(primary_context_is_retained_once)
{
    for (int i = 0; i < 5; i++)
        gpuev_event_free(new_event(0));
    EQUAL(fake->calls(CALL_cuDevicePrimaryCtxRetain), 1);
}
