/* SPDX-License-Identifier: MIT */
/* Contexts that die under our events, and kernels that fault. */
#include "../support/harness.h"

TEST_CASES(ON_BOTH, reset_gives_errors_and_the_device_works_again, 2)
{
    struct stream stream = start();
    gpuev_event *seen = recorded(&stream, GPUEV_TIMING), *unseen = recorded(&stream, 0), *pooled,
                *event;
    gpuev_pool *pool;
    gpuev_queue *queue;
    int64_t ns;

    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_queue_new(&queue));
    stream_hold(&stream);
    OK(gpuev_pool_record(pool, stream.handle, &pooled));
    OK(gpuev_pool_record(pool, stream.handle, &event));
    gpuev_event_free(event);
    OK(gpuev_queue_add(queue, pooled, NULL));
    gpuev_event_free(pooled);
    OK(gpuev_event_new(&event, 0, 0));
    gpuev_event_free(event);
    OK(gpuev_event_sync(seen));
    stream_finish(&stream);

    CU(cuDevicePrimaryCtxReset_v2(0));
    GIVES(gpuev_event_new(&event, GPUEV_DEVICE_CURRENT, 0), GPUEV_ERR_LOST);
    GIVES(gpuev_event_new(&event, 0, GPUEV_PASSIVE), GPUEV_ERR_CONTEXT);
    expect_failure(unseen, GPUEV_ERR_LOST, 709);

    /* Once the context is back, by their hand or ours, the raw driver crashes on old events. */
    if (variant)
        gpu_start(0);
    OK(gpuev_event_new(&event, 0, 0));
    stream = start();
    expect_failure(unseen, GPUEV_ERR_LOST, 0);
    SAYS("reset");
    GIVES(gpuev_stream_wait(stream.handle, unseen), GPUEV_ERR_LOST);
    EQUAL(drain_one(queue).status, GPUEV_ERR_LOST);
    OK(gpuev_event_query(seen));
    GIVES(gpuev_event_elapsed(seen, seen, &ns), GPUEV_ERR_LOST);
    GIVES(gpuev_event_record(seen, stream.handle), GPUEV_ERR_LOST);
    GIVES(gpuev_event_query(seen), GPUEV_ERR_LOST);

    stream_hold(&stream);
    OK(gpuev_event_record(event, stream.handle));
    OK(gpuev_pool_record(pool, stream.handle, &pooled));
    GIVES(gpuev_event_query(pooled), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_wait_all((gpuev_event *[]){event, pooled}, 2, AMPLE_NS));

    gpuev_event *all[] = {seen, unseen, pooled, event};
    for (int i = 0; i < COUNT(all); i++)
        gpuev_event_free(all[i]);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}

TEST(event_of_a_destroyed_context_is_lost)
{
    gpuev__cu_context context;

    CU(cuInit(0));
    CU(cuCtxCreate_v2(&context, 0, 0));

    struct stream stream = stream_new();
    gpuev_event *event = recorded(&stream, 0);
    CU(cuCtxDestroy_v2(context));
    expect_failure(event, GPUEV_ERR_LOST, 709);
    CU(cuCtxCreate_v2(&context, 0, 0));
    GIVES(gpuev_event_query(event), GPUEV_ERR_LOST);
    gpuev_event_free(event);
}

