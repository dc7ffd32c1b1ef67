/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

static gpuev_pool *pool;

static gpuev_event *take(const struct stream *stream)
{
    gpuev_event *event;

    OK(gpuev_pool_record(pool, stream->handle, &event));
    HOLDS(event != NULL);
    return event;
}

TEST(returned_handle_is_used_again_for_new_work)
{
    struct stream stream = start();

    OK(gpuev_pool_new(&pool, GPUEV_TIMING));

    gpuev_event *event = take(&stream);
    uint64_t id = gpuev_event_record_id(event);
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);

    long allocations = heap_allocations();
    stream_hold(&stream);
    event = take(&stream);
    EQUAL(heap_allocations(), allocations);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    HOLDS(gpuev_event_record_id(event) != id && gpuev_event_flags(event) == GPUEV_TIMING);

    gpuev_pool_free(pool); /* the event outlives it */
    stream_release(&stream);
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
    EQUAL(heap_blocks(), 0);
}

TEST(handles_never_cross_contexts)
{
    struct stream streams[2] = {start()};
    gpuev__cu_context other;

    CU(cuCtxCreate_v2(&other, 0, 0));
    streams[1] = stream_new();
    OK(gpuev_pool_new(&pool, 0));
    for (int i = 0; i < 10; i++)
        gpuev_event_free(take(&streams[i % 2]));
    EQUAL(heap_allocations(), 3);
    gpuev_pool_free(pool);
}

TEST(handle_that_escapes_is_not_pooled)
{
    struct stream stream = start();

    OK(gpuev_pool_new(&pool, 0));

    gpuev_event *event = take(&stream);
    HOLDS(gpuev_event_native(event) != NULL);
    gpuev_event_free(event);

    gpuev__cu_event native = gpuev_event_detach(take(&stream));
    EQUAL(heap_blocks(), 1);
    gpuev_pool_free(pool);
    CU(cuEventSynchronize(native));
    CU(cuEventDestroy_v2(native));
}

static struct stream worker_streams[8];

static void use_pool(int index)
{
    struct stream *stream = &worker_streams[index];

    gpu_start(0);
    for (int i = 0; i < 200; i++) {
        uint32_t number = stream_run(stream, 0);
        gpuev_event *event = take(stream);

        OK(gpuev_event_sync(event));
        EQUAL(stream_last(stream), number);
        gpuev_event_free(event);
    }
}

TEST(many_threads_share_one_pool)
{
    for (int i = 0; i < COUNT(worker_streams); i++)
        worker_streams[i] = start();
    OK(gpuev_pool_new(&pool, 0));
    in_threads(COUNT(worker_streams), use_pool);
    HOLDS(heap_allocations() < 100);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}

static gpuev_event *events[5000];

static void take_and_free_many(int index)
{
    (void)index;
    for (int i = 0; i < COUNT(events); i++)
        events[i] = take(&worker_streams[0]);
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
}

FAKE_TEST(pool_keeps_what_its_peak_needed_while_the_context_lives)
{
    struct stream stream = worker_streams[0] = start();

    OK(gpuev_pool_new(&pool, 0));
    for (int i = 0; i < 3; i++)
        in_threads(1, take_and_free_many);
    EQUAL(fake->live_events(), COUNT(events));

    CU(cuDevicePrimaryCtxReset_v2(0));
    stream = start();
    for (int i = 0; i < 10; i++)
        gpuev_event_free(take(&stream));
    EQUAL(fake->calls(CALL_cuEventCreate), COUNT(events) + 1);
    EQUAL(heap_blocks(), 2);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks() + fake->live_events(), 0);
}

FAKE_TEST(pool_falls_back_like_any_constructor)
{
    gpuev_event *event;

    fake->fail_all(CALL_cuInit, 100);
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record(pool, GPUEV_STREAM_HOST, &event));
    HOLDS(!event && !fake->calls(ANY_CALL));
    OK(gpuev_pool_record(pool, NULL, &event));
    HOLDS(!event);
    gpuev_pool_free(pool);

    OK(gpuev_pool_new(&pool, GPUEV_REQUIRE_GPU));
    GIVES(gpuev_pool_record(pool, NULL, &event), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_query(event), GPUEV_ERR_NO_GPU);
    gpuev_pool_free(pool);
}
