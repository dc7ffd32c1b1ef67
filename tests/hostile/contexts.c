/* SPDX-License-Identifier: MIT */
/* Contexts that come and go, and handles whose context is unknown. */
#include "../support/harness.h"

static void leave_context(void)
{
    gpuev__cu_context popped;

    CU(cuCtxPopCurrent_v2(&popped));
}

/* On the fake, where they are cheap, there are more than fit in gpuev's table of 256. */
TEST(no_live_context_is_forgotten_for_newer_ones)
{
    gpuev__cu_context first, brief;

    CU(cuInit(0));
    CU(cuCtxCreate_v2(&first, 0, 0));
    gpuev_event_free(new_event(0));

    struct stream stream = stream_wrap(NULL);
    leave_context();
    for (int i = 0; i < (fake ? 300 : 3); i++) {
        CU(cuCtxCreate_v2(&brief, 0, 0));
        gpuev_event_free(new_event(0));
        CU(cuCtxDestroy_v2(brief));
    }
    CU(cuCtxSetCurrent(NULL));
    gpuev_event_free(new_event(0));
    CU(cuCtxPushCurrent_v2(first));
    stream_hold(&stream);
    leave_context();
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, 0), GPUEV_ERR_CONTEXT);
    stream_release(&stream);
    CU(cuCtxDestroy_v2(first));
    OK(gpuev_stream_sync(NULL, 0, 0));
}

/* The one that did not fit in the table is the only one left, and it has work. */
FAKE_TEST(context_beyond_the_table_still_puts_a_default_stream_in_doubt)
{
    gpuev__cu_context contexts[257];

    CU(cuInit(0));
    for (int i = 0; i < COUNT(contexts); i++) {
        CU(cuCtxCreate_v2(&contexts[i], 0, 0));
        gpuev_event_free(new_event(0));
        leave_context();
    }
    for (int i = 0; i < COUNT(contexts) - 1; i++)
        CU(cuCtxDestroy_v2(contexts[i]));
    CU(cuCtxPushCurrent_v2(contexts[COUNT(contexts) - 1]));

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    leave_context();
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_CONTEXT);
}

/* Adopted or borrowed; wrapped in its context or in none; primary or created. */
TEST_CASES(ON_BOTH, wrapped_handle_is_lost_with_its_context, 8)
{
    struct stream stream = start();
    gpuev__cu_context created = NULL;
    gpuev__cu_event native;
    gpuev_event *event;

    if (variant & 4) {
        CU(cuCtxCreate_v2(&created, 0, 0));
        gpuev_event_free(new_event(0));
        stream = stream_new();
    }
    CU(cuEventCreate(&native, 0));
    stream_run(&stream, 5 * MS); /* so that the wait leaves a private stream in the context */
    CU(cuEventRecord(native, stream.handle));
    if (variant & 2)
        leave_context();
    OK((variant & 1 ? gpuev_event_adopt : gpuev_event_borrow)(&event, native, 0));
    OK(gpuev_event_wait(event, AMPLE_NS));
    if (created)
        CU(cuCtxDestroy_v2(created));
    else
        CU(cuDevicePrimaryCtxReset_v2(0));
    for (int again = 0; again < 2; again++) {
        GIVES(gpuev_event_query(event), GPUEV_ERR_LOST);
        GIVES(gpuev_event_sync(event), GPUEV_ERR_LOST);
        stream = start();
        GIVES(gpuev_stream_wait(stream.handle, event), GPUEV_ERR_LOST);
    }
    GIVES(gpuev_event_record(event, stream.handle), GPUEV_ERR_LOST);
    gpuev_event_free(event);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
}

TEST(default_stream_waits_in_a_thread_with_no_context_if_there_is_only_one)
{
    struct stream other = start(), stream = stream_wrap(NULL);
    gpuev_event *event = held(&other, 0);
    gpuev__cu_context primary = current_context(), created;

    CU(cuCtxSetCurrent(NULL));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_stream_wait_stream(other.handle, NULL));
    HOLDS(!current_context());
    CU(cuCtxSetCurrent(primary));
    EQUAL(cu.cuStreamQuery(NULL), GPUEV__CU_PENDING);
    stream_finish(&other);
    stream_finish(&stream);

    CU(cuCtxCreate_v2(&created, 0, 0));
    gpuev_event_free(new_event(0));
    leave_context();
    CU(cuCtxSetCurrent(NULL));
    GIVES(gpuev_stream_wait(NULL, event), GPUEV_ERR_CONTEXT);
    gpuev_event_free(event);
}

TEST(default_stream_that_is_idle_or_in_doubt_gets_no_context)
{
    gpuev__cu_context created;
    gpuev_event *event;

    CU(cuInit(0));
    OK(gpuev_stream_wait_stream(GPUEV_STREAM_HOST, NULL));
    OK(gpuev_stream_wait_stream(GPUEV_STREAM_PER_THREAD, NULL));
    CU(cuCtxCreate_v2(&created, 0, 0));
    gpuev_event_free(new_event(0));
    leave_context();
    GIVES(gpuev_event_new_recorded(&event, NULL, 0), GPUEV_ERR_CONTEXT);
    gpuev_event_free(event);
    HOLDS(!primary_is_active(0));
}

TEST(named_device_can_prefer_the_threads_context)
{
    const unsigned flags = GPUEV_ON_DEVICE(0) | GPUEV_PREFER_CURRENT;
    gpuev__cu_context created;
    gpuev_event *event;

    start();
    CU(cuCtxCreate_v2(&created, 0, 0));

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    OK(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(0), 0));
    GIVES(gpuev_stream_sync(NULL, flags, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(NULL, flags, MS), GPUEV_PENDING);
    OK(gpuev_event_new_recorded(&event, NULL, flags));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    leave_context();
    OK(gpuev_stream_sync(NULL, flags, 0));
    stream_release(&stream);
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_event_free(event);
}

/* The driver's tools report each call that fails. */
FAKE_TEST(wait_for_a_borrowed_event_asks_nothing_that_must_fail)
{
    struct stream stream = start();
    gpuev__cu_event native;
    gpuev_event *event;

    CU(cuEventCreate(&native, GPUEV__CU_EVENT_UNTIMED));
    CU(cuEventRecord(native, stream.handle));
    OK(gpuev_event_borrow(&event, native, 0));
    OK(gpuev_event_wait(event, AMPLE_NS));
    OK(gpuev_event_sync(event));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_native_sync(native, 0, GPUEV_FOREVER));
    EQUAL(fake->calls(CALL_cuEventElapsedTime) + fake->calls(CALL_cuEventElapsedTime_v2), 0);
    gpuev_event_free(event);
}