/* The variant's event is gpuev's own, on a driver that cannot tell of a reset. */
TEST_CASES(ON_BOTH, handle_of_an_unknown_context_is_not_destroyed_after_a_reset, 2)
{
    gpuev__cu_event native;
    gpuev_event *event;
    gpuev_queue *queue;

    gpu_start(0);
    OK(gpuev_queue_new(&queue));
    if (variant && fake) {
        fake->fail_all(CALL_cuCtxGetId, 801);
        OK(gpuev_queue_add_stream(queue, NULL, 0, NULL));
    } else {
        if (fake)
            fake->hide_contexts();
        CU(cuEventCreate(&native, 0));
        OK(gpuev_event_adopt(&event, native, 0));
        OK(gpuev_queue_add(queue, event, NULL));
        gpuev_event_free(event);
    }
    OK(drain_one(queue).status);
    HOLDS(!fake || fake->live_events() == 0);
    CU(cuDevicePrimaryCtxReset_v2(0));
    gpu_start(0);
    gpuev_event_free(new_event(0));
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

/* The first context's events are idle throughout, so that their list is always the last. */
FAKE_TEST(pool_keeps_nothing_of_dead_contexts)
{
    struct stream lasting = start();
    gpuev__cu_context context;
    gpuev_event *event;
    gpuev_pool *pool;

    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record(pool, lasting.handle, &event));
    gpuev_event_free(event);
    for (int i = 0; i < 40; i++) {
        CU(cuCtxCreate_v2(&context, 0, 0));
        OK(gpuev_pool_record(pool, NULL, &event));
        gpuev_event_free(event);
        CU(cuCtxDestroy_v2(context));
        EQUAL(heap_blocks(), 3);
    }

    long made = fake->calls(CALL_cuEventCreate);
    OK(gpuev_pool_record(pool, lasting.handle, &event));
    EQUAL(fake->calls(CALL_cuEventCreate), made);
    gpuev_event_free(event);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}

static void reset_after_a_query(enum fake_call call, bool after)
{
    if (call == CALL_cuEventQuery && after && fake->calls(call) == 3) {
        CU(cuDevicePrimaryCtxReset_v2(0));
        gpu_start(0);
    }
}

FAKE_TEST(reset_during_a_wait_ends_it)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);

    fake->set_hook(reset_after_a_query);
    GIVES(gpuev_event_wait(event, GPUEV_FOREVER), GPUEV_ERR_LOST);
    gpuev_event_free(event);
}

FAKE_TEST(reset_during_a_timed_sync_of_a_handle_ends_it)
{
    struct stream stream = start();
    gpuev__cu_event native;

    stream_hold(&stream);
    CU(cuEventCreate(&native, 0));
    CU(cuEventRecord(native, stream.handle));
    fake->set_hook(reset_after_a_query);
    GIVES(gpuev_native_sync(native, 0, AMPLE_NS), GPUEV_ERR_LOST);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
}

TEST_CASES(ON_BOTH, kernel_fault_ends_every_kind_of_wait, 4)
{
    struct stream stream = start(), other = stream_new();
    gpuev_event *earlier = recorded(&stream, 0), *events[2];
    gpuev_queue *queue;
    size_t index;

    OK(gpuev_event_sync(earlier));
    stream_fault(&stream);
    events[0] = recorded(&stream, 0);
    events[1] = held(&other, 0);
    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, events[0], NULL));
    OK(gpuev_queue_add(queue, events[1], NULL));

    pthread_t releaser = release_soon(&stream);
    if (variant == 0)
        GIVES(gpuev_event_sync(events[0]), GPUEV_ERR_DRIVER);
    if (variant == 1)
        GIVES(gpuev_event_wait(events[0], AMPLE_NS), GPUEV_ERR_DRIVER);
    if (variant == 2)
        GIVES(gpuev_wait_any(events, 2, AMPLE_NS, &index), GPUEV_ERR_DRIVER);
    if (variant < 3)
        EQUAL(gpuev_last_driver_code(), 700);
    for (int i = 0; i < 2; i++) {
        gpuev_completion done = drain_one(queue);

        HOLDS(done.status == GPUEV_ERR_DRIVER && done.driver_code == 700);
    }
    join(releaser);
    expect_failure(events[1], GPUEV_ERR_DRIVER, 700);
    SAYS("CUDA_ERROR_ILLEGAL_ADDRESS");
    OK(gpuev_event_query(earlier));
    gpuev_queue_free(queue);
    gpuev_event_free(earlier);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
    SAYS("cuEventQuery"); /* each of those destroys failed, silently */
    EQUAL(heap_blocks(), 0);
}
